// The layer through which the toolkit gets memory, threads and the time.
#pragma once

#include <concepts>
#include <optional>

// Each defines `SystemOs`, `engine::ConditionVariable`, and in `detail` what no layer can replace:
//   ThreadId, calling_thread(), process_id(), is_main_thread()
//   NoCancellation    a scope in which the thread cannot be cancelled
//   ThreadWatch       tells whether the thread that made it has ended
//   spill(Registers&) puts the callers' registers into the frame that holds its argument
//   stack_of(thread)  for `fork`, the stack of a thread that is stopped
//   usable_stack()    quickly, how far the calling thread's stack can grow
//   stack_to_throw()  how much of that an exception takes
//   readable_part(stack), of a fiber's
//   tell_valgrind(request)
#ifdef _WIN32
#include <tricolor/base/systems/windows.hpp>
#elif defined(__APPLE__)
#include <tricolor/base/systems/macos.hpp>
#elif defined(__linux__)
#include <tricolor/base/systems/linux.hpp>
#else
#error "tricolor runs on Linux, macOS and Windows"
#endif

namespace tricolor {

/// A cheap handle: each part keeps a copy, and calls it from any thread. `SystemOs` is the usual
/// base of a layer that replaces some of the functions. Those that take memory take whole pages.
///
/// A layer may add two more. `discard(memory, bytes)` gives back pages of a side table. They must
/// read as zero at once, or keep what they hold for good: a barrier does not write a card that
/// reads as dirty. `reuse(memory, bytes)` is told of pages of objects before they are used, for the
/// first time or after `decommit`.
template <class Os>
concept OsLayer = std::copyable<Os> &&
    requires(const Os os, void* memory, std::size_t bytes, std::size_t alignment,
             void* (*entry)(void*), typename Os::Thread thread) {
    /// Addresses that cannot be touched yet, or null.
    { os.reserve(bytes, alignment) } -> std::same_as<void*>;
    /// Makes reserved pages usable. They read as zero, except those that were usable already.
    { os.commit(memory, bytes) } -> std::same_as<bool>;
    /// Gives their memory back. They stay usable, so that no collection can be refused them, and
    /// may hold anything. It may return false if they stay resident, as locked pages do.
    { os.decommit(memory, bytes) } -> std::same_as<bool>;
    os.prefer_huge_pages(memory, bytes, true);
    /// Ends a whole reservation.
    os.release(memory, bytes);

    /// A small record outside the heap, aligned for any standard type, or null.
    { os.allocate(bytes) } -> std::same_as<void*>;
    os.deallocate(memory);

    { os.page_bytes() } -> std::same_as<std::size_t>;
    /// A power of two; `page_bytes()` if there are no huge pages.
    { os.huge_page_bytes() } -> std::same_as<std::size_t>;
    /// How many this thread may run on, and the process's quotas can keep busy.
    { os.processors() } -> std::same_as<unsigned>;
    /// The tightest of physical memory and the process's limits.
    { os.memory_limit() } -> std::same_as<std::size_t>;
    /// How many more bytes can be reserved and committed, or `SIZE_MAX`.
    { os.address_limit() } -> std::same_as<std::size_t>;

    /// A clock that never goes back.
    { os.now() } -> std::same_as<Duration>;

    /// The calling thread's number, as debuggers show it.
    { os.thread_id() } -> std::same_as<long>;
    /// Of the calling thread; on Windows, of the running fiber. Only `end` is sure to stay.
    { os.stack_bounds() } -> std::same_as<AddressRange>;
    { os.start_thread(entry, memory) } -> std::same_as<std::optional<typename Os::Thread>>;
    os.join_thread(thread);
};

}  // namespace tricolor
