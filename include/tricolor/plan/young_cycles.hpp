// The cards that let a cycle mark the young objects alone, with nothing moved.
#pragma once

#include <tricolor/alloc/ages.hpp>
#include <tricolor/plan/card_barriers.hpp>

namespace tricolor::engine {

/// For a plan whose barrier has no `StickyMarksBarrier`.
struct NoYoungCycles {
    NoYoungCycles(const auto& /*world*/, const auto& /*ages*/) {}
    static void attach(const auto& /*thread*/) {}
    static bool are_possible() { return false; }
    static void begin_epoch(bool /*is_young_cycle*/, bool /*keeps_ages*/) {}
    static void end_cycle() {}
    static std::size_t table_bytes() { return 0; }
};

/// Each epoch has a card table. Invariant: a field of an old object that points to an object of
/// this epoch is on a set card of this epoch's table. So the next marking finds the young objects
/// from the roots and that table, while mutators set cards in the other.
template <class Config>
class YoungCycles final : RememberedRoots {
    using Filter = typename StickyMarksBarrier::Local<Config>::Filter;
    using Cards = typename Filter::Cards;

public:
    YoungCycles(World<Config>& world, Ages<Config>& ages)
        : world_(world),
          layout_(world.memory.layout),
          ages_(ages),
          tables_{Cards(layout_, world.setup.os), Cards(layout_, world.setup.os)},
          filter_{ages.tracking(), current_->view()} {
        world.marking.marker.use_remembered(*this);
    }

    void attach(MutatorThread<Config>& thread) const {
        thread.barrier.template piece<StickyMarksBarrier>().follow(filter_);
    }

    /// Whether the next cycle can be young.
    [[nodiscard]] bool are_possible() const { return ages_.are_kept(); }

    /// In the pause that has just opened a snapshot, before the barriers are synchronised.
    void begin_epoch(bool is_young_cycle, bool keeps_ages) {
        ages_.begin_epoch(is_young_cycle, keeps_ages);
        std::swap(current_, last_);
        filter_ = {ages_.tracking(), current_->view()};
        regions_ = world_.marking.building->snapshot.regions();
        next_.store(is_young_cycle ? 0 : regions_, relaxed);
    }

    void end_cycle() {
        last_->for_each_listed(regions_, [this](RegionIndex region) { last_->clear(region); });
        ages_.end_cycle();
    }

    [[nodiscard]] std::size_t table_bytes() const { return 2 * tables_[0].table_bytes(); }

    // For a plan that moves what a cycle has marked, on any worker.

    /// Passes on the fields of the region's old objects that may point to what a young cycle
    /// judges.
    void trace_cards(RegionIndex region, TraceWindows trace) const {
        for (const Cards* table : {last_, current_})
            trace_cards(*table, region, trace, [](AddressRange /*cards*/) { return true; });
    }

    /// For each field of a copy, since the original's cards stay behind.
    void note_copied_field(Address field, Address referent) const {
        if (filter_.tracking.of(referent) == Tracking::young)
            filter_.cards.set(filter_.card_of(field), Cards::dirty);
    }

    void note_copied_owner(Address owner) const {
        if (OwnerStamp::of(owner).is_dirty()) filter_.set_card_of(owner);
    }

private:
    [[nodiscard]] bool has_work() const override { return next_.load(relaxed) < regions_; }

    bool take(TraceWindows trace) override {
        const auto snapshot = world_.marking.building->snapshot.view();
        while (has_work()) {
            const RegionIndex region{next_.fetch_add(1, relaxed)};
            if (to_position(region) >= regions_ || !last_->is_listed(region)) continue;
            trace_cards(*last_, region, trace,
                        [&](AddressRange cards) { return !snapshot.all_in_snapshot(cards); });
            return true;
        }
        return false;
    }

    template <class MayBeOld>
    void trace_cards(const Cards& table, RegionIndex region, TraceWindows trace,
                     MayBeOld may_be_old) const {
        if (!ages_.has_old_objects(region)) return;
        Address large = world_.memory.regions[region].large_object;
        Batch batch{trace};
        const auto is_traced_whole =
            as_atomic(world_.memory.regions[large != nullptr ? layout_.region_of(large) : region]
                          .is_traced_whole);
        if (is_traced_whole.load(relaxed)) return;

        const auto marks = ages_.sticky_marks();
        Address searched = layout_.range_of(region).begin;
        Address object = large;  // the last one that starts before that
        table.for_each_run(region, [&](CardIndex first, std::size_t count) {
            Address begin = Cards::range_of(layout_, first).begin;
            const AddressRange cards{begin, begin + count * card_bytes};
            if (large != nullptr) return batch.add({large, cards});
            if (!may_be_old(cards)) return;
            if (Address before =
                    marks.find_last_marked({align_down(searched, marks.word_span), begin}))
                object = before;
            // One that ends before the cards has no field on them, so it needs no sizing.
            if (object != nullptr && !marks.is_marked(begin)) batch.add({object, cards});
            marks.for_each_unchanging(cards, [&](Address next) {
                batch.add({object = next, cards});
            });
            searched = cards.end;
        });
        batch.flush();
        if (large != nullptr && batch.traced_whole == large) is_traced_whole.store(true, relaxed);
    }

    /// Scattered cards are each a cache miss, so their objects are fetched a batch ahead.
    struct Batch {
        void add(FieldWindow window) {
            if (window.object == traced_whole) return;
            fetch(window.object);
            fetch(std::max(window.object + cache_line_bytes - 1, window.fields.begin));
            windows[count++] = window;
            if (count != windows.size()) return;
            pass_on(half);
            std::copy_n(windows.begin() + half, count = half, windows.begin());
        }

        void flush() { pass_on(count); }

        void pass_on(std::size_t oldest) {
            if (Address whole = oldest != 0 ? trace({windows.data(), oldest}) : nullptr)
                traced_whole = whole;
        }

        static constexpr std::size_t half = 32;
        TraceWindows trace;
        Address traced_whole = nullptr;
        std::size_t count = 0;
        std::array<FieldWindow, 2 * half> windows{};
    };

    World<Config>& world_;
    typename Config::Layout layout_;
    Ages<Config>& ages_;
    std::array<Cards, 2> tables_;
    Cards* current_ = &tables_.front();
    Cards* last_ = &tables_.back();
    Filter filter_;  // what every mutator's barrier follows
    std::size_t regions_ = 0;
    std::atomic<std::size_t> next_ = 0;
};

template <class Config>
using YoungCyclesOf =
    std::conditional_t<Config::has_young_cycles, YoungCycles<Config>, NoYoungCycles>;

}  // namespace tricolor::engine
