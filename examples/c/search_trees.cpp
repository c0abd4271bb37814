// The program of search_trees.c in C++, to measure that against.
#include <cstdio>
#include <cstdlib>

#include "model.hpp"

namespace {

using Heap = tricolor::PRESET<Model>;
using Mutator = Heap::Mutator;

auto& left(node* tree) {
    return tricolor::from_c<Model::Encoding>(tree->left);
}
auto& right(node* tree) {
    return tricolor::from_c<Model::Encoding>(tree->right);
}

node* make(Mutator& m, long key, node* smaller, node* larger) {
    const Heap::Root kept_left(m, smaller);
    const Heap::Root kept_right(m, larger);
    auto* made = reinterpret_cast<node*>(m.allocate<tricolor::Header>(0, sizeof(node)));
    made->key = key;
    m.init(left(made), kept_left.get());
    m.init(right(made), kept_right.get());
    return made;
}

node* insert(Mutator& m, node* tree, long key) {
    if (tree == nullptr) return make(m, key, nullptr, nullptr);
    const long own = tree->key;
    if (key == own) return tree;
    node* child = nullptr;
    node* other = nullptr;
    {
        const Heap::Root kept(m, tree);
        child = insert(m, m.load(key < own ? left(tree) : right(tree)), key);
        other = m.load(key < own ? right(kept.get()) : left(kept.get()));
    }
    return key < own ? make(m, own, child, other) : make(m, own, other, child);
}

long sum(Mutator& m, node* tree) {
    return tree == nullptr ? 0
                           : tree->key + sum(m, m.load(left(tree))) + sum(m, m.load(right(tree)));
}

long run(Mutator& m, long rounds) {
    Heap::Root ring(m, make(m, 0, nullptr, nullptr));
    m.store(right(ring.get()), ring.get());
    for (int i = 0; i < 63; ++i) {
        node* link = make(m, 0, nullptr, m.load(right(ring.get())));
        m.store(right(ring.get()), link);
    }
    long total = 0;
    std::uint32_t random = 1;
    for (long round = 0; round < rounds; ++round) {
        for (int i = 0; i < 100; ++i) {
            random = random * 1664525 + 1013904223;
            node* next = insert(m, m.load(left(ring.get())), random >> 16);
            m.store(left(ring.get()), next);
        }
        if (round % 61 == 0) {
            total += sum(m, m.load(left(ring.get()))) % 1000;
            m.store(left(ring.get()), nullptr);
        }
        ring.set(m.load(right(ring.get())));
    }
    return total;
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
    Heap heap;
    Mutator m(heap);
    std::printf("%ld\n", run(m, count > 1 ? std::strtol(arguments[1], nullptr, 10) : 1000));
}
