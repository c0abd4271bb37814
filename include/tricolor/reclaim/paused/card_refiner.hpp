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
        // An object above the scan top may be half-built.
        return range.end > regions_[region].scan_top || remember_all(range);
    }

    void prefetch(CardIndex card) const {
        Address begin = Cards::range_of(regions_.layout, card).begin;
        if (regions_.tracking_of(begin) != Tracking::young) old_.prefetch(begin);
    }

    /// Returns whether any field points to a young object.
    [[gnu::noinline, gnu::flatten]] bool remember_all(AddressRange cards) {
        const auto& layout = regions_.layout;
        bool points_to_young = false;
        auto remember = every_cell<Encoding>([&](const StoredCell<Encoding>& cell, Address field) {
            Address object = address_of<Encoding>(codec_.decode(cell.load()));
            const Tracking tracking = regions_.tracking_of(object);
            points_to_young |= tracking == Tracking::young;
            if (tracking == Tracking::remembered &&
                layout.region_of(object) != layout.region_of(field)) {
                sets_.add(layout.region_of(object), Cards::card_of(layout, field));
            }
        });
        old_.scan(cards, remember);
        return points_to_young;
    }

private:
    Generations<Config>& regions_;
    OldObjects<Config> old_;
    Codec<Encoding> codec_;
    typename Generations<Config>::Sets::Writer sets_;
};

}  // namespace tricolor::detail
