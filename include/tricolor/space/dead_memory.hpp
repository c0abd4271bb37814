// Marks the memory of dead objects, so that a later use of one shows.
#pragma once

#include <cstdint>
#include <cstring>

#include <tricolor/space/mark_bitmap.hpp>

namespace tricolor::engine {

/// What `checked` writes over dead objects. Its low bits make it no valid header.
inline constexpr std::uint64_t poison_word = 0xdfdfdfdfdfdfdfdf;

inline bool is_poisoned(void* object) {
    return peek<std::uint64_t>(object) == poison_word;
}

/// Without `checked`, only AddressSanitizer is told.
template <bool Checked, class Os>
struct DeadMemory {
    DeadMemory(AddressRange /*heap*/, const Os& /*os*/) {}

    static void poison(AddressRange dead) { forbid_access(dead); }
    /// Before any part of `range` is written again.
    static void reuse(AddressRange range) { allow_access(range); }
    /// Before the system may change what `range` holds.
    static void forget(AddressRange /*range*/) {}
    static void verify(AddressRange /*range*/) {}
};

/// Poison has to be intact until its memory is used again. Threads work on different ranges.
template <class Os>
class DeadMemory<true, Os> {
public:
    DeadMemory(AddressRange heap, const Os& os) : poisoned_(heap, os) {}

    void poison(AddressRange dead) const {
        if (dead.empty()) return;
        reuse(dead);
        std::memset(dead.begin, static_cast<std::uint8_t>(poison_word), dead.size());
        poisoned_.set_range(dead);
        forbid_access(dead);
    }

    void reuse(AddressRange range) const {
        forget(range);
        allow_access(range);
    }

    void forget(AddressRange range) const {
        verify(range);
        poisoned_.clear_range(range);
    }

    void verify(AddressRange range) const {
        constexpr std::size_t word = sizeof poison_word;
        while (!range.empty() && (range.begin = poisoned_.find_marked(range)) != range.end) {
            const AddressRange run{range.begin, poisoned_.find_unmarked(range)};
            allow_access(run);
            require(is_poisoned(run.begin) &&
                        std::memcmp(run.begin, run.begin + word, run.size() - word) == 0,
                    "a dead object was written to; was its address kept across a safepoint outside "
                    "any root?");
            forbid_access(run);
            range.begin = run.end;
        }
    }

private:
    MarkBitmapT<sizeof poison_word, Os> poisoned_;
};

}  // namespace tricolor::engine
