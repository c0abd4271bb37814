// Mutators race with a whole cycle, under TRICOLOR_SCHEDULES different schedules.
#include "switch_points.hpp"

#include <cstdio>

#include "../support/test_os.hpp"
#include "schedule.hpp"

namespace test {

struct ScheduledOs : TestOs {
    using TestOs::TestOs;
    using Thread = unsigned;

    ScheduledOs(const TestOs& os) : TestOs(os) {}

    static std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) {
        return start_scheduled([=] { entry(argument); });
    }
    static void join_thread(Thread thread) { join_scheduled(thread); }
    /// Zeroing them would take longer than the schedule.
    static void prefer_huge_pages(void* memory, std::size_t bytes, bool /*prefer*/) {
        SystemOs::prefer_huge_pages(memory, bytes, false);
    }
    static std::size_t address_limit() { return std::numeric_limits<std::size_t>::max(); }
};

}  // namespace test

#define VARIANT_OS ScheduledOs
#include "../heap/random_program.hpp"

namespace test {
namespace {

/// Returns how many collections there were.
std::uint64_t race_with_a_cycle(std::uint64_t run_seed) {
    std::mt19937_64 random(run_seed);
    const auto below = [&](unsigned bound) { return static_cast<unsigned>(random() % bound); };
    const auto few = [&] { return 1 + below(below(4) == 0 ? 8 : 3); };
    // A young pause uses a worker for each MiB of `max_bytes`.
    tc::HeapOptions options = with_workers(8 * mib, few(), below(4) == 0 ? 0 : few());
    options.soft_max_bytes = mib / 8 << below(3);
    options.on_soft_limit = [](const tc::OutOfMemory& error) {
        return error.max_bytes() + mib / 8;
    };
    options.soft_policy = tc::SoftPolicy::always_clear;
    options.pause_goal = std::chrono::microseconds(100 << below(8));
    Rig rig(options);

    const unsigned mutators = std::max(2U, few());
    constexpr std::size_t turns = 12;
    Shadow shadow(100 * (mutators + 1), /*keeps_soft=*/false);
    const Heap::GlobalRoot board(rig.m, rig.m.array(4 + below(30)));
    shadow.adopt(board.get(rig.m));
    RandomProgram(rig.m, shadow, board, random()).run(150);

    const auto& ledger = tc::detail::Access::core(rig.m).scheduler.ledger();
    const std::uint64_t goal = ledger.begun() + 1;
    const auto race = [&] {
        Thread m(rig.heap);
        RandomProgram program(m, shadow, board, random());
        for (std::size_t turn = 0; turn < turns || ledger.ended() < goal; ++turn) {
            if (turn < turns) program.run(10);
            if (ledger.begun() < goal) m.start_collection();
            if (below(8) == 0)
                tc::detail::Access::core(m).scheduler.evacuate(tc::detail::Access::thread(m), {});
            if (below(3) == 0) m.blocked([] { std::this_thread::yield(); });
            if (turn >= turns || below(2) == 0) m.step(std::chrono::microseconds(below(500)));
        }
    };
    rig.m.blocked([&] {
        std::vector<unsigned> threads(mutators);
        for (unsigned& thread : threads) thread = start_scheduled(race);
        for (const unsigned thread : threads) join_scheduled(thread);
    });
    settle(rig, shadow, board);
    return rig.heap.stats().collections;
}

TEST_CASE("a seed replays its schedule exactly") {
    const std::uint64_t first = seed();
    CAPTURE(first);
    const auto run = [&](std::uint64_t schedule) {
        return run_schedule(schedule, [&] { race_with_a_cycle(first); });
    };
    const ScheduleResult result = run(first);
    CHECK(result.switches > 10);
    CHECK(run(first + 1) != result);
    CHECK(run(first) == result);
}

TEST_CASE("no schedule loses an object") {
    const std::uint64_t first = seed();
    const std::uint64_t count = setting("TRICOLOR_SCHEDULES", 200);
    std::uint64_t switches = 0;
    std::uint64_t collections = 0;
    for (std::uint64_t run_seed = first; run_seed != first + count; ++run_seed) {
        INFO("replay with TRICOLOR_TEST_SEED=", run_seed);
        switches +=
            run_schedule(run_seed, [&] { collections += race_with_a_cycle(run_seed); }).switches;
    }
    std::printf("tally: %lu schedules, %lu switches, %lu collections\n", count, switches,
                collections);
}

}  // namespace
}  // namespace test
