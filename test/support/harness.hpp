// Helpers for tests that abort, use threads or draw random numbers.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <thread>

// From clang 22, doctest names tests by their line, which clashes between the headers of a suite.
#if defined(__clang__) && __clang_major__ >= 22
#pragma clang diagnostic ignored "-Wc2y-extensions"
#undef DOCTEST_COUNTER
#define DOCTEST_COUNTER __COUNTER__
#endif

namespace test {

/// What `action` prints when it aborts, in a child process. Call it with no other thread running.
std::string abort_message(const std::function<void()>& action);

#ifdef _WIN32
inline constexpr bool has_fork = false;
#else
inline constexpr bool has_fork = true;
#endif

/// Starts a child process, which succeeds if `check` returns true in it.
int fork_child(const std::function<bool()>& check);

/// Waits for a child process.
bool has_succeeded(int child);

/// On Linux: a line of /proc/self/status, such as "VmRSS", in bytes.
std::size_t process_status(const std::string& name);

/// In the environment. An empty value removes it.
void set_variable(const char* name, const char* value);

/// Runs `body` on a thread whose stack has about so many bytes.
void on_small_stack(std::size_t bytes, void (*body)());

/// A new seed, or the one in TRICOLOR_TEST_SEED. Pass it to CAPTURE, so that a failure prints it.
std::uint64_t seed();

/// The number in an environment variable.
std::uint64_t setting(const char* name, std::uint64_t otherwise);

/// Runs `body(index)` on that many new threads, and waits for them.
void on_threads(unsigned count, const std::function<void(unsigned)>& body);

/// Calls `run(seed)`, which returns its number of collections, with one seed after another: so many
/// times at least, and for TRICOLOR_SOAK_SECONDS.
void soak(unsigned least_runs, const std::function<std::uint64_t(std::uint64_t)>& run);

template <class Condition>
void spin_until(Condition condition) {
    while (!condition()) std::this_thread::yield();
}

}  // namespace test

#define CHECK_CONTAINS(text, part)                                             \
    do {                                                                       \
        const std::string& whole_text = text;                                  \
        CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text); \
    } while (false)
