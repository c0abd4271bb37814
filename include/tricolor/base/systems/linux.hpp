// Linux, with glibc or musl.
#pragma once

#include <sched.h>
#include <sys/auxv.h>

#include <bit>
#include <cerrno>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/base/systems/linux_limits.hpp>
#include <tricolor/base/systems/posix.hpp>

namespace tricolor {
namespace detail {

inline bool is_main_thread() {
    return gettid() == getpid();
}

/// Tells whether the thread that made it has ended, without a system call: the kernel marks a
/// robust mutex whose owner is gone.
class ThreadWatch : Stationary {
public:
    ThreadWatch() : mutex_(new pthread_mutex_t) { restart(); }

    /// A thread that lives on has the mutex in its list, so then that is left behind.
    ~ThreadWatch() {
        if (!has_ended()) {
            if (owner_ != calling_thread()) return;
            pthread_mutex_unlock(mutex_);
        }
        delete mutex_;
    }

    /// Also for the child of a fork, where threads have new numbers and empty lists.
    void restart() {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        pthread_mutex_init(mutex_, &attributes);
        pthread_mutexattr_destroy(&attributes);
        // Trying gives it no place in a sanitizer's order of locks.
        require(pthread_mutex_trylock(mutex_) == 0, "the system has no robust mutexes");
    }

    /// For one thread at a time.
    [[nodiscard]] bool has_ended() const {
        if (!has_ended_ && pthread_mutex_trylock(mutex_) == EOWNERDEAD) {
            has_ended_ = true;
            pthread_mutex_unlock(mutex_);
        }
        return has_ended_;
    }

private:
    pthread_mutex_t* mutex_;
    const ThreadId owner_ = calling_thread();
    mutable bool has_ended_ = false;
};

/// The kernel puts the bytes of `AT_RANDOM` above all frames. The limit counts from a little
/// higher.
inline AddressRange initial_stack() {
    const std::uintptr_t top = getauxval(AT_RANDOM);
    return {from_integer(top - std::min<std::uintptr_t>(limit_on(RLIMIT_STACK), top - 1)),
            from_integer(top)};
}

/// The bounds of the initial thread's stack can grow later: with its limit, and on musl with use.
inline AddressRange stack_of(ThreadId thread) {
    const NoCancellation no_cancellation;
    pthread_attr_t attributes;
    if (const int error = pthread_getattr_np(thread, &attributes); error != 0) {
        if (error == ENOMEM) raise(OutOfMemory(sizeof attributes));
        return initial_stack();  // only for that does glibc need /proc and a file descriptor
    }
    void* begin = nullptr;
    std::size_t bytes = 0;
    pthread_attr_getstack(&attributes, &begin, &bytes);
    pthread_attr_destroy(&attributes);
    return {to_address(begin), to_address(begin) + bytes};
}

/// Asking glibc about the main thread means parsing all the mappings.
inline AddressRange usable_stack() {
    return is_main_thread() ? initial_stack() : stack_of(calling_thread());
}

/// The first `throw` binds symbols, for which the loader saves every register on the stack.
inline std::size_t stack_to_throw() {
    return getauxval(AT_MINSIGSTKSZ) + 6 * kib;
}

/// Valgrind knows a request by four rotations that add up to none, and one idle instruction.
inline void tell_valgrind([[maybe_unused]] const ValgrindRequest& request) {
#ifdef __x86_64__
    std::uintptr_t answer = 0;
    __asm__ __volatile__(
        "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
        : "+d"(answer)
        : "a"(request.data())
        : "cc", "memory");
#elif defined(__i386__)
    std::uintptr_t answer = 0;
    __asm__ __volatile__(
        "roll $3, %%edi; roll $13, %%edi; roll $29, %%edi; roll $19, %%edi; xchgl %%ebx, %%ebx"
        : "+d"(answer)
        : "a"(request.data())
        : "cc", "memory");
#elif defined(__aarch64__)
    __asm__ __volatile__(
        "mov x4, %0; ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
        "orr x10, x10, x10"
        :
        : "r"(request.data())
        : "x3", "x4", "memory");
#endif
}

}  // namespace detail

struct SystemOs : detail::PosixOs {
    static bool decommit(void* memory, std::size_t bytes) {
        return madvise(memory, bytes, MADV_DONTNEED) == 0;
    }
    static void discard(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_DONTNEED); }

    static void prefer_huge_pages(void* memory, std::size_t bytes, bool prefer) {
        madvise(memory, bytes, prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }

    static std::size_t huge_page_bytes() {
        const std::size_t bytes = detail::SystemLimits().huge_page_bytes();
        return std::has_single_bit(bytes) ? std::max(bytes, page_bytes()) : page_bytes();
    }

    static unsigned processors() {
        // The kernel refuses a mask that is shorter than its own.
        std::size_t count = 0;
        for (std::size_t sets = 1; count == 0; sets *= 2) {
            const engine::FixedArray<cpu_set_t> allowed(sets);
            const std::size_t bytes = sets * sizeof(cpu_set_t);
            if (sched_getaffinity(0, bytes, allowed.data()) != 0 && errno != EINVAL) return 1;
            count = static_cast<std::size_t>(CPU_COUNT_S(bytes, allowed.data()));
        }
        if (count <= 1) return 1;
        return static_cast<unsigned>(std::min(count, detail::SystemLimits().group_processors()));
    }

    static std::size_t memory_limit() {
        return std::min(physical_bytes(), detail::SystemLimits().group_memory());
    }

    /// `RLIMIT_AS` counts what is reserved; `RLIMIT_DATA` counts what has been committed, even
    /// after `decommit`. With 32 bits, the main stack lies at the end of all addresses.
    static std::size_t address_limit() {
        const std::size_t all = sizeof(void*) == 4 ? getauxval(AT_RANDOM) : detail::no_limit;
        return detail::SystemLimits().addresses_left(std::min(all, detail::limit_on(RLIMIT_AS)),
                                                     detail::limit_on(RLIMIT_DATA), page_bytes());
    }

    static long thread_id() { return gettid(); }
    static AddressRange stack_bounds() { return detail::stack_of(detail::calling_thread()); }

    static std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) {
        const std::optional<Thread> thread = PosixOs::start_thread(entry, argument);
        if (thread) pthread_setname_np(*thread, "tricolor");
        return thread;
    }
};

}  // namespace tricolor
