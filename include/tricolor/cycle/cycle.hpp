// A collection as a sequence of stages, and what the driver does between them.
#pragma once

#include <utility>

#include <tricolor/cycle/gate.hpp>
#include <tricolor/cycle/ledger.hpp>
#include <tricolor/cycle/pacer.hpp>
#include <tricolor/cycle/sizer.hpp>
#include <tricolor/cycle/stages.hpp>

namespace tricolor::detail {

/// Everything but `work` is for the gate's driver.
template <class Config>
class Cycle {
    using Thread = MutatorThread<Config>;
    using Limit = WorkLimit<typename Config::Os>;

public:
    Cycle(World<Config>& world, typename Config::Reclaimer& reclaimer, Gate& gate, Pacer& pacer,
          Sizer<Config>& sizer)
        : world_(world),
          reclaimer_(reclaimer),
          gate_(gate),
          pacer_(pacer),
          sizer_(sizer),
          ledger_(world),
          work_(world, reclaimer),
          verifier_(world, reclaimer) {}

    [[nodiscard]] const Ledger<Config>& ledger() const { return ledger_; }

    void forget_threads() { ledger_.forget_threads(); }

    /// For a worker inside the gate. Returns true if the stage is exhausted.
    // NOLINTNEXTLINE(bugprone-exception-escape): a model that throws must end the program
    bool work(unsigned worker, const Limit& limit) noexcept {
        return work_.run(stage_, worker, limit);
    }

    /// A young or mixed pause, which leaves a running cycle as it is.
    void evacuate(CollectionCause cause) requires Config::is_generational {
        CollectionEvent event;
        world_.pause(PauseKind::evacuation, Phase::evacuation_pause,
                     [&] { event = reclaimer_.evacuate(/*for_marking=*/false); });
        ledger_.record_evacuation(event, cause);
    }

    /// Opens the gate for a round of refinement, between cycles.
    void start_refinement() requires Config::is_generational {
        reclaimer_.begin_refinement();
        stage_ = {Phase::idle, Activity::refinement};
        gate_.open();
    }

    /// Runs the pause that starts a concurrent cycle, and opens the gate.
    void start(CollectionCause cause) {
        ledger_.begin(CollectionKind::concurrent, cause, reclaimer_.occupancy());

        world_.pause(PauseKind::starting, Phase::starting, [&] {
            begin_marking(cause);
            set_barriers(Barriers::log_old_values);
        });
        flushes_ = 0;
        ledger_.enter(Phase::marking);
        gate_.open();
    }

    /// After a stage is exhausted: opens the gate for the next one, or ends the cycle.
    void advance() {
        if (stage_.phase == Phase::idle) return gate_.rest();
        if (go_on()) return gate_.open();
        end();
        gate_.rest();
    }

    /// For a cycle that is too late: does all the rest of it in one pause. `satisfy` runs before
    /// any other thread can take what was freed.
    void finish_in_pause(FunctionRef<void()> satisfy) {
        ledger_.degenerate();
        world_.pause(PauseKind::finishing, ledger_.phase(), [&] {
            do {
                finish_stage();
            } while (go_on());
            satisfy();
        });
        end();
    }

    /// A whole collection in one pause, but for the sweep. If `satisfy` is given, the sweep is in
    /// the pause too, and `satisfy` runs before any other thread can take what was freed.
    void collect_fully(CollectionCause cause, const FunctionRef<void()>* satisfy = nullptr) {
        ledger_.begin(CollectionKind::full, cause, reclaimer_.occupancy());
        world_.pause(PauseKind::full, Phase::starting, [&] {
            begin_marking(cause);
            ledger_.enter(Phase::marking);
            do {
                finish_stage();
            } while (find_next_stage(/*paused=*/true));
            publish();
            if (satisfy == nullptr) return;
            finish_stage();
            (*satisfy)();
        });
        if (satisfy == nullptr) finish_stage();
        end();
    }

private:
    TRICOLOR_DETAIL_HIDDEN static constexpr auto stages =
        list_stages<typename Config::References>();
    /// The closing pause gives up after this long, and marking goes on beside the mutators.
    TRICOLOR_DETAIL_HIDDEN static constexpr Duration closing_budget =
        std::chrono::microseconds(500);
    /// Mutators that keep logging new objects must not put off the closing pause for ever.
    static constexpr unsigned max_flushes = 4;

