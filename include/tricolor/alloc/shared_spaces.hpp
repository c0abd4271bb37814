// The spaces that every plan has, and the sweep that they share.
#pragma once

#include <tricolor/alloc/allocator.hpp>
#include <tricolor/alloc/disposals.hpp>
#include <tricolor/alloc/large_space.hpp>

namespace tricolor::engine {

/// What a plan is told when a marking is published.
struct SweepOrders {
    CollectionKind kind;
    CollectionCause cause;
    std::size_t left_free;  // by the last collection
    bool trims;             // discharges the free pages of regions that are in use

    [[nodiscard]] bool has_failed() const {
        return cause == CollectionCause::allocation_failure ||
               cause == CollectionCause::last_resort;
    }
};

template <class Config>
using SpacesOf = typename Config::Spaces::template Set<Config>;

/// The base of the sets of `NonMovingSpaces` and `MovingSpaces`. Each of those adds:
///
/// - `allocate(claims, bytes, options)`: from what the thread has already claimed, or null;
/// - `refill(claims, bytes, options, take)`: if it succeeds, so does `allocate` of that size;
/// - `begin_marking()` and `begin_sweep(orders)`, in the pauses that start and publish a marking;
/// - `claim_unswept(visit)`: claims a region and visits it if it is unswept, or returns false;
/// - `sweep(region)`, which returns its live bytes, and frees it if there are none;
/// - `free_region(region)`, for the owner of a region in which everything has died or moved.
///
/// Workers sweep different regions at once, beside the mutators. A region that is taken after the
/// marking was published is not theirs.
template <class Config>
class SharedSpaces : Stationary {
public:
    /// What small objects can still have, and what no object can.
    [[nodiscard]] std::size_t available_bytes() const {
        return world_.memory.budget.unreserved_bytes() + lines.hole_bytes();
    }
    [[nodiscard]] std::size_t used_bytes() const {
        const std::size_t charged = world_.memory.budget.used_bytes();
        return charged - std::min(charged, lines.hole_bytes());
    }

    [[TRICOLOR_OVERLAPS]] AgesOf<Config> ages;
    LineSpace<Config> lines;
    LargeSpace<Config> large;
    Allocator<Config> allocator;
    Disposals<Config> disposals;

protected:
    explicit SharedSpaces(World<Config>& world)
        : ages(world),
          lines(world.setup, world.memory, world.marking, ages),
          large(world.memory),
          allocator(world, lines),
          disposals(world),
          world_(world) {}

    [[nodiscard]] const MarkingRecord<Config>& record() const { return *world_.marking.completed; }

    void mark_unswept(const SweepOrders& orders) {
        trims_ = orders.trims;
        next_.store(0, relaxed);
        lines.forget_holes();
        world_.memory.regions.for_each([this](RegionIndex region, RegionState& state) {
            state.is_unswept = state.kind != RegionKind::free && state.kind != RegionKind::young &&
                               state.kind != RegionKind::reserved;
            state.is_traced_whole = false;
            // Its other regions may be freed before this one.
            if (state.kind == RegionKind::large) disposals.dispose_of_dead(region);
        });
    }

    /// Also readies the older record for the next marking there.
    std::optional<RegionIndex> claim_region() {
        const RegionIndex region{next_.fetch_add(1, relaxed)};
        if (to_position(region) >= record().snapshot.regions()) return std::nullopt;
        world_.marking.building->clear(region);
        return region;
    }

    /// The last step for a region that stays in use.
    void end_sweep(RegionIndex region) {
        RegionState& state = world_.memory.regions[region];
        if (trims_ && state.kind != RegionKind::lines &&
            (state.kind == RegionKind::large || !has_exempt_objects(region))) {
            const std::lock_guard lock(world_.memory.mutex);
            world_.memory.budget.discharge(
                {world_.memory.regions.top(region), world_.memory.layout.range_of(region).end});
        }
        state.pinned_bytes = 0;
        as_atomic(state.is_unswept).store(false, release);
    }

    [[nodiscard]] bool has_exempt_objects(RegionIndex region) const {
        return !record().snapshot.above_tams(region).empty() ||
               record().snapshot.has_exempt_lines(region);
    }

    void release_region(RegionIndex region) {
        disposals.dispose_of_all(region);
        auto& memory = world_.memory;
        const AddressRange range = memory.layout.range_of(region);
        memory.budget.poison({range.begin, memory.regions.top(region)});
        memory.starts.forget(range);
        ages.forget(region);
        const std::lock_guard lock(memory.mutex);
        memory.regions.release(region);
        memory.budget.shrink_towards_tolerance();
    }

    World<Config>& world_;
    bool trims_ = false;

private:
    std::atomic<std::size_t> next_ = 0;
};

}  // namespace tricolor::engine
