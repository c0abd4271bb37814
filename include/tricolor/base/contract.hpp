// How misuse, bad options and refused memory are reported, with or without exceptions.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>

namespace tricolor::engine {

/// Stops the program. For broken contracts, after which going on could lose objects.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* cause) noexcept {
    // In pieces, because `fprintf` takes more stack than a small thread has.
    for (const char* piece : {"tricolor: ", cause, "\n"}) std::fputs(piece, stderr);
    std::abort();
}

inline void require(bool condition, const char* cause) noexcept {
    if (!condition) [[unlikely]] {
        fail(cause);
    }
}

template <class Error>
[[noreturn, gnu::cold]] void raise(const Error& error) {
#ifdef __cpp_exceptions
    throw error;
#else
    fail(error.what());
#endif
}

[[noreturn, gnu::cold]] inline void reject_option(const std::string& cause) {
    raise(std::invalid_argument(cause));
}

/// Runs `action`, and returns false if it throws an `Error`.
template <class Error, class Action>
bool completes(Action&& action) {
#ifdef __cpp_exceptions
    try {
        action();
    } catch (const Error&) {
        return false;
    }
#else
    action();
#endif
    return true;
}

/// False if `operator new` was refused memory inside it.
template <class Action>
bool try_allocating(Action&& action) {
    return completes<std::bad_alloc>(action);
}

}  // namespace tricolor::engine
