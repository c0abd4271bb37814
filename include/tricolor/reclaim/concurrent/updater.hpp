// Has every root and field refer to the new copies, beside the mutators.
#pragma once

#include <tricolor/plan/fields.hpp>
#include <tricolor/plan/from_space.hpp>
#include <tricolor/plan/opening.hpp>
#include <tricolor/plan/plan.hpp>

namespace tricolor::engine {

/// Only what was there when the barrier was armed can hold a stale copy: since then, mutators have
/// had none to store. Copies are reached from their originals, so their regions need no fillers.
/// After a young cycle, an old object can hold one only on a set card.
template <class Config>
class Updater {
public:
    Updater(Plan<Config>& plan, const FromSpace<Config>& from_space)
        : world_(plan.world),
          spaces_(plan.spaces),
          young_cycles_(plan.young_cycles),
          from_space_(from_space),
          tops_(per_region(world_.memory.layout), Use::dense, world_.setup.os),
          late_lines_(world_.memory.layout.heap(), Use::sparse, world_.setup.os) {}

    /// So that `record_tops` takes hardly any page faults.
    void touch_tops() {
        std::fill_n(tops_.data(), world_.marking.completed->snapshot.regions(), nullptr);
    }

    /// In the pause that arms the barrier, with buffers retired and before anything is copied.
    void record_tops() {
        spaces_.lines.record_claims_in(&late_lines_);
        regions_ = world_.memory.regions.touched();
        for (std::size_t i = 0; i < regions_; ++i)
            tops_[i] = world_.memory.regions.top(RegionIndex{i});
    }

    /// In the pause that begins the next sweep; and then for each region, before it is swept.
    void end_late_claims() { spaces_.lines.record_claims_in(nullptr); }
    void forget_late_claims(RegionIndex region) const {
        const AddressRange whole = world_.memory.layout.range_of(region);
        if (late_lines_.find_marked(whole) != whole.end) late_lines_.view().wipe(whole);
    }

    /// No region at or above this position has anything to update.
    [[nodiscard]] std::size_t regions() const { return regions_; }
    [[nodiscard]] std::size_t table_bytes() const {
        return tops_.bytes() + late_lines_.table_bytes();
    }

    void begin_roots() {
        world_.mutators.roots.globals.begin_scan();
        world_.mutators.roots.weak_globals.begin_scan();
        world_.mutators.roots.weak_sources.begin_scan();
        world_.marking.references.begin_update();
    }

    /// Claims some of the roots that mutators read through the barrier. Returns how many it
    /// visited, or nothing if none was left.
    std::optional<std::size_t> update_some_roots(unsigned worker) {
        const auto& forwarding = from_space_.forwarding();
        std::size_t visited = 0;
        const auto update = [&](RootCell& cell) {
            if (cell.load() != 0) forwarding.update(world_.setup.objects, cell);
            ++visited;
        };
        const auto update_weak = [&](RootCell& cell) { return update(cell), true; };
        const auto locate = [&](void* object) -> void* {
            return ++visited, forwarding.resolve(to_address(object));
        };
        auto& roots = world_.mutators.roots;
        const bool found =
            roots.globals.scan_one(update) != 0 || roots.weak_globals.scan_one(update) != 0 ||
            roots.weak_sources.scan_one(WeakTracer{update_weak}) ||
            world_.marking.references.update_some(worker, world_.setup.objects, locate);
        return found ? std::optional(visited) : std::nullopt;
    }

    /// None of them was judged by this cycle, or has been made since it began.
    [[nodiscard]] bool has_only_old_objects(RegionIndex region) const {
        if constexpr (!Config::has_young_cycles) {
            return false;
        } else {
            const auto& record = *world_.marking.completed;
            return record.is_young && record.snapshot.below_tams(region).empty() &&
                   spaces_.ages.tracking().of(world_.memory.layout.range_of(region).begin) !=
                       Tracking::young;
        }
    }

