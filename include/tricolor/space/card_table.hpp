// Which parts of the heap may hold references that the next young collection has to look at.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <tricolor/base/byte_flags.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor::engine {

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
        [[TRICOLOR_INLINE]] void set(CardIndex card, Card state) const {
            if ((*this)[card].load(relaxed) != clean) return;
            (*this)[card].store(state, relaxed);
            list(card);
        }

        [[TRICOLOR_INLINE]] void list(CardIndex card) const {
            const auto number = static_cast<std::size_t>(card);
            const auto line = std::atomic_ref(lines[number / cards_per_line]);
            if (line.load(relaxed) != 0) return;
            line.store(1, relaxed);
            std::atomic_ref(regions[number / cards_per_region]).store(1, relaxed);
        }
    };

    CardTable(const Layout& layout, const Os& os)
        : cards_(per_bytes(layout, card_bytes), Use::dense, os),
          lines_(per_bytes(layout, card_bytes * cards_per_line), Use::dense, os),
          regions_(per_region(layout), Use::dense, os) {}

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

    /// Calls `visit(first, count)` for the runs of set cards, in order. Those that other threads
    /// set meanwhile may be left out.
    template <class Visit>
    void for_each_run(RegionIndex region, Visit&& visit) const {
        if (!is_listed(region)) return;
        for_each_line(card_in(region, 0), cards_per_region,
                      [&](std::size_t line) { visit_runs(line, visit); });
    }

    [[nodiscard]] bool is_listed(RegionIndex region) const {
        return as_atomic(regions_[to_position(region)]).load(relaxed) != 0;
    }

    // The rest is for a region whose cards no other thread is writing.

    [[nodiscard]] bool is_listed(CardIndex card) const {
        const auto number = static_cast<std::size_t>(card);
        return lines_[number / cards_per_line] != 0 && regions_[number / cards_per_region] != 0;
    }

    template <class Visit>
    void for_each_listed(std::size_t regions, Visit&& visit) const {
        for_each_set(regions_, 0, regions, [&](std::size_t at) { visit(RegionIndex{at}); });
    }

    /// About how many cards are set in the regions that `matter`, going by a few of the set lines.
    template <class Matters>
    [[nodiscard]] std::size_t estimate_set(std::size_t regions, Matters&& matters) const {
        constexpr std::size_t interval = 61;  // a prime, so that it keeps no step with the regions
        std::size_t lines = 0;
        std::size_t sampled = 0;
        for_each_listed(regions, [&](RegionIndex region) {
            if (!matters(region)) return;
            for_each_line(card_in(region, 0), cards_per_region, [&](std::size_t line) {
                if (++lines % interval == 0)
                    sampled += static_cast<std::size_t>(std::popcount(set_in(line)));
            });
        });
        return sampled * interval;
    }

    /// `claim(offer)` calls `offer(first, count)` for stretches of cards, each beginning a line.
    /// This calls `visit(first, count)` for the runs of set cards on their lines, and then cleans
    /// those. In a large heap a stretch has few set lines, so they are fetched across stretches.
    template <class Claim, class Visit>
    void take_runs(Claim&& claim, Visit&& visit) {
        PrefetchRing<std::size_t, 8> fetching;
        const auto take = [&](std::size_t line) {
            visit_runs(line, visit);
            clean_line(line);
        };
        claim([&](CardIndex first, std::size_t count) {
            for_each_line(first, count, [&](std::size_t line) {
                fetch_for_writing(&cards_[line * cards_per_line]);
                if (fetching.exchange(line)) take(line);
            });
        });
        while (!fetching.empty()) take(fetching.take_oldest());
    }

    /// The same card by card, for whole regions, until `next_region()` gives none.
    template <class NextRegion, class Visit>
    void take_cards(NextRegion&& next_region, Visit&& visit) {
        take_runs(
            [&](auto offer) {
                while (const std::optional<RegionIndex> region = next_region()) {
                    offer(card_in(*region, 0), cards_per_region);
                    regions_[to_position(*region)] = 0;
                }
            },
            [&](CardIndex first, std::size_t count) {
                for (std::size_t i = 0; i < count; ++i) {
                    visit(CardIndex{static_cast<std::size_t>(first) + i});
                }
            });
    }

    void clear(RegionIndex region) {
        for_each_line(card_in(region, 0), cards_per_region,
                      [this](std::size_t line) { clean_line(line); });
        regions_[to_position(region)] = 0;
    }

private:
    template <class Visit>
    void visit_runs(std::size_t line, Visit& visit) const {
        for_each_run_of_ones(set_in(line), [&](std::size_t first, std::size_t count) {
            visit(CardIndex{line * cards_per_line + first}, count);
        });
    }

    void clean_line(std::size_t line) {
        std::memset(&cards_[line * cards_per_line], clean, cards_per_line);
        lines_[line] = 0;
    }

    [[nodiscard]] std::uint64_t set_in(std::size_t line) const {
        return set_among(&cards_[line * cards_per_line], cards_per_line);
    }

    template <class Visit>
    void for_each_line(CardIndex first, std::size_t cards, Visit&& visit) const {
        const std::size_t line = static_cast<std::size_t>(first) / cards_per_line;
        for_each_set(lines_, line, line + divide_up(cards, cards_per_line), visit);
    }

    template <class Visit>
    static void for_each_set(const Table<Card, Os>& table, std::size_t at, std::size_t end,
                             Visit&& visit) {
        for (; at < end; at += 64) {
            std::uint64_t set = set_among(&table[at], std::min<std::size_t>(64, end - at));
            for (; set != 0; set &= set - 1)
                visit(at + static_cast<std::size_t>(std::countr_zero(set)));
        }
    }

    Table<Card, Os> cards_;
    Table<Card, Os> lines_;
    Table<Card, Os> regions_;
};

}  // namespace tricolor::engine
