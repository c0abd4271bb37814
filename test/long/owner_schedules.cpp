// Mutators that use owners race with collections, under TRICOLOR_SCHEDULES different schedules.
#include "switch_points.hpp"

#include <cstdio>

#include "scheduled_os.hpp"

#define VARIANT_OS UnlimitedScheduledOs
#include "../runtimes/random_boxes.hpp"

namespace test {

TEST_CASE("no schedule loses what an owner holds") {
    const std::uint64_t first = seed();
    const std::uint64_t count = setting("TRICOLOR_SCHEDULES", 200);
    std::uint64_t switches = 0;
    for (std::uint64_t run_seed = first; run_seed != first + count; ++run_seed) {
        INFO("replay with TRICOLOR_TEST_SEED=", run_seed);
        switches += run_schedule(run_seed, [&] {
                        std::mt19937_64 random(run_seed);
                        Rig rig(any_options(random));
                        Board board(rig.m);
                        RandomBoxes(rig.m, board, random()).run(100);
                        {
                            const Heap::Blocked blocked(rig.m);
                            std::vector<unsigned> threads(2 + random() % 2);
                            for (unsigned& thread : threads)
                                thread = start_scheduled([&] { race(rig, board, random(), 12); });
                            for (const unsigned thread : threads) join_scheduled(thread);
                        }
                        check_survivors(rig, board);
                    }).switches;
    }
    std::printf("tally: %lu schedules, %lu switches\n", count, switches);
}

}  // namespace test
