// Handles and root sources.
#pragma once

#include <memory>

#include "fixture.hpp"

namespace test {

TEST_CASE_FIXTURE(Rig, "global roots live in containers, and move and die on any thread") {
    std::vector<Heap::GlobalRoot> roots;
    for (std::uint64_t id = 1; id <= 1000; ++id) roots.emplace_back(m, m.node(id));
    CHECK(live_after_collect() == 1000 * node_bytes);

    m.start_collection();
    m.blocked([&] { std::jthread([&] { roots.erase(roots.begin(), roots.begin() + 600); }); });
    CHECK(live_after_collect() == 400 * node_bytes);
    CHECK(id_of(roots.front().get(m)) == 601);

    Heap::GlobalRoot empty;
    CHECK(empty.get(m) == null);
    empty.set(m, m.node(7));
    roots.front() = std::move(empty);
    CHECK(live_after_collect() == 400 * node_bytes);
    CHECK(id_of(roots.front().get(m)) == 7);

    roots.clear();
    m.churn(10 * mib);
    m.collect();
    os.records_left = 0;  // and the empty blocks have been freed
    CHECK_THROWS_AS(Heap::GlobalRoot(m, null), tc::OutOfMemory);
}

TEST_CASE_FIXTURE(Rig, "a pin alone keeps a buffer at its address, and usable inside Blocked") {
    const Heap::Pin pin(m, m.bytes(100));
    char* buffer = items<char>(pin.get()).data();
    std::memset(buffer, 'a', 100);
    m.blocked([&] {
        const std::jthread other([&] {
            Thread thread(heap);
            thread.churn(10 * mib);
            thread.collect();
        });
        std::memset(buffer, 'b', 50);
    });
    CHECK(items<char>(pin.get()).data() == buffer);
    CHECK(std::string(buffer, 100) == std::string(50, 'b') + std::string(50, 'a'));
}

TEST_CASE_FIXTURE(Rig, "a root source keeps its values, and a derived pointer follows its base") {
    std::vector<Value> stack;
    Value base = null;
    char* inside = nullptr;
    {
        const Heap::RootSource source(m, [&](Heap::RootVisitor& visit) {
            visit(std::span(stack));
            visit.derived(base, inside);
        });
        for (std::uint64_t id = 1; id <= 3000; ++id) stack.push_back(m.node(id));
        base = m.bytes(100);
        inside = &items<char>(base)[60];
        *inside = 'x';
        m.churn(10 * mib);
        CHECK(live_after_collect() == 3000 * node_bytes + rounded(Array<char>::bytes_for(100)));
        CHECK(id_of(stack[2999]) == 3000);
        CHECK(inside == &items<char>(base)[60]);
        CHECK(*inside == 'x');
    }
    CHECK(live_after_collect() == 0);
}

TEST_CASE_FIXTURE(Rig, "root sources are scanned in parallel") {
    std::atomic<int> inside = 0;
    std::array<std::unique_ptr<Heap::RootSource>, 4> sources;
    const std::thread::id self = std::this_thread::get_id();
    std::atomic<bool> elsewhere = false;
    for (auto& source : sources) {
        source = std::make_unique<Heap::RootSource>(m, [&](Heap::RootVisitor& /*visit*/) {
            if (std::this_thread::get_id() != self) elsewhere = true;
            // The verifier goes through all four twice. Then this thread waits for another.
            if (++inside > (Parts::checked ? 8 : 0)) spin_until([&] { return elsewhere.load(); });
        });
    }
    m.collect();
    CHECK(elsewhere);
}

TEST_CASE("a value that leaves a root during a marking survives in a scanned object") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        std::vector<Heap::GlobalRoot> padding(200);  // so that the roots take several steps
        std::optional<Heap::GlobalRoot> destroyed(std::in_place, m, m.list(2));
        Heap::GlobalRoot overwritten(m, m.list(2));
        std::optional<Heap::Pin> pin(std::in_place, m, m.list(2));
        for (Heap::GlobalRoot& root : padding) root.set(m, null);

        std::array<Value, 2> constants{};
        const auto source_of = [&](Value& constant) {
            return std::make_unique<Heap::StableRootSource>(
                m, [&constant](Heap::RootVisitor& visit) { visit(constant); });
        };
        std::array<Value, 4> unused{};  // these are scanned first
        const std::array earlier{source_of(unused[0]), source_of(unused[1]), source_of(unused[2]),
                                 source_of(unused[3])};
        std::array sources{source_of(constants[0]), source_of(constants[1])};
        for (std::size_t i = 0; i < 2; ++i) {
            const Value list = m.list(2);
            sources.at(i)->will_change(m);
            constants.at(i) = list;
        }

        wait();
        const Root fresh(m, m.array(5));  // never scanned by this marking
        const std::array values{destroyed->get(m), overwritten.get(m), pin->get(), constants[0],
                                constants[1]};
        for (std::size_t i = 0; i < 5; ++i) m.store(items(fresh)[i], values.at(i));
        destroyed.reset();
        overwritten.set(m, null);
        pin.reset();
        sources[0]->will_change(m);
        constants[0] = null;
        sources[1].reset();
        m.finish_cycle();
        for (Slot& slot : items(fresh)) CHECK(m.is_list(m.load(slot), 2));
    });
}

TEST_CASE("stable sources come, change and go while the heap is collected") {
    Rig rig(with_workers(2 * mib, 2, 2));
    rig.on_mutators(3, [&](Thread& m, unsigned /*index*/) {
        bool intact = true;
        while (rig.heap.stats().collections < 15) {
            std::vector<Value> constants;
            Heap::StableRootSource source(
                m, [&](Heap::RootVisitor& visit) { visit(std::span(constants)); });
            for (std::size_t length = 1; length <= 20; ++length) {
                const Value list = m.list(length);
                source.will_change(m);
                constants.push_back(list);
                m.churn(1000);
            }
            m.start_collection();
            for (std::size_t i = 0; i < constants.size(); ++i) {
                intact &= m.is_list(constants[i], i + 1);
            }
        }
        CHECK(intact);
    });
}

}  // namespace test
