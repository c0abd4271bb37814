// What Linux and macOS have in common.
#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <optional>

#include <tricolor/base/systems/standard.hpp>

#ifndef MAP_ANONYMOUS
#error "a strict POSIX mode hides what tricolor needs: define _DARWIN_C_SOURCE or _GNU_SOURCE too"
#endif

namespace tricolor::engine {
using ConditionVariable = std::condition_variable;
}

namespace tricolor::detail {

struct PosixOs : StandardOs {
    using Thread = pthread_t;

    static void* reserve(std::size_t bytes, std::size_t alignment) {
        const std::size_t padding = alignment - page_bytes();
        void* mapped = mmap(nullptr, bytes + padding, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED) return nullptr;
        Address begin = engine::align_up(engine::to_address(mapped), alignment);
        const std::size_t lead = engine::offset_from(mapped, begin);
        if (lead != 0) munmap(mapped, lead);
        if (lead != padding) munmap(begin + bytes, padding - lead);
        return begin;
    }

    static bool commit(void* memory, std::size_t bytes) {
        return mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0;
    }

    static void release(void* memory, std::size_t bytes) { munmap(memory, bytes); }

    static std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

    /// The new thread blocks signals, so that the program's handlers never run on it. It takes
    /// those of faults, debuggers and profilers, unless the calling thread blocks them.
    static std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) {
        sigset_t blocked;
        sigset_t before;
        sigfillset(&blocked);
        for (const int own :
             {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP, SIGPROF, SIGVTALRM}) {
            sigdelset(&blocked, own);
        }
        pthread_sigmask(SIG_BLOCK, &blocked, &before);
        Thread thread{};
        const int error = pthread_create(&thread, nullptr, entry, argument);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        if (error != 0) return std::nullopt;
        return thread;
    }

    static void join_thread(Thread thread) { pthread_join(thread, nullptr); }

protected:
    static std::size_t physical_bytes() {
        const long pages = sysconf(_SC_PHYS_PAGES);
        return pages > 0 ? saturated_size(static_cast<std::uint64_t>(pages) * page_bytes())
                         : no_limit;
    }
};

/// The soft limit on one of the resources that count bytes.
inline std::size_t limit_on(decltype(RLIMIT_AS) resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? no_limit : saturated_size(limit.rlim_cur);
}

using ThreadId = pthread_t;

inline ThreadId calling_thread() {
    return pthread_self();
}

inline long process_id() {
    return getpid();
}

/// Puts off `pthread_cancel` until the program's own next cancellation point.
class NoCancellation : Stationary {
public:
    NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

private:
    int before_ = 0;
};

struct Registers {};

[[TRICOLOR_INLINE]] inline void spill(Registers& /*registers*/) {
    TRICOLOR_SPILL_REGISTERS();
}

inline AddressRange readable_part(AddressRange stack) {
    return stack;
}

}  // namespace tricolor::detail
