// Reading a table of small flags, a byte each, many at a time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include <boost/endian/conversion.hpp>

#include <tricolor/base/atomic.hpp>

namespace tricolor::engine {

/// A bit for each of up to 64 bytes that is not zero, with no branch on what they hold. They hold 3
/// at most, and eight or more are aligned to eight.
inline std::uint64_t set_among(const std::uint8_t* bytes, std::size_t count) {
    constexpr std::uint64_t lowest_of_each_byte = 0x0101'0101'0101'0101;
    constexpr std::uint64_t gather_in_top_byte = 0x0102'0408'1020'4080;
    std::uint64_t set = 0;
    std::size_t at = 0;
    for (; at + 8 <= count; at += 8) {
        const std::uint64_t eight = boost::endian::little_to_native(
            as_atomic(*reinterpret_cast<const std::uint64_t*>(bytes + at)).load(relaxed));
        const std::uint64_t flags = (eight | eight >> 1) & lowest_of_each_byte;
        set |= (flags * gather_in_top_byte >> 56) << at;
    }
    for (; at < count; ++at) set |= std::uint64_t{as_atomic(bytes[at]).load(relaxed) != 0} << at;
    return set;
}

/// Calls `visit(first, count)` for each run of ones, lowest first.
template <class Visit>
void for_each_run_of_ones(std::uint64_t bits, Visit&& visit) {
    for (; bits != 0; bits &= bits + (bits & (0 - bits))) {
        const int first = std::countr_zero(bits);
        visit(static_cast<std::size_t>(first),
              static_cast<std::size_t>(std::countr_one(bits >> first)));
    }
}

}  // namespace tricolor::engine
