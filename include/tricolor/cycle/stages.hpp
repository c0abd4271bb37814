// The stages of a collection in their order, and what a worker does in each.
#pragma once

#include <array>

#include <tricolor/cycle/world.hpp>
#include <tricolor/refs/referent.hpp>

namespace tricolor::detail {

struct Stage {
    Phase phase;
    Activity activity;
};

/// Marking, then the reference processor's steps with the weak roots among them, then reclaiming.
template <class References>
constexpr auto list_stages() {
    std::array<Stage, References::steps.size() + 5> stages{};
    auto* next = stages.data();
    *next++ = {Phase::marking, Activity::tracing};
    for (const Activity step : References::steps) {
        if (step == Activity::finalizers) {
            *next++ = {Phase::references, Activity::weak_roots};
            *next++ = {Phase::references, Activity::weak_tables};
        }
        *next++ = {Phase::references, step};
        if (step == Activity::reviving) *next++ = {Phase::references, Activity::tracing};
    }
    *next = {Phase::sweeping, Activity::sweeping};
    return stages;
}

/// The same code runs in a pause, on a background thread, and on a mutator that helps.
template <class Config>
class StageWork {
    using Encoding = typename Config::Encoding;
    using Limit = WorkLimit<typename Config::Os>;

public:
    StageWork(World<Config>& world, typename Config::Reclaimer& reclaimer)
        : world_(world), reclaimer_(reclaimer) {}

    /// For the driver, on reaching a stage of the references phase. Returns whether it has work.
    bool prepare(Activity activity, unsigned workers) {
        auto& roots = world_.roots;
        switch (activity) {
        case Activity::tracing: return world_.marker.has_work();
        case Activity::weak_roots:
            roots.weak_globals.begin_scan();
            return roots.weak_globals.has_unscanned();
        case Activity::weak_tables:
            roots.weak_sources.begin_scan();
            return roots.weak_sources.has_unscanned();
        default: break;
        }
        if (!world_.references.begin_step(activity)) return false;
        world_.reporter.timed(Phase::references, Activity::balancing, 0,
                              [&] { return world_.references.balance(activity, workers); });
        return true;
    }

    [[nodiscard]] bool has_references() {
        return world_.references.has_work() || world_.roots.weak_globals.in_use() ||
               world_.roots.weak_sources.size() != 0;
    }

    /// Roots first: a thread that scans one as a guest has queued its work before it says so.
    [[nodiscard]] bool has_marking_work() { return has_shared_roots() || world_.marker.has_work(); }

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
        world_.reporter.timed(stage.phase, stage.activity, worker, [&] {
            std::uint64_t items = 0;
            finished = world_.marker.drain(worker, limit, items);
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
        world_.reporter.timed(stage.phase, stage.activity, worker, [&] {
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
        return world_.roots.has_unscanned_shared_roots() ||
               world_.references.has_unscanned_queued();
    }

    Piece scan_some_shared_roots(unsigned worker) {
        bool found = false;
        std::size_t roots = world_.marker.grey_roots(
            worker, [&](auto& visit) { found = world_.roots.scan_some_shared_roots(visit); });
        if (!found) {
            keep_alive_in(worker, [&](KeepAlive keep) {
                found = world_.references.scan_some_queued(
                    [&](void* object) { return ++roots, keep(object); });
            });
        }
        return found ? Piece(roots) : std::nullopt;
    }

    void keep_alive_in(unsigned worker, FunctionRef<void(KeepAlive)> action) {
        world_.marker.with_greyer(worker, [&](auto& greyer) {
            world_.marker.in_current_form([&](auto old_copies) {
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
        return world_.marker.in_current_form([&](auto old_copies) {
            const auto marks = world_.building->snapshot.view();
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
            items = world_.references.work(activity, worker, survivor, keep);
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
                               ? world_.roots.weak_globals.scan_one(keeps) != 0
                               : world_.roots.weak_sources.scan_one(visitor);
        world_.references.count_roots(worker, counts);
        return found ? Piece(counts.discovered) : std::nullopt;
    }

    World<Config>& world_;
    typename Config::Reclaimer& reclaimer_;
};

}  // namespace tricolor::detail
