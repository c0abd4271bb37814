// Marking: stores at exact moments, new objects, overflow, and what the policies record.
#pragma once

#include "fixture.hpp"

namespace test {

inline Value last_of(Thread& m, Value list) {
    while (m.load(left(list)) != null) list = m.load(left(list));
    return list;
}

TEST_CASE("every way to overwrite a slot keeps what it held for the running marking") {
    using Overwrite = void (*)(Thread&, Slot&, Slot & zero);
    const std::array<Overwrite, 5> overwrites{
        [](Thread& m, Slot& slot, Slot& /*zero*/) { m.store(slot, null); },
        [](Thread& m, Slot& slot, Slot& /*zero*/) { m.exchange(slot, null); },
        [](Thread& m, Slot& slot, Slot& /*zero*/) {
            m.fill({&slot, 1}, null);
        },
        [](Thread& m, Slot& slot, Slot& zero) {
            m.copy({&slot, 1}, {&zero, 1});
        },
        [](Thread& m, Slot& slot, Slot& /*zero*/) {
            Value expected = m.load(slot);
            m.compare_exchange(slot, expected, null);
        }};
    at_every_moment([&](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Root path(m, m.list(40));
        const Value distant = m.array(6);
        m.store(right(last_of(m, path.get())), distant);
        const auto hidden = [&] { return items(m.load(right(last_of(m, path.get())))); };
        for (std::size_t i = 0; i < 5; ++i) {
            const Value list = m.list(20);
            m.store(hidden()[i], list);
        }

        wait();
        const Root nearby(m, m.array(5));  // never scanned by this marking
        for (std::size_t i = 0; i < 5; ++i) {
            m.store(items(nearby)[i], m.load(hidden()[i]));
            overwrites.at(i)(m, hidden()[i], hidden()[5]);
        }
        m.finish_cycle();
        for (Slot& slot : items(nearby)) CHECK(m.is_list(m.load(slot), 20));
    });
}

// A tiny log is handed over as it fills, so it leaves little to the closing pause.
TEST_CASE_FIXTURE(Stepped, "a closing pause that finds much work gives way, and marking goes on" *
                               doctest::skip(!concurrent || has_tiny_log)) {
    constexpr std::size_t count = 60;
    const Root weak(m, m.array<WeakSlot>(count, Kind::weak_slots));
    {
        const Root strong(m, m.array(count));
        for (std::size_t i = 0; i < count; ++i) {
            const Value list = m.list(200);
            m.store(items(strong)[i], list);
            m.store(items<WeakSlot>(weak)[i], list);
        }
        m.collect();
    }
    const std::uint64_t pauses = heap.stats().pauses.count();
    const Root taken(m, m.array(count));
    const Root ballast(m, m.list(100));
    m.start_collection();
    // A list takes longer to mark than the next takes to be found, so every flush brings more.
    for (std::size_t i = 0; i < count; ++i) {
        m.store(items(taken)[i], m.load(items<WeakSlot>(weak)[i]));
        for (int step = 0; step < 15; ++step) m.step(0ns);
    }
    m.finish_cycle();
    CHECK(heap.stats().pauses.count() - pauses > 3);
    for (Slot& slot : items(taken)) CHECK(m.is_list(m.load(slot), 200));
}

TEST_CASE("objects made at any moment of a cycle survive it, in holes and in new regions") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Root old(m, m.array(30));
        for (std::size_t i = 0; i < 30; ++i) {
            const Value survivor = m.node(i + 1);
            m.store(items(old)[i], survivor);
            m.churn(1200);
        }
        m.collect();

        wait();
        const Root small(m, m.list(50));
        const Root medium(m, m.nodes(60));
        const Root large(m, m.array(Parts::region_bytes / sizeof(Slot)));
        m.store(items(large).back(), small.get());
        m.store(right(m.load(items(old)[29])), medium.get());
        m.finish_cycle();
        m.churn(60'000);
        CHECK(m.is_list(m.load(items(large).back()), 50));
        CHECK(m.are_nodes(medium.get()));
        CHECK(m.are_nodes(old.get()));
    });
}

TEST_CASE_FIXTURE(Stepped,
                  "a cycle goes through its phases in order, and keeps what dies during it" *
                      doctest::skip(!concurrent)) {
    Root list(m, m.list(100));
    const Heap::WeakRoot weak(m, null);
    CHECK_FALSE(m.step(1s));
    m.start_collection();
    list.set(null);
    std::vector<tc::Phase> phases;
    do {
        if (phases.empty() || phases.back() != heap.phase()) phases.push_back(heap.phase());
    } while (m.step(0ns));
    using enum tc::Phase;
    std::vector expected{marking, references, sweeping};
    if (relocates) expected.push_back(copying);
    if (relocates && !folds_updating) expected.insert(expected.end(), {updating, recycling});
    CHECK(phases == expected);
    CHECK(heap.phase() == tc::Phase::idle);
    CHECK(heap.stats().live_bytes == 100 * node_bytes);
    CHECK(live_after_collect() == 0);
    CHECK(os.threads == 0);
}

