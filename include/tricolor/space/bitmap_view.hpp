// The operations of a bitmap with one bit for each granule of an address range.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tricolor/base/atomic.hpp>

namespace tricolor {

/// Who else uses the words that an operation changes.
enum class Sharing {
    alone,  ///< no other thread writes them, so plain stores do; others may read
    racing  ///< other threads write them too
};

namespace engine {

/// Calls `visit(address)` for each mark in order, those set ahead of it meanwhile included. It may
/// return nothing; false to stop; or the object's size, to skip past the object. Returns false if
/// it was stopped.
template <class Marks, class Visit>
bool visit_marked(const Marks& marks, AddressRange range, Visit& visit) {
    using Result = decltype(visit(range.begin));
    while ((range.begin = marks.find_marked(range)) != range.end) {
        std::size_t step = Marks::granule;
        if constexpr (std::is_void_v<Result>) {
            visit(range.begin);
        } else if constexpr (std::is_same_v<Result, bool>) {
            if (!visit(range.begin)) return false;
        } else {
            step = std::max(step, align_up(visit(range.begin), Marks::granule));
        }
        range.begin += std::min(step, range.size());
    }
    return true;
}

/// Two words that a hot loop can keep in registers. The ends of ranges are multiples of `Granule`
/// from the start of the covered range.
///
/// Racing marks and searches are sequentially consistent. A thread that marks and then reads a
/// flag, and one that sets the flag and then searches, cannot both miss the other.
template <std::size_t Granule>
class BitmapView {
    static_assert(std::has_single_bit(Granule), "a bitmap's granule must be a power of two");

public:
    using Word = std::uint64_t;
    static constexpr std::size_t granule = Granule;
    static constexpr std::size_t word_bits = 64;
    static constexpr std::size_t word_span = Granule * word_bits;

    BitmapView() = default;
    BitmapView(Address begin, Word* words) : begin_(begin), words_(words) {}

    [[nodiscard]] bool is_marked(const void* address, std::memory_order order = relaxed) const {
        const std::size_t bit = bit_of(address);
        return (word(bit / word_bits).load(order) & mask_of(bit)) != 0;
    }

    /// Returns true to the one caller that changed the bit.
    template <Sharing S = Sharing::racing>
    [[TRICOLOR_INLINE]] bool mark(const void* address) const {
        const std::size_t bit = bit_of(address);
        const Word mask = mask_of(bit);
        const auto cell = word(bit / word_bits);
        const Word seen = cell.load(relaxed);
        if ((seen & mask) != 0) return false;
        if constexpr (S == Sharing::racing) return (cell.fetch_or(mask, seq_cst) & mask) == 0;
        cell.store(seen | mask, relaxed);
        return true;
    }

    template <Sharing S = Sharing::racing>
    void set_range(AddressRange range) const {
        for_each_word(range, [this](std::size_t index, Word mask) {
            if (S == Sharing::racing && mask != all_bits) {
                word(index).fetch_or(mask, relaxed);
            } else {
                word(index).store(word(index).load(relaxed) | mask, relaxed);
            }
        });
    }

    template <Sharing S = Sharing::racing>
    void clear_range(AddressRange range) const {
        for_each_word(range, [this](std::size_t index, Word mask) {
            if (mask == all_bits) {
                word(index).store(0, relaxed);
            } else if (S == Sharing::racing) {
                word(index).fetch_and(~mask, relaxed);
            } else {
                word(index).store(word(index).load(relaxed) & ~mask, relaxed);
            }
        });
    }

    /// Passes the bits of `range` to `receive(word_begin, bits)`.
    template <class Receive>
    void for_each_bits(AddressRange range, Receive&& receive) const {
        for_each_word(range, [&](std::size_t index, Word mask) {
            receive(begin_ + index * word_span, word(index).load(relaxed) & mask);
        });
    }

    /// Clears `range` alone, and passes the bits that were set to `receive(word_begin, bits)`.
    template <class Receive>
    void take_range(AddressRange range, Receive&& receive) const {
        for_each_word(range, [&](std::size_t index, Word mask) {
            const Word bits = word(index).load(relaxed);
            word(index).store(bits & ~mask, relaxed);
            receive(begin_ + index * word_span, bits & mask);
        });
    }

    /// Clears, alone, those bits of `range` that are set in `other`, which covers the same range.
    void subtract(const BitmapView& other, AddressRange range) const {
        for_each_word(range, [&](std::size_t index, Word mask) {
            const Word unwanted = other.word(index).load(relaxed) & mask;
            word(index).store(word(index).load(relaxed) & ~unwanted, relaxed);
        });
    }

    /// Sets, alone, those bits of `range` that are clear in `other`, which covers the same range.
    /// Returns whether there were any.
    bool add_complement(const BitmapView& other,
                        AddressRange range) const {  // NOLINT(modernize-use-nodiscard)
        Word any = 0;
        for_each_word(range, [&](std::size_t index, Word mask) {
            const Word added = ~other.word(index).load(relaxed) & mask;
            word(index).store(word(index).load(relaxed) | added, relaxed);
            any |= added;
        });
        return any != 0;
    }

