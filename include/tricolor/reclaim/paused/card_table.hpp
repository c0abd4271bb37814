// Which parts of the heap may hold references that the next pause has to look at.
#pragma once

#include <algorithm>
#include <cstring>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

inline constexpr std::size_t card_bytes = 128;

enum class CardIndex : std::size_t {};

/// A byte for each card. A set card is also listed, in a byte for its line of the table and in one
/// for its region, so that finding and cleaning cards costs by their number and not by the heap.
template <class Layout, class Os>
class CardTable {
public:
    using Card = std::uint8_t;
    static constexpr Card clean = 0;
    static constexpr Card dirty = 1;    // stored into, and not yet refined
    static constexpr Card awaited = 2;  // the next pause must scan it; refining it is no use
    static constexpr std::size_t cards_per_region = Layout::region_bytes / card_bytes;
    static constexpr std::size_t cards_per_line = std::min<std::size_t>(64, cards_per_region);

    /// What a barrier keeps at hand.
    struct View {
        Card* cards = nullptr;
        Card* lines = nullptr;
        Card* regions = nullptr;

        [[nodiscard]] std::atomic_ref<Card> operator[](CardIndex card) const {
            return std::atomic_ref(cards[static_cast<std::size_t>(card)]);
        }

        /// Racing calls may lose one state to the other, but never leave the card clean.
        void set(CardIndex card, Card state) const {
            if ((*this)[card].load(relaxed) != clean) return;
            (*this)[card].store(state, relaxed);
            list(card);
        }

        void list(CardIndex card) const {
            const auto number = static_cast<std::size_t>(card);
            const auto line = std::atomic_ref(lines[number / cards_per_line]);
            if (line.load(relaxed) != 0) return;
            line.store(1, relaxed);
            std::atomic_ref(regions[number / cards_per_region]).store(1, relaxed);
        }
    };

    CardTable(const Layout& layout, const Os& os)
        : cards_(layout.regions() * cards_per_region, Use::dense, os),
          lines_(layout.regions() * lines_per_region, Use::dense, os),
          regions_(layout.regions(), Use::dense, os) {}

    static CardIndex card_of(const Layout& layout, const void* address) {
        return CardIndex{layout.offset_of(address) / card_bytes};
    }
    static CardIndex card_in(RegionIndex region, std::size_t number) {
        return CardIndex{to_position(region) * cards_per_region + number};
    }
    static AddressRange range_of(const Layout& layout, CardIndex card) {
        Address begin = layout.heap().begin + static_cast<std::size_t>(card) * card_bytes;
        return {begin, begin + card_bytes};
    }

    [[nodiscard]] View view() const { return {cards_.data(), lines_.data(), regions_.data()}; }
    [[nodiscard]] std::size_t table_bytes() const {
        return cards_.bytes() + lines_.bytes() + regions_.bytes();
    }

    // The rest is for a region whose cards no other thread is writing.

    [[nodiscard]] bool is_listed(RegionIndex region) const {
        return regions_[to_position(region)] != 0;
    }

    [[nodiscard]] bool is_listed(CardIndex card) const {
        const auto number = static_cast<std::size_t>(card);
        return lines_[number / cards_per_line] != 0 && regions_[number / cards_per_region] != 0;
    }

    template <class Visit>
    void for_each_listed(std::size_t regions, Visit&& visit) const {
        for (std::size_t at = 0; (at = find_set(regions_, at, regions)) != regions; ++at) {
            visit(RegionIndex{at});
        }
    }

    /// Calls `visit(first, count)` for each run of set cards among the `count` from `first` on,
    /// which begins a line.
    template <class Visit>
    void for_each_run(CardIndex first, std::size_t count, Visit&& visit) const {
        const std::size_t limit = static_cast<std::size_t>(first) + count;
        for_each_stretch(lines_, static_cast<std::size_t>(first) / cards_per_line,
                         divide_up(limit, cards_per_line),
                         [&](std::size_t first_line, std::size_t end_line) {
                             for_each_stretch(cards_, first_line * cards_per_line,
                                              std::min(end_line * cards_per_line, limit),
                                              [&](std::size_t begin, std::size_t end) {
                                                  visit(CardIndex{begin}, end - begin);
                                              });
                         });
    }

    template <class Visit>
    void for_each_set(RegionIndex region, Visit&& visit) const {
        for_each_run(card_in(region, 0), cards_per_region, [&](CardIndex first, std::size_t count) {
            for (std::size_t i = 0; i < count; ++i) {
                visit(CardIndex{static_cast<std::size_t>(first) + i});
            }
        });
    }

    void clear(RegionIndex region) {
        const std::size_t first = to_position(region) * lines_per_region;
        for (std::size_t line = first; line != first + lines_per_region; ++line) {
            if (lines_[line] == 0) continue;
            std::memset(&cards_[line * cards_per_line], clean, cards_per_line);
            lines_[line] = 0;
        }
        regions_[to_position(region)] = 0;
    }

private:
    static constexpr std::size_t lines_per_region = cards_per_region / cards_per_line;

    /// Calls `visit(begin, end)` for each stretch of bytes that are set.
    template <class Visit>
    static void for_each_stretch(const Table<Card, Os>& table, std::size_t at, std::size_t end,
                                 Visit&& visit) {
        while ((at = find_set(table, at, end)) != end) {
            const std::size_t begin = at;
            while (at != end && table[at] != clean) ++at;
            visit(begin, at);
        }
    }

    static std::size_t find_set(const Table<Card, Os>& table, std::size_t at, std::size_t end) {
        for (std::uint64_t eight = 0; at + sizeof eight <= end; at += sizeof eight) {
            std::memcpy(&eight, &table[at], sizeof eight);
            if (eight != 0) break;
        }
        while (at != end && table[at] == clean) ++at;
        return at;
    }

    Table<Card, Os> cards_;
    Table<Card, Os> lines_;
    Table<Card, Os> regions_;
};

}  // namespace tricolor::detail
