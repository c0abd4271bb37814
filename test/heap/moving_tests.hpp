// What all heaps that move objects share: failing to copy, compaction, and the stress option.
#pragma once

#include "misuse_tests.hpp"
#include "shadow_tests.hpp"

namespace test {

/// An array of `length` nodes in old regions, with nine dead ones after each.
inline Value scattered_old_nodes(Thread& m, std::size_t length) {
    const Root all(m, m.array(length));
    const Root filling(m, m.nodes(10 * length));
    m.collect();
    for (std::size_t i = 0; i < length; ++i) {
        const Value kept = m.load(items(filling)[10 * i]);
        as(kept)->id = i + 1;
        m.store(items(all)[i], kept);
    }
    return all.get();
}

TEST_CASE("when copying is refused memory, each object keeps one identity") {
    Rig rig(committing(2 * mib, with_workers(8 * mib, 3, 1)));
    constexpr std::size_t length = 2000;
    const Heap::GlobalRoot all(rig.m, rig.m.nodes(length));
    rig.os.commits_left = 0;
    rig.os.records_left = 0;
    rig.on_mutators(3, [&](Thread& m, unsigned index) {
        bool same = true;
        const Root links(m, m.array(length));
        for (std::size_t round = 0; round < 8 * length; ++round) {
            const std::size_t i = (round * 7 + index) % length;
            const Value link = m.new_holder();
            m.init(left(link), m.load(items(all.get(m))[i]));
            const Value replaced = m.exchange(items(links)[i], link);
            same &= replaced == null || m.load(left(replaced)) == m.load(left(link));
            m.churn(100);
        }
        CHECK(same);
    });
    CHECK(rig.heap.stats().committed_bytes == 2 * mib);
    CHECK(rig.m.are_nodes(all.get(rig.m)));
}

TEST_CASE("with no spare addresses, compaction makes room for a large object between large ones") {
    OsControl os{.page_bytes = 4 * Parts::region_bytes};
    Heap heap(with_workers(2 * mib, 1, 0), {}, TestOs(os));
    Thread m(heap);
    constexpr std::size_t length = 4 * Parts::region_bytes - 100;
    const Root all(m, m.array(30));
    for (std::size_t i = 0; i < 30; ++i) {
        const Value large = m.bytes(length);
        items<char>(large).back() = static_cast<char>(i);
        m.store(items(all)[i], large);
    }
    for (std::size_t i = 0; i < 30; i += 2) m.store(items(all)[i], null);
    CHECK(items<char>(m.bytes(15 * length)).back() == 0);
    CHECK(heap.stats().collections_by_cause[tc::CollectionCause::last_resort] == 1);
    for (std::size_t i = 1; i < 30; i += 2) {
        CHECK(items<char>(m.load(items(all)[i])).back() == static_cast<char>(i));
    }
}

TEST_CASE("a large request that needs compaction ends while other threads keep allocating") {
    Rig rig(with_workers(2 * mib, 2, 1));
    const Heap::GlobalRoot half(rig.m, rig.m.bytes(mib));
    std::atomic<bool> refused = false;
    rig.on_mutators(4, [&](Thread& m, unsigned index) {
        if (index == 0) {
            CHECK(m.try_allocate<Node>(0, mib + mib / 4) == nullptr);
            refused = true;
        }
        while (!refused) m.churn(1000);
    });
}

TEST_CASE("one writer's compare_exchange never fails, though each safepoint moves the objects" *
          needs_checks) {
    tc::HeapOptions options = with_workers(mib, 2, 1);
    options.stress = 1;
    Rig rig(options);
    const Root cell(rig.m, rig.m.node(1));
    Root held(rig.m, null);
    for (std::uint64_t id = 1; id <= 40; ++id) {
        const Value next = rig.m.node(id);
        Value expected = held.get();
        REQUIRE(rig.m.compare_exchange(left(cell), expected, next));
        held.set(next);
    }
    CHECK(id_of(rig.m.load(left(cell))) == 40);
}

TEST_CASE("under stress every safepoint moves the objects" * needs_checks) {
    tc::HeapOptions options = with_workers(mib, 2, 1);
    options.stress = 1;
    options.soft_policy = tc::SoftPolicy::always_clear;
    {
        Rig rig(options);
        Root object(rig.m, rig.m.node(1));
        using Safepoint = void (*)(Thread&);
        for (const Safepoint safepoint : std::initializer_list<Safepoint>{
                 [](Thread& m) { m.poll(); }, [](Thread& m) { m.node(2); },
                 [](Thread& m) { m.blocked([] {}); }, [](Thread& m) { m.step(0ns); },
                 [](Thread& m) { m.queue_all_finalizers(); },
                 [](Thread& m) { m.start_collection(); }}) {
            const Value before = object.get();
            safepoint(rig.m);
            REQUIRE(object.get() != before);
        }
        object.set(null);
        const std::uint64_t run_seed = seed();
        CAPTURE(run_seed);
        Shadow shadow(1000, false);
        const Heap::GlobalRoot board(rig.m, rig.m.array(50));
        shadow.adopt(board.get(rig.m));
        rig.on_mutators(2, [&](Thread& m, unsigned index) {
            RandomProgram(rig, m, shadow, board, run_seed + index).run(relocates ? 200 : 800);
        });
        collect_to_fixpoint(rig, shadow, board);
    }
    CHECK_CONTAINS(abort_message([&] {
                       Rig rig(options);
                       const Root parent(rig.m, rig.m.node(1));
                       Slot& taken_too_early = left(parent);
                       rig.m.store(taken_too_early, rig.m.node(2));
                   }),
                   "a slot of a dead object");
}

}  // namespace test
