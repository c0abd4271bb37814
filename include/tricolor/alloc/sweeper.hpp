// Turns a completed marking into free regions, holes and spare pages.
#pragma once

#include <algorithm>
#include <atomic>

#include <tricolor/alloc/dead_objects.hpp>
#include <tricolor/alloc/spaces.hpp>
#include <tricolor/cycle/stages.hpp>

namespace tricolor::detail {

/// Workers sweep different regions at once, beside the mutators. A region that is taken after the
/// marking was published is not theirs.
template <class Config>
class Sweeper {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;
    static constexpr std::size_t line_bytes = Config::line_bytes;

public:
    Sweeper(World<Config>& world, Spaces<Config>& spaces)
        : world_(world), regions_(world.memory.regions), spaces_(spaces) {}

    /// In the pause that publishes the marking.
    void begin(const SweepOrders& orders) {
        trims_ = orders.trims;
        finds_all_gaps_ =
            orders.has_failed() || orders.left_free < world_.memory.budget.capacity() / 2;
        next_.store(0, relaxed);
        spaces_.lines.forget_holes();
        if constexpr (Config::moves_objects) {
            spaces_.lines.objects.end_late_claims();
            weigh_pins();
        }
        regions_.for_each([&](RegionIndex region, RegionState& state) {
            state.is_unswept = state.kind != RegionKind::free && state.kind != RegionKind::young &&
                               state.kind != RegionKind::reserved;
            state.is_traced_whole = false;
            if constexpr (Config::moves_objects) choose_space(region, state);
        });
    }

    /// Claims a region, readies the older record for the next marking there, and calls
    /// `visit(region)` if it is unswept. Returns false if none was left.
    template <class Visit>
    bool claim(Visit&& visit) {
        const RegionIndex region{next_.fetch_add(1, relaxed)};
        if (to_position(region) >= record().snapshot.regions()) return false;
        world_.marking.building->clear(region);
        if constexpr (Config::moves_objects) spaces_.hashes.free_set_aside(region);
        if (regions_[region].is_unswept) visit(region);
        return true;
    }

    /// Returns its live bytes. If it has none, it is free now.
    std::size_t sweep(RegionIndex region) {
        const std::size_t live = record().live_bytes(region);
        if (live == 0) return spaces_.free_region(region), 0;
        RegionState& state = regions_[region];
        if (state.kind != RegionKind::large) bury_dead_objects(world_, region);
        if constexpr (Config::moves_objects) {
            spaces_.hashes.forget_dead(region, [marks = record().snapshot.view()](void* object) {
                return marks.is_live(to_address(object));
            });
        }
        if (state.kind == RegionKind::lines) {
            find_holes(region);
        } else if (trims_ && (state.kind == RegionKind::large || !has_new_objects(region))) {
            const std::lock_guard lock(world_.memory.mutex);
            world_.memory.budget.discharge(
                {regions_.top(region), world_.memory.layout.range_of(region).end});
        }
        state.pinned_bytes = 0;
        state.is_unswept = false;
        return live;
    }

    /// For a line region of a heap that moves, in which every object that is listed is live.
    void add_gaps(RegionIndex region, bool is_pinned) {
        spaces_.lines.add_holes(region, trims_, is_pinned, [&](const auto& lines) {
            spaces_.lines.objects.for_each_gap(
                region, line_bytes, [&](AddressRange gap) { spaces_.lines.set_free(lines, gap); });
        });
    }

private:
    [[nodiscard]] const CycleRecord<Config>& record() const { return *world_.marking.completed; }

    [[nodiscard]] bool has_new_objects(RegionIndex region) const {
        return !record().snapshot.new_part(region).empty() ||
               record().snapshot.has_new_holes(region);
    }

    /// Parked stacks are left out. An evacuation notes what they pin, for the sweep after it.
    void weigh_pins() {
        const auto marks = record().snapshot.view();
        world_.mutators.roots.for_each_pinned(
            [this](Address object) {
                if (!world_.memory.layout.contains(object)) return;
                RegionState& state = regions_.around(object);
                if (state.kind == RegionKind::movable || state.kind == RegionKind::lines) {
                    state.pinned_bytes += world_.setup.objects.size(object);
                }
            },
            [](auto& /*visit*/) {}, [&](Address object) { return marks.is_live(object); });
    }

    /// A region goes to the line space when evacuation could not empty it, and comes back when it
    /// could. It changes only while the marks name all of its objects.
    void choose_space(RegionIndex region, RegionState& state) {
        if (state.kind == RegionKind::lines) {
            if (holds_objects_in_place(state) || has_new_objects(region)) return;
            spaces_.lines.objects.forget(region);
            state.kind = RegionKind::movable;
        } else if (state.kind == RegionKind::movable && state.pinned_bytes != 0 &&
                   !has_new_objects(region) && !world_.setup.is_stressed()) {
            if (record().live_bytes(region) > std::max(2 * state.pinned_bytes, region_bytes / 16))
                return;
            spaces_.lines.objects.adopt(region, Access::view(record().snapshot.marks()));
            state.kind = RegionKind::lines;
        }
    }

    static bool holds_objects_in_place(const RegionState& state) {
        return state.has_immovable || state.pinned_bytes != 0;
    }

    void find_holes(RegionIndex region) {
        const auto& snapshot = record().snapshot;
        if constexpr (Config::moves_objects) {
            spaces_.lines.objects.forget_dead(region, snapshot);
            // Otherwise it gets no new objects, so that the next sweep can hand it back.
            const RegionState& state = regions_[region];
            if (holds_objects_in_place(state)) add_gaps(region, state.pinned_bytes != 0);
            return;
        }
        spaces_.lines.add_holes(region, trims_, /*is_pinned=*/false, [&](const auto& lines) {
            const AddressRange old = snapshot.old_part(region);
            const auto set_free = [&](AddressRange dead) { spaces_.lines.set_free(lines, dead); };
            set_free({snapshot.new_part(region).end, world_.memory.layout.range_of(region).end});
            if (old.size() - record().liveness.marked_bytes(region) < line_bytes) return;
            finds_all_gaps_
                ? record().marked.for_each_gap(old, line_bytes, set_free)
                : record().liveness.for_each_dead_range(old, record().marked, line_bytes, set_free);
            if constexpr (Config::concurrent_marking) {
                if (snapshot.has_new_holes(region)) {
                    Access::view(lines).subtract(Access::view(snapshot.new_holes()), old);
                }
            }
        });
    }

    World<Config>& world_;
    decltype(Memory<Config>::regions)& regions_;
    Spaces<Config>& spaces_;
    bool trims_ = false;
    bool finds_all_gaps_ = false;  // those that the liveness policy is too coarse for too
    std::atomic<std::size_t> next_ = 0;
};

}  // namespace tricolor::detail
