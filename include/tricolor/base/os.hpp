// The layer through which the toolkit gets memory, threads and the time.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <concepts>
#include <csignal>
#include <cstdlib>
#include <optional>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/system_limits.hpp>

namespace tricolor {

/// A length of time, or a moment as the time since the OS layer's epoch.
using Duration = std::chrono::nanoseconds;

/// A cheap handle: each part keeps a copy, and calls it from any thread. `SystemOs` documents the
/// functions, and is the usual base of a layer that replaces some of them.
template <class Os>
concept OsLayer = std::copyable<Os> && requires(const Os os, void* memory, std::size_t bytes,
                                                void* (*entry)(void*), typename Os::Thread thread) {
    { os.reserve(bytes, bytes) } -> std::same_as<void*>;
    { os.commit(memory, bytes) } -> std::same_as<bool>;
    os.decommit(memory, bytes);
    os.prefer_huge_pages(memory, bytes, true);
    os.release(memory, bytes);
    { os.allocate(bytes) } -> std::same_as<void*>;
    os.deallocate(memory);
    { os.page_bytes() } -> std::same_as<std::size_t>;
    { os.huge_page_bytes() } -> std::same_as<std::size_t>;
    { os.processors() } -> std::same_as<unsigned>;
    { os.memory_limit() } -> std::same_as<std::size_t>;
    { os.address_limit() } -> std::same_as<std::size_t>;
    { os.now() } -> std::same_as<Duration>;
    { os.thread_id() } -> std::same_as<long>;
    { os.start_thread(entry, memory) } -> std::same_as<std::optional<typename Os::Thread>>;
    os.join_thread(thread);
};

/// Linux.
struct SystemOs {
    using Thread = pthread_t;

    /// Address space that cannot be touched yet, or null. Both arguments are whole pages.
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

    /// Makes reserved pages usable. They read as zero, except those that were usable already.
    static bool commit(void* memory, std::size_t bytes) {
        return mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0;
    }

    /// Gives the memory of whole pages back. They stay usable, and may hold anything. Returns false
    /// if they stay resident, as locked pages do; a layer that cannot fail may return nothing.
    static bool decommit(void* memory, std::size_t bytes) {
        return madvise(memory, bytes, MADV_DONTNEED) == 0;
    }

    /// The same for pages of a side table, which must then read as zero or as they did. A layer may
    /// leave it out.
    static void discard(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_DONTNEED); }

    static void prefer_huge_pages(void* memory, std::size_t bytes, bool prefer) {
        madvise(memory, bytes, prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }

    /// Ends a whole reservation.
    static void release(void* memory, std::size_t bytes) { munmap(memory, bytes); }

    /// A small record outside the heap, aligned for any standard type, or null.
    static void* allocate(std::size_t bytes) { return std::malloc(bytes); }
    static void deallocate(void* memory) { std::free(memory); }

    static std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

    /// A power of two; `page_bytes()` if there are no huge pages.
    static std::size_t huge_page_bytes() {
        const std::size_t bytes = detail::SystemLimits().huge_page_bytes();
        return std::has_single_bit(bytes) ? std::max(bytes, page_bytes()) : page_bytes();
    }

    /// How many processors this thread may run on, and its control groups' quotas can keep busy.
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

    /// The tightest of physical memory and the limits of this process's control groups.
    static std::size_t memory_limit() {
        const long pages = sysconf(_SC_PHYS_PAGES);
        const std::size_t physical =
            pages > 0 ? static_cast<std::size_t>(pages) * page_bytes() : detail::no_limit;
        return std::min(physical, detail::SystemLimits().group_memory());
    }

    /// How many more bytes can be reserved and committed, or `SIZE_MAX`. `RLIMIT_AS` counts what
    /// is reserved; `RLIMIT_DATA` counts what has been committed, even after `decommit`.
    static std::size_t address_limit() {
        rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
        rlimit data = addresses;
        getrlimit(RLIMIT_AS, &addresses);
        getrlimit(RLIMIT_DATA, &data);
        return detail::SystemLimits().addresses_left(addresses.rlim_cur, data.rlim_cur,
                                                     page_bytes());
    }

    /// A clock that never goes back.
    static Duration now() { return std::chrono::steady_clock::now().time_since_epoch(); }

    /// The calling thread's number, as debuggers show it.
    static long thread_id() { return gettid(); }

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
        pthread_setname_np(thread, "tricolor");
        return thread;
    }

    static void join_thread(Thread thread) { pthread_join(thread, nullptr); }
};

}  // namespace tricolor
