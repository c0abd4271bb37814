// Compiled twice for a PRESET, with NDEBUG and without.
#include <tricolor/tricolor.hpp>

#include "ndebug.hpp"

namespace ndebug {

namespace tc = tricolor;

struct Node;
using Pointers = tc::PlainPointers<Node>;
struct Node {
    tc::Header header;
    tc::Slot<Pointers> next;
    long key;
};

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Node);
    }
    template <class Visitor>
    static void trace(void* object, std::uint64_t /*header*/, Visitor& visit) {
        visit(static_cast<Node*>(object)->next);
    }
};

using Heap = tc::PRESET<Model>;

struct Shared {
    Heap heap{{.max_bytes = 8 << 20}};
    Heap::Mutator mutator{heap};
    Heap::GlobalRoot list;
};

namespace {

std::vector<std::size_t> type_sizes() {
    return {sizeof(Heap),
            sizeof(Heap::Mutator),
            sizeof(Heap::Root),
            sizeof(Heap::GlobalRoot),
            sizeof(Heap::Pin),
            sizeof(Heap::Blocked),
            sizeof(Heap::RootSource),
            sizeof(Heap::StableRootSource),
            sizeof(Heap::WeakRootSource),
            sizeof(tc::HeapOptions),
            sizeof(Node)};
}

void push(Shared& shared, long count) {
    Heap::Mutator& mutator = shared.mutator;
    for (long key = 1; key <= count; ++key) {
        const Heap::Root node(mutator, mutator.allocate<Node>(0));
        for (int i = 0; i < 200; ++i) (void)mutator.allocate<Node>(0);
        node.get()->key = key;
        mutator.store(node.get()->next, shared.list.get(mutator));
        shared.list.set(mutator, node.get());
    }
}

std::size_t collect(Shared& shared) {
    shared.mutator.collect();
    return shared.heap.stats().live_bytes;
}

long sum(Shared& shared) {
    long total = 0;
    for (Node* node = shared.list.get(shared.mutator); node != nullptr;
         node = shared.mutator.load(node->next)) {
        total += node->key;
    }
    return total;
}

Side side() {
    const auto create = [] { return new Shared; };
    const auto destroy = [](Shared* shared) { delete shared; };
    return {type_sizes, create, destroy, push, collect, sum};
}

}  // namespace

#ifdef NDEBUG
Side release_side() {
    return side();
}
#else
Side debug_side() {
    return side();
}
#endif

}  // namespace ndebug
