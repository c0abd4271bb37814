// What a worker does in each stage of a collection.
#pragma once

#include <tricolor/plan/reference_steps.hpp>

namespace tricolor::detail {

enum class BarrierMode { none, log_overwritten, hide_dead_referents };

/// The same code runs in a pause, on a background thread, and on a mutator that helps.
template <class Config>
class StageWork {
    using Limit = WorkLimit<typename Config::Os>;

public:
    StageWork(World<Config>& world, Plan<Config>& plan)
        : references(world), world_(world), plan_(plan) {}

    static bool is_marking(Stage stage) {
        return stage.activity == Activity::tracing && stage.phase < Phase::sweeping;
    }

    /// Roots first: a thread that scans one as a guest has queued its work before it says so.
    [[nodiscard]] bool has_marking_work() {
        return has_shared_roots() || world_.marking.marker.has_work();
    }

    /// Returns true if the stage has nothing left to give out.
    bool run(Stage stage, unsigned worker, const Limit& limit) {
        if (!is_marking(stage)) {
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

    /// The same for a worker inside the gate, of which with `incremental_update` there is one.
    bool run_timed(Stage stage, unsigned worker, const Limit& limit) {
        const Duration begin = Config::has_young_cycles ? world_.setup.os.now() : Duration{};
        bool is_exhausted = false;
        const auto work = [&] { is_exhausted = run(stage, worker, limit); };
        if (Config::incremental_update && stage.phase == Phase::marking) {
            world_.mutators.pause(PauseKind::marking, Phase::marking, work);
        } else {
            work();
        }
        if (Config::has_young_cycles)
            cost.fetch_add((world_.setup.os.now() - begin).count(), relaxed);
        return is_exhausted;
    }

    // These are for the driver, in a pause.

    void set_barriers(BarrierMode barriers, Phase phase) {
        world_.marking.marker.satb().set_active(barriers == BarrierMode::log_overwritten);
        world_.mutators.hide_dead_referents.store(barriers == BarrierMode::hide_dead_referents,
                                                  relaxed);
        world_.mutators.synchronize_all(phase);
    }

    void begin_marking() {
        world_.marking.marker.begin(*world_.marking.building);
        grey_thread_roots();
    }

    void grey_changes() {
        grey_thread_roots();
        world_.marking.marker.rescan_reopened_owners();
    }

    /// Marks the values of their ephemerons until no more keys turn out to be alive, and clears the
    /// weak places. `drain()` finishes the marking.
    void settle_owners(bool late_ones_too, FunctionRef<void()> drain) {
        auto& marker = world_.marking.marker;
        while (has_undecided_owners()) {
            marker.grey_roots(0, [&](RootTracer& tracer) {
                marker.owners().undecided.for_each([&](Address owner) {
                    marker.owners().mark(owner, tracer.locate, marker.survivor());
                });
            });
            if (!marker.has_work()) break;
            drain();
        }
        marker.owners().clear_dead(marker.survivor(), late_ones_too);
    }

    [[nodiscard]] bool has_undecided_owners() {
        return !world_.marking.marker.owners().undecided.empty();
    }

    std::atomic<Duration::rep> cost = 0;  ///< the time that workers have spent on this cycle
    ReferenceSteps<Config> references;

private:
    void grey_thread_roots() {
        const auto scan_roots = [this](unsigned worker) {
            world_.setup.reporter.timed(Phase::starting, Activity::thread_roots, worker, [&] {
                return world_.marking.marker.grey_roots(worker, [this](auto& visit) {
                    world_.mutators.roots.scan_thread_roots(visit);
                });
            });
        };
        // One thread and its VM stack are done before another worker could wake.
        world_.workers.run_if(world_.mutators.roots.begin_scan() > 2, scan_roots);
    }

    bool repeat(Stage stage, unsigned worker, const Limit& limit,
                FunctionRef<WorkDone()> do_some_work) {
        WorkDone done;
        world_.setup.reporter.timed(stage.phase, stage.activity, worker, [&] {
            std::uint64_t items = 0;
            while ((done = do_some_work())) {
                items += *done;
                if (limit.reached()) break;
            }
            return items;
        });
        return !done;
    }

    [[nodiscard]] bool has_shared_roots() {
        return world_.mutators.roots.has_unscanned_shared_roots() ||
               world_.marking.references.has_unscanned_queued();
    }

    WorkDone scan_some_shared_roots(unsigned worker) {
        bool found = false;
        const std::uint64_t roots =
            world_.marking.marker.grey_roots(worker, [&](RootTracer& tracer) {
                found = world_.mutators.roots.scan_some_shared_roots(tracer) ||
                        world_.marking.references.scan_some_queued(
                            [&](void* object) { return ++tracer.roots, tracer.locate(object); });
            });
        return found ? WorkDone(saturated_size(roots)) : std::nullopt;
    }

    WorkDone do_some(Stage stage, unsigned worker) {
        if (stage.phase != Phase::references) return plan_.work(stage, worker);
        const auto survivor = world_.marking.marker.survivor();
        if (stage.activity != Activity::reviving)
            return references.work(stage.activity, worker, survivor, {});
        WorkDone done;
        world_.marking.marker.grey_roots(worker, [&](RootTracer& tracer) {
            done = references.work(stage.activity, worker, survivor, tracer.locate);
        });
        return done;
    }

    World<Config>& world_;
    Plan<Config>& plan_;
};

}  // namespace tricolor::detail
