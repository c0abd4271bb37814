// Fixnums and flonums outside the heap: arithmetic, parsing and formatting.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace scheme {

constexpr bool fits_fixnum(std::int64_t integer) {
    constexpr std::int64_t limit = std::int64_t{1} << 61;
    return integer >= -limit && integer < limit;
}

struct Number {
    bool is_exact = true;
    std::int64_t integer = 0;
    double real = 0;  ///< of an exact number too
};

[[noreturn]] void overflow();

/// Like all that follows, it throws `Error` for an integer that is no fixnum.
inline Number exact(std::int64_t integer) {
    if (!fits_fixnum(integer)) overflow();
    return {true, integer, static_cast<double>(integer)};
}

inline Number inexact(double real) {
    return {false, 0, real};
}

Number to_exact(Number number);
bool is_integer(Number number);

Number add(Number a, Number b);
Number subtract(Number a, Number b);
Number multiply(Number a, Number b);
/// There are no rationals, so a quotient that is not whole is inexact.
Number divide(Number a, Number b);
Number quotient(Number a, Number b);
Number remainder(Number a, Number b);
Number modulo(Number a, Number b);
std::partial_ordering compare(Number a, Number b);

std::optional<Number> parse_number(std::string_view text, int radix);
std::string format_number(Number number, int radix);

}  // namespace scheme
