// Turns cards into entries of remembered sets, beside the mutators.
#pragma once

#include <tricolor/model/object_model.hpp>
#include <tricolor/plan/fields.hpp>
#include <tricolor/reclaim/paused/old_objects.hpp>

namespace tricolor::engine {

/// For one step of one worker: its last entries reach their sets when it is destroyed.
template <class Config>
class CardRefiner : Stationary {
    using Cards = typename Generations<Config>::Cards;

public:
    explicit CardRefiner(Generations<Config>& generations)
        : generations_(generations), old_(generations), sets_(generations.remembered) {
        sets_.begin(generations.current_cards().view());
    }

    ~CardRefiner() { sets_.flush(); }

    /// Returns true if the next pause has to scan the card even so.
    bool refine(CardIndex card) {
        const AddressRange range = Cards::range_of(generations_.layout, card);
        const RegionIndex region = generations_.layout.region_of(range.begin);
        if (generations_.tracking(region) == Tracking::young) return false;
        // An object above the scan top, or in a hole, may be half-built.
        const RegionState& state = generations_[region];
        if (range.end > state.scan_top || state.kind == RegionKind::lines) return true;
        // A pause looks through many single fields only once.
        Address first = state.large_object != nullptr ? state.large_object : range.begin;
        const auto has_many_fields =
            as_atomic(generations_.world.memory.regions.around(first).has_many_fields);
        if (has_many_fields.load(relaxed)) return true;
        const CardFindings found = generations_.refining.cards(*this, range);
        if (found.has_many_fields) has_many_fields.store(true, relaxed);
        return found.points_to_young;
    }

    /// For a region that has yet to be swept.
    void remember_all(RegionIndex region) {
        generations_.refining.whole_region(*this, generations_.layout.range_of(region));
    }

    void prefetch(CardIndex card) const {
        Address begin = Cards::range_of(generations_.layout, card).begin;
        if (generations_.tracking_of(begin) != Tracking::young) old_.prefetch(begin);
    }

    /// The part that needs the model. Enters the fields on those cards in the remembered sets.
    template <class Model, bool IsWholeRegion>
    [[TRICOLOR_FLATTEN]] static CardFindings remember(CardRefiner& self, AddressRange cards) {
        return self.remember_fields<Model, IsWholeRegion>(cards);
    }

private:
    template <class Model, bool IsWholeRegion>
    CardFindings remember_fields(AddressRange cards) {
        using Encoding = typename Model::Encoding;
        const Objects<Model> objects(generations_.world.setup.objects);
        const auto& layout = generations_.layout;
        const Codec<Encoding> codec(layout.heap());
        CardFindings found;
        auto cells = every_cell<Encoding>(
            [&](const StoredCell<Encoding>& cell, Address field) {
                Address object = codec.referent(cell.load());
                const Tracking tracking = generations_.tracking_of(object);
                if constexpr (!IsWholeRegion) found.points_to_young |= tracking == Tracking::young;
                if (tracking == Tracking::remembered &&
                    layout.region_of(object) != layout.region_of(field)) {
                    sets_.add(layout.region_of(object), Cards::card_of(layout, field));
                }
            },
            Unmoved{},
            [&](Address owner) {
                // Its card is kept for the next pause, since only that may read its places.
                IsWholeRegion ? remember_places(owner) : void(found.points_to_young = true);
            });
        const bool is_large = generations_[layout.region_of(cards.begin)].kind == RegionKind::large;
        old_.scan(cards, [&](Address object, AddressRange window) {
            if constexpr (!IsWholeRegion) {
                found.has_many_fields |= trace_window(objects, object, window, cells) > many_visits;
            } else if (is_large) {
                trace_large(generations_.world, objects, object, window, cells);
            } else {
                objects.trace(object, load_header(object), cells);
            }
        });
        return found;
    }

    /// One that is open has a set card, and the next pause does this.
    void remember_places(Address owner) {
        const OwnerStamp stamp = OwnerStamp::lock(owner);
        const auto note = [&](void* object) {
            if (generations_.tracking_of(object) == Tracking::remembered) {
                sets_.add(generations_.layout.region_of(object),
                          Cards::card_of(generations_.layout, owner));
            }
            return object;
        };
        auto& world = generations_.world;
        if (stamp.bits() != world.mutators.open_stamp())
            world.setup.objects.relocate_places(owner, note);
        stamp.unlock(owner, stamp);
    }

    Generations<Config>& generations_;
    OldObjects<Config> old_;
    typename Generations<Config>::Sets::Writer sets_;
};

}  // namespace tricolor::engine
