// What each region is being used for, and the shared side of allocating in them.
#pragma once

#include <mutex>

#include <tricolor/cycle/world.hpp>
#include <tricolor/reclaim/identity_hashes.hpp>
#include <tricolor/reclaim/paused/block_offsets.hpp>
#include <tricolor/reclaim/paused/remembered_sets.hpp>

namespace tricolor::detail {

enum class RegionKind : std::uint8_t {
    free,
    young,  ///< eden at age 0, and survivors above that
    old,
    immovable,
    reserved,  ///< for a large object that is still being zeroed
    large
};

/// What a reference into a region calls for. Mutators only ever see the first three.
enum class Tracking : std::uint8_t {
    none,
    young,       ///< its card is scanned in the next pause
    remembered,  ///< its card goes into the region's remembered set
    unreached,   ///< the same, and it saves a large object that this pause would free
    evacuated    ///< the object moves in this pause
};

struct RegionState {
    RegionKind kind = RegionKind::free;
    std::uint8_t age = 0;  // in pauses survived
    bool pointer_free = false;
    bool retained = false;  // this pause has left an object in place here
    Address large_object = nullptr;
    /// Objects below this may be scanned. It changes only in pauses, and is null for young regions.
    Address scan_top = nullptr;
};

/// Mutators and copying workers take regions under the space's lock. All else happens in pauses.
template <class Config>
class Generations {
public:
    using Layout = typename Config::Layout;
    using Os = typename Config::Os;
    using Cards = CardTable<Layout, Os>;
    using Sets = RememberedSets<Layout, Os>;
    static constexpr std::size_t region_bytes = Layout::region_bytes;

    explicit Generations(World<Config>& heap_world)
        : world(heap_world),
          layout(world.layout),
          states_(per_region(layout), Use::sparse, world.os),
          tracking_(per_region(layout), Use::dense, world.os),
          tables_{Cards(layout, world.os), Cards(layout, world.os)},
          grown_(layout.heap(), world.os),
          large_heads(layout.heap(), world.os),
          offsets(layout, world.os),
          remembered(layout, world.workers, world.os),
          hashes(layout, world.os),
          young(per_region(layout), world.os) {}

    [[nodiscard]] RegionState& operator[](RegionIndex region) const {
        return states_[to_position(region)];
    }

    /// A region is tracked before its objects are published, and the load depends on the address.
    [[nodiscard]] Tracking tracking(RegionIndex region) const {
        return as_atomic(tracking_[to_position(region)]).load(relaxed);
    }
    [[nodiscard]] Tracking tracking_of(const void* object) const {
        return layout.contains(object) ? tracking(layout.region_of(object)) : Tracking::none;
    }
    void track(RegionIndex region, Tracking how) {
        as_atomic(tracking_[to_position(region)]).store(how, relaxed);
    }
    [[nodiscard]] const Tracking* tracking_table() const { return tracking_.data(); }

    void untrack(RegionIndex region) {
        track(region, Tracking::none);
        remembered.clear(region);
    }

    [[nodiscard]] std::size_t free_regions() const { return world.space.free_regions(); }
    [[nodiscard]] std::size_t eden_regions() const { return eden_regions_.load(relaxed); }

    /// With the lock held. The regions, if it gets them, are now of that kind.
    auto take(std::size_t count, RegionKind kind, std::uint8_t age, Address from = nullptr) {
        const auto run = world.space.take(count, from != nullptr ? from : next_under_stress_);
        if (run.outcome != Refill::done) return run;
        if (world.is_stressed()) next_under_stress_ = world.space.next_in_rotation(run.range);
        layout.for_each_piece(run.range, [&](RegionIndex region, AddressRange /*piece*/) {
            (*this)[region].kind = kind;
            (*this)[region].age = age;
            if (kind != RegionKind::young) return;
            track(region, Tracking::young);
            young.push_back(region);
        });

        if (kind == RegionKind::young && age == 0) eden_regions_.store(eden_regions() + 1, relaxed);
        return run;
    }

    /// Leaves the young list to the caller, who takes it over.
    void end_eden() { eden_regions_.store(0, relaxed); }

    void make_old(RegionIndex region) {
        untrack(region);
        (*this)[region] = {.kind = RegionKind::old, .scan_top = world.space.top(region)};
    }

    /// Its hashes and cards are the caller's to deal with.
    void release(RegionIndex region) {
        untrack(region);
        (*this)[region] = {};
        world.give_back(region);
    }

    /// Frees a region in which everything has died or moved.
    void free_region(RegionIndex region) {
        world.space.dead().poison({layout.range_of(region).begin, world.space.top(region)});
        hashes.forget(region);
        world.completed->clear(region);
        world.building->clear(region);
        release(region);
    }

    /// With the lock held, or in a pause on one thread.
    void raise_top(RegionIndex region, Address top) {
        world.space.raise_top(region, top);
        if ((*this)[region].kind == RegionKind::young) return;
        grown_.template set_range<Sharing::alone>(layout.range_of(region));
    }

    /// Lets scans see what has been allocated in old regions. No object is half-built in a pause.
    void raise_scan_tops() {
        grown_.for_each_marked(layout.heap(), [this](Address bottom) {
            const RegionIndex region = layout.region_of(bottom);
            (*this)[region].scan_top = world.space.top(region);
            grown_.template clear_range<Sharing::alone>(layout.range_of(region));
        });
    }

    template <class Visit>
    void for_each_region(Visit&& visit) {
        for (std::size_t i = 0, touched = world.space.regions_touched(); i < touched; ++i) {
            visit(RegionIndex{i}, states_[i]);
        }
    }

    /// The table that mutators write, and the one that they do not.
    [[nodiscard]] Cards& current_cards() { return tables_[current_.load(relaxed)]; }
    [[nodiscard]] Cards& other_cards() { return tables_[1 - current_.load(relaxed)]; }
    void swap_cards() { current_.store(1 - current_.load(relaxed), relaxed); }

    /// In a pause, once nothing is young or a candidate. Recent large objects await a marking.
    void forget_cards() {
        large_heads.for_each_marked(layout.heap(),
                                    [this](Address object) { untrack(layout.region_of(object)); });
        current_cards().for_each_listed(world.space.regions_touched(), [this](RegionIndex region) {
            current_cards().clear(region);
        });
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return states_.bytes() + tracking_.bytes() + 2 * tables_[0].table_bytes() +
               2 * grown_.table_bytes() + offsets.table_bytes() + remembered.table_bytes();
    }

    World<Config>& world;
    const Layout layout;

private:
    Table<RegionState, Os> states_;
    Table<Tracking, Os> tracking_;
    std::array<Cards, 2> tables_;
    MarkBitmapT<region_bytes, Os> grown_;  // past their scan tops

public:
    /// Where the large objects start that a young pause may free, and some that it no longer may.
    MarkBitmapT<region_bytes, Os> large_heads;
    BlockOffsets<Layout, Os> offsets;
    Sets remembered;
    IdentityHashes<Layout, Os> hashes;
    TableList<RegionIndex, Os> young;  // in the order in which they were taken

private:
    std::atomic<unsigned> current_ = 0;

    std::atomic<std::size_t> eden_regions_ = 0;
    Address next_under_stress_ = nullptr;  // so that poison stays where it is for a while
};

}  // namespace tricolor::detail
