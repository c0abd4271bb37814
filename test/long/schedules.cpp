// Mutators race with a whole cycle and young ones, under TRICOLOR_SCHEDULES different schedules.
#include "switch_points.hpp"

#include "explore.hpp"
#include "scheduled_os.hpp"

#define VARIANT_OS ScheduledOs
#define VARIANT_SCHEDULED
#include "../heap/random_program.hpp"

namespace test {
namespace {

class Race {
public:
    explicit Race(std::uint64_t run_seed) : random_(run_seed) {}

    /// Returns how many collections there were.
    std::uint64_t run() {
        shadow_.adopt(board_.get(rig_.m));
        RandomProgram(rig_, rig_.m, shadow_, board_, random_()).run(150);
        const std::uint64_t cycle =
            tc::detail::Access::core(rig_.m).collector().scheduler.ledger().begun() + 1;
        rig_.m.blocked([&] {
            on_scheduled_threads(std::max(2U, few()), [&](unsigned) { race_with(cycle); });
        });
        collect_to_fixpoint(rig_, shadow_, board_);
        return rig_.heap.stats().collections;
    }

private:
    static constexpr std::size_t turns = 12;

    unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }
    unsigned few() { return 1 + below(below(4) == 0 ? 8 : 3); }

    tc::HeapOptions choose_options() {
        // A young pause uses a worker for each MiB of `max_bytes`.
        tc::HeapOptions options = with_workers(8 * mib, few(), below(4) == 0 ? 0 : few());
        options.soft_limit_bytes = mib / 8 << below(3);
        options.on_soft_limit = [](const tc::OutOfMemory& error) {
            return error.limit_bytes() + mib / 8;
        };
        options.soft_policy = tc::SoftPolicy::always_clear;
        options.pause_goal = std::chrono::microseconds(100 << below(8));
        return options;
    }

    void race_with(std::uint64_t cycle) {
        Thread m(rig_.heap);
        auto& scheduler = tc::detail::Access::core(m).collector().scheduler;
        RandomProgram program(rig_, m, shadow_, board_, random_());
        for (std::size_t turn = 0; turn < turns || scheduler.ledger().ended() < cycle; ++turn) {
            if (turn < turns) program.run(10);
            if (scheduler.ledger().begun() < cycle) m.start_collection();
            if (below(8) == 0) m.pause_now();
            if (has_young_cycles && scheduler.ledger().ended() >= cycle && below(3) == 0)
                m.collect_young();
            if (below(3) == 0) m.blocked([] { std::this_thread::yield(); });
            if (turn >= turns || below(2) == 0) m.step(std::chrono::microseconds(below(500)));
        }
    }

    std::mt19937_64 random_;
    Rig rig_{choose_options()};
    Shadow shadow_{900, /*keeps_soft=*/false};
    Heap::GlobalRoot board_{rig_.m, rig_.m.array(4 + below(30))};
};

// With ambiguous roots, what earlier runs have left on the stacks plays a part.
TEST_CASE("a seed replays its schedule exactly" * doctest::skip(Parts::ambiguous_roots)) {
    const std::uint64_t first = seed();
    CAPTURE(first);
    const auto run = [&](std::uint64_t schedule) {
        return run_schedule(schedule, [&] { Race(first).run(); });
    };
    const ScheduleResult result = run(first);
    CHECK(result.switches > 10);
    CHECK(run(first + 1) != result);
    CHECK(run(first) == result);
}

// Random programs seldom write a slot just as another thread heals it.
TEST_CASE("healing a slot gives way to a racing store" * doctest::skip(!relocates)) {
    run_schedules(100, [](std::uint64_t /*run_seed*/) {
        Stepped rig;
        const Heap::GlobalRoot all(rig.m, rig.m.nodes(16));
        rig.m.churn(Parts::region_bytes / 2);
        rig.m.start_collection();
        while (rig.heap.phase() != tc::Phase::copying && rig.m.step(0ns)) {
        }
        rig.m.blocked([&] {
            on_scheduled_threads(2, [&](unsigned index) {
                Thread m(rig.heap);
                for (Slot& slot : items(all.get(m)))
                    index == 0 ? (void)m.load(slot) : m.store(slot, null);
            });
        });
        for (Slot& slot : items(all.get(rig.m))) REQUIRE(rig.m.load(slot) == null);
    });
}

TEST_CASE("no schedule loses an object") {
    explore([](std::uint64_t run_seed) { return Race(run_seed).run(); });
}

}  // namespace
}  // namespace test
