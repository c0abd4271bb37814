// Gets collections done for mutators that ask for one, or have to help.
#pragma once

#include <tricolor/cycle/background.hpp>

namespace tricolor::detail {

/// Each public function that takes a mutator needs it running, and is a safepoint for it.
template <class Config>
class Scheduler {
    using Thread = MutatorThread<Config>;
    using Limit = WorkLimit<typename Config::Os>;

public:
    Scheduler(World<Config>& world, Plan<Config>& plan)
        : world_(world),
          plan_(plan),
          collects_(plan.collects()),
          gate_(Config::incremental_update ? 1 : world.setup.pause_workers,
                [this] { background_.call(); }),
          pacer_(plan.occupancy(), world.setup.concurrent_workers != 0),
          trigger_(TriggerSetup{plan.occupancy().available, Config::concurrent_marking,
                                Config::concurrent_marking && world.setup.concurrent_workers != 0}),
          sizer_(world.setup, world.memory),
          cycle_(world, plan, gate_, pacer_, trigger_, sizer_),
          background_(world, gate_, sizer_, cycle_, collects_ && world.setup.options.pacer) {}

    void end_threads() { background_.end_threads(); }
    [[nodiscard]] Background<Config>& background() { return background_; }

    [[nodiscard]] const Ledger<Config>& ledger() const { return cycle_.ledger(); }

    /// Whether collections start by themselves.
    [[nodiscard]] bool is_paced() const { return background_.is_paced(); }

    void collect(Thread& self) {
        if (collects_)
            between_cycles(self, [&] { cycle_.collect_fully(CollectionCause::requested); });
    }

    /// Returns the number of the collection to wait for.
    std::uint64_t start_collection(Thread& self) {
        const std::uint64_t ended = ledger().ended();
        if (Config::concurrent_marking && collects_) {
            start_cycle_while(self, CollectionCause::requested,
                              [&] { return ledger().begun() == ended; });
            return ledger().begun();
        }
        return collect(self), ledger().ended();
    }

    void wait_for(Thread& self, std::uint64_t collection) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        help_until(Limit::unlimited, [&] { return ledger().reported() >= collection; });
    }

    void serve(Thread& self, Request request) {
        if (Config::has_young_cycles && collects_ && request == Request::collect_young)
            return run_young_cycle(self);
        const CollectionKind kind = collects_ ? plan_.kind_for(request) : CollectionKind::full;
        if (kind == CollectionKind::young) {
            return collect_young(
                self, CollectionCause::requested,
                request == Request::stress ? YoungScope::mixed : YoungScope::young);
        }
        if (kind == CollectionKind::full || !Config::concurrent_marking) return collect(self);
        for (const std::uint64_t goal = ledger().begun() + 1; ledger().ended() < goal;)
            push_cycle_on(self, goal, CollectionCause::requested);
    }

    /// A cycle that is running cannot free what has been added since it began, so it is helped to
    /// its end first. That bounds how far a program can get ahead.
    void collect_external_bytes(Thread& self) {
        constexpr auto cause = CollectionCause::external_bytes;
        // Another thread may have answered the same call.
        const auto is_wanted = [this] { return world_.memory.external.calls_for_cycle(); };
        if constexpr (!Config::concurrent_marking) {
            return between_cycles(self, [&] {
                if (is_wanted()) cycle_.collect_fully(cause);
            });
        }
        start_cycle_while(self, cause, is_wanted);
    }

    /// One that may be mixed is left out if another thread gets a collection in first.
    void collect_young(Thread& self, CollectionCause cause, YoungScope scope) {
        const std::uint64_t seen = ledger().young_collections() + ledger().begun();
        const CollectingScope collecting(world_.mutators.safepoints, self);
        gate_.interrupt();
        if (scope == YoungScope::young || ledger().young_collections() + ledger().begun() == seen)
            cycle_.collect_young(cause, scope);
        gate_.end_interruption();
    }

