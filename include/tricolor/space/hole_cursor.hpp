// One thread's walk over the holes that it has claimed.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include <tricolor/space/allocation_buffer.hpp>

namespace tricolor::engine {

/// The claim is a private copy of a few words of the free-line bitmap. One word's worth at most is
/// zeroed at a time, so that it is still in the cache when objects are written into it.
template <std::size_t LineBytes>
class HoleCursor {
public:
    static constexpr std::size_t words = 8;
    static constexpr std::size_t word_span = 64 * LineBytes;

    Address begin = nullptr;  // of the first word
    std::array<std::uint64_t, words> lines{};
    std::size_t word = words;

    /// Moves `buffer` on until `bytes` fit in it. Returns false if the claim is used up first.
    bool advance(AllocationBuffer& buffer, std::size_t bytes) {
        while (!buffer.fits(bytes)) {
            while (word < words && lines[word] == 0) ++word;
            if (word == words) return false;
            std::uint64_t& bits = lines[word];
            const auto first = static_cast<std::size_t>(std::countr_zero(bits));
            const auto count = static_cast<std::size_t>(std::countr_one(bits >> first));
            bits &= bits + (std::uint64_t{1} << first);  // the carry clears the lowest run of ones
            Address hole = line_of(first);
            // A line at a time, because most holes are too short to pay for a general `memset`.
            for (std::size_t line = 0; line < count; ++line) {
                std::memset(hole + line * LineBytes, 0, LineBytes);
            }
            if (bits != 0) {
                fetch_for_writing(line_of(static_cast<std::size_t>(std::countr_zero(bits))));
            }
            if (hole != buffer.limit) buffer.top = hole;
            buffer.limit = hole + count * LineBytes;
        }
        return true;
    }

private:
    [[nodiscard]] Address line_of(std::size_t bit) const {
        return begin + word * word_span + bit * LineBytes;
    }
};

}  // namespace tricolor::engine
