// Mutators in C race with collections, under TRICOLOR_SCHEDULES different schedules.
#include "switch_points.hpp"

#include "explore.hpp"
#include "scheduled_os.hpp"

#define VARIANT_OS UnlimitedScheduledOs
#include "../runtimes/c_heap.hpp"

extern "C" void switch_point_in_c() {
    test::switch_point();
}

namespace test {

TEST_CASE("no schedule loses an object of a program in C") {
    explore([](std::uint64_t run_seed) { return race_in_c(run_seed, 150, on_scheduled_threads); });
}

}  // namespace test