    /// Returns about how many bytes of objects it went through.
    template <class Model>
    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] std::size_t update_region(RegionIndex region) const {
        using Encoding = typename Model::Encoding;
        const AddressRange used{world_.memory.layout.range_of(region).begin,
                                tops_[to_position(region)]};
        if (used.empty()) return 0;
        const auto& state = world_.memory.regions[region];
        const Objects<Model> objects(world_.setup.objects);
        Healer<Encoding> healer{from_space_.forwarding(),
                                Codec<Encoding>(world_.memory.layout.heap())};
        auto cells =
            every_cell<Encoding>([&](auto& cell, Address /*field*/) { healer.note(cell); },
                                 [&](Address object) { return healer.forwarding.resolve(object); },
                                 [this](Address owner) { update_places(owner); });
        const auto trace = [&](Address object) {
            objects.trace(object, load_header(object), cells);
        };
        std::size_t bytes = used.size();
        if constexpr (Config::has_young_cycles) {
            if (has_only_old_objects(region)) return update_cards(region, objects, cells, healer);
        }
        if (state.large_object != nullptr) {
            trace_large(world_, objects, state.large_object, used, cells);
        } else if (state.kind == RegionKind::lines) {
            // Whoever sees an object's start also sees that its lines are late.
            spaces_.line_objects.starts.for_each_marked(used, [&](Address object) {
                if (!late_lines_.is_marked(object)) trace(object);
            });
        } else if (from_space_.has(region)) {
            update_copies(region, objects, healer);
            bytes = world_.marking.completed->liveness.marked_bytes(region);
        } else {
            const AddressRange unmarked{std::max(state.marked_end, used.begin), used.end};
            if (state.marked_end != nullptr) {
                from_space_.for_each_live(region, [&](Address object) {
                    fetch(object + fetch_ahead);
                    trace(object);
                });
                bytes = unmarked.size() + world_.marking.completed->liveness.marked_bytes(region);
            }
            walk<Config::prefix_bytes>(objects, unmarked,
                                       [&](AddressRange block, HeaderState header) {
                                           fetch(block.begin + fetch_ahead);
                                           if (!header.is_filler())
                                               objects.trace(block.begin, header.bits(), cells);
                                       });
        }
        healer.finish();
        return bytes;
    }

private:
    static constexpr std::size_t fetch_ahead = 16 * cache_line_bytes;

    /// A cell waits here while the stale copy that it refers to is fetched.
    template <class Encoding>
    struct Healer {
        Forwarding<Config> forwarding;
        Codec<Encoding> codec;
        PrefetchRing<StoredCell<Encoding>*, 16> waiting{};

        /// Returns what it refers to now.
        Address note(StoredCell<Encoding>& cell) {
            Address object = codec.referent(cell.load());
            if (!forwarding.contains(object)) return object;
            fetch(forwarding.forwarding_word(object));
            if (auto* next = &cell; waiting.exchange(next)) heal(next);
            return object;
        }

        void finish() {
            while (!waiting.empty()) heal(waiting.take_oldest());
        }

        void heal(StoredCell<Encoding>* cell) const { forwarding.update(codec, *cell); }
    };

    void update_places(Address owner) const {
        heal_places(world_, owner, [this](void* object) -> void* {
            return from_space_.forwarding().resolve(to_address(object));
        });
    }

    std::size_t update_cards(RegionIndex region, const auto& objects, auto& cells,
                             auto& healer) const {
        std::size_t bytes = 0;
        young_cycles_.trace_cards(region, [&](std::span<const FieldWindow> windows) {
            bytes += windows.size() * card_bytes;
            return trace_windows(objects, windows, world_.memory.layout.heap(), cells);
        });
        return healer.finish(), bytes;
    }

    /// With young cycles the copies are old, and take over the marks and cards of their originals.
    template <class Encoding>
    void update_copies(RegionIndex region, const auto& objects, Healer<Encoding>& healer) const {
        auto cells = every_cell<Encoding>(
            [&](auto& cell, [[maybe_unused]] Address field) {
                [[maybe_unused]] Address referent = healer.note(cell);
                if constexpr (Config::has_young_cycles)
                    young_cycles_.note_copied_field(field, referent);
            },
            [&](Address object) { return healer.forwarding.resolve(object); },
            [this](Address owner) {
                update_places(owner);
                if constexpr (Config::has_young_cycles) young_cycles_.note_copied_owner(owner);
            });
        spaces_.ages.forget(region);
        const auto update = [&](Address object) {
            Address copy = healer.forwarding.resolve(object);
            if constexpr (Config::has_young_cycles) spaces_.ages.add_old(copy);
            fetch(copy + fetch_ahead);
            objects.trace(copy, load_header(copy), cells);
        };
        PrefetchRing<Address, 8> fetching;
        from_space_.for_each_live(region, [&](Address object) {
            fetch(healer.forwarding.forwarding_word(object));
            if (fetching.exchange(object)) update(object);
        });
        while (!fetching.empty()) update(fetching.take_oldest());
    }

    World<Config>& world_;
    MovingSpaceSet<Config>& spaces_;
    const YoungCyclesOf<Config>& young_cycles_;
    const FromSpace<Config>& from_space_;
    Table<Address, typename Config::Os> tops_;
    MarkBitmapT<Config::line_bytes, typename Config::Os>
        late_lines_;  // handed out since the arming
    std::size_t regions_ = 0;
};

}  // namespace tricolor::engine