    enum class Barriers { none, log_old_values, hide_dead_referents };

    void move_to(std::size_t position) { stage_ = stages[position_ = position]; }

    /// After a stage is exhausted. Returns false if it was the last.
    bool go_on() {
        if (position_ == stages.size() - 1) return find_next_reclaiming_stage();
        const bool more_marking = stage_.activity == Activity::tracing && work_.has_marking_work();
        if (!more_marking && (stage_.phase != Phase::marking || try_to_close_marking()) &&
            stage_.phase != Phase::sweeping && !find_next_stage(/*paused=*/false)) {
            world_.pause(PauseKind::publishing, Phase::references, [this] { publish(); });
        }
        ledger_.enter(stage_.phase);
        return true;
    }

    bool find_next_reclaiming_stage() {
        if constexpr (Config::evacuates_concurrently) {
            const bool in_a_hurry = ledger_.kind() == CollectionKind::degenerate;
            if (const std::optional<Stage> next = reclaimer_.stage_after(stage_, in_a_hurry)) {
                stage_ = *next;
                ledger_.enter(stage_.phase);
                reclaimer_.begin_stage(stage_, verifier_);
                return true;
            }
        }
        return false;
    }
    [[nodiscard]] Limit limit_of(Duration budget) const {
        return Limit(budget, WhenIdle::wait, gate_.cancelled(), world_.os);
    }

    void set_barriers(Barriers barriers) {
        world_.marker.satb().set_active(barriers == Barriers::log_old_values);
        world_.hide_dead_referents.store(barriers == Barriers::hide_dead_referents, relaxed);
        world_.for_each_stopped_thread([this](Thread& thread) { world_.synchronize(thread); });
    }

    void retire_buffers() {
        world_.for_each_stopped_thread([this](Thread& thread) { reclaimer_.retire(thread.local); });
    }

    void begin_marking(CollectionCause cause) {
        move_to(0);
        retire_buffers();
        if constexpr (Config::moves_objects) reclaimer_.before_marking(ledger_.kind());
        if constexpr (Config::is_generational) {
            if (reclaimer_.has_young()) {
                ledger_.record_evacuation(reclaimer_.evacuate(/*for_marking=*/true),
                                          CollectionCause::marking_start);
            }
        }
        verifier_.before_marking();
        const Occupancy now = reclaimer_.occupancy();
        pacer_.on_start(now);
        world_.external.on_start();
        world_.space.set_idle(cause == CollectionCause::idle);
        world_.building->snapshot.open(world_.space);
        world_.records_new_objects = true;
        world_.marker.begin(*world_.building);
        const SoftPolicy policy = cause == CollectionCause::last_resort
                                      ? SoftPolicy::always_clear
                                      : world_.options.soft_policy;
        world_.references.begin_discovery(SoftRule::of(
            policy, now.time, free_after_last_ + (world_.space.limit() - world_.space.capacity()),
            world_.options.soft_lifetime_per_free_mib));
        const auto scan_roots = [this](unsigned worker) {
            world_.reporter.timed(Phase::starting, Activity::thread_roots, worker, [&] {
                return world_.marker.grey_roots(
                    worker, [this](auto& visit) { world_.roots.scan_thread_roots(visit); });
            });
        };
        // One thread and its VM stack are done before another worker could wake.
        world_.roots.begin_scan() > 2 ? world_.pool.run(scan_roots) : scan_roots(0);
    }

    /// Returns false if marking has to go on.
    bool try_to_close_marking() {
        if (flushes_ < max_flushes) {
            ++flushes_;
            world_.handshake(Phase::marking, [this](Thread& thread) { world_.flush_satb(thread); });
            if (work_.has_marking_work()) return false;
        }
        bool closed = false;
        ledger_.enter(Phase::closing);
        world_.pause(PauseKind::closing, Phase::closing, [&] {
            world_.for_each_stopped_thread([this](Thread& thread) { world_.flush_satb(thread); });
            work_.run({Phase::closing, Activity::tracing}, 0, limit_of(closing_budget));
            closed = !work_.has_marking_work();
            if (!closed) return;
            world_.verdict = world_.building;
            work_.has_references() ? set_barriers(Barriers::hide_dead_referents) : publish();
        });
        if (!closed) flushes_ = 0;
        return closed;
    }

