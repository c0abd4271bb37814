// The barrier pieces that let a collection take some objects without the rest.
#pragma once

#include <tricolor/plan/barrier.hpp>
#include <tricolor/space/card_table.hpp>
#include <tricolor/space/tracking.hpp>

namespace tricolor::engine {

/// Dirties the card of a field that comes to point into a tracked region, other than its own. The
/// plan's `attach` fills in both members.
struct CardBarrier {
    /// For a piece that does something else with the card. All that lies within one aligned stretch
    /// of `SameAgeBytes` is collected together.
    template <class Config, std::size_t SameAgeBytes = Config::Layout::region_bytes>
    struct Filter {
        using Cards = CardTable<typename Config::Layout, typename Config::Os>;

        [[nodiscard, TRICOLOR_INLINE]] bool needs_card(const void* field, Address object) const {
            if ((to_integer(field) ^ to_integer(object)) < SameAgeBytes ||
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

        void set_card_of(Address owner) const {
            if (tracking.table != nullptr) cards.set(card_of(owner), Cards::dirty);
        }

        void add_to(BarrierTables& tables) const {
            tables.is_complete &= tables.cards == nullptr;
            tables.tracking = tracking.table;
            tables.cards = cards.cards;
            tables.same_age_bytes = SameAgeBytes;
        }

        TrackingView<typename Config::Layout> tracking;
        typename Cards::View cards;
    };

    template <class Config>
    struct Local : BarrierHooks<Local<Config>>, Filter<Config> {
        [[TRICOLOR_INLINE]] void after_store(const void* field, Address object) {
            if (this->needs_card(field, object))
                this->cards.set(this->card_of(field), Filter<Config>::Cards::dirty);
        }

        void after_open(Address owner) { this->set_card_of(owner); }
        void describe(BarrierTables& tables) const { this->add_to(tables); }
    };
};

/// Gives a plan young cycles, by sticky marks: it sets the card of a field that comes to point to
/// what may be young. The plan has nothing to fill in.
struct StickyMarksBarrier {
    static constexpr bool keeps_ages = true;

    template <class Config>
    class Local : public BarrierHooks<Local<Config>> {
    public:
        using Filter = CardBarrier::Filter<Config, Config::line_bytes>;
        /// Every new object is young, wherever it lies.
        static constexpr bool sees_inits = false;

        /// `shared` changes only in pauses.
        void follow(const Filter& shared) { shared_ = &shared; }
        void synchronize() { own_ = *shared_; }

        [[TRICOLOR_INLINE]] void after_store(const void* field, Address object) {
            if (own_.needs_card(field, object))
                own_.cards.set(own_.card_of(field), Filter::Cards::dirty);
        }

        void after_open(Address owner) { own_.set_card_of(owner); }
        void describe(BarrierTables& tables) const { own_.add_to(tables); }

    private:
        Filter own_;
        const Filter* shared_ = nullptr;
    };
};

/// Has the handles and weak cells listed that come to point into a tracked region. The plan's
/// `attach` fills in the member.
struct RememberingBarrier {
    template <class Config>
    struct Local : BarrierHooks<Local<Config>> {
        static void describe(BarrierTables& /*tables*/) {}

        [[nodiscard]] bool remembers(Address object) const {
            return tracking.of(object) != Tracking::none;
        }

        TrackingView<typename Config::Layout> tracking;
    };
};

}  // namespace tricolor::engine
