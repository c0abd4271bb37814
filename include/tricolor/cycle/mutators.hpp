// The attached threads and their roots, and the pauses and handshakes over them.
#pragma once

#include <tricolor/base/lifetime.hpp>
#include <tricolor/cycle/marking_context.hpp>
#include <tricolor/model/construction.hpp>
#include <tricolor/threads/root_set.hpp>

namespace tricolor::detail {

/// The part of a `ParkedRootSource` that the thread which has entered it knows.
template <class Config>
struct EnteredSource {
    typename Config::Roots::Sources::Source* source;
    EnteredSource* outer = nullptr;
    bool is_orphan = false;  // that thread has detached, or has vanished in a fork
};

/// The collector's state for one mutator.
template <class Config>
struct MutatorThread : Config::Roots::Thread {
    using Base = typename Config::Roots::Thread;
    using Base::Base;

    void owe(std::size_t bytes) {
        debt += bytes;
        if (no_collection_scopes == 0) local.interrupt();
    }

    /// Has its next safepoint, if that is an allocation, take the slow path.
    void end_no_collection() {
        if (--no_collection_scopes == 0 && debt != 0) [[unlikely]] {
            local.interrupt();
        }
    }

    typename Config::Reclamation::template Local<Config> local;
    /// The marking is complete but weak slots are not yet cleared, so reads must test the marks.
    bool hides_dead_referents = false;
    unsigned no_collection_scopes = 0;
    /// What it has taken, with no safepoint since, that the collector has yet to keep pace with.
    std::size_t debt = 0;
    HeaderWatch placed_header;
    EnteredSource<Config>* innermost_entered = nullptr;
    /// For `checked`: the last object allocated, until the next safepoint.
    AddressRange newest_object;
    bool is_newest_published = false;
    unsigned safepoints_since_stress = 0;
    bool has_many_new = false;  // instead: allocating inside `NoCollection` is no safepoint
    [[no_unique_address]] std::conditional_t<Config::concurrent_marking,
                                             typename Config::SATBQueueSet::Queue, Nothing>
        satb;
};

template <class Config>
class Mutators : Stationary {
    using Thread = MutatorThread<Config>;

public:
    Mutators(Lifetime& lifetime, Setup<Config>& setup, const Memory<Config>& memory,
             Marker<Config>& marker)
        : safepoints(setup.options.stuck_thread_warning, lifetime.fork_watch),
          roots(lifetime, safepoints, memory.starts, setup.os),
          reporter_(setup.reporter),
          marker_(marker) {}

    /// Runs `work` with every mutator stopped. The caller is blocked, or no mutator. Pauses and
    /// handshakes within it are part of it.
    void pause(PauseKind kind, Phase phase, FunctionRef<void()> work) noexcept {
        if (paused_) return work();
        const Duration requested = reporter_.template time_for<PauseEvent, WorkEvent>();
        const Participant* last = safepoints.stop(complaint());
        const Duration stopped = reporter_.template time_for<PauseEvent, WorkEvent>();
        reporter_.report(WorkEvent{phase, Activity::safepoint, 0, requested, stopped,
                                   safepoints.stopped_threads().size()});
        if constexpr (Config::ambiguous_roots) {
            for_each_stopped_thread([](Thread& thread) { thread.stack.begin_pause(); });
        }
        paused_ = true;
        work();
        paused_ = false;
        // Before the threads run again, because one of them owns the name.
        reporter_.report(PauseEvent{kind, requested, stopped,
                                    reporter_.template time_for<PauseEvent>(),
                                    last != nullptr ? last->label() : ThreadLabel{}});
        safepoints.resume();
    }

    void stop_for_fork() { safepoints.stop(complaint()); }

    void handshake(Phase phase, FunctionRef<void(Thread&)> action) {
        if (paused_) return for_each_stopped_thread(action);
        const auto act = [&](Participant& thread) {
            if (thread.is_blocked()) return action(static_cast<Thread&>(thread));
            const Duration begin = reporter_.template time_for<HandshakeEvent>();
            action(static_cast<Thread&>(thread));
            reporter_.report(HandshakeEvent{begin, reporter_.template time_for<HandshakeEvent>(),
                                            thread.label()});
        };
        reporter_.timed(phase, Activity::handshake, 0, [&] {
            safepoints.handshake(act, complaint());
            return std::uint64_t{1};
        });
    }

    template <class Action>
    void for_each_stopped_thread(Action&& action) {
        for (Participant& thread : safepoints.stopped_threads()) {
            action(static_cast<Thread&>(thread));
        }
    }

    /// Brings a thread's barriers up to date: in a pause, in a handshake, or once it has attached.
    /// The acquires pair with the driver's releases, for a thread that no handshake has reached.
    void synchronize(Thread& thread) {
        if constexpr (Config::concurrent_marking) {
            marker_.satb().synchronize(thread.satb);
            thread.hides_dead_referents = hide_dead_referents.load(acquire);
        }
        if constexpr (Config::evacuates_concurrently)
            thread.local.armed = arm_load_barrier.load(acquire);
    }

    void flush_satb(Thread& thread) {
        if constexpr (Config::concurrent_marking) marker_.flush(thread.satb);
    }

    std::atomic<bool> hide_dead_referents = false;
    std::atomic<bool> arm_load_barrier = false;
    Safepoints safepoints;
    typename Config::Roots roots;

private:
    auto complaint() {
        return [this](const StuckThreadEvent& event) { reporter_.report(event); };
    }

    Reporter<typename Config::Observer, typename Config::Os>& reporter_;
    Marker<Config>& marker_;
    bool paused_ = false;  // only the driver looks
};

}  // namespace tricolor::detail
