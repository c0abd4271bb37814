// The arguments of a builtin procedure, with checks of their types.
#pragma once

#include <array>

#include "front/errors.hpp"
#include "objects.hpp"

namespace scheme {

/// The VM catches it and prints the value before the next safepoint.
struct WrongValue {
    std::string expected;
    Value value;
};

[[noreturn, gnu::noinline]] inline void expected(std::string_view what, Value value) {
    throw WrongValue{std::string(what), value};
}

inline Value checked(Value value, Type type) {
    static constexpr std::array names{"a pair",           "a vector", "a record",   "a box",
                                      "a procedure",      "a flonum", "a string",   "a symbol",
                                      "a bytevector",     "a port",   "a weak box", "an ephemeron",
                                      "a weak hash table"};
    if (!is(value, type)) expected(names.at(static_cast<std::size_t>(type)), value);
    return value;
}

/// An exact integer that is at least `least`, and less than `end`.
inline std::size_t checked_index(Value value, std::size_t least, std::size_t end) {
    const auto index = static_cast<std::size_t>(integer_of(value));
    if (!is_fixnum(value) || index < least || index >= end) {
        expected("an exact integer in [" + std::to_string(least) + ", " + std::to_string(end) + ")",
                 value);
    }
    return index;
}

inline char32_t checked_character(Value value) {
    if (!is(value, Immediate::character)) expected("a character", value);
    return payload_of(value);
}

/// They lie on the VM's stack, which is a root: after a safepoint, read them again.
class Arguments : public std::span<Value> {
public:
    explicit Arguments(std::span<Value> values) : std::span<Value>(values) {}

    [[nodiscard]] Value get(std::size_t i, Type type) const { return checked((*this)[i], type); }
    [[nodiscard]] Value get_or(std::size_t i, Value fallback) const {
        return i < size() ? (*this)[i] : fallback;
    }
    [[nodiscard]] std::string utf8(std::size_t i) const {
        return to_utf8(text_view(get(i, Type::string)));
    }
    [[nodiscard]] Number number(std::size_t i) const {
        if (!is_number((*this)[i])) expected("a number", (*this)[i]);
        return number_of((*this)[i]);
    }

    struct Range {
        std::size_t start, count;
    };

    /// The part of argument `i` between the optional start and end that follow it.
    [[nodiscard]] Range range(std::size_t i, Type type) const {
        const std::size_t length = length_of(get(i, type));
        const std::size_t start = checked_index(get_or(i + 1, fixnum(0)), 0, length + 1);
        return {start, checked_index(get_or(i + 2, fixnum(length)), start, length + 1) - start};
    }
};

}  // namespace scheme
