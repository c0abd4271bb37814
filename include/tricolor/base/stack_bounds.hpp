// Where a thread's native stack lies, and whether it has room for the collector.
#pragma once

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/base/process.hpp>

namespace tricolor::detail {

/// The kernel puts the bytes of `AT_RANDOM` above all frames. The limit counts from a little
/// higher.
inline AddressRange initial_stack() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &limit);
    const std::uintptr_t top = getauxval(AT_RANDOM);
    return {from_integer(top - std::min<std::uintptr_t>(limit.rlim_cur, top - 1)),
            from_integer(top)};
}

/// The bounds of the initial thread's stack can grow later: with its limit, and on musl with use.
inline AddressRange stack_of(pthread_t thread) {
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

/// A mutator does the collector's work on its own stack, and that has to have this much left.
inline constexpr std::size_t collector_stack_bytes = 24 * kib;

/// It cannot tell for a fiber's stack.
[[gnu::noinline]] inline void require_stack_room() {
    Address frame = to_address(__builtin_frame_address(0));
    // Asking glibc about the main thread means parsing all the mappings.
    const AddressRange stack = is_main_thread() ? initial_stack() : stack_of(pthread_self());
    const std::size_t room = offset_from(stack.begin, frame);
    if (!stack.contains(frame) || room >= collector_stack_bytes) return;
    std::array<char, 128> message{};
    std::snprintf(
        message.data(), message.size(),
        "a mutator needs %zu KiB of stack for collections, and this thread has %zu KiB left",
        std::size_t{collector_stack_bytes / kib}, room / kib);
    // The first `throw` binds symbols, for which the loader saves every register on the stack.
    require(room >= getauxval(AT_MINSIGSTKSZ) + 6 * kib, message.data());
    raise(std::runtime_error(message.data()));
}

}  // namespace tricolor::detail
