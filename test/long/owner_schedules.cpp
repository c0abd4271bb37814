// Mutators that use owners race with collections, under TRICOLOR_SCHEDULES different schedules.
#include "switch_points.hpp"

#include "explore.hpp"
#include "scheduled_os.hpp"

#define VARIANT_OS UnlimitedScheduledOs
#include "../runtimes/random_boxes.hpp"

namespace test {

TEST_CASE("no schedule loses what an owner holds") {
    explore([](std::uint64_t run_seed) {
        return race_boxes(run_seed, 12, /*least_threads=*/2, on_scheduled_threads);
    });
}

}  // namespace test
