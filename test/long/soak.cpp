// Random programs against the shadow, with random options, for TRICOLOR_SOAK_SECONDS.
#include <malloc.h>
#include <cstdio>

#include "../heap/shadow_tests.hpp"

namespace test {

TEST_CASE("soak") {
    const std::uint64_t seconds = setting("TRICOLOR_SOAK_SECONDS", 2);
    const auto end = tc::SystemOs::now() + std::chrono::seconds(seconds);
    std::uint64_t operations = 0;
    std::uint64_t collections = 0;
    std::size_t resident_at_first = 0;
    std::uint64_t run_seed = seed();
    for (std::size_t runs = 1; runs == 1 || tc::SystemOs::now() < end; ++runs, ++run_seed) {
        // Before the run, because the verifier ends the process.
        std::fprintf(stderr, "\rseed %lu", run_seed);
        std::mt19937_64 random(run_seed);
        const auto below = [&](unsigned bound) { return static_cast<unsigned>(random() % bound); };
        tc::HeapOptions options =
            with_workers((below(8) == 0 ? 64 : 6 + below(9)) * mib, 1 + below(8), below(5));
        options.soft_policy =
            below(2) == 0 ? tc::SoftPolicy::until_out_of_memory : tc::SoftPolicy::always_clear;
        options.min_bytes = below(2) * options.max_bytes;
        options.pause_goal = std::chrono::microseconds(20 << below(10));
        options.idle_delay = std::chrono::milliseconds(1 << below(12));
        options.stress = below(16) == 0 && Parts::checked ? 1 + below(3) : 0;
        // Reaching the limit clears every soft slot, which a shadow that keeps them does not know.
        if (below(2) == 0 && options.soft_policy == tc::SoftPolicy::always_clear) {
            options.soft_limit_bytes = std::max(options.min_bytes, mib / 4);
            options.on_soft_limit = [](const tc::OutOfMemory& error) {
                return error.limit_bytes() + mib / 8;
            };
        }
        const RandomRun run{1 + below(8), 1 + below(3),
                            options.stress != 0 ? 60 : 500 + below(6000), random()};
        collections += run_random_programs(options, run).collections;
        operations += run.threads * run.rounds * run.operations;

        malloc_trim(0);
        if (runs <= 10) resident_at_first = std::max(resident_at_first, process_status("VmRSS"));
        REQUIRE(process_status("VmRSS") < resident_at_first + 64 * mib);
    }
    std::printf("\ntally: %lu seconds, %lu operations, %lu collections\n", seconds, operations,
                collections);
}

}  // namespace test
