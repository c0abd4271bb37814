// The cards that point into one region.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <span>
#include <utility>

#include <tricolor/space/card_table.hpp>

namespace tricolor::engine {

/// The memory that all of a heap's sets draw on.
template <class Os>
class SetMemory {
public:
    SetMemory(std::size_t budget, const Os& os) : os_(os), budget_(budget) {}

    /// Zeroed. Null if the system refuses, or the total would pass `share` of the budget.
    void* allocate(std::size_t bytes, double share) {
        if (static_cast<double>(used() + bytes) > static_cast<double>(budget_) * share) {
            return nullptr;
        }
        void* memory = os_.allocate(bytes);
        if (memory == nullptr) return nullptr;
        used_.fetch_add(bytes, relaxed);
        return std::memset(memory, 0, bytes);
    }

    void free(void* memory, std::size_t bytes) {
        if (memory == nullptr) return;
        os_.deallocate(memory);
        used_.fetch_sub(bytes, relaxed);
    }

    [[nodiscard]] std::size_t used() const { return used_.load(relaxed); }

private:
    [[TRICOLOR_OVERLAPS]] Os os_;
    std::size_t budget_;
    std::atomic<std::size_t> used_ = 0;
};

/// A hash table of the regions that point here. For each, the cards are first a short list, then a
/// bitmap, and when that is nearly full, the whole region. A card is refused if there is no memory
/// for it. All zeros is the empty set. Not synchronised.
template <std::size_t CardsPerRegion, class Os>
class RememberedSet {
public:
    using Memory = SetMemory<Os>;

    [[nodiscard]] std::size_t cards() const { return cards_; }

    [[nodiscard]] bool add(CardIndex card, Memory& memory) {
        Source* source = find_or_add(key_of(card), memory);
        return source != nullptr &&
               add_to(*source, static_cast<Number>(static_cast<std::size_t>(card) % CardsPerRegion),
                      memory);
    }

    /// May race with `add`: a stale table only makes it fetch the wrong line.
    void prefetch(CardIndex card) {
        const std::size_t place = hash(key_of(card)) & (as_atomic(capacity_).load(relaxed) - 1);
        fetch_for_writing(
            from_integer(to_integer(as_atomic(table_).load(relaxed)) + place * sizeof(Source)));
    }

    template <class Visit>
    void for_each(Visit&& visit) const {
        for (const Source& source : sources()) {
            const auto offer = [&](std::size_t number) {
                visit(CardIndex{(source.key - std::size_t{1}) * CardsPerRegion + number});
            };
            if (source.size <= short_list) {
                std::for_each_n(source.list.begin(), source.size, offer);
                continue;
            }
            if (source.size == CardsPerRegion) {
                for (std::size_t number = 0; number < CardsPerRegion; ++number) offer(number);
                continue;
            }
            for (std::size_t word = 0; word < source.bitmap->size(); ++word) {
                for (std::uint64_t bits = (*source.bitmap)[word]; bits != 0; bits &= bits - 1)
                    offer(word * 64 + static_cast<std::size_t>(std::countr_zero(bits)));
            }
        }
    }

    void clear(Memory& memory) {
        for (const Source& source : sources()) {
            if (source.size > short_list) memory.free(source.bitmap, sizeof(Bitmap));
        }
        memory.free(table_, capacity_ * sizeof(Source));
        *this = {};
    }

private:
    using Number = std::conditional_t<CardsPerRegion <= 0x10000, std::uint16_t, std::uint32_t>;
    using Bitmap = std::array<std::uint64_t, divide_up(CardsPerRegion, 64)>;
    static constexpr std::size_t short_list = sizeof(std::uint64_t) / sizeof(Number);
    static constexpr double bitmap_share = 0.75;  // the rest is kept for tables

    struct Source {
        std::uint32_t key;   // the region's position plus one, or 0 for an empty place
        std::uint32_t size;  // which also tells the form: all the region's cards means coarse
        union {
            std::array<Number, short_list> list;
            Bitmap* bitmap;  // null when coarse
        };
    };

    static bool has(const Bitmap& bitmap, std::size_t number) {
        return (bitmap[number / 64] >> (number % 64) & 1) != 0;
    }
    static void put(Bitmap& bitmap, std::size_t number) {
        bitmap[number / 64] |= std::uint64_t{1} << (number % 64);
    }

    [[nodiscard]] std::span<Source> sources() const { return {table_, capacity_}; }

    static std::uint32_t key_of(CardIndex card) {
        return static_cast<std::uint32_t>(static_cast<std::size_t>(card) / CardsPerRegion + 1);
    }
    static std::size_t hash(std::uint32_t key) {
        return static_cast<std::size_t>((key * std::uint64_t{0x9e3779b97f4a7c15}) >> 32);
    }

    Source& place_of(std::uint32_t key) const {
        std::size_t place = hash(key);
        while (table_[place & (capacity_ - 1)].key != 0 &&
               table_[place & (capacity_ - 1)].key != key)
            ++place;
        return table_[place & (capacity_ - 1)];
    }

    Source* find_or_add(std::uint32_t key, Memory& memory) {
        if (capacity_ != 0) {
            if (Source& found = place_of(key); found.key == key) return &found;
        }
        if ((used_ + 1) * 4 > capacity_ * 3 && !grow(memory)) return nullptr;
        ++used_;
        Source& added = place_of(key);
        added.key = key;
        return &added;
    }

    bool grow(Memory& memory) {
        const std::span<Source> old = sources();
        const std::size_t capacity = std::max<std::size_t>(4, 2 * capacity_);
        void* table = memory.allocate(capacity * sizeof(Source), 1);
        if (table == nullptr) return false;
        as_atomic(table_).store(static_cast<Source*>(table), relaxed);
        as_atomic(capacity_).store(capacity, relaxed);
        for (const Source& source : old) {
            if (source.key != 0) place_of(source.key) = source;
        }
        memory.free(old.data(), old.size_bytes());
        return true;
    }

    bool add_to(Source& source, Number number, Memory& memory) {
        if (source.size <= short_list) {
            const auto list = source.list;
            if (std::count(list.begin(), list.begin() + source.size, number) != 0) return true;
            if (source.size < short_list) {
                source.list[source.size] = number;
                return resize(source, source.size + 1), true;
            }
            void* bitmap = memory.allocate(sizeof(Bitmap), bitmap_share);
            if (bitmap == nullptr) return false;
            source.bitmap = static_cast<Bitmap*>(bitmap);
            for (const Number listed : list) put(*source.bitmap, listed);
        } else if (source.size == CardsPerRegion || has(*source.bitmap, number)) {
            return true;
        }
        put(*source.bitmap, number);
        resize(source, source.size + 1);
        if (source.size <= CardsPerRegion / 4 * 3) return true;
        memory.free(std::exchange(source.bitmap, nullptr), sizeof(Bitmap));
        return resize(source, CardsPerRegion), true;
    }

    void resize(Source& source, std::size_t size) {
        cards_ += size - source.size;
        source.size = static_cast<std::uint32_t>(size);
    }

    Source* table_ = nullptr;
    std::size_t capacity_ = 0;
    std::size_t used_ = 0;
    std::size_t cards_ = 0;
};

}  // namespace tricolor::engine
