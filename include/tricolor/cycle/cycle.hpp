// A collection as a sequence of stages, and what the driver does between them.
#pragma once

#include <utility>

#include <tricolor/cycle/gate.hpp>
#include <tricolor/cycle/ledger.hpp>
#include <tricolor/cycle/pacer.hpp>
#include <tricolor/cycle/resizer.hpp>
#include <tricolor/cycle/sizer.hpp>
#include <tricolor/cycle/stages.hpp>
#include <tricolor/cycle/young_cycle_chooser.hpp>

namespace tricolor::detail {

/// What a cycle judges. A young one needs a plan that has them, and becomes whole if ages are not
/// kept.
enum class CycleScope { whole, young };

/// Everything but `work` is for the gate's driver.
template <class Config>
class Cycle {
    using Thread = MutatorThread<Config>;
    using Limit = WorkLimit<typename Config::Os>;

public:
    Cycle(World<Config>& world, Plan<Config>& plan, Gate& gate, Pacer& pacer,
          typename Config::Trigger& trigger, Sizer<Config>& sizer)
        : world_(world),
          plan_(plan),
          gate_(gate),
          pacer_(pacer),
          trigger_(trigger),
          sizer_(sizer),
          resizer_(world, plan, sizer),
          ledger_(world),
          work_(world, plan) {}

    [[nodiscard]] const Ledger<Config>& ledger() const { return ledger_; }
    [[nodiscard]] Resizer<Config>& resizer() { return resizer_; }

    /// Whether what is running is not paced by allocation. Any thread may ask.
    [[nodiscard]] bool is_unhurried() const { return is_unhurried_.load(relaxed); }

    void forget_threads() { ledger_.forget_threads(); }

    /// For a worker inside the gate. Returns true if the stage is exhausted.
    // NOLINTNEXTLINE(bugprone-exception-escape): a model that throws must end the program
    bool work(unsigned worker, const Limit& limit) noexcept {
        if (stage_.phase != Phase::idle || stage_.activity != Activity::freeing) {
            return work_.run_timed(stage_, worker, limit);
        }
        while (sizer_.give_back_some()) {
            if (limit.reached()) return false;
        }
        return true;
    }

    /// A pause that leaves a running cycle as it is.
    void collect_young(CollectionCause cause, YoungScope scope) {
        ledger_.record_young(cause, [&] {
            CollectionEvent event;
            world_.mutators.pause(PauseKind::evacuation, Phase::evacuation_pause,
                                  [&] { event = plan_.collect_young(scope); });
            return event;
        });
    }

    /// Opens the gate for a round of refinement, between cycles.
    void start_refinement() {
        plan_.begin_refinement();
        stage_ = {Phase::idle, Activity::refinement};
        is_unhurried_.store(false, relaxed);
        gate_.open();
    }

    /// Of the next cycle that allocation calls for.
    [[nodiscard]] CycleScope usual_scope() const {
        return Config::has_young_cycles && chooser_.next() != NextCycle::whole ? CycleScope::young
                                                                               : CycleScope::whole;
    }

    /// Runs the pause that starts a concurrent cycle, and opens the gate.
    void start(CollectionCause cause, CycleScope scope = CycleScope::whole) {
        ledger_.begin(is_young(scope) ? CollectionKind::young : CollectionKind::concurrent, cause,
                      plan_.occupancy());

        world_.mutators.pause(PauseKind::starting, Phase::starting, [&] {
            begin_marking(cause);
            work_.begin_marking();
            work_.set_barriers(BarrierMode::log_overwritten, ledger_.phase());
        });
        flushes_ = closings_ = 0;
        ledger_.enter(Phase::marking);
        gate_.open();
    }

    /// Starts a concurrent cycle, or where there are none does a full collection. Ends the driver's
    /// turn.
    void launch(CollectionCause cause, CycleScope scope = CycleScope::whole) {
        if (Config::concurrent_marking && !(Config::incremental_update && is_young(scope)))
            return start(cause, scope);
        collect_fully(cause, nullptr, scope);
        gate_.rest();
    }

