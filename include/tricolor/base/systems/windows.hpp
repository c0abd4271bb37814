// Windows 8 or later, on x86-64.
#pragma once

#if !(defined(_M_X64) || defined(__x86_64__)) || defined(_M_ARM64EC)
#error "on Windows, tricolor needs x86-64: it knows the registers of no other processor there"
#endif

#include <bit>
#include <cstring>

#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/base/systems/standard.hpp>
#include <tricolor/base/systems/windows_api.hpp>
#include <tricolor/base/systems/windows_condition.hpp>
#include <tricolor/base/systems/windows_threads.hpp>

namespace tricolor {
namespace detail::windows {

inline std::size_t memory_of(const JobLimits& job) {
    const auto limit = [&](unsigned long flag, std::size_t bytes) {
        return (job.flags & flag) != 0 ? bytes : no_limit;
    };
    return std::min({limit(JobLimits::has_working_set, job.working_set),
                     limit(JobLimits::has_process_memory, job.process_memory),
                     limit(JobLimits::has_job_memory, job.job_memory)});
}

/// Rounded up to whole processors. A weight, or a rate that may be exceeded, is no limit.
inline unsigned long processors_of(JobRate job, unsigned long all) {
    const bool is_range = (job.flags & JobRate::is_range) != 0;
    const bool is_capped = is_range || (job.flags & JobRate::is_hard_cap) != 0;
    if ((job.flags & JobRate::is_enabled) == 0 || !is_capped) return all;
    return std::clamp((all * (is_range ? job.rate >> 16 : job.rate) + 9999) / 10000, 1UL, all);
}

}  // namespace detail::windows

struct SystemOs : detail::StandardOs, detail::windows::Threads {
    /// A reservation cannot be trimmed, so it keeps the padding that aligns it. At low addresses,
    /// ambiguous roots would take many a number for a pointer.
    static void* reserve(std::size_t bytes, std::size_t alignment) {
        namespace win = detail::windows;
        const std::size_t padding = alignment - std::min(alignment, win::reservation_granule);
        void* reserved = VirtualAlloc(nullptr, bytes + padding,
                                      win::mem_reserve | win::mem_top_down, win::page_no_access);
        return engine::align_up(engine::to_address(reserved), alignment);
    }

    static bool commit(void* memory, std::size_t bytes) {
        return VirtualAlloc(memory, bytes, detail::windows::mem_commit,
                            detail::windows::page_read_write) != nullptr;
    }

    /// Unlocking pages that are not locked takes them out of the working set, and after the reset
    /// they are not written to the paging file. They still count as committed.
    static bool decommit(void* memory, std::size_t bytes) {
        namespace win = detail::windows;
        if (VirtualAlloc(memory, bytes, win::mem_reset, win::page_no_access) == nullptr)
            return false;
        VirtualUnlock(memory, bytes);
        return true;
    }

    /// A page that was reset may turn to zeros at any time, so it has to be so already.
    static void discard(void* memory, std::size_t bytes) {
        std::memset(memory, 0, bytes);
        decommit(memory, bytes);
    }

    static void release(void* memory, std::size_t /*bytes*/) {
        VirtualFree(detail::windows::pages_at(memory).reservation, 0, detail::windows::mem_release);
    }

    static std::size_t page_bytes() { return detail::windows::page_bytes; }

    // Large pages need a privilege, and cannot be committed bit by bit.
    static void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/, bool /*prefer*/) {}
    static std::size_t huge_page_bytes() { return page_bytes(); }

    /// A process that spans several groups of processors has no mask.
    static unsigned processors() {
        namespace win = detail::windows;
        const unsigned long all = std::max(GetActiveProcessorCount(win::all_processor_groups), 1UL);
        const auto most =
            static_cast<unsigned>(win::processors_of(win::of_own_job<win::JobRate>(), all));
        std::uintptr_t own = 0;
        std::uintptr_t system = 0;
        GetProcessAffinityMask(GetCurrentProcess(), &own, &system);
        return own == 0 ? most : std::min(most, static_cast<unsigned>(std::popcount(own)));
    }

    static std::size_t memory_limit() {
        namespace win = detail::windows;
        win::MemoryStatus status;
        const bool knows = GlobalMemoryStatusEx(reinterpret_cast<_MEMORYSTATUSEX*>(&status)) != 0;
        return std::min(knows ? status.physical_bytes : detail::no_limit,
                        win::memory_of(win::of_own_job<win::JobLimits>()));
    }

    static std::size_t address_limit() { return detail::no_limit; }

    static long thread_id() { return static_cast<long>(GetCurrentThreadId()); }

    static AddressRange stack_bounds() {
        std::uintptr_t begin = 0;
        std::uintptr_t end = 0;
        GetCurrentThreadStackLimits(&begin, &end);
        return {engine::from_integer(begin), engine::from_integer(end)};
    }
};

namespace detail {

using ThreadId = unsigned long;

inline ThreadId calling_thread() {
    return GetCurrentThreadId();
}

// No process forks, and no thread is cancelled.
inline long process_id() {
    return 1;
}
inline bool is_main_thread() {
    return false;
}
inline AddressRange stack_of(ThreadId /*thread*/) {
    return {};
}
struct [[maybe_unused]] NoCancellation {};

/// A thread's handle is signalled when it ends, and keeps its number from being used again.
class ThreadWatch : Stationary {
public:
    ThreadWatch() {
        void* process = GetCurrentProcess();
        const int done = DuplicateHandle(process, GetCurrentThread(), process, &thread_,
                                         windows::synchronize, 0, 0);
        if (done == 0) raise(OutOfMemory(sizeof thread_));
    }
    ~ThreadWatch() { CloseHandle(thread_); }

    static void restart() {}
    [[nodiscard]] bool has_ended() const { return WaitForSingleObject(thread_, 0) == 0; }

private:
    void* thread_ = nullptr;
};

using Registers = windows::Context;

/// The rest is zeroed, so that it keeps no garbage alive.
[[TRICOLOR_INLINE]] inline void spill(Registers& registers) {
    RtlCaptureContext(reinterpret_cast<_CONTEXT*>(&registers));
    registers.before_rbx = {};
    registers.r8_to_r11 = {};
    registers.before_xmm6 = {};
    registers.rest = {};
}

/// The lowest pages are for guards.
inline AddressRange usable_stack() {
    const AddressRange stack = SystemOs::stack_bounds();
    return {stack.begin + 3 * windows::page_bytes, stack.end};
}

inline std::size_t stack_to_throw() {
    return 12 * kib;
}

/// A stack is committed as it grows. Below lie a guard, which reading would disarm, and addresses
/// that are only reserved.
inline AddressRange readable_part(AddressRange stack) {
    while (!stack.empty()) {
        const windows::Pages pages = windows::pages_at(stack.begin);
        const bool is_barred =
            (pages.protection & (windows::page_guard | windows::page_no_access)) != 0;
        if (pages.state == windows::mem_commit && !is_barred) break;
        require(pages.bytes != 0, "a fiber's stack lies outside the process");
        stack.begin = std::min(to_address(pages.begin) + pages.bytes, stack.end);
    }
    return stack;
}

inline void tell_valgrind(const ValgrindRequest& /*request*/) {}

}  // namespace detail
}  // namespace tricolor
