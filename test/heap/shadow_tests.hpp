// Threads change one heap and its shadow at random, and the two must keep agreeing.
#pragma once

#include "random_phases.hpp"

namespace test {

struct RandomRun {
    unsigned threads = 4;
    std::size_t rounds = 3;
    std::size_t operations = 3000;  // of each thread, in each round
    std::uint64_t seed = 0;
};

inline tc::HeapStats run_random_programs(const tc::HeapOptions& options, const RandomRun& run) {
    Rig rig(options);
    Shadow shadow(run.threads * run.rounds * run.operations / 3 + 2000,
                  options.soft_policy == tc::SoftPolicy::until_out_of_memory);
    const Heap::GlobalRoot board(rig.m, rig.m.array(600));
    shadow.adopt(board.get(rig.m));
    for (std::size_t round = 0; round < run.rounds; ++round) {
        const std::uint64_t first = run.seed + round * run.threads;
        const auto load =
            static_cast<Load>((run.seed + round) % static_cast<std::size_t>(Load::count));
        rig.on_mutators(run.threads + 1, [&](Thread& m, unsigned index) {
            CAPTURE(run.seed);
            if (index < run.threads)
                return RandomProgram(rig, m, shadow, board, first + index).run(run.operations);
            run_load(options.stress == 0 ? load : Load::none, rig, m, [&](unsigned number) {
                Thread brief(rig.heap);
                RandomProgram(rig, brief, shadow, board, ~first + number).run(40);
            });
        });
        const Footprint live = collect_to_fixpoint(rig, shadow, board);
        // A semispace keeps half of its memory for copies.
        if (Parts::ambiguous_roots || !Reclamation::Barrier::keeps_snapshot) continue;
        check_committed(rig, options, live);
        if (round + 1 == run.rounds && !shadow.keeps_soft() && options.stress == 0 &&
            options.max_bytes <= 8 * mib) {
            check_filling(rig, live, run.seed);
        }
    }
    return rig.heap.stats();
}

TEST_CASE(
    "the shadow allows a cleared field only if its referent has been dead since it was seen") {
    Rig rig(with_workers(mib, 1, 0));
    Shadow shadow(2, /*keeps_soft=*/false);
    const Root holder(rig.m, rig.m.new_holder());
    shadow.adopt(holder.get());
    shadow.adopt(rig.m.node(0));
    const auto is_clearing_allowed = [&] {
        shadow[1].weak = 2;
        shadow.compare(rig.m, {holder.get()}, {1, 2}, /*is_exact=*/false);
        return shadow.report.passed();
    };
    shadow.compare(rig.m, {}, {}, /*is_exact=*/false);
    CHECK(is_clearing_allowed());
    CHECK_FALSE(is_clearing_allowed());
    CHECK_CONTAINS(shadow.report.failure(), "was cleared although its referent is alive");
}

TEST_CASE("random programs on several threads agree with a shadow of the heap") {
    const std::uint64_t run_seed = seed();
    CAPTURE(run_seed);
    for (unsigned setting = Parts::ambiguous_roots ? 2 : 0; setting < 3; ++setting) {
        tc::HeapOptions options =
            with_workers((setting == 2 ? 48 : 6) * mib, 1 + setting, setting * setting);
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