TEST_CASE("collect() called at any moment of a cycle is a whole collection of its own") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Root list(rig.m, rig.m.list(30));
        wait();
        list.set(null);
        CHECK(rig.live_after_collect() == 0);
        CHECK(rig.markings() == 2);
    });
}

TEST_CASE_FIXTURE(Stepped, "a mutator that only stores marks for itself when the log is full" *
                               doctest::skip(!concurrent)) {
    const Root all(m, m.nodes(2000));
    m.start_collection();
    SUBCASE("by its limit") {}
    SUBCASE("by a refusal") {
        os.records_left = 0;
    }
    const Root copy(m, m.array(2000));
    for (int round = 0; round < 40; ++round) m.copy(items(all), items(all));
    m.copy(items(copy), items(all));
    m.fill(items(all), null);
    CHECK(os.records <=
          256 + 2000 / 2);  // the SATB buffers, and the overflow of the smallest queues
    m.finish_cycle();
    CHECK(m.are_nodes(copy.get()));
}

TEST_CASE("a marking whose queues are refused memory loses nothing and clears nothing wrongly") {
    constexpr std::size_t width = 7000;
    Rig rig(with_workers(8 * mib, 3, 2));
    Thread& m = rig.m;
    // Root sources grey all their values at once, so this is wider than any queue.
    std::vector<Value> wide;
    const Heap::RootSource source(m, [&](Heap::RootVisitor& visit) { visit(std::span(wide)); });
    const Root watchers(m, m.array<WeakSlot>(width, Kind::weak_slots));
    for (std::size_t i = 0; i < width; ++i) {
        wide.push_back(m.list(2));
        m.store(items<WeakSlot>(watchers)[i], m.load(left(wide.back())));
    }
    m.register_finalizer(m.nodes(width));
    const std::size_t expected =
        3 * width * node_bytes + 2 * rounded(Array<Slot>::bytes_for(width));

    rig.os.records_left = 0;
    SUBCASE("in a pause") {
        m.collect();
    }
    SUBCASE("beside the mutator") {
        m.start_collection();
        m.finish_cycle();
    }
    CHECK(rig.os.refusals > 0);
    CHECK(rig.heap.stats().live_bytes == expected);
    rig.os.records_left = OsControl::unlimited;
    CHECK(rig.live_after_collect() == expected);
    CHECK(std::ranges::all_of(items<WeakSlot>(watchers),
                              [&](WeakSlot& slot) { return id_of(m.load(slot)) == 1; }));
    CHECK(m.are_nodes(m.next_finalizable().value()));
}

TEST_CASE_FIXTURE(Stepped, "the last marking's liveness stays readable while the next is built" *
                               doctest::skip(!concurrent && Heap::moves_objects)) {
    Root list(m, m.list(2000));
    m.start_collection();
    m.finish_cycle();
    const auto marked_bytes = [&] {
        std::size_t sum = 0;
        for (const tc::RegionLiveness& region : heap.region_liveness(m)) {
            CHECK(region.marked_bytes <=
                  static_cast<std::size_t>(region.tams - region.range.begin));
            const auto cards =
                static_cast<std::size_t>(std::ranges::count(region.live_cards, true));
            CHECK(cards * region.range.size() >= region.marked_bytes * region.live_cards.size());
            sum += region.marked_bytes;
        }
        return sum;
    };
    CHECK(marked_bytes() == 2000 * node_bytes);
    list.set(m.list(500));
    m.start_collection();
    while (heap.phase() == tc::Phase::marking) {
        REQUIRE(marked_bytes() == 2000 * node_bytes);
        m.step(5ms);
    }
    CHECK(marked_bytes() == 500 * node_bytes);
}

TEST_CASE("with no thread of its own, a heap collects in steps on the allocating thread") {
    Rig rig(with_workers(4 * mib, 1, 0));
    const Root kept(rig.m, rig.m.list(3000));
    rig.m.churn_old(16 * mib);
    const tc::HeapStats stats = rig.heap.stats();
    CHECK(rig.markings() >= 3);
    CHECK(rig.count_of(tc::CollectionKind::degenerate) == 0);
    CHECK(rig.count_of(concurrent ? tc::CollectionKind::full : tc::CollectionKind::concurrent) ==
          0);
    CHECK((stats.assist_time > 0ns) == concurrent);
    CHECK(rig.os.threads == 0);
    CHECK(rig.m.is_list(kept.get(), 3000));
}

TEST_CASE("a heap that is refused its threads collects without them") {
    OsControl os{.threads_left = 0};
    Heap heap(with_workers(mib, 4, 2), {}, TestOs(os));
    Thread m(heap);
    const Root kept(m, m.list(1000));
    m.churn(5 * mib);
    m.collect();
    CHECK(os.refusals > 0);
    CHECK(heap.stats().live_bytes == 1000 * node_bytes);
}

}  // namespace test