    /// After a stage is exhausted: opens the gate for the next one, or ends the cycle.
    void advance() {
        if (stage_.phase == Phase::idle) return gate_.rest();
        if (go_on()) return gate_.open();
        end();
        if (!sizer_.has_surplus()) return gate_.rest();
        // A stage of its own, so that young pauses need not wait for it.
        stage_ = {Phase::idle, Activity::freeing};
        is_unhurried_.store(true, relaxed);
        gate_.open();
    }

    /// For a cycle that is too late: does all the rest of it in one pause. `satisfy` runs before
    /// any other thread can take what was freed.
    void finish_in_pause(FunctionRef<void()> satisfy) {
        ledger_.degenerate();
        world_.mutators.pause(PauseKind::finishing, ledger_.phase(), [&] {
            do {
                finish_stage();
            } while (go_on());
            satisfy();
        });
        end();
    }

    /// All of a cycle in one pause, but for the sweep. If `satisfy` is given, the sweep is in
    /// the pause too, and `satisfy` runs before any other thread can take what was freed.
    void collect_fully(CollectionCause cause, const FunctionRef<void()>* satisfy = nullptr,
                       CycleScope scope = CycleScope::whole) {
        ledger_.begin(is_young(scope) ? CollectionKind::young : CollectionKind::full, cause,
                      plan_.occupancy());
        world_.mutators.pause(PauseKind::full, Phase::starting, [&] {
            begin_marking(cause);
            if (!Config::concurrent_marking)
                traced_ = plan_.trace([this](Phase phase) { ledger_.enter(phase); });
            if (!traced_) mark_in_pause();
            publish();
            if (satisfy == nullptr) return;
            finish_stage();
            (*satisfy)();
        });
        if (satisfy == nullptr) finish_stage();
        end();
        for (bool goes_on = sizer_.has_surplus(); goes_on;) goes_on = sizer_.give_back_some();
    }

private:
    /// The closing pause gives up after this long, and marking goes on beside the mutators.
    [[TRICOLOR_HIDDEN]] static constexpr Duration closing_budget = std::chrono::microseconds(500);
    /// Of any cycle, in its pauses and in waking threads.
    [[TRICOLOR_HIDDEN]] static constexpr Duration fixed_cost = std::chrono::microseconds(100);
    /// Mutators that keep logging new objects must not put off the closing pause for ever.
    static constexpr unsigned max_flushes = 4;
    static constexpr unsigned max_closings = 8;

    [[nodiscard]] bool is_young(CycleScope scope) const {
        return scope == CycleScope::young && plan_.young_cycles.are_possible();
    }

    /// After a stage is exhausted. Returns false if it was the last.
    bool go_on() {
        if (stage_.phase >= Phase::sweeping) return find_next_reclaiming_stage();
        const bool more_marking = stage_.activity == Activity::tracing && work_.has_marking_work();
        if (!more_marking && stage_.phase == Phase::references && work_.is_marking(stage_) &&
            work_.has_undecided_owners()) {  // that finalizers have revived
            world_.mutators.pause(PauseKind::closing, Phase::references, [this] {
                work_.settle_owners(/*late_ones_too=*/true, [this] { finish_stage(); });
            });
        }
        if (!more_marking && (stage_.phase != Phase::marking || try_to_close_marking()) &&
            stage_.phase != Phase::sweeping && !find_next_stage(/*paused=*/false)) {
            world_.mutators.pause(PauseKind::publishing, Phase::references, [this] { publish(); });
        }
        ledger_.enter(stage_.phase);
        return true;
    }

    bool find_next_reclaiming_stage() {
        const std::optional<Stage> next =
            plan_.stage_after(stage_, /*in_a_hurry=*/ledger_.kind() == CollectionKind::degenerate);
        if (!next) return false;
        require(next->phase >= Phase::sweeping,
                "a plan's stage has a phase that comes before Phase::sweeping");
        stage_ = *next;
        ledger_.enter(stage_.phase);
        plan_.begin_stage(stage_);
        return true;
    }

    [[nodiscard]] Limit limit_of(Duration budget) const {
        return Limit(budget, WhenIdle::wait, gate_.cancelled(), world_.setup.os);
    }

