// How misuse, bad options and refused memory are reported, with or without exceptions.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include <tricolor/base/compiler.hpp>

namespace tricolor::engine {

/// Stops the program. For broken contracts, after which going on could lose objects.
[[noreturn, TRICOLOR_COLD, TRICOLOR_NOINLINE]] inline void fail(const char* cause) noexcept {
    // In pieces, because `fprintf` takes more stack than a small thread has.
    for (const char* piece : {"tricolor: ", cause, "\n"}) std::fputs(piece, stderr);
    std::abort();
}

inline void require(bool condition, const char* cause) noexcept {
    if (!condition) [[unlikely]] {
        fail(cause);
    }
}

#ifdef __cpp_exceptions

inline constexpr bool has_exceptions = true;

template <class Error>
[[noreturn, TRICOLOR_COLD]] void raise(const Error& error) {
    throw error;
}

/// Runs `action`, and returns false if it throws an `Error`.
template <class Error, class Action>
bool completes(Action&& action) try {
    action();
    return true;
} catch (const Error&) {
    return false;
}

/// Runs `action`, and returns what it throws.
std::exception_ptr exception_of(const auto& action) try {
    action();
    return nullptr;
} catch (...) {
    return std::current_exception();
}

#else

inline constexpr bool has_exceptions = false;

template <class Error>
[[noreturn, TRICOLOR_COLD]] void raise(const Error& error) {
    fail(error.what());
}

template <class Error, class Action>
bool completes(Action&& action) {
    action();
    return true;
}

std::exception_ptr exception_of(const auto& action) {
    action();
    return nullptr;
}

#endif

[[noreturn, TRICOLOR_COLD]] inline void reject_option(const std::string& cause) {
    raise(std::invalid_argument(cause));
}

/// False if `operator new` was refused memory inside it.
template <class Action>
bool try_allocating(Action&& action) {
    return completes<std::bad_alloc>(action);
}

}  // namespace tricolor::engine
