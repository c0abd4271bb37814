// Runs threads as fibers of one, in an order that a seed decides.
#pragma once

#include <cstdint>
#include <functional>

namespace test {

struct ScheduleResult {
    std::uint64_t steps = 0;
    std::uint64_t switches = 0;
    std::uint64_t digest = 0;  // of who ran when

    friend bool operator==(const ScheduleResult&, const ScheduleResult&) = default;
};

/// Runs `main` and the threads that it starts. Locks, conditions and the clock are the schedule's
/// too. If the process aborts meanwhile, as it does when no thread can go on, the seed is printed.
ScheduleResult run_schedule(std::uint64_t seed, const std::function<void()>& main);

/// Gives each scheduled thread its own value of a thread-local word, which starts as it is now.
void keep_per_thread(void** word);

// Inside a schedule.
unsigned start_scheduled(std::function<void()> body);
void join_scheduled(unsigned thread);
unsigned running_scheduled();

}  // namespace test
