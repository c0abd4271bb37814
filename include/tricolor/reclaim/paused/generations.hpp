// Which regions are young, which are tracked, and the cards that point into those.
#pragma once

#include <tricolor/alloc/moving_spaces.hpp>
#include <tricolor/reclaim/paused/block_offsets.hpp>
#include <tricolor/reclaim/paused/remembered_sets.hpp>

namespace tricolor::engine {

template <class Config>
class CardRefiner;

struct CardFindings {
    bool points_to_young = false;
    bool has_many_fields = false;  // in one object, and visited one by one
};

/// Mutators and copying workers take regions under the memory's lock. All else happens in pauses.
template <class Config>
class Generations {
public:
    using Layout = typename Config::Layout;
    using Os = typename Config::Os;
    using Cards = CardTable<Layout, Os>;
    using Sets = RememberedSets<Layout, Os>;
    static constexpr std::size_t region_bytes = Layout::region_bytes;

    /// The two forms of `CardRefiner::remember`, for the heap's model.
    struct Refining {
        CardFindings (*cards)(CardRefiner<Config>&, AddressRange);
        CardFindings (*whole_region)(CardRefiner<Config>&, AddressRange);
    };

    Generations(World<Config>& heap_world, MovingSpaceSet<Config>& heap_spaces, Refining loops)
        : refining(loops),
          world(heap_world),
          spaces(heap_spaces),
          layout(world.memory.layout),
          tracking_(per_region(layout), Use::dense, world.setup.os),
          tables_{Cards(layout, world.setup.os), Cards(layout, world.setup.os)},
          large_heads(layout.heap(), Use::whole, world.setup.os),
          offsets(layout, world.setup.os),
          remembered(layout, world.setup.options.max_bytes, world.setup.os),
          young(per_region(layout), world.setup.os) {}

    [[nodiscard]] RegionState& operator[](RegionIndex region) const {
        return world.memory.regions[region];
    }

    [[nodiscard]] Tracking tracking(RegionIndex region) const {
        return as_atomic(tracking_[to_position(region)]).load(relaxed);
    }
    [[nodiscard]] Tracking tracking_of(const void* object) const {
        return tracking_view().of(object);
    }
    /// The candidate that `object` lies in, if any. It takes any address of a live object.
    [[nodiscard]] std::optional<RegionIndex> candidate_of(const void* object) const {
        if (tracking_of(object) != Tracking::remembered) return {};
        const RegionIndex region = layout.region_of(object);
        if ((*this)[region].kind != RegionKind::movable) return {};
        return region;
    }
    void track(RegionIndex region, Tracking how) {
        as_atomic(tracking_[to_position(region)]).store(how, relaxed);
    }
    [[nodiscard]] TrackingView<Layout> tracking_view() const { return {layout, tracking_.data()}; }

    void untrack(RegionIndex region) {
        track(region, Tracking::none);
        remembered.clear(region);
    }

    [[nodiscard]] std::size_t free_regions() const { return world.memory.budget.free_regions(); }
    [[nodiscard]] std::size_t eden_regions() const { return eden_regions_.load(relaxed); }

    /// With the lock held: one region, with room for at least `bytes`.
    RegionRun take(std::size_t bytes, RegionKind kind, std::uint8_t age) {
        const RegionRun run =
            world.memory.regions.take(bytes, kind, world.memory.budget.free_bytes());
        if (run.outcome != Refill::done || kind != RegionKind::young) return run;
        const RegionIndex region = layout.region_of(run.range.begin);
        (*this)[region].age = age;
        track(region, Tracking::young);
        young.push_back(region);
        if (age == 0) eden_regions_.store(eden_regions() + 1, relaxed);
        return run;
    }

    /// Leaves the young list to the caller, who takes it over.
    void end_eden() { eden_regions_.store(0, relaxed); }

    void make_old(RegionIndex region, RegionKind kind = RegionKind::movable) {
        untrack(region);
        RegionState& state = (*this)[region];
        state = {.kind = kind,
                 .pinned_bytes = state.pinned_bytes,
                 .scan_top = world.memory.regions.top(region)};
    }

    /// In a pause, for a region in which everything has died or moved.
    void free_region(RegionIndex region) {
        untrack(region);
        world.marking.completed->clear(region);
        world.marking.building->clear(region, world.marking.records_new_objects);
        spaces.free_region(region);
    }

    /// Lets scans see what has been allocated in old regions. No object is half-built in a pause.
    void raise_scan_tops() {
        world.memory.regions.take_grown([this](RegionIndex region, RegionState& state) {
            state.scan_top = world.memory.regions.top(region);
        });
    }

    /// For an object that the line space lists. After its sweep, a region may get unmarked ones.
    [[nodiscard]] bool is_live_in_lines(Address object) const {
        const auto& marking = world.marking;
        return (marking.deciding == marking.completed &&
                !world.memory.regions.around(object).is_unswept) ||
               marking.deciding->snapshot.view().is_live(object);
    }

    /// The table that mutators write, and the one that they do not.
    [[nodiscard]] Cards& current_cards() { return tables_[current_.load(relaxed)]; }
    [[nodiscard]] Cards& other_cards() { return tables_[1 - current_.load(relaxed)]; }
    void swap_cards() { current_.store(1 - current_.load(relaxed), relaxed); }

    /// In a pause, once nothing is young or a candidate. Recent large objects await a marking.
    void forget_cards() {
        large_heads.for_each_marked(world.memory.regions.touched_range(),
                                    [this](Address object) { untrack(layout.region_of(object)); });
        current_cards().for_each_listed(world.memory.regions.touched(), [this](RegionIndex region) {
            current_cards().clear(region);
        });
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return tracking_.bytes() + 2 * tables_[0].table_bytes() + large_heads.table_bytes() +
               offsets.table_bytes() + remembered.table_bytes();
    }

    const Refining refining;
    World<Config>& world;
    MovingSpaceSet<Config>& spaces;
    const Layout layout;

private:
    Table<Tracking, Os> tracking_;
    std::array<Cards, 2> tables_;

public:
    /// Where the large objects start that a young pause may free, and some that it no longer may.
    MarkBitmapT<region_bytes, Os> large_heads;
    BlockOffsets<Layout, Os> offsets;
    Sets remembered;

    TableList<RegionIndex, Os> young;  // in the order in which they were taken

private:
    std::atomic<unsigned> current_ = 0;

    std::atomic<std::size_t> eden_regions_ = 0;
};

}  // namespace tricolor::engine
