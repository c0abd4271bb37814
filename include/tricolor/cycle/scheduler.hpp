// Gets collections done for mutators that ask for one, or have to help.
#pragma once

#include <tricolor/cycle/background.hpp>
#include <tricolor/space/allocation_buffer.hpp>

namespace tricolor::detail {

/// Each public function that takes a mutator needs it running, and is a safepoint for it.
template <class Config>
class Scheduler {
    using Thread = MutatorThread<Config>;
    using Limit = WorkLimit<typename Config::Os>;

public:
    Scheduler(World<Config>& world, typename Config::Reclaimer& reclaimer)
        : world_(world),
          reclaimer_(reclaimer),
          gate_(world.setup.pause_workers, [this] { background_.call(); }),
          pacer_(reclaimer.occupancy(), world.setup.concurrent_workers != 0),
          sizer_(world.setup, world.memory),
          cycle_(world, reclaimer, gate_, pacer_, sizer_),
          background_(world, gate_, sizer_, cycle_) {}

    void end_threads() { background_.end_threads(); }
    [[nodiscard]] Background<Config>& background() { return background_; }

    [[nodiscard]] const Ledger<Config>& ledger() const { return cycle_.ledger(); }

    void collect(Thread& self) {
        between_cycles(self, [&] { cycle_.collect_fully(CollectionCause::requested); });
    }

    void start_collection(Thread& self) {
        if constexpr (!Config::concurrent_marking) return collect(self);
        const std::uint64_t ended = ledger().ended();
        start_cycle_while(self, CollectionCause::requested,
                          [&] { return ledger().begun() == ended; });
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

    /// Runs a young or mixed pause, unless another thread gets one in first.
    void evacuate(Thread& self, CollectionCause cause) {
        if constexpr (Config::is_generational) {
            const std::uint64_t seen = ledger().evacuations() + ledger().begun();
            const CollectingScope collecting(world_.mutators.safepoints, self);
            gate_.interrupt();
            if (ledger().evacuations() + ledger().begun() == seen) cycle_.evacuate(cause);
            gate_.end_interruption();
        }
    }

    /// For the stress option.
    void move_everything(Thread& self) {
        if constexpr (Config::is_generational) return evacuate(self, CollectionCause::requested);
        if constexpr (!Config::moves_objects) return collect(self);
        for (const std::uint64_t goal = ledger().begun() + 1; ledger().ended() < goal;) {
            push_cycle_on(self, goal, CollectionCause::requested);
        }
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
            if (!is_due(bytes) && !cycle_.is_time_to_check_idleness()) return refine_if_due(self);
            const CollectingScope collecting(world_.mutators.safepoints, self);
            if (!start_if_due(bytes)) background_.collect_if_idle();
        } else if (gate_.is_open() && is_outrunning()) {
            const CollectingScope collecting(world_.mutators.safepoints, self);
            const Assist assist(*this, self, /*out_of_room=*/false);
            help(limit_of(next_turn(), WhenIdle::leave));
        }
    }

    /// After `attempt` has failed to get `bytes`: grows the heap, or collects ever harder, until it
    /// succeeds or nothing more can be done.
    Refill make_room(Thread& self, std::size_t bytes, FunctionRef<Refill()> attempt) {
        if constexpr (Config::concurrent_marking) {
            if (ledger().phase() != Phase::sweeping) {
                if (sizer_.grow(bytes, /*tried=*/false) &&
                    with_pauses(self, attempt) == Refill::done) {
                    return Refill::done;
                }
                pacer_.on_failure(reclaimer_.available_bytes());
            }
            // What was floating, or waiting for a finalizer, takes up to two more.
            for (int cycle = 0; cycle == 0 || (cycle < 3 && sizer_.is_bloated()); ++cycle) {
                if (see_a_cycle_through(self, attempt)) return Refill::done;
            }
        }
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
            if (!Config::concurrent_marking && !Config::moves_objects) {
                collect(CollectionCause::allocation_failure, nullptr);  // the ordinary kind here
            }
            collect(CollectionCause::allocation_failure, &satisfy);
            if (Config::moves_objects || world_.marking.references.kept_soft_slots()) {
                collect(CollectionCause::last_resort, &satisfy);
            }
        });
        return outcome;
    }

    /// No safepoint.
    Refill grow_until(std::size_t bytes, FunctionRef<Refill()> attempt) {
        Refill outcome = attempt();
        while (outcome == Refill::no_room && sizer_.grow(bytes, /*tried=*/true)) {
            outcome = attempt();
        }
        return outcome;
    }