    /// Repeats `attempt` for as long as it asks for a pause.
    Refill with_pauses(Thread& self, FunctionRef<Refill()> attempt) {
        for (;; empty_eden(self)) {
            if (const Refill outcome = attempt(); outcome != Refill::needs_pause) return outcome;
        }
    }

    /// Returns whether a cycle is still running.
    bool step(Thread& self, Duration budget) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        if (!start_if_due(0) && !background_.collect_if_idle() && !gate_.is_resting()) {
            const Assist assist(*this, self, /*out_of_room=*/false);
            const Limit limit = limit_of(budget, WhenIdle::wait);
            while (help(limit) && !limit.reached()) {
            }
        }
        return !gate_.is_resting();
    }

    /// Helps any running cycle to its end, and then runs `action` as the driver.
    void between_cycles(Thread& self, FunctionRef<void()> action) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        become_driver();
        action();
        gate_.rest();
    }

    // The same in parts, for a blocked mutator.

    void become_driver() {
        const std::uint64_t ticket = gate_.take_ticket();
        help_until(Limit::unlimited, [&] { return gate_.try_drive(ticket); });
    }

    /// After a fork.
    void stop_driving(bool in_child) {
        if (in_child) {
            gate_.forget_threads();
            cycle_.forget_threads();
        }
        background_.resume(in_child);
        gate_.rest();
    }

    /// Before a mutator takes `bytes` more from the shared space.
    void pace(Thread& self, std::size_t bytes) {
        if (gate_.is_resting()) {
            if (!is_due(bytes) && !cycle_.resizer().is_time_to_check_idleness())
                return refine_if_due(self);
            const CollectingScope collecting(world_.mutators.safepoints, self);
            if (!start_if_due(bytes)) background_.collect_if_idle();
        } else if (gate_.is_open() && is_outrunning()) {
            const Duration turn = next_turn();  // while no pause can change the pacer
            const CollectingScope collecting(world_.mutators.safepoints, self);
            const Assist assist(*this, self, /*out_of_room=*/false);
            help(limit_of(turn, WhenIdle::leave));
        }
    }

    /// After `attempt` has failed to get `bytes`: grows the heap, or collects ever harder, until it
    /// succeeds or nothing more can be done.
    Refill make_room(Thread& self, std::size_t bytes, FunctionRef<Refill()> attempt) {
        if (Config::concurrent_marking && make_room_concurrently(self, bytes, attempt))
            return Refill::done;
        Refill outcome = Refill::no_room;
        const auto retry = [&] { outcome = attempt(); };
        const auto collect = [&](CollectionCause cause, const FunctionRef<void()>* satisfy) {
            if (outcome == Refill::done || outcome == Refill::needs_pause) return;
            cycle_.collect_fully(cause, satisfy);
            if (outcome != Refill::done) outcome = grow_until(bytes, attempt);
        };
        const FunctionRef<void()> satisfy(retry);
        between_cycles(self, [&] {
            outcome = Config::concurrent_marking ? grow_until(bytes, attempt) : attempt();
            // The ordinary collection of a heap with no concurrent marking sweeps outside its
            // pause.
            if (!Config::concurrent_marking && outcome == Refill::no_room &&
                cycle_.usual_scope() == CycleScope::young) {
                cycle_.collect_fully(CollectionCause::allocation_failure, nullptr,
                                     CycleScope::young);
                retry();
            }
            if (!Config::concurrent_marking) collect(CollectionCause::allocation_failure, nullptr);
            collect(CollectionCause::allocation_failure, &satisfy);
            if (plan_.has_last_resort() || world_.marking.references.kept_soft_slots()) {
                collect(CollectionCause::last_resort, &satisfy);
            }
        });
        return outcome;
    }

    /// No safepoint.
    Refill grow_until(std::size_t bytes, FunctionRef<Refill()> attempt) {
        Refill outcome = attempt();
        while (outcome == Refill::no_room && grow(bytes, /*tried=*/true)) {
            outcome = attempt();
        }
        return outcome;
    }

