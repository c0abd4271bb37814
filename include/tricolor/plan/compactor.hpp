// Slides the marked objects towards the start of the heap, needing no free region to do it.
#pragma once

#include <atomic>
#include <cstring>

#include <tricolor/model/object_model.hpp>
#include <tricolor/plan/fields.hpp>
#include <tricolor/plan/new_addresses.hpp>
#include <tricolor/refs/referent.hpp>

namespace tricolor::engine {

/// Runs in the pause of a full collection, once every region has been swept. Pages are charged as
/// objects arrive and discharged as they leave, so it keeps within the budget.
template <class Config>
class Compactor {
    using Role = typename NewAddresses<Config>::Role;
    static constexpr std::size_t prefix = Config::prefix_bytes;

public:
    /// The part that needs the model: `&Compactor::update_fields<Model>`.
    using UpdateFields = void (Compactor::*)(RegionIndex);

    Compactor(World<Config>& world, MovingSpaceSet<Config>& spaces, UpdateFields update)
        : world_(world),
          layout_(world.memory.layout),
          regions_(world.memory.regions),
          spaces_(spaces),
          addresses_(world, spaces),
          update_fields_(update) {}

    /// Calls `placed(extent)` for each object that it puts into a movable region.
    void run(bool thoroughly, FunctionRef<void(AddressRange)> placed) {
        has_run_.store(true, relaxed);
        spaces_.lines.forget_holes();
        regions_.for_each([&](RegionIndex region, const RegionState& state) {
            addresses_.assign_role(region, state, thoroughly);
        });
        keep_pinned_in_place();
        in_parallel([this](RegionIndex region) { addresses_.measure(region); });
        addresses_.decide();
        update_roots();
        in_parallel([this](RegionIndex region) { (this->*update_fields_)(region); });
        regions_.for_each([this](RegionIndex region, const RegionState& /*state*/) {
            spaces_.relocate_records(region, [this](void* object) -> void* {
                return addresses_.new_address(to_address(object));
            });
        });
        // In address order, so nothing is overwritten before it has moved.
        regions_.for_each([&](RegionIndex region, const RegionState& state) {
            if (addresses_.role(region) == Role::fixed || state.kind == RegionKind::free) return;
            state.kind == RegionKind::large ? move_large(region) : move_small(region, placed);
            addresses_.forget(region);
            discharge_rest(region);
        });
        regions_.for_each([this](RegionIndex region, const RegionState& state) {
            if (state.kind == RegionKind::lines) spaces_.add_gaps(region, !state.has_immovable);
        });
    }

    template <class Model>
    void update_fields(RegionIndex region) {
        using Encoding = typename Model::Encoding;
        const Objects<Model> objects(world_.setup.objects);
        const Codec<Encoding> codec(layout_.heap());
        auto update = every_cell<Encoding>(
            [&](StoredCell<Encoding>& cell, Address /*field*/) {
                const auto stored = cell.load(relaxed);
                Address object = codec.referent(stored);
                if (Address to = addresses_.new_address(object); to != object)
                    cell.store(codec.retarget(stored, to), relaxed);
            },
            [this](Address object) { return addresses_.new_address(object); },
            [this](Address owner) {
                world_.setup.objects.relocate_places(owner, [this](void* object) -> void* {
                    return addresses_.new_address(to_address(object));
                });
            });
        for_each_live(region,
                      [&](Address object) { objects.trace(object, load_header(object), update); });
    }

    /// The tables cost nothing until they are used.
    [[nodiscard]] std::size_t table_bytes() const {
        return has_run_.load(relaxed) ? addresses_.table_bytes() : 0;
    }

private:
    [[nodiscard]] const auto& staying() const { return spaces_.line_objects.starts; }

    void for_each_live(RegionIndex region, FunctionRef<void(Address)> visit) const {
        world_.marking.completed->snapshot.marks().for_each_marked(layout_.range_of(region), visit);
        if (addresses_.role(region) == Role::pinned)
            staying().for_each_marked(layout_.range_of(region), visit);
    }

    /// A new address looks like an old one, so a variable must not be updated twice. What such a
    /// variable holds counts as pinned, like the base of a derived pointer.
    void keep_pinned_in_place() {
        auto& roots = world_.mutators.roots;
        const auto keep = [this](Address object) { addresses_.keep_in_place(object); };
        for_each_repeated_root(
            [&](auto& visit) {
                roots.sources.scan_all(visit);
                roots.stable_sources.scan_all(visit);
            },
            keep);
        roots.for_each_pinned(keep);
    }

    /// For the regions that are in use.
    void in_parallel(FunctionRef<void(RegionIndex)> work) {
        std::atomic<std::size_t> next = 0;
        world_.workers.run_if(world_.memory.is_worth_sharing(), [&](unsigned /*worker*/) {
            for (std::size_t i = 0; (i = next.fetch_add(1, relaxed)) < regions_.touched();) {
                if (regions_[RegionIndex{i}].kind != RegionKind::free) work(RegionIndex{i});
            }
        });
    }

