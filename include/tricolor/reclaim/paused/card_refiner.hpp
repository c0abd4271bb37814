// Turns cards into entries of remembered sets, beside the mutators.
#pragma once

#include <tricolor/reclaim/paused/old_objects.hpp>

namespace tricolor::detail {

/// For one step of one worker: its last entries reach their sets when it is destroyed.
template <class Config>
class CardRefiner : Stationary {
    using Encoding = typename Config::Encoding;
    using Cards = typename Generations<Config>::Cards;

public:
    CardRefiner(Generations<Config>& regions, unsigned worker)
        : regions_(regions),
          old_(regions),
          codec_(regions.layout.heap()),
          sets_(regions.remembered, worker) {}

    ~CardRefiner() { sets_.flush(); }

    /// Returns true if the next pause has to scan the card even so.
    bool refine(CardIndex card) {
        const AddressRange range = Cards::range_of(regions_.layout, card);
        const RegionIndex region = regions_.layout.region_of(range.begin);
        if (regions_.tracking(region) == Tracking::young) return false;
        // An object above the scan top, or in a hole, may be half-built.
        const RegionState& state = regions_[region];
        if (range.end > state.scan_top || state.kind == RegionKind::lines) return true;
        // A pause looks through many single fields only once.
        Address first = state.large_object != nullptr ? state.large_object : range.begin;
        const auto has_many_fields =
            as_atomic(regions_.world.memory.regions.around(first).has_many_fields);
        if (has_many_fields.load(relaxed)) return true;
        return remember(range, [&](Address object, AddressRange window, auto& cells) {
            if (trace_window(regions_.world.setup.objects, object, window, cells) > many_visits) {
                has_many_fields.store(true, relaxed);
            }
        });
    }

    /// For a region that has yet to be swept.
    void remember_all(RegionIndex region) {
        const bool is_large = regions_[region].kind == RegionKind::large;
        remember(regions_.layout.range_of(region),
                 [&](Address object, AddressRange window, auto& cells) {
                     if (is_large) return trace_large(regions_.world, object, window, cells);
                     regions_.world.setup.objects.trace(object, load_header(object), cells);
                 });
    }

    void prefetch(CardIndex card) const {
        Address begin = Cards::range_of(regions_.layout, card).begin;
        if (regions_.tracking_of(begin) != Tracking::young) old_.prefetch(begin);
    }

private:
    /// Returns whether any field points to a young object.
    template <class Trace>
    [[gnu::noinline, gnu::flatten]] bool remember(AddressRange cards, Trace trace) {
        const auto& layout = regions_.layout;
        bool points_to_young = false;
        auto cells = every_cell<Encoding>([&](const StoredCell<Encoding>& cell, Address field) {
            Address object = address_of<Encoding>(codec_.decode(cell.load()));
            const Tracking tracking = regions_.tracking_of(object);
            points_to_young |= tracking == Tracking::young;
            if (tracking == Tracking::remembered &&
                layout.region_of(object) != layout.region_of(field)) {
                sets_.add(layout.region_of(object), Cards::card_of(layout, field));
            }
        });
        old_.scan(cards,
                  [&](Address object, AddressRange window) { trace(object, window, cells); });
        return points_to_young;
    }

    Generations<Config>& regions_;
    OldObjects<Config> old_;
    Codec<Encoding> codec_;
    typename Generations<Config>::Sets::Writer sets_;
};

}  // namespace tricolor::detail