    /// The first marked address in `range`, or its end.
    [[nodiscard]] Address find_marked(AddressRange range) const { return find(range, 0); }
    [[nodiscard]] Address find_unmarked(AddressRange range) const { return find(range, all_bits); }

    /// The last marked address in a range that starts where a word does, or null.
    [[nodiscard]] Address find_last_marked(AddressRange range) const {
        if (range.empty()) return nullptr;
        const std::size_t last = bit_of(range.end - 1);
        std::size_t index = last / word_bits;
        Word bits = word(index).load(relaxed) & (all_bits >> (word_bits - 1 - last % word_bits));
        for (; bits == 0; bits = word(--index).load(relaxed)) {
            if (index == bit_of(range.begin) / word_bits) return nullptr;
        }
        return begin_ +
               (index * word_bits + static_cast<std::size_t>(std::bit_width(bits)) - 1) * Granule;
    }

    /// See `visit_marked`.
    template <class Visit>
    bool for_each_marked(AddressRange range, Visit&& visit) const {
        return visit_marked(*this, range, visit);
    }

    /// The same but quicker, for marks that no longer change. `visit` returns nothing.
    template <class Visit>
    void for_each_unchanging(AddressRange range, Visit&& visit) const {
        if (range.empty()) return;
        const std::size_t first = bit_of(range.begin);
        const std::size_t last = bit_of(range.end - 1);
        for (std::size_t index = first / word_bits; index <= last / word_bits; ++index) {
            Word bits = word(index).load(relaxed);
            if (index == first / word_bits) bits &= all_bits << (first % word_bits);
            if (index == last / word_bits) bits &= all_bits >> (word_bits - 1 - last % word_bits);
            for (; bits != 0; bits &= bits - 1) {
                visit(begin_ + index * word_span +
                      static_cast<std::size_t>(std::countr_zero(bits)) * Granule);
            }
        }
    }

    [[nodiscard]] std::size_t count_marked(AddressRange range) const {
        std::size_t count = 0;
        for_each_word(range, [&](std::size_t index, Word mask) {
            count += static_cast<std::size_t>(std::popcount(word(index).load(relaxed) & mask));
        });
        return count;
    }

    /// The most bits in a row that are set.
    [[nodiscard]] std::size_t longest_run(AddressRange range) const {
        int longest = 0;
        int running = 0;  // up to the end of the last word
        for_each_bits(range, [&](Address /*word_begin*/, Word bits) {
            longest = std::max(longest, running += std::countr_one(bits));
            if (bits == all_bits) return;
            running = std::countl_one(bits);
            if (std::popcount(bits) <= longest) return;
            int inside = 0;
            for (; bits != 0; bits &= bits << 1) ++inside;
            longest = std::max(longest, inside);
        });
        return static_cast<std::size_t>(longest);
    }

    /// The word whose bits stand for the `word_span` bytes around `address`, lowest first.
    [[nodiscard]] std::atomic_ref<Word> word_at(const void* address) const {
        return word(bit_of(address) / word_bits);
    }

    [[nodiscard]] Word* words() const { return words_; }
    [[nodiscard]] Word bits_at(const void* address) const { return word_at(address).load(relaxed); }

    /// Takes any address.
    void prefetch(const void* address) const {
        fetch(from_integer(to_integer(words_) + bit_of(address) / 8));
    }

    /// Clears whole words that no other thread is even reading.
    void wipe(AddressRange range) const {
        std::memset(words_ + bit_of(range.begin) / word_bits, 0,
                    divide_up(range.size(), word_span) * sizeof(Word));
    }

private:
    static constexpr Word all_bits = ~Word{0};

    static Word mask_of(std::size_t bit) { return Word{1} << (bit % word_bits); }
    [[nodiscard]] std::size_t bit_of(const void* address) const {
        return offset_from(begin_, address) / Granule;
    }
    [[nodiscard]] std::atomic_ref<Word> word(std::size_t index) const {
        return std::atomic_ref<Word>(words_[index]);
    }

    template <class Action>
    void for_each_word(AddressRange range, Action action) const {
        if (range.empty()) return;
        const std::size_t first = bit_of(range.begin);
        const std::size_t last = bit_of(range.end - 1);
        Word mask = all_bits << (first % word_bits);
        for (std::size_t index = first / word_bits; index < last / word_bits; ++index) {
            action(index, mask);
            mask = all_bits;
        }
        action(last / word_bits, mask & (all_bits >> (word_bits - 1 - last % word_bits)));
    }

    [[nodiscard]] Address find(AddressRange range, Word inversion) const {
        if (range.empty()) return range.end;
        const std::size_t first = bit_of(range.begin);
        const std::size_t last = bit_of(range.end - 1);
        std::size_t index = first / word_bits;
        Word bits = (word(index).load(seq_cst) ^ inversion) & (all_bits << (first % word_bits));
        while (bits == 0) {
            if (++index > last / word_bits) return range.end;
            bits = word(index).load(seq_cst) ^ inversion;
        }
        const std::size_t bit =
            index * word_bits + static_cast<std::size_t>(std::countr_zero(bits));
        return bit <= last ? begin_ + bit * Granule : range.end;
    }

    Address begin_ = nullptr;
    Word* words_ = nullptr;
};

}  // namespace engine
}  // namespace tricolor
