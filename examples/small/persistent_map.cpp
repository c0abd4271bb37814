// Threads share a persistent map. Its nodes move, yet plain pointers are all that the code needs.
#include <thread>
#include <vector>

#include <tricolor/tricolor.hpp>
namespace tc = tricolor;

struct Node;
using Pointers = tc::PlainPointers<Node>;
struct Node {
    tc::Header header;
    tc::Slot<Pointers> left, right;
    unsigned key, value;
};

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Node);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(static_cast<Node*>(object)->left);
        visit(static_cast<Node*>(object)->right);
    }
};

struct Parts : tc::DefaultParts {
    static constexpr bool ambiguous_roots = true;
};
using Heap = tc::G1Heap<Model, Parts>;

Node* make(Heap::Mutator& m, unsigned key, unsigned value, Node* left, Node* right) {
    Node* node = m.allocate<Node>(0);
    node->key = key;
    node->value = value;
    m.init(node->left, left);
    m.init(node->right, right);
    return node;
}

/// A new version, which shares all but one path with the old.
Node* with(Heap::Mutator& m, Node* map, unsigned key, unsigned value) {
    if (map == nullptr) return make(m, key, value, nullptr, nullptr);
    Node* left = m.load(map->left);
    Node* right = m.load(map->right);
    if (key < map->key) left = with(m, left, key, value);
    if (key > map->key) right = with(m, right, key, value);
    return make(m, map->key, key == map->key ? value : map->value, left, right);
}

unsigned sum(Heap::Mutator& m, Node* map) {
    return map == nullptr ? 0 : map->value + sum(m, m.load(map->left)) + sum(m, m.load(map->right));
}

int main() {
    constexpr unsigned threads = 4;
    constexpr unsigned keys = 100'000;
    Heap heap;
    Heap::Mutator mutator(heap);
    Node* latest = make(mutator, 0, 0, nullptr, nullptr);  // its left is the current version
    {
        const Heap::Blocked joining(mutator);
        std::vector<std::jthread> writers(threads);
        for (unsigned first = 0; first < threads; ++first) {
            writers[first] = std::jthread([&, first] {
                Heap::Mutator m(heap);
                for (unsigned i = first; i < keys; i += threads) {
                    const unsigned scattered = i * 2'654'435'761U;
                    Node* seen = m.load(latest->left);
                    while (!m.compare_exchange(latest->left, seen, with(m, seen, scattered, 1))) {
                    }
                }
            });
        }
    }
    return sum(mutator, mutator.load(latest->left)) == keys && heap.stats().collections > 0 ? 0 : 1;
}
