// Runs a race under TRICOLOR_SCHEDULES different schedules.
#pragma once

#include <cstdio>
#include <vector>

#include "../support/harness.hpp"
#include "schedule.hpp"

namespace test {

/// As `on_threads`, inside a schedule.
inline void on_scheduled_threads(unsigned count, const std::function<void(unsigned)>& body) {
    std::vector<unsigned> threads(count);
    for (unsigned i = 0; i < count; ++i) threads[i] = start_scheduled([&body, i] { body(i); });
    for (const unsigned thread : threads) join_scheduled(thread);
}

/// Calls `race(seed)` under the schedule of each seed, and returns how many switches there were.
inline std::uint64_t run_schedules(std::uint64_t count,
                                   const std::function<void(std::uint64_t)>& race) {
    const std::uint64_t first = seed();
    std::uint64_t switches = 0;
    for (std::uint64_t run_seed = first; run_seed != first + count; ++run_seed) {
        INFO("replay with TRICOLOR_TEST_SEED=", run_seed);
        switches += run_schedule(run_seed, [&] { race(run_seed); }).switches;
    }
    return switches;
}

/// `race(seed)` returns its number of collections.
inline void explore(const std::function<std::uint64_t(std::uint64_t)>& race) {
    const std::uint64_t count = setting("TRICOLOR_SCHEDULES", 200);
    std::uint64_t collections = 0;
    const std::uint64_t switches =
        run_schedules(count, [&](std::uint64_t run_seed) { collections += race(run_seed); });
    std::printf("tally: %lu schedules, %lu switches, %lu collections\n", count, switches,
                collections);
}

}  // namespace test
