// Programs that break collectors by their size. The everyday suite runs them `shrink` times
// smaller.
#pragma once

#include <pthread.h>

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
    const auto body = [](void* /*unused*/) -> void* {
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
        return nullptr;
    };
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(
        &small_stack, std::max<std::size_t>(64 << 10, static_cast<std::size_t>(PTHREAD_STACK_MIN)));
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &small_stack, body, nullptr) == 0);
    pthread_join(thread, nullptr);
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

// QEMU resumes a `memset` at the wrong place after a fault.
TEST_CASE("zeroing a huge object does not hold up a pause" * doctest::skip(emulated)) {
    constexpr std::size_t length = std::max(1024 * mib / shrink, 32 * mib);
    tc::HeapOptions options = with_workers(length + length / 4, 1, 0);
    options.min_bytes = options.max_bytes;  // so that the second object lands where the first was
    Rig rig(options);
    Value dirty = rig.m.bytes(length);
    char* const begin = items<char>(dirty).data();
    char* const last = &items<char>(dirty).back();
    *last = 1;
    rig.m.collect();

    // The zeroing faults on a page that is protected, and there it waits for a whole collection.
    static std::atomic<int> stage;
    static void* page;
    stage = 0;
    page = tc::detail::align_down(tc::detail::to_address(begin + length / 2),
                                  tc::SystemOs::page_bytes());
    struct sigaction wait_there {};
    struct sigaction before {};
    wait_there.sa_handler = [](int /*signal*/) {
        stage = 1;
        spin_until([] { return stage == 2; });
    };
    sigaction(SIGSEGV, &wait_there, &before);
    mprotect(page, 1, PROT_READ);
    rig.on_mutators(2, [&](Thread& m, unsigned index) {
        if (index == 0) {
            CHECK(items<char>(m.bytes(length)).back() == 0);
            return;
        }
        m.blocked([] { spin_until([] { return stage == 1; }); });
        m.collect();
        mprotect(page, 1, PROT_READ | PROT_WRITE);
        stage = 2;
    });
    sigaction(SIGSEGV, &before, nullptr);
}

}  // namespace test
