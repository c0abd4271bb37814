// Programs that break collectors by their size. The everyday suite runs them `shrink` times
// smaller.
#pragma once

#include <numeric>
#include <random>

#include "fixture.hpp"

namespace test {

inline std::uint64_t tracing_work(Rig& rig) {
    return rig.heap.observer()
        .phase_times()
        .summary(tc::Phase::marking, tc::Activity::tracing)
        .items;
}

TEST_CASE("long lists and deep trees are marked on a 64 KiB stack") {
    on_small_stack(64 << 10, [] {
        constexpr std::size_t length = 10'000'000 / shrink;
        Rig rig(with_workers(3 * length * node_bytes, 1, 0));
        for (const std::size_t side : {0U, 1U}) {
            const Root spine(rig.m, rig.m.list(length, side));
            CHECK(rig.live_after_collect() == length * node_bytes);
            for (Root at(rig.m, spine.get()); at.get() != null;
                 at.set(rig.m.load(as<Node>(at)->strong.at(side)))) {
                const Value leaf = rig.m.node(1);
                rig.m.store(as<Node>(at)->strong.at(1 - side), leaf);
            }
            CHECK(rig.live_after_collect() == 2 * length * node_bytes);
            CHECK(rig.m.is_list(spine.get(), length, side));
        }
    });
}

TEST_CASE("a huge array is scanned in slices outside the pauses, while another thread allocates" *
          doctest::skip(!concurrent)) {
    constexpr std::size_t length = 50'000'000 / shrink;
    Rig rig(with_workers(2 * length * sizeof(Slot) + 2 * mib, 1, 0), /*ticking=*/true);
    const Root huge(rig.m, rig.m.array(length));
    for (std::size_t i = 0; i < length; i += 1000) {
        const Value element = rig.m.node(i + 1);
        rig.m.store(items(huge)[i], element);
    }
    rig.m.finish_cycle();
    rig.m.start_collection();
    std::size_t steps = 0;
    while (rig.heap.phase() == tc::Phase::marking && rig.m.step(0ns)) ++steps;
    CHECK(steps > length / (16 * std::max<std::size_t>(Parts::work_quantum, 128)));

    const std::uint64_t goal = rig.markings() + 3;
    rig.on_mutators(1, [&](Thread& m, unsigned /*index*/) {
        while (rig.markings() < goal) m.churn_old(100'000);
    });
    rig.m.start_collection();
    rig.m.finish_cycle();
    const tc::PhaseTimes times = rig.heap.observer().phase_times();
    CHECK(times.summary(tc::Phase::closing, tc::Activity::tracing).items <=
          2 * Parts::work_quantum);
    CHECK(rig.heap.stats().collections_by_kind[tc::CollectionKind::full] == 0);
    CHECK(id_of(rig.m.load(items(huge)[length - 1000])) == length - 999);
}

TEST_CASE("a chain of ephemerons takes linear work, in every order") {
    constexpr std::size_t length = std::max<std::size_t>(100'000 / shrink, 5000);
    std::vector<std::size_t> places(length);
    std::iota(places.begin(), places.end(), 0);
    SUBCASE("forward") {}
    SUBCASE("reverse") {
        std::ranges::reverse(places);
    }
    SUBCASE("shuffled") {
        std::ranges::shuffle(places, std::mt19937(length));
    }

    Rig rig(with_workers(64 * mib, 2, 1));
    const Root table(rig.m, rig.m.array<Ephemeron>(length, Kind::ephemerons));
    Root first(rig.m, rig.m.node(1));
    for (Root key(rig.m, first.get()); const std::size_t place : places) {
        const Value next = rig.m.node(id_of(key.get()) + 1);
        rig.m.store(items<Ephemeron>(table)[place], key.get(), next);
        key.set(next);
    }
    const std::size_t table_bytes = rounded(Array<Ephemeron>::bytes_for(length));
    CHECK(rig.live_after_collect() == table_bytes + (length + 1) * node_bytes);
    CHECK(tracing_work(rig) < 8 * length);
    CHECK(id_of(rig.m.value(items<Ephemeron>(table)[places.back()])) == length + 1);
    first.set(null);
    CHECK(rig.live_after_collect() == table_bytes);
}

}  // namespace test
