// The spaces of a plan that moves objects.
#pragma once

#include <tricolor/alloc/bump_space.hpp>
#include <tricolor/alloc/dead_objects.hpp>
#include <tricolor/alloc/identity_hashes.hpp>
#include <tricolor/alloc/line_objects.hpp>
#include <tricolor/alloc/shared_spaces.hpp>

namespace tricolor::engine {

/// New objects lie in the bump space. The line space has those that are immovable, and the regions
/// that pins hold.
template <class Config>
class MovingSpaceSet : public SharedSpaces<Config> {
    using Base = SharedSpaces<Config>;
    using Base::record;
    using Base::world_;
    static constexpr std::size_t prefix = Config::prefix_bytes;

public:
    explicit MovingSpaceSet(World<Config>& world)
        : Base(world),
          new_objects(world.memory),
          line_objects(world.memory, world.setup.objects, world.setup.os),
          hashes(world.memory.layout, world.setup.os) {}

    [[TRICOLOR_INLINE]] Address allocate(Claims<Config>& claims, std::size_t bytes,
                                         AllocationOptions options) const {
        Address block =
            options.immovable ? nullptr : claims.allocate_in_tlab(prefix + bytes, options);
        if (block == nullptr && (options.immovable || claims.takes_holes))
            block = allocate_in_hole(claims, prefix + bytes, options);
        if (prefix == 0 || block == nullptr) return block;
        header_word(block) = 0;
        return block + prefix;
    }

    Refill refill(Claims<Config>& claims, std::size_t bytes, AllocationOptions options,
                  TakeRegions take) {
        Allocator<Config>& shares = this->allocator;
        const std::lock_guard lock(world_.memory.mutex);
        bytes += prefix;
        if (options.immovable) return shares.refill_holes(claims, claims.in_hole, bytes, take);
        claims.takes_holes =
            this->lines.is_preferred() &&
            shares.claim_holes(claims, claims.in_hole, bytes, /*thoroughly=*/false);
        if (claims.takes_holes) return Refill::done;
        const Refill outcome =
            new_objects.make_room(bytes, [&] { return take(Destination::new_objects, bytes); });
        if (outcome == Refill::done) {
            const AddressRange tlab = new_objects.cut(std::max(bytes, shares.share_of(claims)));
            shares.count(claims, tlab.size(), /*is_in_tlab=*/true);
            this->ages.note_new(tlab);
            claims.receive(tlab, world_.memory.layout);
        }
        if (outcome == Refill::done || outcome == Refill::needs_pause) return outcome;
        claims.takes_holes = shares.claim_holes(claims, claims.in_hole, bytes, /*thoroughly=*/true);
        return claims.takes_holes ? Refill::done : outcome;
    }

    void begin_marking() { new_objects.close(); }

    void begin_sweep(const SweepOrders& orders) {
        weigh_pins();
        this->mark_unswept(orders);
        world_.memory.regions.for_each(
            [this](RegionIndex region, RegionState& state) { choose_space(region, state); });
    }

    bool claim_unswept(FunctionRef<void(RegionIndex)> visit) {
        const std::optional<RegionIndex> region = this->claim_region();
        if (!region) return false;
        hashes.free_set_aside(*region);
        if (world_.memory.regions[*region].is_unswept) visit(*region);
        return true;
    }

    std::size_t sweep(RegionIndex region) {
        const std::size_t live = record().live_bytes(region);
        if (live == 0) return free_region(region), 0;
        this->disposals.dispose_of_dead(region);
        this->ages.promote(region);
        if (record().is_young && world_.memory.regions[region].kind != RegionKind::lines &&
            record().snapshot.below_tams(region).empty())
            return this->end_sweep(region), live;
        const RegionState& state = world_.memory.regions[region];
        if (state.kind != RegionKind::large) bury_dead_objects(world_, region);
        hashes.forget_dead(region, [marks = record().snapshot.view()](void* object) {
            return marks.is_live(to_address(object));
        });
        if (state.kind == RegionKind::lines) {
            line_objects.forget_dead(region, record().snapshot);
            // Otherwise it gets no new objects, so that the next sweep can hand it back.
            if (holds_objects_in_place(state)) add_gaps(region, state.pinned_bytes != 0);
        }
        return this->end_sweep(region), live;
    }

