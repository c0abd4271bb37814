// The spaces of a plan that never moves an object.
#pragma once

#include <tricolor/alloc/dead_objects.hpp>
#include <tricolor/alloc/shared_spaces.hpp>

namespace tricolor::engine {

/// All small objects lie in the line space, and mutators allocate straight into its holes.
template <class Config>
class NonMovingSpaceSet : public SharedSpaces<Config> {
    using Base = SharedSpaces<Config>;
    using Base::record;
    using Base::world_;
    static constexpr std::size_t line_bytes = Config::line_bytes;

public:
    explicit NonMovingSpaceSet(World<Config>& world) : Base(world) {}

    Address allocate(Claims<Config>& claims, std::size_t bytes, AllocationOptions options) const {
        return claims.holes.allocate(claims.buffer, bytes, options);
    }

    Refill refill(Claims<Config>& claims, std::size_t bytes, AllocationOptions /*options*/,
                  TakeRegions take) {
        const std::lock_guard lock(world_.memory.mutex);
        return this->allocator.refill_holes(claims, claims.buffer, bytes, take);
    }

    static void begin_marking() {}

    void begin_sweep(const SweepOrders& orders) {
        finds_all_gaps_ =
            orders.has_failed() || orders.left_free < world_.memory.budget.capacity() / 2;
        this->mark_unswept(orders);
    }

    bool claim_unswept(FunctionRef<void(RegionIndex)> visit) {
        const std::optional<RegionIndex> region = this->claim_region();
        if (region && world_.memory.regions[*region].is_unswept) visit(*region);
        return region.has_value();
    }

    std::size_t sweep(RegionIndex region) {
        const bool has_lines = world_.memory.regions[region].kind == RegionKind::lines;
        std::size_t live = record().live_bytes(region);
        if (record().is_young && has_lines) {  // it exempts the free lines with the old ones
            live -= this->lines.free_bytes_in({world_.memory.layout.range_of(region).begin,
                                               record().snapshot.above_tams(region).end});
        }
        if (live == 0) return free_region(region), 0;
        this->disposals.dispose_of_dead(region);
        this->ages.promote(region);
        if (has_lines) bury_dead_objects(world_, region);
        // Before any new object lies there, which `retain` would take for a dead one.
        as_atomic(world_.memory.regions[region].is_unswept).store(false, release);
        if (has_lines) find_holes(region);
        return this->end_sweep(region), live;
    }

    void free_region(RegionIndex region) { this->release_region(region); }

    [[nodiscard]] std::size_t table_bytes() const {
        return this->lines.table_bytes() + this->ages.table_bytes() + this->disposals.table_bytes();
    }

private:
    /// After a young cycle, the holes that were not used are still there.
    void find_holes(RegionIndex region) {
        this->lines.add_holes(region, this->trims_, /*is_pinned=*/false, [&](const auto& free) {
            const auto& snapshot = record().snapshot;
            const AddressRange whole = world_.memory.layout.range_of(region);
            const AddressRange judged = snapshot.below_tams(region);
            if (!record().is_young) free.template clear_range<Sharing::alone>(whole);
            free.template set_range<Sharing::alone>(
                this->lines.lines_within({snapshot.above_tams(region).end, whole.end}));
            if (judged.size() - record().liveness.marked_bytes(region) < line_bytes) return;
            const auto set_free = [&](AddressRange dead) {
                dead = this->lines.lines_within(dead);
                if constexpr (Config::hole_granule != 0) {
                    if (snapshot.has_exempt_lines(region)) {
                        return void(
                            free.view().add_complement(snapshot.exempt_lines().view(), dead));
                    }
                }
                free.template set_range<Sharing::alone>(dead);
            };
            finds_all_gaps_ ? record().marked.for_each_gap(judged, line_bytes, set_free)
                            : record().liveness.for_each_dead_range(judged, record().marked,
                                                                    line_bytes, set_free);
        });
    }

    bool finds_all_gaps_ = false;  // those that the liveness policy is too coarse for too
};

/// For a plan's `Spaces`: a line space, whose holes are whole lines of `LineBytes`, and a large
/// space.
template <std::size_t LineBytes = 64>
struct NonMovingSpaces {
    static_assert(std::has_single_bit(LineBytes) && LineBytes >= 16 && LineBytes <= 1024,
                  "LineBytes must be a power of two from 16 to 1024");

    template <class Config>
    using Set = NonMovingSpaceSet<Config>;

    static constexpr bool moves_objects = false;
    static constexpr bool has_prefix = false;
    static constexpr std::size_t line_bytes = LineBytes;
    /// Survivors hold their regions, so it needs at least so many addresses for each byte of
    /// memory.
    static constexpr std::size_t addresses_per_byte = 2;
    static constexpr std::size_t largest_small_object(std::size_t region_bytes) {
        return region_bytes;
    }
};

}  // namespace tricolor::engine
