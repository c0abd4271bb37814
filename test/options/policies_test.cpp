// The example policies do what their names say.
#include <set>

#include <policies/block_traversal.hpp>
#include <policies/every_n_bytes.hpp>
#include <policies/fifo_queue_set.hpp>
#include <policies/never_collect.hpp>
#include <policies/semispace.hpp>
#include <tricolor/testing.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;

struct Node;
using Pointers = tc::PlainPointers<Node>;
struct Node {
    tc::Header header;
    std::array<tc::Slot<Pointers>, 2> children;
    std::size_t depth;
};

std::vector<const Node*> scanned;

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t header) {
        return header != 0 ? header : sizeof(Node);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        scanned.push_back(static_cast<Node*>(object));
        visit(std::span(static_cast<Node*>(object)->children));
    }
};

template <class Traversal, class Plan, class Parts = tc::DefaultParts>
struct Rig {
    using Heap = tc::HeapT<Model, tc::TamsLiveness<>, Traversal, Plan, Parts>;

    /// A binary tree whose nodes lie in a random order.
    Node* tree(std::size_t nodes) {
        const typename Heap::NoCollection scope(m);
        std::vector<Node*> all(nodes);
        for (Node*& node : all) node = m.template allocate<Node>(0);
        std::shuffle(all.begin(), all.end(), std::mt19937_64(nodes));
        for (std::size_t i = 1; i < nodes; ++i) {
            m.store(all[(i - 1) / 2]->children.at(i % 2), all[i]);
            all[i]->depth = all[(i - 1) / 2]->depth + 1;
        }
        return all[0];
    }

    void churn(std::size_t bytes) {
        for (std::size_t done = 0; done < bytes; done += sizeof(Node))
            (void)m.template allocate<Node>(0);
    }

    Heap heap{{.max_bytes = 32 << 20,
               .min_bytes = 32 << 20,
               .pause_workers = 1,
               .concurrent_workers = 0}};
    typename Heap::Mutator m{heap};
};

TEST_CASE("first-in first-out queues mark breadth first") {
    Rig<tc::QueueTraversal<>, tc::Sweep<>, example::WithFifoQueues<>> rig;
    const decltype(rig)::Heap::Root root(rig.m, rig.tree(10'000));
    scanned.clear();
    rig.m.collect();
    CHECK(scanned.size() == 10'000);
    CHECK(std::is_sorted(scanned.begin(), scanned.end(),
                         [](const Node* a, const Node* b) { return a->depth < b->depth; }));
}

struct BoundedFifoParts : tc::DefaultParts {
    template <class Task, class AnyOs>
    struct TaskQueueSet : example::FifoQueueSet<Task, AnyOs> {
        using Base = example::FifoQueueSet<Task, AnyOs>;
        using Base::Base;
        bool push(unsigned worker, Task task) {
            return this->size(worker) < 2 && Base::push(worker, task);
        }
    };
};

TEST_CASE("marking ends, and finds everything, with ordered queues that refuse nearly all") {
    Rig<tc::QueueTraversal<>, tc::Sweep<>, BoundedFifoParts> rig;
    const decltype(rig)::Heap::Root root(rig.m, rig.tree(4000));
    scanned.clear();
    rig.m.collect();
    CHECK(std::set(scanned.begin(), scanned.end()).size() == 4000);
}

TEST_CASE(
    "the block traversal scans objects of one block together, and the trigger keeps its period") {
    Rig<example::BlockTraversal<>, tc::Sweep<>, example::CollectingEvery<2 << 20>> rig;
    const decltype(rig)::Heap::Root root(rig.m, rig.tree(10'000));
    scanned.clear();
    rig.m.collect();
    CHECK(scanned.size() == 10'000);
    std::size_t changes_of_block = 0;
    for (std::size_t i = 1; i < scanned.size(); ++i) {
        const auto block = [](const Node* node) {
            return reinterpret_cast<std::uintptr_t>(node) / 4096;
        };
        if (block(scanned[i]) != block(scanned[i - 1])) ++changes_of_block;
    }
    CHECK(changes_of_block < scanned.size() / 2);  // in the order of the tree, 99 in 100 would

    for (int piece = 0; piece < 41 * 16; ++piece) {
        rig.churn(64 << 10);
        while (rig.heap.phase() != tc::Phase::idle) rig.m.step(std::chrono::seconds(1));
    }
    CHECK(rig.heap.stats().collections_by_cause[tc::CollectionCause::allocation_rate] ==
          rig.heap.stats().allocated_bytes / (2 << 20));
}

TEST_CASE("a semispace moves all that can move in each collection, and holds half of its heap") {
    Rig<tc::QueueTraversal<>, example::Semispace<>, example::CollectingEvery<8 << 20>> rig;
    using Heap = decltype(rig)::Heap;
    Heap::Mutator& m = rig.m;
    const Heap::Root tree(m, rig.tree(1000));
    const Heap::Root large(m, m.allocate<Node>(1 << 20, 1 << 20));
    const Heap::Root immovable(m, m.allocate<Node>(0, sizeof(Node), {.immovable = true}));
    const Heap::Pin pinned(m, m.load(tree.get()->children[0]));
    const std::array stays{large.get(), immovable.get(), pinned.get()};
    for (int collection = 0; collection < 3; ++collection) {
        const Node* before = tree.get();
        scanned.clear();
        m.collect();
        CHECK(scanned.size() == 1002);
        CHECK(tree.get() != before);
        CHECK(stays == std::array{large.get(), immovable.get(), m.load(tree.get()->children[0])});
    }
    rig.churn(20 << 20);
    CHECK(rig.heap.stats().collections == 3 + 2);

    Heap::Root list(m, nullptr);
    while (Node* link = m.try_allocate<Node>(4096, 4096)) {
        m.init(link->children[0], list.get());
        list.set(link);
    }
    CHECK(rig.heap.stats().live_bytes > 15 << 20);
    CHECK(rig.heap.stats().live_bytes < 17 << 20);
}

TEST_CASE("a plan that never collects ignores requests, and fails when it is full") {
    Rig<tc::QueueTraversal<>, example::NeverCollect> rig;
    rig.churn(30 << 20);
    rig.m.collect();
    rig.m.collect_young();
    rig.m.wait_for(rig.m.start_collection());
    CHECK_THROWS_AS(rig.churn(4 << 20), tc::OutOfMemory);
    CHECK(rig.heap.stats().collections == 0);
}

}  // namespace
