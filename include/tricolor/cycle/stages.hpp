// What a worker does in each stage of a collection.
#pragma once

#include <tricolor/cycle/world.hpp>
#include <tricolor/refs/referent.hpp>

namespace tricolor::detail {

struct Stage {
    Phase phase;
    Activity activity;
};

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

/// The same code runs in a pause, on a background thread, and on a mutator that helps.
template <class Config>
class StageWork {
    using Encoding = typename Config::Encoding;
    using Limit = WorkLimit<typename Config::Os>;

public:
    StageWork(World<Config>& world, typename Config::Reclaimer& reclaimer)
        : world_(world), reclaimer_(reclaimer) {}

    /// For the driver: the next stage of the references phase that has work, if any.
    std::optional<Activity> next_reference_step(unsigned workers) {
        auto& references = world_.marking.references;
        auto& roots = world_.mutators.roots;
        const std::optional<Activity> step = references.next_step([&](Activity own) {
            if (own == Activity::tracing) return world_.marking.marker.has_work();
            if (own == Activity::weak_roots) {
                return roots.weak_globals.begin_scan(), roots.weak_globals.has_unscanned();
            }
            return roots.weak_sources.begin_scan(), roots.weak_sources.has_unscanned();
        });
        if (step && !references.is_callers(*step)) {
            world_.setup.reporter.timed(Phase::references, Activity::balancing, 0,
                                        [&] { return references.balance(*step, workers); });
        }
        return step;
    }

    [[nodiscard]] bool has_references() {
        return world_.marking.references.has_work() ||
               world_.mutators.roots.weak_globals.in_use() ||
               world_.mutators.roots.weak_sources.size() != 0;
    }

    /// Roots first: a thread that scans one as a guest has queued its work before it says so.
    [[nodiscard]] bool has_marking_work() {
        return has_shared_roots() || world_.marking.marker.has_work();
    }

    /// Returns true if the stage has nothing left to give out.
    bool run(Stage stage, unsigned worker, const Limit& limit) {
        if (stage.activity != Activity::tracing) {
            return repeat(stage, worker, limit, [&] { return do_some(stage, worker); });
        }
        if (has_shared_roots() && !repeat({stage.phase, Activity::shared_roots}, worker, limit,
                                          [&] { return scan_some_shared_roots(worker); })) {
            return false;
        }
        bool finished = false;
        world_.setup.reporter.timed(stage.phase, stage.activity, worker, [&] {
            std::uint64_t items = 0;
            finished = world_.marking.marker.drain(worker, limit, items);
            return items;
        });
        return finished;
    }

private:
    /// How many items a piece of work had; none if there was no piece left.
    using Piece = std::optional<std::size_t>;

    static Piece unless_zero(std::size_t items) { return items != 0 ? Piece(items) : std::nullopt; }

    bool repeat(Stage stage, unsigned worker, const Limit& limit, FunctionRef<Piece()> do_piece) {
        Piece piece;
        world_.setup.reporter.timed(stage.phase, stage.activity, worker, [&] {
            std::uint64_t items = 0;
            while ((piece = do_piece())) {
                items += *piece;
                if (limit.reached()) break;
            }
            return items;
        });
        return !piece;
    }

    [[nodiscard]] bool has_shared_roots() {
        return world_.mutators.roots.has_unscanned_shared_roots() ||
               world_.marking.references.has_unscanned_queued();
    }

    Piece scan_some_shared_roots(unsigned worker) {
        bool found = false;
        std::size_t roots = world_.marking.marker.grey_roots(worker, [&](auto& visit) {
            found = world_.mutators.roots.scan_some_shared_roots(visit);
        });
        if (!found) {
            keep_alive_in(worker, [&](KeepAlive keep) {
                found = world_.marking.references.scan_some_queued(
                    [&](void* object) { return ++roots, keep(object); });
            });
        }
        return found ? Piece(roots) : std::nullopt;
    }

    void keep_alive_in(unsigned worker, FunctionRef<void(KeepAlive)> action) {
        world_.marking.marker.with_greyer(worker, [&](auto& greyer) {
            world_.marking.marker.in_current_form([&](auto old_copies) {
                action([&](void* object) -> void* {
                    Address current = old_copies.resolve(to_address(object));
                    return greyer.grey(current), current;
                });
            });
        });
    }

    Piece do_some(Stage stage, unsigned worker) {
        if (stage.activity == Activity::sweeping) return unless_zero(reclaimer_.sweep_some(worker));
        if constexpr (Config::moves_objects) {
            if (stage.phase != Phase::references) return reclaimer_.work(stage.activity, worker);
        }
        return world_.marking.marker.in_current_form([&](auto old_copies) {
            const auto marks = world_.marking.building->snapshot.view();
            return settle_some(stage.activity, worker, [&](void* object) -> void* {
                Address current = old_copies.resolve(to_address(object));
                return marks.is_live(current) ? current : nullptr;
            });
        });
    }

    Piece settle_some(Activity activity, unsigned worker, Survivor survivor) {
        if (activity == Activity::weak_roots || activity == Activity::weak_tables) {
            return clear_weak_roots(activity, worker, survivor);
        }
        std::size_t items = 0;
        const auto step = [&](KeepAlive keep) {
            items = world_.marking.references.work(activity, worker, survivor, keep);
        };
        activity == Activity::reviving ? keep_alive_in(worker, step) : step(survivor);
        return unless_zero(items);
    }

    Piece clear_weak_roots(Activity activity, unsigned worker, Survivor survivor) {
        ReferenceCounts counts;
        const auto keeps = [&](Cell<typename Config::Value>& cell) {
            if (Encoding::address_of(cell.load()) == nullptr) return true;
            const bool cleared = update_or_clear<Encoding>(WholeValues<Encoding>{}, cell, survivor);
            ++counts.discovered;
            counts.cleared += cleared ? 1 : 0;
            return !cleared;
        };
        Inside<WeakRootVisitor<Encoding>> visitor(keeps);
        const bool found = activity == Activity::weak_roots
                               ? world_.mutators.roots.weak_globals.scan_one(keeps) != 0
                               : world_.mutators.roots.weak_sources.scan_one(visitor);
        world_.marking.references.count_roots(worker, counts);
        return found ? Piece(counts.discovered) : std::nullopt;
    }

    World<Config>& world_;
    typename Config::Reclaimer& reclaimer_;
};

}  // namespace tricolor::detail
