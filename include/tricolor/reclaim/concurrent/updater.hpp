// Has every root and field refer to the new copies, beside the mutators.
#pragma once

#include <tricolor/reclaim/concurrent/from_space.hpp>
#include <tricolor/reclaim/fields.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor::detail {

/// Only what was there when the barrier was armed can hold an old copy: since then, mutators have
/// had none to store. Copies are reached from their originals, so their regions need no fillers.
template <class Config>
class Updater {
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;

public:
    Updater(World<Config>& world, Spaces<Config>& spaces, const FromSpace<Config>& from_space)
        : world_(world),
          spaces_(spaces),
          from_space_(from_space),
          tops_(per_region(world_.memory.layout), Use::dense, world_.setup.os) {}

    /// So that `record_tops` takes hardly any page faults.
    void touch_tops() {
        std::fill_n(tops_.data(), world_.marking.completed->snapshot.regions(), nullptr);
    }

    /// In the pause that arms the barrier, with buffers retired and before anything is copied.
    void record_tops() {
        spaces_.lines.objects.begin_late_claims();
        regions_ = world_.memory.regions.touched();
        for (std::size_t i = 0; i < regions_; ++i)
            tops_[i] = world_.memory.regions.top(RegionIndex{i});
    }

    /// No region at or above this position has anything to update.
    [[nodiscard]] std::size_t regions() const { return regions_; }
    [[nodiscard]] std::size_t table_bytes() const { return tops_.bytes(); }

    void begin_roots() {
        world_.mutators.roots.globals.begin_scan();
        world_.mutators.roots.weak_globals.begin_scan();
        world_.mutators.roots.weak_sources.begin_scan();
        world_.marking.references.begin_update();
    }

    /// Claims some of the roots that mutators read through the barrier. Returns how many it
    /// visited, or nothing if none was left.
    std::optional<std::size_t> update_some_roots(unsigned worker) {
        const auto& old_copies = from_space_.old_copies();
        std::size_t visited = 0;
        const auto update = [&](Cell<Value>& cell) {
            old_copies.template update<Encoding>(WholeValues<Encoding>{}, cell);
            return ++visited, true;
        };
        const auto locate = [&](void* object) -> void* {
            return ++visited, old_copies.resolve(to_address(object));
        };
        Inside<WeakRootVisitor<Encoding>> weak(update);
        auto& roots = world_.mutators.roots;
        const bool found = roots.globals.scan_one(update) != 0 ||
                           roots.weak_globals.scan_one(update) != 0 ||
                           roots.weak_sources.scan_one(weak) ||
                           world_.marking.references.update_some_held(worker, locate);
        return found ? std::optional(visited) : std::nullopt;
    }

    /// Returns about how many bytes of objects it went through.
    [[gnu::noinline, gnu::flatten]] std::size_t update_region(RegionIndex region) const {
        const AddressRange used{world_.memory.layout.range_of(region).begin,
                                tops_[to_position(region)]};
        if (used.empty()) return 0;
        const auto& state = world_.memory.regions[region];
        const auto objects = world_.setup.objects;
        Healer healer{from_space_.old_copies(), Codec<Encoding>(world_.memory.layout.heap())};
        auto cells =
            every_cell<Encoding>([&](auto& cell, Address /*field*/) { healer.note(cell); },
                                 [&](Address object) { return healer.old_copies.resolve(object); });
        const auto trace = [&](Address object) {
            objects.trace(object, load_header(object), cells);
        };
        std::size_t bytes = used.size();
        if (state.large_object != nullptr) {
            trace_large(world_, state.large_object, used, cells);
        } else if (state.kind == RegionKind::lines) {
            spaces_.lines.objects.for_each_early(used, trace);
        } else if (from_space_.has(region)) {
            from_space_.for_each_live(
                region, [&](Address object) { trace(healer.old_copies.resolve(object)); });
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

    /// A cell waits here while the old copy that it refers to is fetched.
    struct Healer {
        OldCopies<Config> old_copies;
        Codec<Encoding> codec;
        PrefetchRing<StoredCell<Encoding>*, 16> waiting{};

        void note(StoredCell<Encoding>& cell) {
            Address object = address_of<Encoding>(codec.decode(cell.load()));
            if (!old_copies.contains(object)) return;
            fetch(old_copies.forwarding_word(object));
            if (auto* next = &cell; waiting.exchange(next)) heal(next);
        }

        void finish() {
            while (!waiting.empty()) heal(waiting.take_oldest());
        }

        void heal(StoredCell<Encoding>* cell) const {
            old_copies.template update<Encoding>(codec, *cell);
        }
    };

    World<Config>& world_;
    Spaces<Config>& spaces_;
    const FromSpace<Config>& from_space_;
    Table<Address, typename Config::Os> tops_;
    std::size_t regions_ = 0;
};

}  // namespace tricolor::detail
