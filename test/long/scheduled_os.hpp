// An OS layer whose threads are those of the running schedule.
#pragma once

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
    static long thread_id() { return running_scheduled(); }
    /// Zeroing them would take longer than the schedule.
    static void prefer_huge_pages(void* memory, std::size_t bytes, bool /*prefer*/) {
        SystemOs::prefer_huge_pages(memory, bytes, false);
    }
    static std::size_t address_limit() { return std::numeric_limits<std::size_t>::max(); }
};

struct UnlimitedScheduledOs : ScheduledOs {
    UnlimitedScheduledOs() : ScheduledOs(TestOs(control)) {}
    static inline OsControl control;
};

}  // namespace test
