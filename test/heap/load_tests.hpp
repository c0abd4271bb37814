// Far more threads, heaps or bytes than the other tests use.
#pragma once

#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <deque>

#include "fixture.hpp"

namespace test {

inline constexpr bool is_full_size = shrink == 1;

/// Runs `round` that often, and checks that the last rounds need no more memory than the first
/// ones.
inline void check_levels_off(std::size_t rounds, const std::function<void()>& round) {
    if (!is_full_size) return round();
    std::size_t early = 0;
    for (std::size_t i = 0; i < rounds; ++i) {
        round();
#ifdef __GLIBC__
        malloc_trim(0);
#endif
        if (i <= rounds / 3) early = std::max(early, process_status("VmRSS"));
    }
    CHECK(process_status("VmRSS") <= early + early / 8 + 4 * mib);
}

TEST_CASE("64 mutators and 16 workers of each kind share a heap") {
    tc::HeapOptions options = with_workers((is_full_size ? 256 : 8) * mib, 16, 16);
    options.min_bytes = options.max_bytes;
    options.pretouch = true;
    Rig rig(options);
    const Heap::GlobalRoot lists(rig.m, rig.m.array(64));
    constexpr std::size_t length = 10'000 / shrink;
    check_levels_off(12, [&] {
        rig.on_mutators(64, [&](Thread& m, unsigned index) {
            for (unsigned turn = 0; turn < 4; ++turn) {
                const Value made = m.list(length);
                const Root taken(m, m.exchange(items(lists.get(m))[(index + turn) % 64], made));
                m.churn(20 * mib / shrink);
                CHECK((taken.get() == null || m.is_list(taken.get(), length)));
            }
        });
        CHECK(rig.heap.stats().collections > 0);
    });
    CHECK(rig.live_after_collect() ==
          64 * length * node_bytes + rounded(Array<Slot>::bytes_for(64)));
}

TEST_CASE("thousands of short-lived threads each leave an object") {
    Rig rig(with_workers(8 * mib, 2, 1));
    const Heap::GlobalRoot all(rig.m, rig.m.nodes(8));
    check_levels_off(9, [&] {
        for (std::size_t batch = 0; batch < 5 + 500 / shrink; ++batch) {
            rig.on_mutators(8, [&](Thread& m, unsigned index) {
                m.churn(20'000);
                const Value made = m.node(index + 1);
                (void)m.identity_hash(made);
                m.store(items(all.get(m))[index], made);
            });
        }
        CHECK(rig.m.are_nodes(all.get(rig.m)));
    });
}

TEST_CASE("a heap that is 95% full goes on working") {
    constexpr std::size_t max_bytes = (is_full_size ? 256 : 2) * mib;
    constexpr std::size_t each = 1024;
    Rig rig(with_workers(max_bytes, 2, 1));
    Thread& m = rig.m;
    const Root all(m, m.array(max_bytes / 100 * 95 / (each + sizeof(Slot))));
    const std::size_t count = items(all).size();
    const auto renew = [&](std::size_t place) {
        const Value made = m.bytes(each - prefix_bytes - sizeof(Array<char>));
        as(made)->id = place + 1;
        m.store(items(all)[place], made);
    };
    for (std::size_t place = 0; place < count; ++place) renew(place);
    std::size_t place = 0;
    check_levels_off(6, [&] {
        for (std::size_t i = 0; i < count / 4; ++i) renew(place = (place + 7919) % count);
    });
    CHECK(m.are_nodes(all.get()));
    CHECK(rig.live_after_collect() > max_bytes / 100 * 94 - count * prefix_bytes);
}

TEST_CASE("a 16 GiB heap holds objects of over 4 GiB" * doctest::skip(!is_full_size)) {
    constexpr std::size_t huge = 4100 * mib;
    Rig rig(with_workers(16'384 * mib, 2, 1));
    Thread& m = rig.m;
    const Root bytes(m, m.bytes(huge));
    const Root slots(m, m.array(huge / sizeof(Slot)));
    items<char>(bytes).back() = 'z';
    for (int round = 0; round < 3; ++round) {
        const Value made = m.list(100);
        m.store(items(slots).back(), made);
        m.bytes(huge);
        round == 0 ? m.collect() : (void)m.start_collection();
        m.churn(200 * mib);
        m.finish_cycle();
        CHECK(m.is_list(m.load(items(slots).back()), 100));
    }
    CHECK(items<char>(bytes).back() == 'z');
    CHECK(rig.live_after_collect() == 2 * (huge + sizeof(Array<Slot>)) + 100 * node_bytes);
}

TEST_CASE("many heaps work at once") {
    check_levels_off(9, [] {
        on_threads(is_full_size ? 200 : 8, [](unsigned index) {
            Rig rig(with_workers(is_full_size ? 4 * mib : mib / 2, 1 + index % 2, index % 2));
            const Root kept(rig.m, rig.m.list(100 + index));
            rig.m.churn(is_full_size ? 20 * mib : mib);
            CHECK(rig.m.is_list(kept.get(), 100 + index));
            CHECK(rig.heap.stats().collections > 0);
        });
    });
}

}  // namespace test