    void begin_marking(CollectionCause cause) {
        stage_ = {Phase::marking, Activity::tracing};
        marked_before_reviving_ = no_limit;
        traced_.reset();
        resizer_.before_marking();
        is_unhurried_.store(cause == CollectionCause::idle || cause == CollectionCause::periodic,
                            relaxed);
        plan_.retire_buffers();
        plan_.spaces.begin_marking();
        plan_.before_marking(ledger_.kind());
        if (plan_.has_young_objects())
            collect_young(CollectionCause::marking_start, YoungScope::before_marking);
        plan_.verifier.before_marking();
        const Occupancy now = plan_.occupancy();
        const bool young = world_.marking.building->is_young = ledger_.is_young_cycle();
        pacer_.on_start(now, young);
        if (!young) world_.memory.external.on_start();
        world_.marking.building->snapshot.open(world_.memory.regions);
        if (young || !Config::incremental_update) begin_epoch();
        work_.cost.store(fixed_cost.count(), relaxed);
        world_.marking.records_new_objects = true;

        const SoftPolicy policy = cause == CollectionCause::last_resort
                                      ? SoftPolicy::always_clear
                                      : world_.setup.options.soft_policy;
        world_.marking.references.begin_discovery(
            SoftRule::of(policy, now.time, free_after_last_ + world_.memory.budget.headroom(),
                         world_.setup.options.soft_lifetime_per_free_mib));
    }

    void begin_epoch() {
        const bool young = ledger_.is_young_cycle();
        plan_.young_cycles.begin_epoch(
            young, young || chooser_.keeps_ages() || !world_.setup.options.pacer);
    }

    void mark_in_pause() {
        work_.begin_marking();
        ledger_.enter(Phase::marking);
        finish_stage();
        settle_in_pause();
    }

    /// Weak places are read with no barrier that could hide the dead, so this is all in one pause.
    void settle_in_pause() {
        work_.settle_owners(/*late_ones_too=*/false, [this] { finish_stage(); });
        while (find_next_stage(/*paused=*/true)) {
            finish_stage();
            if (work_.is_marking(stage_))
                work_.settle_owners(/*late_ones_too=*/true, [this] { finish_stage(); });
        }
        world_.marking.marker.owners().clear_dead(world_.marking.marker.survivor(),
                                                  /*late_ones_too=*/true);
    }

    /// Returns false if marking has to go on.
    bool try_to_close_marking() {
        if (flushes_ < max_flushes) {
            ++flushes_;
            world_.mutators.handshake(Phase::marking,
                                      [](Thread& thread) { thread.barrier.flush(); });
            if (work_.has_marking_work()) return false;
        }
        bool closed = false;
        ledger_.enter(Phase::closing);
        world_.mutators.pause(PauseKind::closing, Phase::closing, [&] {
            world_.mutators.for_each_stopped_thread([](Thread& thread) { thread.barrier.flush(); });
            if constexpr (Config::incremental_update) work_.grey_changes();
            const bool may_give_up = Config::incremental_update ? ++closings_ < max_closings
                                                                : world_.setup.options.pacer;
            work_.run({Phase::closing, Activity::tracing}, 0,
                      limit_of(may_give_up ? closing_budget : Limit::unlimited));
            closed = !work_.has_marking_work();
            if (!closed) return;
            world_.marking.deciding = world_.marking.building;
            if (Config::incremental_update || work_.has_undecided_owners())
                return settle_in_pause(), publish();
            work_.references.has_work()
                ? work_.set_barriers(BarrierMode::hide_dead_referents, ledger_.phase())
                : publish();
        });
        if (!closed) flushes_ = 0;
        return closed;
    }

    /// Moves to the next stage of the references phase that has work. Returns false if none has.
    bool find_next_stage(bool paused) {
        const unsigned workers = paused ? world_.setup.pause_workers : world_.setup.workers - 1;
        ledger_.enter(Phase::references);
        const std::optional<Activity> step =
            work_.references.next(workers, [this] { return world_.marking.marker.has_work(); });
        if (!step) return false;
        stage_ = {Phase::references, *step};
        if (step != Activity::reviving) return true;
        marked_before_reviving_ = world_.marking.marker.marked_bytes();
        if (!paused) stop_hiding_referents();
        return true;
    }

