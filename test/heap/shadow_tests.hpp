// Threads change one heap and its shadow at random, and the two must keep agreeing.
#pragma once

#include "random_program.hpp"

namespace test {

struct RandomRun {
    unsigned threads = 4;
    std::size_t rounds = 3;
    std::size_t operations = 6000;  // of each thread, in each round
    std::uint64_t seed = 0;
};

inline tc::HeapStats run_random_programs(const tc::HeapOptions& options, const RandomRun& run) {
    Rig rig(options);
    Shadow shadow(run.threads * run.rounds * run.operations / 3 + 100,
                  options.soft_policy == tc::SoftPolicy::until_out_of_memory);
    const Heap::GlobalRoot board(rig.m, rig.m.array(600));
    shadow.adopt(board.get(rig.m));
    for (std::size_t round = 0; round < run.rounds; ++round) {
        rig.on_mutators(run.threads, [&](Thread& m, unsigned index) {
            CAPTURE(run.seed);
            RandomProgram(m, shadow, board, run.seed + round * run.threads + index)
                .run(run.operations);
        });
        settle(rig, shadow, board);
    }
    return rig.heap.stats();
}

TEST_CASE("random programs on several threads agree with a shadow of the heap") {
    const std::uint64_t run_seed = seed();
    CAPTURE(run_seed);
    for (unsigned setting = 0; setting < 3; ++setting) {
        tc::HeapOptions options = with_workers(6 * mib, 1 + setting, setting * setting);
        options.soft_policy =
            setting == 1 ? tc::SoftPolicy::until_out_of_memory : tc::SoftPolicy::always_clear;
        const tc::HeapStats stats =
            run_random_programs(options, {.seed = run_seed + 100UL * setting});
        for (const auto kind : {tc::ReferenceKind::weak, tc::ReferenceKind::ephemeron,
                                tc::ReferenceKind::final, tc::ReferenceKind::phantom}) {
            CHECK(stats.references[kind].cleared > 0);
        }
    }
}

}  // namespace test
