// Arithmetic that refuses to overflow, and the written form of numbers.
#include "numbers.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "errors.hpp"

namespace scheme {
namespace {

std::string_view without_sign(std::string_view text) {
    return text.substr(text.starts_with('+') || text.starts_with('-') ? 1 : 0);
}

std::optional<Number> parse_integer(std::string_view text, int radix) {
    const std::string_view digits = without_sign(text);
    const char* end = digits.data() + digits.size();
    std::uint64_t magnitude = 0;
    const auto [stop, error] = std::from_chars(digits.data(), end, magnitude, radix);
    if (digits.empty() || stop != end) return std::nullopt;
    if (error != std::errc() || magnitude > INT64_MAX) overflow();
    const auto integer = static_cast<std::int64_t>(magnitude);
    return exact(text.starts_with('-') ? -integer : integer);
}

std::optional<Number> parse_real(const std::string& text, int radix) {
    if (text == "+inf.0" || text == "-inf.0") return inexact(text[0] == '+' ? HUGE_VAL : -HUGE_VAL);
    if (text == "+nan.0" || text == "-nan.0") return inexact(std::nan(""));
    if (const std::size_t slash = text.find('/'); slash != std::string::npos) {
        const auto above = parse_integer(text.substr(0, slash), radix);
        const auto below = parse_integer(text.substr(slash + 1), radix);
        if (!above || !below || below->integer <= 0) return std::nullopt;
        return divide(*above, *below);
    }
    if (const auto integer = parse_integer(text, radix)) return integer;
    if (radix != 10 || text.empty()) return std::nullopt;
    if (text.find_first_not_of("0123456789+-.e") != std::string::npos) return std::nullopt;
    char* stop = nullptr;
    const double real = std::strtod(text.c_str(), &stop);
    return *stop == '\0' ? std::optional(inexact(real)) : std::nullopt;
}

template <class... Arguments>
std::string to_text(Arguments... arguments) {
    std::array<char, 72> buffer{};
    return {buffer.data(), std::to_chars(buffer.data(), &buffer.back(), arguments...).ptr};
}

std::string with_point(const std::string& digits) {
    return digits.find('.') == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

void overflow() {
    throw Error("integer overflow: exact integers have 62 bits");
}

Number to_exact(Number number) {
    if (number.is_exact) return number;
    if (!is_integer(number)) throw Error("no exact integer equals " + format_number(number, 10));
    if (std::abs(number.real) > 0x1p62) overflow();
    return exact(static_cast<std::int64_t>(number.real));
}

bool is_integer(Number number) {
    return std::isfinite(number.real) && std::trunc(number.real) == number.real;
}

Number add(Number a, Number b) {
    return a.is_exact && b.is_exact ? exact(a.integer + b.integer) : inexact(a.real + b.real);
}

Number subtract(Number a, Number b) {
    return a.is_exact && b.is_exact ? exact(a.integer - b.integer) : inexact(a.real - b.real);
}

Number multiply(Number a, Number b) {
    if (!a.is_exact || !b.is_exact) return inexact(a.real * b.real);
    std::int64_t product = 0;
    if (__builtin_mul_overflow(a.integer, b.integer, &product)) overflow();
    return exact(product);
}

Number divide(Number a, Number b) {
    if (b.is_exact && b.integer == 0) throw Error("division by zero");
    const bool is_whole = a.is_exact && b.is_exact && a.integer % b.integer == 0;
    return is_whole ? exact(a.integer / b.integer) : inexact(a.real / b.real);
}

Number remainder(Number a, Number b) {
    if (!is_integer(a) || !is_integer(b)) {
        throw Error("expected an integer, got " + format_number(is_integer(a) ? b : a, 10));
    }
    if (b.real == 0) throw Error("division by zero");
    if (a.is_exact && b.is_exact) return exact(a.integer % b.integer);
    return inexact(std::fmod(a.real, b.real));
}

Number quotient(Number a, Number b) {
    return divide(subtract(a, remainder(a, b)), b);
}

Number modulo(Number a, Number b) {
    const Number rest = remainder(a, b);
    return rest.real != 0 && (rest.real < 0) != (b.real < 0) ? add(rest, b) : rest;
}

std::partial_ordering compare(Number a, Number b) {
    // Rounding a fixnum to a double keeps its order, but can make it equal to its neighbours.
    if (a.real != b.real || (!a.is_exact && !b.is_exact)) return a.real <=> b.real;
    const auto whole = [](Number n) {
        return n.is_exact ? n.integer : static_cast<std::int64_t>(n.real);
    };
    return whole(a) <=> whole(b);
}

std::optional<Number> parse_number(std::string_view text, int radix) {
    std::string rest(text);
    std::transform(rest.begin(), rest.end(), rest.begin(),
                   [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    char exactness = 0;
    for (int prefixes = 0; prefixes < 2 && rest.size() > 2 && rest[0] == '#'; ++prefixes) {
        switch (rest[1]) {
        case 'b': radix = 2; break;
        case 'o': radix = 8; break;
        case 'd': radix = 10; break;
        case 'x': radix = 16; break;
        case 'e':
        case 'i': exactness = rest[1]; break;
        default: return std::nullopt;
        }
        rest.erase(0, 2);
    }
    const std::optional<Number> number = parse_real(rest, radix);
    if (!number || exactness == 0) return number;
    return exactness == 'e' ? to_exact(*number) : inexact(number->real);
}

std::string format_number(Number number, int radix) {
    if (number.is_exact) return to_text(number.integer, radix);
    if (radix != 10) throw Error("an inexact number can be written only in radix 10");
    if (std::isnan(number.real)) return "+nan.0";
    if (std::isinf(number.real)) return number.real > 0 ? "+inf.0" : "-inf.0";
    const std::string text = to_text(number.real, std::chars_format::scientific);
    const int exponent = std::stoi(text.substr(text.find('e') + 1));
    if (exponent > -7 && exponent < 21) {
        return with_point(to_text(number.real, std::chars_format::fixed));
    }
    return with_point(text.substr(0, text.find('e'))) + "e" + std::to_string(exponent);
}

}  // namespace scheme