    /// Moves to the next stage of the references phase that has work. Returns false if none has.
    bool find_next_stage(bool paused) {
        const unsigned workers = paused ? world_.pause_workers : world_.workers - 1;
        while (stages[position_ + 1].phase == Phase::references) {
            ledger_.enter(Phase::references);
            move_to(position_ + 1);
            const Activity activity = stage_.activity;
            if (!work_.prepare(activity, workers)) continue;
            if (activity == Activity::reviving && !paused) stop_hiding_referents();
            return true;
        }
        return false;
    }

    /// A mutator that has read a weak slot and has yet to test the mark would take a revived object
    /// for a live one. After the handshake none is in that state, and the slots are cleared.
    void stop_hiding_referents() {
        world_.hide_dead_referents.store(false, release);  // pairs with `World::synchronize`
        world_.handshake(Phase::references, [this](Thread& thread) { world_.synchronize(thread); });
    }

    void finish_stage() {
        const Limit limit = limit_of(Limit::unlimited);
        do {
            world_.pool.run([&](unsigned worker) { work(worker, limit); });
        } while (stage_.activity == Activity::tracing && work_.has_marking_work());
    }

    /// In a pause: makes the record that was being built the completed one, and begins the sweep.
    void publish() {
        set_barriers(Barriers::none);
        retire_buffers();
        world_.references.end_discovery();
        world_.building->liveness.complete();
        world_.building->snapshot.seal(world_.space);
        world_.records_new_objects = false;
        std::swap(world_.building, world_.completed);
        world_.verdict = world_.completed;
        verifier_.after_marking();
        pacer_.on_marked(world_.os.now(), world_.marker.progress());
        move_to(stages.size() - 1);
        ledger_.enter(Phase::sweeping);
        reclaimer_.begin_sweep(ledger_.kind(), ledger_.cause(), free_after_last_);
    }

    void resize() {
        if (ledger_.cause() == CollectionCause::idle) {
            if constexpr (Config::is_generational) {
                while (reclaimer_.has_candidates() && !gate_.cancelled().load(relaxed)) {
                    evacuate(CollectionCause::idle);
                }
            }
            return sizer_.after_idle_collection(reclaimer_.allocated_bytes());
        }
        const Occupancy now = reclaimer_.occupancy();
        // What was allocated meanwhile is mostly garbage, though this cycle has had to keep it.
        const std::size_t floating = pacer_.allocated_in_cycle(now);
        const std::size_t capacity = world_.space.capacity();
        const std::size_t live = reclaimer_.live_bytes();
        sizer_.after_collection({ledger_.kind() == CollectionKind::full ? live : marked_bytes(),
                                 capacity - std::min(capacity, now.available + floating),
                                 reclaimer_.allocated_bytes(), pacer_.unaided_time(now.time),
                                 now.time});
    }

    [[nodiscard]] std::size_t marked_bytes() const {
        std::size_t sum = 0;
        for (std::size_t i = 0; i < world_.completed->snapshot.regions(); ++i) {
            sum += world_.completed->liveness.marked_bytes(RegionIndex{i});
        }
        return sum;
    }

    void end() {
        reclaimer_.end_sweep();
        world_.external.on_end(reclaimer_.live_bytes());
        if (!sizer_.is_fixed()) {
            resize();
            if constexpr (Config::evacuates_concurrently) reclaimer_.reserve_for_next_cycle();
        }
        const Occupancy now = reclaimer_.occupancy();
        free_after_last_ = now.available;
        if constexpr (Config::evacuates_concurrently) {
            if (ledger_.kind() != CollectionKind::full) pacer_.on_recycled(now.time);
            ledger_.describe(reclaimer_.summary());
        }
        pacer_.on_end(now.available);
        ledger_.end(now, reclaimer_.live_bytes());
        world_.marker.reset_queues();
    }

    World<Config>& world_;
    typename Config::Reclaimer& reclaimer_;
    Gate& gate_;
    Pacer& pacer_;
    Sizer<Config>& sizer_;
    Ledger<Config> ledger_;
    StageWork<Config> work_;
    [[no_unique_address]] typename Config::Verifier verifier_;
    Stage stage_{};
    std::size_t position_ = 0;  // in `stages`; the last for the policy's own, which follow it
    unsigned flushes_ = 0;
    std::size_t free_after_last_ = world_.space.capacity();
};

}  // namespace tricolor::detail
