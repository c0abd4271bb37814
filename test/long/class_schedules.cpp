// Threads that share collected objects race with collections, under TRICOLOR_SCHEDULES schedules.
#include "switch_points.hpp"

#include <cstdio>

#include <tricolor/heap/parts.hpp>

#include "scheduled_os.hpp"

namespace test {
struct ScheduledParts : tricolor::DefaultParts {
    using Os = UnlimitedScheduledOs;
    static constexpr std::size_t region_bytes = 16 << 10;
    static constexpr std::size_t work_quantum = 8;
};
}  // namespace test

#define TRICOLOR_MANAGED_PARTS test::ScheduledParts
#include "../managed/random_classes.hpp"

namespace test {

TEST_CASE("no schedule loses a collected object, or a destructor") {
    keep_per_thread(reinterpret_cast<void**>(&gc::detail::this_thread));
    const auto on_scheduled_threads = [](unsigned count, const auto& body) {
        std::vector<unsigned> threads(count);
        for (unsigned i = 0; i < count; ++i) threads[i] = start_scheduled([&body, i] { body(i); });
        for (const unsigned thread : threads) join_scheduled(thread);
    };
    const std::uint64_t first = seed();
    const std::uint64_t count = setting("TRICOLOR_SCHEDULES", 200);
    std::uint64_t collections = 0;
    for (std::uint64_t run_seed = first; run_seed != first + count; ++run_seed) {
        INFO("replay with TRICOLOR_TEST_SEED=", run_seed);
        run_schedule(run_seed,
                     [&] { collections += race_classes(run_seed, 150, on_scheduled_threads); });
    }
    std::printf("tally: %lu schedules, %lu collections\n", count, collections);
}

}  // namespace test