    /// Its pages stay charged.
    void vacate(RegionIndex region, RegionKind kind) {
        regions_.make_empty(region, kind);
        world_.memory.starts.forget(layout_.range_of(region));
        charged_ = {};
    }

    /// Readies `range`, which lies within one region, for what moves there.
    void receive(AddressRange range, RegionKind kind) {
        auto& budget = world_.memory.budget;
        const RegionIndex region = layout_.region_of(range.begin);
        if (range.begin < charged_.begin || range.end > charged_.end) {
            budget.charge(charged_ = budget.pages_around(range));
            if (regions_[region].kind != RegionKind::lines) regions_.occupy(region, kind);
        }
        budget.dead().reuse(range);
        regions_.raise_top(region, range.end);
    }

    void move_large(RegionIndex region) {
        const RegionState before = regions_[region];
        const AddressRange from{layout_.range_of(region).begin, regions_.top(region)};
        if (from.begin == before.large_object) {
            Address head = addresses_.new_address(from.begin);
            large_ = {head, head + world_.setup.objects.size(from.begin)};
        }
        Address to = large_.begin + offset_from(before.large_object, from.begin);
        vacate(region, RegionKind::movable);
        receive({to, to + from.size()}, RegionKind::large);
        if (to != from.begin) std::memcpy(to, from.begin, from.size());
        if (to + from.size() == large_.end) {
            spaces_.large.publish(large_, {.pointer_free = before.pointer_free});
        }
    }

    void move_small(RegionIndex region, FunctionRef<void(AddressRange)> placed) {
        const bool has_immovable = regions_[region].has_immovable;
        const bool is_pinned = addresses_.role(region) == Role::pinned;
        if (regions_[region].kind == RegionKind::lines && !is_pinned) {
            spaces_.line_objects.forget(region);
        }
        vacate(region, is_pinned ? RegionKind::lines : RegionKind::movable);
        if (is_pinned) {
            regions_[region].has_immovable = has_immovable;
            staying().for_each_marked(layout_.range_of(region), [&](Address object) {
                regions_.raise_top(region, object + world_.setup.objects.size(object));
                world_.memory.starts.add_small(object);
            });
        }
        addresses_.for_each_moving(region, [&](AddressRange object) {
            Address to = addresses_.new_address(object.begin);
            const AddressRange block{to - prefix, to + object.size()};
            receive(block, RegionKind::movable);
            if (to != object.begin) std::memmove(block.begin, object.begin - prefix, block.size());
            world_.memory.starts.add_small(to);
            if (regions_.around(to).kind != RegionKind::lines) return placed({to, block.end});
            staying().template mark<Sharing::alone>(to);
        });
    }

    /// What nothing has moved into so far.
    void discharge_rest(RegionIndex region) {
        auto& budget = world_.memory.budget;
        const auto discharge = [&](AddressRange gap) {
            budget.poison(gap);
            budget.discharge(gap);
        };
        charged_ = {};
        if (regions_[region].kind == RegionKind::lines) {
            return spaces_.line_objects.for_each_gap(region, 1, discharge);
        }
        const AddressRange whole = layout_.range_of(region);
        discharge({regions_.top(region), whole.end});
        if (regions_.top(region) == whole.begin) regions_.release(region);
    }

    void update_roots() {
        const auto locate = [this](void* object) -> void* {
            return addresses_.new_address(to_address(object));
        };
        const auto update = [&](RootCell& cell) {
            return !update_or_clear(world_.setup.objects, cell, locate);
        };
        auto& roots = world_.mutators.roots;
        relocate_roots(
            layout_.heap(), [&](RootTracer& tracer) { roots.trace_threads(tracer); }, locate);
        update_sources();
        for (auto* blocks : {&roots.globals, &roots.weak_globals})
            blocks->for_each([&](RootCell& cell) { update(cell); });
        roots.weak_sources.scan_all(WeakTracer{update});
        world_.marking.references.update_all(world_.setup.objects, locate);
    }

    /// A callback may change its order, so a sum tells whether it has kept the new addresses.
    void update_sources() {
        const std::unique_lock held(world_.mutators.roots.sources.mutex());
        const auto sum_of_roots = [&](bool updates) {
            std::uint64_t sum = 0;
            const auto add = [&](void* object) -> void* {
                if (!layout_.contains(object)) return object;
                if (updates) object = addresses_.new_address(to_address(object));
                return sum += mix_bits(to_integer(object)), object;
            };
            RootTracer tracer{add};
            world_.mutators.roots.sources.scan_all(tracer, held);
            world_.mutators.roots.stable_sources.scan_all(tracer);
            return sum;
        };
        const std::uint64_t written = sum_of_roots(/*updates=*/true);
        require_written_back(sum_of_roots(/*updates=*/false) == written);
    }

    World<Config>& world_;
    typename Config::Layout layout_;
    decltype(Memory<Config>::regions)& regions_;
    MovingSpaceSet<Config>& spaces_;
    NewAddresses<Config> addresses_;
    UpdateFields update_fields_;
    AddressRange charged_;  // the pages that the last object moved to
    AddressRange large_;    // where the large object that is being moved goes
    std::atomic<bool> has_run_ = false;
};

}  // namespace tricolor::engine
