// Young cycles: what they leave alone, what cards keep alive, and when a heap stops running them.
#pragma once

#include "fixture.hpp"

namespace test {

inline const doctest::skip needs_young_cycles(!has_young_cycles);

inline std::uint64_t objects_traced(Rig& rig) {
    return rig.heap.observer()
        .phase_times()
        .summary(tc::Phase::marking, tc::Activity::tracing)
        .items;
}

/// Like `at_every_moment`, for a young cycle that allocation calls for. It starts after `collect`.
inline void at_every_young_moment(
    const std::function<void(Stepped&, const std::function<void()>&)>& scenario) {
    bool running = true;
    for (int moment = 0; running; ++moment) {
        CAPTURE(moment);
        Stepped rig(mib);
        scenario(rig, [&] {
            const std::uint64_t before = rig.heap.stats().collections;
            while (rig.heap.phase() == tc::Phase::idle && rig.heap.stats().collections == before)
                rig.m.churn(500);
            running = concurrent;
            for (int i = 0; i < moment && running; ++i) running = rig.m.step(0ns);
        });
    }
}

TEST_CASE("a young cycle's work does not grow with what is old" * needs_young_cycles) {
    Rig rig;
    const Root old(rig.m, rig.m.nodes(20'000));
    rig.m.collect();
    REQUIRE(objects_traced(rig) > 20'000);
    const Value young = rig.m.list(100);
    rig.m.store(left(rig.m.load(items(old)[777])), young);
    rig.m.collect_young();
    CHECK(objects_traced(rig) < 200);
    rig.m.churn(mib);
    CHECK(rig.m.is_list(rig.m.load(left(rig.m.load(items(old)[777]))), 100));
}

TEST_CASE("every way to write an old object keeps a young one alive" * needs_young_cycles) {
    using Write = void (*)(Thread&, Slot&, Value);
    const std::array<Write, 5> writes{
        [](Thread& m, Slot& slot, Value value) { m.store(slot, value); },
        [](Thread& m, Slot& slot, Value value) { m.exchange(slot, value); },
        [](Thread& m, Slot& slot, Value value) {
            m.fill({&slot, 1}, value);
        },
        [](Thread& m, Slot& slot, Value value) {
            m.copy({&slot, 1}, {&left(value), 1});
        },
        [](Thread& m, Slot& slot, Value value) {
            Value expected = null;
            m.compare_exchange(slot, expected, value);
        }};
    for (const std::size_t length : {200UL, 1000UL, 30'000UL}) {  // the last is a large object
        Rig rig;
        Thread& m = rig.m;
        const Root old(m, m.array(length));
        m.collect();
        for (std::size_t i = 0; i < writes.size(); ++i) {
            const Value young = m.list(i == 3 ? 11 : 10);
            writes.at(i)(m, items(old)[length - 1 - i * (length / 5)], young);
        }
        m.collect_young();
        m.churn(mib);
        for (std::size_t i = 0; i < writes.size(); ++i)
            CHECK(m.is_list(m.load(items(old)[length - 1 - i * (length / 5)]), 10));
    }
}

TEST_CASE("a large object that is traced whole for its cards is so in each young cycle" *
          needs_young_cycles) {
    Rig rig;
    Thread& m = rig.m;
    const Root old(m, m.array(10'000, Kind::fields));
    m.collect();
    for (std::size_t round = 1; round <= 3; ++round) {
        const Value young = m.list(round);
        m.store(items(old)[3000 * round], young);
        m.churn(10'000);
        m.collect_young();
        CHECK(m.is_list(m.load(items(old)[3000 * round]), round));
    }
}

TEST_CASE("what is stored at any moment of a young cycle outlasts it and the next" *
          needs_young_cycles) {
    at_every_young_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Root old(m, m.nodes(60));
        const auto old_slot = [&](std::size_t i) -> Slot& { return left(m.load(items(old)[i])); };
        m.collect();
        const Root judged(m, m.node(1));
        Root sparse(m, null);  // so that its region is worth evacuating
        m.scatter_survivors(sparse, mib / 3, 10'000);
        const Value hidden = m.list(30);
        m.store(old_slot(59), hidden);

        wait();
        const Root taken(m, m.exchange(old_slot(59), null));  // perhaps before its card is scanned
        const Value for_old = m.list(20);
        m.store(old_slot(0), for_old);
        const Value for_judged = m.list(25);
        m.store(left(judged), for_judged);
        m.finish_cycle();
        REQUIRE(rig.count_of(tc::CollectionKind::young) == 1);
        m.collect_young();
        m.churn(mib / 4);
        CHECK(m.is_list(taken.get(), 30));
        CHECK(m.is_list(m.load(old_slot(0)), 20));
        CHECK(m.is_list(m.load(left(judged)), 25));
    });
}

TEST_CASE("a young cycle clears an old object's weak fields to what died young" *
          needs_young_cycles) {
    Rig rig;
    Thread& m = rig.m;
    const Root old(m, m.array<WeakSlot>(3, Kind::weak_slots));
    Root dies_old(m, m.node(1));
    m.store(items<WeakSlot>(old)[0], dies_old.get());
    m.collect();
    dies_old.set(null);
    const Root kept(m, m.node(2));
    m.store(items<WeakSlot>(old)[1], kept.get());
    const Value dropped = m.node(3);
    m.store(items<WeakSlot>(old)[2], dropped);
    m.collect_young();
    CHECK(id_of(m.load(items<WeakSlot>(old)[0])) == 1);
    CHECK(id_of(m.load(items<WeakSlot>(old)[1])) == 2);
    CHECK(m.load(items<WeakSlot>(old)[2]) == null);
    m.collect();
    CHECK(m.load(items<WeakSlot>(old)[0]) == null);
}

TEST_CASE("old garbage is reclaimed although young cycles always make room" * needs_young_cycles) {
    Rig rig(committing(4 * mib, with_workers(4 * mib, 1, 0)));
    const Heap::WeakRoot old(rig.m, rig.m.node(1));
    rig.m.let_die_old(old.get(rig.m));
    const auto whole_cycles = [&] {
        return rig.markings() - rig.count_of(tc::CollectionKind::young);
    };
    const std::uint64_t before = whole_cycles();
    while (whole_cycles() == before) {
        REQUIRE(rig.count_of(tc::CollectionKind::young) <= 32);
        rig.m.churn(100'000);
    }
    CHECK(rig.count_of(tc::CollectionKind::young) > 0);
    CHECK(old.get(rig.m) == null);
}

}  // namespace test
