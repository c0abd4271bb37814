// The memory into which one thread copies.
#pragma once

#include <cstring>

#include <tricolor/model/header.hpp>
#include <tricolor/space/allocation_buffer.hpp>

namespace tricolor::engine {

struct CopyBuffer : AllocationBuffer {
    /// Takes back the last `take`, after another worker has won the object.
    void undo(std::size_t bytes) { top -= bytes; }
};

/// All but the header word of the original, on which other workers may be racing.
inline void copy_object(Address to, Address from, std::size_t bytes, std::uint64_t header) {
    constexpr std::size_t word = sizeof(std::uint64_t);
    constexpr std::size_t pair = 2 * word;
    // Overlapping moves of fixed size, because a call costs more than a small object's copy.
    if (bytes >= word + pair && bytes <= word + 2 * pair) {
        std::memcpy(to + word, from + word, pair);
        std::memcpy(to + bytes - pair, from + bytes - pair, pair);
    } else {
        std::memcpy(to + word, from + word, bytes - word);
    }
    header_word(to) = header;
}

}  // namespace tricolor::engine
