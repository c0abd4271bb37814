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

/// A byte for each card, and one for each region that has a card set, so that nobody has to go
/// through the cards of the whole heap.
template <class Layout, class Os>
class CardTable {
public:
    using Card = std::uint8_t;
    static constexpr Card clean = 0;
    static constexpr Card dirty = 1;    // stored into, and not yet refined
    static constexpr Card awaited = 2;  // the next pause must scan it; refining it is no use
    static constexpr std::size_t cards_per_region = Layout::region_bytes / card_bytes;

    /// What a barrier keeps at hand.
    struct View {
        Card* cards = nullptr;
        Card* regions = nullptr;

        [[nodiscard]] std::atomic_ref<Card> operator[](CardIndex card) const {
            return std::atomic_ref(cards[static_cast<std::size_t>(card)]);
        }

        /// Racing calls may lose one state to the other, but never leave the card clean.
        void set(CardIndex card, Card state) const {
            if ((*this)[card].load(relaxed) != clean) return;
            (*this)[card].store(state, relaxed);
            list_region_of(card);
        }

        void list_region_of(CardIndex card) const {
            const auto flag =
                std::atomic_ref(regions[static_cast<std::size_t>(card) / cards_per_region]);
            if (flag.load(relaxed) == 0) flag.store(1, relaxed);
        }
    };

    CardTable(const Layout& layout, const Os& os)
        : cards_(layout.regions() * cards_per_region, Use::dense, os),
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

    [[nodiscard]] View view() const { return {cards_.data(), regions_.data()}; }
    [[nodiscard]] std::size_t table_bytes() const { return cards_.bytes() + regions_.bytes(); }

    // The rest is for a region whose cards no other thread is writing.

    [[nodiscard]] bool is_listed(RegionIndex region) const {
        return regions_[to_position(region)] != 0;
    }

    template <class Visit>
    void for_each_listed(std::size_t regions, Visit&& visit) const {
        for (std::size_t at = 0; (at = find_set(regions_, at, regions)) != regions; ++at) {
            visit(RegionIndex{at});
        }
    }

    /// Calls `visit(first, count)` for each run of set cards among the `count` from `first` on.
    template <class Visit>
    void for_each_run(CardIndex first, std::size_t count, Visit&& visit) const {
        auto at = static_cast<std::size_t>(first);
        for (const std::size_t end = at + count; (at = find_set(cards_, at, end)) != end;) {
            const std::size_t begin = at;
            while (at != end && cards_[at] != clean) ++at;
            visit(CardIndex{begin}, at - begin);
        }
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
        std::memset(&cards_[to_position(region) * cards_per_region], clean, cards_per_region);
        regions_[to_position(region)] = 0;
    }

private:
    static std::size_t find_set(const Table<Card, Os>& table, std::size_t at, std::size_t end) {
        for (std::uint64_t eight = 0; at + sizeof eight <= end; at += sizeof eight) {
            std::memcpy(&eight, &table[at], sizeof eight);
            if (eight != 0) break;
        }
        while (at != end && table[at] == clean) ++at;
        return at;
    }

    Table<Card, Os> cards_;
    Table<Card, Os> regions_;
};

}  // namespace tricolor::detail
