// The part of each system's layer that the standard library provides.
#pragma once

#include <chrono>
#include <cstdlib>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/contract.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor {

/// A length of time, or a moment as the time since the OS layer's epoch.
using Duration = std::chrono::nanoseconds;

namespace detail {

struct StandardOs {
    static void* allocate(std::size_t bytes) { return std::malloc(bytes); }
    static void deallocate(void* memory) { std::free(memory); }
    static Duration now() { return std::chrono::steady_clock::now().time_since_epoch(); }
};

using ValgrindRequest = std::array<std::uintptr_t, 6>;

}  // namespace detail
}  // namespace tricolor
