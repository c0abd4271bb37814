// What each region is being used for, and the shared side of allocating and copying into them.
#pragma once

#include <mutex>

#include <tricolor/cycle/world.hpp>
#include <tricolor/reclaim/bump_claim.hpp>
#include <tricolor/reclaim/identity_hashes.hpp>

namespace tricolor::detail {

/// New objects, copies and immovable objects each have one open region, which threads take in
/// pieces. A region that is not open never grows.
template <class Config>
class RegionPool {
    using Layout = typename Config::Layout;
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t region_bytes = Layout::region_bytes;

public:
    enum class Kind : std::uint8_t {
        free,
        movable,
        immovable,  ///< also for a large object that is still being zeroed
        large
    };

    struct State {
        Kind kind = Kind::free;
        bool retained = false;  // an object may have been left in place here
        Address large_object = nullptr;
        /// Below this the last marks say where objects are. Null if it was taken after them.
        Address marked_end = nullptr;
    };

    explicit RegionPool(World<Config>& heap_world)
        : world(heap_world),
          layout(world.layout),
          hashes(layout, world.os),
          states_(per_region(layout), Use::sparse, world.os) {}

    [[nodiscard]] State& operator[](RegionIndex region) const {
        return states_[to_position(region)];
    }

    [[nodiscard]] std::size_t free_bytes() const {
        return world.space.free_regions() * region_bytes;
    }
    [[nodiscard]] std::size_t reserved_bytes() const { return reserve_.load(relaxed); }
    [[nodiscard]] std::size_t available_bytes() const {
        const std::size_t free = free_bytes();
        return free - std::min(free, reserved_bytes());
    }
    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocated_.load(relaxed); }
    [[nodiscard]] std::size_t table_bytes() const { return states_.bytes(); }

    /// Small new objects leave this much to copies.
    void set_reserve(std::size_t bytes) {
        const std::lock_guard lock(world.space.mutex);
        reserve_.store(align_down(bytes, region_bytes), relaxed);
    }

    Refill refill(BumpClaim& claim, std::size_t bytes, AllocationOptions options) {
        const std::lock_guard lock(world.space.mutex);
        AllocationBuffer& open = options.immovable ? immovable_ : new_;
        if (!open.fits(bytes)) {
            if (available_bytes() == 0) return Refill::no_room;
            const RegionRun run = take(1, options.immovable ? Kind::immovable : Kind::movable);
            if (run.outcome != Refill::done) return run.outcome;
            open = {run.range.begin, run.range.end};
        }
        const bool exact = options.immovable || world.is_stressed();
        const AddressRange piece =
            cut(open, exact ? bytes : std::max(bytes, BumpClaim::piece_bytes));
        allocated_.store(allocated_bytes() + piece.size(), relaxed);
        claim.receive(piece, options, layout);
        return Refill::done;
    }

    /// At least `bytes`, and `wanted` if that is at hand. Empty if there is no room.
    AddressRange take_for_copies(std::size_t bytes, std::size_t wanted) {
        const std::lock_guard lock(world.space.mutex);
        if (!copies_.fits(bytes)) {
            world.space.ensure_free_region();
            const RegionRun run = take(1, Kind::movable);
            if (run.outcome != Refill::done) return {};
            copies_ = {run.range.begin, run.range.end};
            reserve_.store(reserved_bytes() - std::min(reserved_bytes(), region_bytes), relaxed);
        }
        return cut(copies_, std::max(bytes, wanted));
    }

    /// Whole regions for one object. They look empty to a collection until `publish_large`.
    RegionRun claim_regions(std::size_t bytes) {
        const std::lock_guard lock(world.space.mutex);
        const RegionRun run = take(divide_up(bytes, region_bytes), Kind::immovable);
        allocated_.store(allocated_bytes() + run.range.size(), relaxed);
        return run;
    }

    void publish_large(AddressRange object, AllocationOptions options) {
        const std::lock_guard lock(world.space.mutex);
        layout.for_each_piece(object, [&](RegionIndex region, AddressRange piece) {
            (*this)[region] = {.kind = options.immovable ? Kind::immovable : Kind::large,
                               .large_object = object.begin};
            world.space.raise_top(region, piece.end);
        });
    }

    /// For a region in which everything has died or moved.
    void free_region(RegionIndex region) {
        world.space.dead().poison(layout.range_of(region));
        hashes.forget(region);
        release(region);
    }

    void release(RegionIndex region) {
        const std::lock_guard lock(world.space.mutex);
        (*this)[region] = {};
        world.give_back(region);
    }

    // The rest is for pauses.

    /// Before a marking, so that it judges these regions whole.
    void close_movable_regions() { new_ = copies_ = {}; }

    /// After a marking. This one stays open otherwise, since nothing could fill the rest of it.
    void close_immovable_region_if_dead() {
        if (immovable_.limit != nullptr &&
            world.completed->live_bytes(layout.region_of(immovable_.limit - 1)) == 0) {
            immovable_ = {};
        }
    }

    /// For an object that compaction has put there.
    void place(AddressRange object, bool is_large) {
        layout.for_each_piece(object, [&](RegionIndex region, AddressRange piece) {
            if ((*this)[region].kind == Kind::free) {
                take(1, is_large ? Kind::large : Kind::movable, layout.range_of(region).begin);
                (*this)[region].large_object = is_large ? object.begin : nullptr;
            }
            world.space.raise_top(region, piece.end);
        });
    }

    World<Config>& world;
    const Layout layout;
    IdentityHashes<Layout, typename Config::Os> hashes;

private:
    RegionRun take(std::size_t count, Kind kind, Address from = nullptr) {
        const RegionRun run = world.space.take(count, from != nullptr ? from : next_under_stress_);
        if (world.is_stressed()) next_under_stress_ = world.space.next_in_rotation(run.range);
        layout.for_each_piece(run.range, [&](RegionIndex region, AddressRange /*piece*/) {
            (*this)[region].kind = kind;
        });
        return run;
    }

    AddressRange cut(AllocationBuffer& open, std::size_t most) {
        Address begin = open.take(std::min(most, offset_from(open.top, open.limit)));
        world.space.raise_top(layout.region_of(begin), open.top);
        return {begin, open.top};
    }

    Table<State, typename Config::Os> states_;
    AllocationBuffer new_;
    AllocationBuffer copies_;
    AllocationBuffer immovable_;
    std::atomic<std::size_t> reserve_ = 0;
    std::atomic<std::uint64_t> allocated_ = 0;
    Address next_under_stress_ = nullptr;  // so that poison stays where it is for a while
};

}  // namespace tricolor::detail
