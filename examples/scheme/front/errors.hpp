// The ways in which reading, compiling or running a program fails.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace scheme {

/// One that the program can catch.
struct Error : std::runtime_error {
    enum class Kind { general, file, read };  // the prelude knows these by number

    explicit Error(const std::string& message, Kind what_kind = Kind::general)
        : std::runtime_error(message), kind(what_kind) {}

    Kind kind;
};

/// Whoever knows the name of the file turns it into an `Error`.
struct SyntaxError : std::runtime_error {
    SyntaxError(int at_line, const std::string& message)
        : std::runtime_error(message), line(at_line) {}

    int line;
};

/// Unwinds a thread once the program is ending. No program can catch it.
struct Stop {};

/// The reader and the compiler recurse, so this bounds their use of the native stack.
inline constexpr std::size_t max_nesting = 2000;

inline void check_nesting(std::size_t depth, int line) {
    if (depth <= max_nesting) return;
    throw SyntaxError(line, "nesting is deeper than " + std::to_string(max_nesting) + " levels");
}

}  // namespace scheme