private:
    [[TRICOLOR_HIDDEN]] static constexpr Duration assist_turn = std::chrono::microseconds(250);

    /// Accounts for the time that a mutator spends in its scope.
    class Assist : Stationary {
    public:
        Assist(Scheduler& scheduler, const Thread& self, bool out_of_room)
            : scheduler_(scheduler),
              self_(self),
              begin_(scheduler.world_.setup.os.now()),
              collection_(scheduler.world_.setup.reporter.collection.load(relaxed)),
              out_of_room_(out_of_room) {}
        ~Assist() {
            const Duration end = scheduler_.world_.setup.os.now();
            scheduler_.pacer_.on_help(end - begin_);
            scheduler_.world_.setup.reporter.report(
                AssistEvent{begin_, end, out_of_room_, self_.label(), collection_});
        }

    private:
        Scheduler& scheduler_;
        const Thread& self_;
        Duration begin_;
        std::uint64_t collection_;  // which may end meanwhile
        bool out_of_room_;
    };

    [[nodiscard]] Limit limit_of(Duration budget, WhenIdle when_idle) const {
        return Limit(budget, when_idle, gate_.must_yield(), world_.setup.os);
    }

    bool grow(std::size_t bytes, bool tried) {
        return sizer_.grow(bytes, plan_.spaces.lines.hole_bytes(), tried);
    }

    void run_young_cycle(Thread& self) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        become_driver();
        const std::uint64_t before = ledger().reported();
        cycle_.launch(CollectionCause::requested, CycleScope::young);
        help_until(Limit::unlimited, [&] { return ledger().reported() != before; });
    }

    void start_cycle_while(Thread& self, CollectionCause cause, FunctionRef<bool()> is_wanted) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        help_until(assist_turn, [&] {
            if (!is_wanted()) return true;
            if (!gate_.try_drive()) return false;
            return cycle_.start(cause), true;
        });
    }

    void help_until(Duration turn, FunctionRef<bool()> is_done) {
        for (;;) {
            const std::uint64_t version = gate_.version();
            if (is_done()) return;
            if (!help(limit_of(turn, WhenIdle::wait))) gate_.wait_for_change(version);
        }
    }

    /// Turns grow when the room left would not last for the rest of the cycle, since many short
    /// waits are better than one long one; and when allocation is too slow to bring enough of them.
    Duration next_turn() {
        Duration wanted = pacer_.help_for_refill(plan_.available_bytes());
        if (cycle_.is_unhurried()) {
            const Duration now = world_.setup.os.now();
            wanted = std::max(wanted, (now - last_turn_.exchange(now, relaxed)) / 8);
        }
        return std::max(assist_turn, std::min(wanted, world_.setup.options.pause_goal / 2));
    }

    /// One turn of work by a blocked mutator. Returns false if it was not let in.
    bool help(const Limit& limit) {
        const std::optional<unsigned> worker = gate_.try_enter_as_helper();
        if (!worker) return false;
        if (gate_.leave(cycle_.work(*worker, limit), worker)) cycle_.advance();
        return true;
    }

    bool make_room_concurrently(Thread& self, std::size_t bytes, FunctionRef<Refill()> attempt) {
        if (ledger().phase() != Phase::sweeping) {
            if (grow(bytes, /*tried=*/false) && with_pauses(self, attempt) == Refill::done)
                return true;
            pacer_.on_failure(plan_.available_bytes());
        }
        // What was floating, or waiting for a finalizer, takes up to two more.
        for (int cycle = 0; cycle == 0 || (cycle < 3 && sizer_.is_bloated()); ++cycle) {
            if (see_a_cycle_through(self, attempt)) return true;
        }
        return false;
    }

    /// Other threads can go on meanwhile. But where a cycle frees little before its end, they are
    /// soon out of room too, and after the plan's `longest_wait` all the pause workers take over.
    bool see_a_cycle_through(Thread& self, FunctionRef<Refill()> attempt) {
        const Duration failed = world_.setup.os.now();
        for (const std::uint64_t goal = ledger().begun() + 1; ledger().ended() < goal;) {
            const bool is_late = world_.setup.os.now() - failed >= plan_.longest_wait();
            if (is_late && !sizer_.can_grow() && finish_in_pause(self, attempt)) return true;
            push_cycle_on(self, goal, CollectionCause::allocation_failure);
            if (with_pauses(self, attempt) == Refill::done) return true;
        }
        return false;
    }

    bool finish_in_pause(Thread& self, FunctionRef<Refill()> attempt) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        gate_.interrupt();
        bool satisfied = attempt() == Refill::done;
        if (satisfied || ledger().phase() == Phase::idle) {
            gate_.end_interruption();
        } else {
            cycle_.finish_in_pause([&] { satisfied = attempt() == Refill::done; });
            gate_.rest();
        }
        return satisfied;
    }

    void push_cycle_on(Thread& self, std::uint64_t goal, CollectionCause cause) {
        const CollectingScope collecting(world_.mutators.safepoints, self);
        const std::uint64_t version = gate_.version();
        if (ledger().ended() >= goal) return;
        if (gate_.try_drive()) {
            // A marking would drop them, with all the room that the last one has found.
            if (plan_.has_candidates())
                return cycle_.collect_young(cause, YoungScope::mixed), gate_.rest();
            return cycle_.start(cause);
        }
        const Assist assist(*this, self,
                            /*out_of_room=*/cause == CollectionCause::allocation_failure);
        if (!help(limit_of(assist_turn, WhenIdle::wait))) gate_.wait_for_change(version);
    }

    [[nodiscard]] bool is_due(std::size_t bytes, bool follows_young = false) const {
        const std::size_t available = plan_.available_bytes();
        return is_paced() &&
               trigger_.is_due({available - std::min(available, bytes),
                                plan_.spaces.allocator.allocated_bytes(), follows_young});
    }

    void empty_eden(Thread& self) {
        collect_young(self, CollectionCause::eden_full, YoungScope::mixed);
        if (Config::concurrent_marking || !is_due(0, /*follows_young=*/true)) return;
        between_cycles(self, [&] {
            if (is_due(0, /*follows_young=*/true))
                cycle_.collect_fully(CollectionCause::allocation_rate);
        });
    }

    void refine_if_due(Thread& self) {
        if (!plan_.wants_refinement()) return;
        const CollectingScope collecting(world_.mutators.safepoints, self);
        if (gate_.try_drive()) cycle_.start_refinement();
    }

    bool start_if_due(std::size_t bytes) {
        if (!is_due(bytes) || !gate_.try_drive()) return false;
        // A whole cycle may have run since the first look.
        is_due(bytes) ? cycle_.launch(CollectionCause::allocation_rate, cycle_.usual_scope())
                      : gate_.rest();
        return true;
    }

    [[nodiscard]] bool is_outrunning() const {
        if (cycle_.is_unhurried() && !background_.is_working()) return true;
        const std::uint64_t allocated = plan_.tenured_bytes();
        if (ledger().phase() == Phase::marking) {
            return pacer_.marking_is_behind(allocated, world_.marking.marker.progress());
        }
        if (const std::optional<bool> is_behind = plan_.is_behind(ledger().phase(), pacer_.grace()))
            return *is_behind;
        return !background_.is_working() ||
               (ledger().phase() != Phase::idle && pacer_.needs_help(allocated));
    }

    World<Config>& world_;
    Plan<Config>& plan_;
    const bool collects_;
    Gate gate_;
    Pacer pacer_;
    typename Config::Trigger trigger_;
    Sizer<Config> sizer_;
    Cycle<Config> cycle_;
    std::atomic<Duration> last_turn_{};
    Background<Config> background_;  // last: its threads use everything above
};

}  // namespace tricolor::detail
