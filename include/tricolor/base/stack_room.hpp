// Whether a thread's native stack has room for the collector.
#pragma once

#include <array>
#include <cstdio>
#include <stdexcept>

#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// A mutator does the collector's work on its own stack, and that has to have this much left.
inline constexpr std::size_t collector_stack_bytes = 24 * kib;

/// It cannot tell for a fiber's stack.
[[TRICOLOR_NOINLINE]] inline void require_stack_room() {
    Address frame = to_address(TRICOLOR_FRAME());
    const AddressRange stack = usable_stack();
    const std::size_t room = offset_from(stack.begin, frame);
    if (!stack.contains(frame) || room >= collector_stack_bytes) return;
    std::array<char, 128> message{};
    std::snprintf(
        message.data(), message.size(),
        "a mutator needs %zu KiB of stack for collections, and this thread has %zu KiB left",
        std::size_t{collector_stack_bytes / kib}, room / kib);
    require(room >= stack_to_throw(), message.data());
    raise(std::runtime_error(message.data()));
}

}  // namespace tricolor::detail
