// macOS, on AArch64 and x86-64.
#pragma once

#include <mach/mach_init.h>
#include <mach/mach_port.h>
#include <mach/task.h>

#include <cstring>

#include <tricolor/base/systems/posix.hpp>

namespace tricolor {
namespace detail {

inline bool is_main_thread() {
    return pthread_main_np() != 0;
}

/// Holds a right to send to the thread's port, which becomes a dead name when the thread ends.
class ThreadWatch : Stationary {
public:
    ThreadWatch() { restart(); }

    /// The child of a fork inherits no ports, and may have given the name to another.
    ~ThreadWatch() {
        if (process_ == process_id()) mach_port_deallocate(mach_task_self(), port_);
    }

    /// Also for the child of a fork.
    void restart() {
        port_ = mach_thread_self();
        process_ = process_id();
    }

    [[nodiscard]] bool has_ended() const {
        mach_port_type_t type = 0;
        return mach_port_type(mach_task_self(), port_, &type) == KERN_SUCCESS &&
               (type & MACH_PORT_TYPE_DEAD_NAME) != 0;
    }

private:
    mach_port_t port_ = MACH_PORT_NULL;
    long process_ = 0;
};

inline AddressRange stack_of(ThreadId thread) {
    Address end = to_address(pthread_get_stackaddr_np(thread));
    return {end - pthread_get_stacksize_np(thread), end};
}

inline AddressRange usable_stack() {
    return stack_of(calling_thread());
}

inline std::size_t stack_to_throw() {
    return 8 * kib;
}

inline void tell_valgrind(const ValgrindRequest& /*request*/) {}

}  // namespace detail

struct SystemOs : detail::PosixOs {
    /// Only this advice takes pages out of the process's footprint at once. They keep what they
    /// hold until the kernel needs them, and count again after `reuse`.
    static bool decommit(void* memory, std::size_t bytes) {
        return madvise(memory, bytes, MADV_FREE_REUSABLE) == 0;
    }
    static void reuse(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_FREE_REUSE); }

    /// Nothing tells when these are used again, so the kernel has to notice the write. Until then
    /// they may turn to zeros at any time, so they have to be so already.
    static void discard(void* memory, std::size_t bytes) {
        std::memset(memory, 0, bytes);
        madvise(memory, bytes, MADV_FREE);
    }

    static void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/, bool /*prefer*/) {}
    static std::size_t huge_page_bytes() { return page_bytes(); }

    static unsigned processors() {
        return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
    }

    static std::size_t memory_limit() { return physical_bytes(); }

    static std::size_t address_limit() {
        const std::size_t limit = detail::limit_on(RLIMIT_AS);
        if (limit == detail::no_limit) return limit;
        mach_task_basic_info task{};
        mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
        task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&task),
                  &count);
        return limit - std::min<std::size_t>(limit, task.virtual_size);
    }

    static long thread_id() {
        std::uint64_t id = 0;
        pthread_threadid_np(nullptr, &id);
        return static_cast<long>(id);
    }

    static AddressRange stack_bounds() { return detail::usable_stack(); }
};

}  // namespace tricolor
