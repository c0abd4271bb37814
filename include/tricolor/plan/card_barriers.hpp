// The barrier pieces that let a pause collect some regions without the rest.
#pragma once

#include <tricolor/plan/barrier.hpp>
#include <tricolor/plan/card_table.hpp>

namespace tricolor::engine {

/// What a reference into a region calls for. Mutators only ever see the first three.
enum class Tracking : std::uint8_t {
    none,
    young,       ///< its card is scanned in the next pause
    remembered,  ///< its card goes into the region's remembered set
    unreached,   ///< the same, and it saves a large object that this pause would free
    evacuated    ///< the object moves in this pause
};

/// A handle to a plan's table, which has a `Tracking` for each region.
template <class Layout>
struct TrackingView {
    /// A region is tracked before its objects are published, and the load depends on the address.
    [[nodiscard, gnu::always_inline]] Tracking of(const void* object) const {
        if (!layout.contains(object)) return Tracking::none;
        return as_atomic(table[to_position(layout.region_of(object))]).load(relaxed);
    }

    Layout layout{{}};
    const Tracking* table = nullptr;
};

/// Dirties the card of a field that comes to point into a tracked region, other than its own. The
/// plan's `attach` fills in both members.
struct CardBarrier {
    /// For a piece that does something else with the card.
    template <class Config>
    struct Filter {
        using Cards = CardTable<typename Config::Layout, typename Config::Os>;

        [[nodiscard, gnu::always_inline]] bool needs_card(const void* field, Address object) const {
            if ((to_integer(field) ^ to_integer(object)) < Config::Layout::region_bytes ||
                tracking.of(object) == Tracking::none)
                return false;
            require(
                tracking.layout.contains(field),
                "a slot lies outside the heap; slots must lie inside the object that holds them");
            return true;
        }
        [[nodiscard]] CardIndex card_of(const void* field) const {
            return Cards::card_of(tracking.layout, field);
        }

        TrackingView<typename Config::Layout> tracking;
        typename Cards::View cards;
    };

    template <class Config>
    struct Local : BarrierHooks<Local<Config>>, Filter<Config> {
        [[gnu::always_inline]] void after_store(const void* field, Address object) {
            if (this->needs_card(field, object))
                this->cards.set(this->card_of(field), Filter<Config>::Cards::dirty);
        }
    };
};

/// Has the handles and weak cells listed that come to point into a tracked region. The plan's
/// `attach` fills in the member.
struct RememberingBarrier {
    template <class Config>
    struct Local : BarrierHooks<Local<Config>> {
        [[nodiscard]] bool remembers(Address object) const {
            return tracking.of(object) != Tracking::none;
        }

        TrackingView<typename Config::Layout> tracking;
    };
};

}  // namespace tricolor::engine