    /// For a line region in which every object that is listed is live.
    void add_gaps(RegionIndex region, bool is_pinned) {
        this->lines.add_holes(region, this->trims_, is_pinned, [&](const auto& free) {
            free.template clear_range<Sharing::alone>(world_.memory.layout.range_of(region));
            line_objects.for_each_gap(region, Config::line_bytes, [&](AddressRange gap) {
                free.template set_range<Sharing::alone>(this->lines.lines_within(gap));
            });
        });
    }

    void free_region(RegionIndex region) {
        hashes.forget(region);
        if (world_.memory.regions[region].kind == RegionKind::lines) line_objects.forget(region);
        this->release_region(region);
    }

    /// In a pause, while the region's objects still lie there.
    void relocate_records(RegionIndex region, Survivor survivor) {
        hashes.relocate(region, survivor);
        this->disposals.relocate(region, survivor);
    }

    /// False for an object that is large or immovable. It does not know of pins.
    [[nodiscard]] bool can_move(Address object) const {
        return world_.memory.regions.around(object).kind != RegionKind::large &&
               !line_objects.is_immovable(object);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return this->lines.table_bytes() + line_objects.table_bytes() + this->ages.table_bytes() +
               this->disposals.table_bytes();
    }

    BumpSpace<Config> new_objects;
    LineObjects<Config> line_objects;
    IdentityHashes<typename Config::Layout, typename Config::Os> hashes;

private:
    [[TRICOLOR_NOINLINE]] Address allocate_in_hole(Claims<Config>& claims, std::size_t bytes,
                                                   AllocationOptions options) const {
        Address block = claims.holes.allocate(claims.in_hole, bytes, options);
        if (block != nullptr) line_objects.add(block + prefix, options.immovable);
        claims.may_be_old = true;
        return block;
    }

    /// Parked stacks are left out. An evacuation notes what they pin, for the sweep after it.
    void weigh_pins() {
        const auto marks = record().snapshot.view();
        world_.mutators.roots.for_each_pinned(
            [this](Address object) {
                if (!world_.memory.layout.contains(object)) return;
                RegionState& state = world_.memory.regions.around(object);
                if (state.kind == RegionKind::movable || state.kind == RegionKind::lines)
                    state.pinned_bytes += world_.setup.objects.size(object);
            },
            {}, [&](Address object) { return marks.is_live(object); });
    }

    /// A region goes to the line space when evacuation could not empty it, and comes back when it
    /// could. It changes only while the marks name all of its objects.
    void choose_space(RegionIndex region, RegionState& state) {
        if (state.kind == RegionKind::lines) {
            // In a young cycle, stores set no cards for what lies in it.
            if (holds_objects_in_place(state) || this->has_exempt_objects(region) ||
                record().is_young)
                return;
            line_objects.forget(region);
            state.kind = RegionKind::movable;
        } else if (state.kind == RegionKind::movable && state.pinned_bytes != 0 &&
                   !this->has_exempt_objects(region) && !world_.setup.is_stressed()) {
            if (record().live_bytes(region) >
                std::max(2 * state.pinned_bytes, Config::Layout::region_bytes / 16))
                return;
            line_objects.adopt(region, record().snapshot.marks());
            state.kind = RegionKind::lines;
        }
    }

    static bool holds_objects_in_place(const RegionState& state) {
        return state.has_immovable || state.pinned_bytes != 0;
    }
};

/// For a plan's `Spaces`: a bump space, a line space and a large space. With `HasPrefix`, each
/// object that is not large has a zeroed word before it, padded to the alignment.
template <bool HasPrefix = false>
struct MovingSpaces {
    template <class Config>
    using Set = MovingSpaceSet<Config>;

    static constexpr bool moves_objects = true;
    static constexpr bool has_prefix = HasPrefix;
    static constexpr std::size_t line_bytes = 64;
    static constexpr std::size_t addresses_per_byte = 1;
    static constexpr std::size_t largest_small_object(std::size_t region_bytes) {
        return region_bytes / 2;
    }
};

}  // namespace tricolor::engine
