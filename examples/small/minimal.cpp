// The smallest program: two functions describe the objects, and the toolkit does the rest.
#include <tricolor/tricolor.hpp>
namespace tc = tricolor;

struct Node;
using Pointers = tc::PlainPointers<Node>;
struct Node {
    tc::Header header;
    tc::Slot<Pointers> left, right;
    long key;
};

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Node);
    }
    template <class Visitor>
    static void trace(void* object, std::uint64_t /*header*/, Visitor& visit) {
        auto* node = static_cast<Node*>(object);
        visit(node->left);
        visit(node->right);
    }
};

using Heap = tc::G1Heap<Model>;

int main() {
    Heap heap;
    Heap::Mutator mutator(heap);  // attaches this thread until it is destroyed
    const Heap::Root parent(mutator, mutator.allocate<Node>(/*header=*/0));
    Node* child = mutator.allocate<Node>(0);
    mutator.store(parent.get()->left, child);
    mutator.collect();
    return mutator.load(parent.get()->left) != nullptr ? 0 : 1;
}