private:
    TRICOLOR_DETAIL_HIDDEN static constexpr Duration assist_turn = std::chrono::microseconds(250);

    /// Accounts for the time that a mutator spends in its scope.
    class Assist : Stationary {
    public:
        Assist(Scheduler& scheduler, const Thread& self, bool out_of_room)
            : scheduler_(scheduler),
              self_(self),
              begin_(scheduler.world_.setup.os.now()),
              out_of_room_(out_of_room) {}
        ~Assist() {
            const Duration end = scheduler_.world_.setup.os.now();
            scheduler_.pacer_.on_help(end - begin_);
            scheduler_.world_.setup.reporter.report(
                AssistEvent{begin_, end, out_of_room_, self_.label()});
        }

    private:
        Scheduler& scheduler_;
        const Thread& self_;
        Duration begin_;
        bool out_of_room_;
    };

    [[nodiscard]] Limit limit_of(Duration budget, WhenIdle when_idle) const {
        return Limit(budget, when_idle, gate_.must_yield(), world_.setup.os);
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
        Duration wanted = pacer_.help_for_refill(reclaimer_.available_bytes());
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

    /// Other threads can go on meanwhile. But where a cycle frees little before its end, they are
    /// soon out of room too, and after `pause_goal` all the pause workers take over.
    bool see_a_cycle_through(Thread& self, FunctionRef<Refill()> attempt) {
        const Duration failed = world_.setup.os.now();
        for (const std::uint64_t goal = ledger().begun() + 1; ledger().ended() < goal;) {
            if constexpr (Config::evacuates_concurrently) {
                const bool is_late =
                    world_.setup.os.now() - failed >= world_.setup.options.pause_goal;
                if (is_late && !sizer_.can_grow() && finish_in_pause(self, attempt)) return true;
            }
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
            if constexpr (Config::is_generational) {
                // A marking would drop them, with all the room that the last one has found.
                if (reclaimer_.has_candidates()) return cycle_.evacuate(cause), gate_.rest();
            }
            return cycle_.start(cause);
        }
        const Assist assist(*this, self,
                            /*out_of_room=*/cause == CollectionCause::allocation_failure);
        if (!help(limit_of(assist_turn, WhenIdle::wait))) gate_.wait_for_change(version);
    }

    [[nodiscard]] bool is_due(std::size_t bytes) const {
        const std::size_t available = reclaimer_.available_bytes();
        return Config::concurrent_marking &&
               pacer_.should_start(available - std::min(available, bytes));
    }

    /// Where no marking runs beside the mutators, one has to follow a young pause before the old
    /// objects have left eden so little room that pauses follow each other.
    void empty_eden(Thread& self) {
        evacuate(self, CollectionCause::eden_full);
        if constexpr (Config::is_generational && !Config::concurrent_marking) {
            const auto is_late = [this] {
                return pacer_.is_past_start(reclaimer_.available_bytes());
            };
            if (!is_late()) return;
            between_cycles(self, [&] {
                if (is_late()) cycle_.collect_fully(CollectionCause::allocation_rate);
            });
        }
    }

    void refine_if_due(Thread& self) {
        if constexpr (Config::is_generational) {
            if (!reclaimer_.wants_refinement()) return;
            const CollectingScope collecting(world_.mutators.safepoints, self);
            if (!gate_.try_drive()) return;
            cycle_.start_refinement();
        }
    }

    bool start_if_due(std::size_t bytes) {
        if (!is_due(bytes) || !gate_.try_drive()) return false;
        // A whole cycle may have run since the first look.
        is_due(bytes) ? cycle_.start(CollectionCause::allocation_rate) : gate_.rest();
        return true;
    }

    [[nodiscard]] bool is_outrunning() const {
        if (cycle_.is_unhurried() && !background_.is_working()) return true;
        const std::uint64_t allocated = reclaimer_.pressure();
        if (ledger().phase() == Phase::marking) {
            return pacer_.marking_is_behind(allocated, world_.marking.marker.progress());
        }
        if constexpr (Config::evacuates_concurrently) {
            if (ledger().phase() == Phase::copying || ledger().phase() == Phase::updating) {
                return reclaimer_.is_behind(pacer_.grace());
            }
        }
        return !background_.is_working() ||
               (ledger().phase() != Phase::idle && pacer_.needs_help(allocated));
    }

    World<Config>& world_;
    typename Config::Reclaimer& reclaimer_;
    Gate gate_;
    Pacer pacer_;
    Sizer<Config> sizer_;
    Cycle<Config> cycle_;
    std::atomic<Duration> last_turn_{};
    Background<Config> background_;  // last: its threads use everything above
};

}  // namespace tricolor::detail