    /// A mutator that has read a weak slot and has yet to test the mark would take a revived object
    /// for a live one. After the handshake none is in that state, and the slots are cleared.
    void stop_hiding_referents() {
        world_.mutators.hide_dead_referents.store(false,
                                                  release);  // pairs with `Mutators::synchronize`
        world_.mutators.synchronize_all(Phase::references);
    }

    void finish_stage() {
        const Limit limit = limit_of(Limit::unlimited);
        do {
            world_.workers.run_if(world_.memory.is_worth_sharing(),
                                  [&](unsigned worker) { work(worker, limit); });
        } while (work_.is_marking(stage_) && work_.has_marking_work());
    }

    /// In a pause: makes the record that was being built the completed one, and begins the sweep.
    void publish() {
        plan_.retire_buffers();
        // It has judged what was allocated meanwhile too, so nothing is young.
        if (Config::incremental_update && !ledger_.is_young_cycle()) begin_epoch();
        work_.set_barriers(BarrierMode::none, ledger_.phase());
        world_.marking.references.end_discovery();
        world_.marking.building->liveness.complete();
        world_.marking.building->snapshot.seal(world_.memory.regions);
        world_.marking.records_new_objects = false;
        std::swap(world_.marking.building, world_.marking.completed);
        world_.marking.deciding = world_.marking.completed;
        plan_.verifier.after_marking();
        pacer_.on_marked(world_.setup.os.now(), world_.marking.marker.progress());
        stage_ = {Phase::sweeping, Activity::sweeping};
        ledger_.enter(Phase::sweeping);
        plan_.begin_sweep({ledger_.kind(), ledger_.cause(), free_after_last_,
                           !ledger_.is_routine() || sizer_.is_short_of_pages()});
    }

    void resize() {
        const CollectionCause cause = ledger_.cause();
        const std::size_t marked =
            traced_ ? traced_->live_bytes : world_.marking.marker.marked_bytes();
        // No young pause may come soon to take them.
        while (plan_.has_candidates() && !gate_.cancelled().load(relaxed) &&
               (cause == CollectionCause::idle ||
                (cause == CollectionCause::periodic && sizer_.is_oversized(marked)))) {
            collect_young(cause, YoungScope::mixed);
        }
        resizer_.resize(
            cause,
            traced_.value_or(Traced{marked, marked - std::min(marked, marked_before_reviving_)}),
            pacer_);
    }

    void end() {
        const Reclaimed reclaimed = plan_.end_cycle();
        plan_.young_cycles.end_cycle();
        // To a young cycle all old garbage looks live, and would make the heap grow.
        if (!ledger_.is_young_cycle()) {
            world_.memory.external.on_end(reclaimed.live_bytes);
            resize();
        }
        plan_.after_resizing();
        const Occupancy now = plan_.occupancy();
        const std::size_t capacity = world_.memory.budget.capacity();
        chooser_.after({ledger_.is_young_cycle(), static_cast<double>(work_.cost.load(relaxed)),
                        now.available + pacer_.allocated_in_cycle(now),
                        capacity - std::min(capacity, world_.marking.marker.marked_bytes())});
        free_after_last_ = now.available;
        trigger_.after_cycle(
            pacer_.on_end(now, plan_.spaces.allocator.allocated_bytes(), reclaimed.frees_late,
                          Config::has_young_cycles ? chooser_.next() : NextCycle::whole));
        ledger_.end(now, reclaimed);
        world_.marking.marker.reset_queues();
    }

    World<Config>& world_;
    Plan<Config>& plan_;
    Gate& gate_;
    Pacer& pacer_;
    typename Config::Trigger& trigger_;
    Sizer<Config>& sizer_;
    Resizer<Config> resizer_;
    Ledger<Config> ledger_;
    StageWork<Config> work_;
    YoungCycleChooser chooser_;

    Stage stage_{};
    std::atomic<bool> is_unhurried_ = false;
    std::optional<Traced> traced_;  // by the plan, in place of the marker
    std::size_t marked_before_reviving_ = no_limit;

    unsigned flushes_ = 0;
    unsigned closings_ = 0;
    std::size_t free_after_last_ = world_.memory.budget.capacity();
};

}  // namespace tricolor::detail
