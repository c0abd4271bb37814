// Finds the live objects on a run of cards, without walking their region or sizing a dead one.
#pragma once

#include <tricolor/reclaim/fields.hpp>
#include <tricolor/reclaim/forwarding.hpp>
#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::detail {

/// Below a region's TAMS the last marks say where objects are. Above it they follow each other
/// with fillers between them, none has been found dead, and the block offsets give a place to
/// start.
///
/// A finalizer may yet revive what a closed marking left unmarked. No mutator has touched such an
/// object since the marking began, so it points to nothing that a young pause moves or frees.
template <class Config>
class OldObjects {
public:
    explicit OldObjects(const Generations<Config>& regions)
        : regions_(regions), world_(regions.world) {}

    /// `cards` lies within one region. Passes to `handler.field` the fields that start on them.
    /// Returns false if the cards were skipped: above the scan top, or dead.
    template <class Handler>
    bool scan(AddressRange cards, Handler& handler) const {
        const RegionIndex region = regions_.layout.region_of(cards.begin);
        const RegionState& state = regions_[region];
        if (cards.begin >= state.scan_top) return false;
        cards.end = std::min(cards.end, state.scan_top);
        FieldsIn<Handler> fields{{}, cards, handler};
        const auto trace = [&](Address object) {
            world_.objects.trace(object, load_header(object), fields);
        };
        if (state.large_object != nullptr) {
            const bool live = world_.verdict->snapshot.view().is_live(state.large_object);
            if (live) trace(state.large_object);
            return live;
        }
        const AddressRange marked = world_.verdict->snapshot.old_part(region);
        const AddressRange below{cards.begin, std::min(cards.end, marked.end)};
        const bool any_marked = !below.empty() && may_be_live(below);
        if (any_marked) {
            const auto& marks = world_.verdict->snapshot.marks();
            // An object that ends before the cards has no field on them, so it needs no sizing.
            if (!marks.is_marked(below.begin) && may_be_live({below.begin, below.begin + 1})) {
                if (Address before = marks.view().find_last_marked({marked.begin, below.begin})) {
                    trace(before);
                }
            }
            marks.for_each_marked(below, trace);
        }
        if (cards.end <= marked.end) return any_marked;
        Address first =
            cards.begin <= marked.end ? marked.end : regions_.offsets.block_over(cards.begin);
        walk(world_.objects, {first, cards.end}, [&](AddressRange block, HeaderState header) {
            if (!header.is_filler()) world_.objects.trace(block.begin, header.bits(), fields);
        });
        return true;
    }

    /// What a scan of the card at `begin` will read first.
    void prefetch(Address begin) const {
        for (std::size_t line = 0; line < card_bytes; line += cache_line_bytes) {
            fetch(begin + line);
        }
        fetch(begin - cache_line_bytes);
        world_.verdict->snapshot.marks().view().prefetch(begin);
        regions_.offsets.prefetch(begin);
        const auto& liveness = world_.verdict->liveness;
        if constexpr (requires { liveness.prefetch_card(begin); }) liveness.prefetch_card(begin);
    }

private:
    [[nodiscard]] bool may_be_live(AddressRange range) const {
        const auto& liveness = world_.verdict->liveness;
        if constexpr (requires { liveness.is_card_live(range.begin); }) {
            for (Address at = align_down(range.begin, liveness.card_bytes); at < range.end;
                 at += liveness.card_bytes) {
                if (liveness.is_card_live(at)) return true;
            }
            return false;
        }
        return true;
    }

    const Generations<Config>& regions_;
    const World<Config>& world_;
};

/// Turns cards into entries of remembered sets, beside the mutators.
template <class Config>
class CardRefiner {
    using Encoding = typename Config::Encoding;
    using Cards = typename Generations<Config>::Cards;

public:
    explicit CardRefiner(Generations<Config>& regions)
        : regions_(regions), old_(regions), codec_(regions.layout.heap()) {}

    /// Returns true if the next pause has to scan the card even so.
    bool refine(unsigned worker, CardIndex card) const {
        const AddressRange range = Cards::range_of(regions_.layout, card);
        const RegionIndex region = regions_.layout.region_of(range.begin);
        if (regions_.tracking(region) == Tracking::young) return false;
        // An object above the scan top may be half-built.
        return range.end > regions_[region].scan_top || remember_all(worker, range);
    }

    void prefetch(CardIndex card) const {
        old_.prefetch(Cards::range_of(regions_.layout, card).begin);
    }

    /// Returns whether any field points to a young object.
    [[gnu::noinline, gnu::flatten]] bool remember_all(unsigned worker, AddressRange cards) const {
        const auto& layout = regions_.layout;
        bool points_to_young = false;
        auto remember = every_cell<Encoding>([&](const StoredCell<Encoding>& cell, Address field) {
            Address object = address_of<Encoding>(codec_.decode(cell.load()));
            const Tracking tracking = regions_.tracking_of(object);
            points_to_young |= tracking == Tracking::young;
            if (tracking == Tracking::remembered &&
                layout.region_of(object) != layout.region_of(field)) {
                regions_.remembered.add(worker, layout.region_of(object),
                                        Cards::card_of(layout, field));
            }
        });
        old_.scan(cards, remember);
        return points_to_young;
    }

private:
    Generations<Config>& regions_;
    OldObjects<Config> old_;
    Codec<Encoding> codec_;
};

}  // namespace tricolor::detail
