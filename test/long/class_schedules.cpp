// Threads that share collected objects race with collections, under TRICOLOR_SCHEDULES schedules.
#include "switch_points.hpp"

#include <tricolor/heap/parts.hpp>

#include "explore.hpp"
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
    explore(
        [](std::uint64_t run_seed) { return race_classes(run_seed, 150, on_scheduled_threads); });
}

}  // namespace test
