// The attached threads and their roots, and the pauses and handshakes over them.
#pragma once

#include <functional>

#include <tricolor/model/owner_stamp.hpp>
#include <tricolor/threads/root_set.hpp>
#include <tricolor/world/memory.hpp>
#include <tricolor/world/mutator_thread.hpp>

namespace tricolor::engine {

template <class Config>
class Mutators : Stationary {
    using Thread = MutatorThread<Config>;

public:
    Mutators(detail::Lifetime& lifetime, Setup<Config>& setup, const Memory<Config>& memory,
             std::atomic<std::uint32_t>& turn)
        : safepoints(setup.options.stuck_thread_warning, lifetime.fork_watch),
          roots(lifetime, safepoints, setup.objects, memory.starts, setup.os),
          reporter_(setup.reporter),
          turn_(turn) {}

    /// Runs `work` with every mutator stopped. The caller is blocked, or no mutator. Pauses and
    /// handshakes within it are part of it.
    void pause(PauseKind kind, Phase phase, FunctionRef<void()> work) noexcept {
        if (paused_) return work();
        const Duration requested = reporter_.template time_for<PauseEvent, WorkEvent>();
        const detail::Participant* last = safepoints.stop(complaint());
        const Duration stopped = reporter_.template time_for<PauseEvent, WorkEvent>();
        reporter_.report(WorkEvent{phase, Activity::safepoint, 0, requested, stopped,
                                   safepoints.stopped_threads().size()});
        if constexpr (Config::ambiguous_roots) {
            for_each_stopped_thread([](Thread& thread) { thread.stack.begin_pause(); });
        }
        paused_ = true;
        if (!Config::incremental_update) turn_.fetch_add(1, relaxed);
        work();
        for_each_stopped_thread([this](Thread& thread) {
            thread.scoped.freeze_excess();
            thread.open_stamp = open_stamp();
            for (Address owner : thread.running) open(thread, owner);
        });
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
        const auto act = [&](detail::Participant& thread) {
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

    void for_each_stopped_thread(FunctionRef<void(Thread&)> action) {
        for (detail::Participant& thread : safepoints.stopped_threads()) {
            action(static_cast<Thread&>(thread));
        }
    }

    /// Brings a thread's barriers up to date: in a pause, in a handshake, or once it has attached.
    /// The acquire pairs with the driver's release, for a thread that no handshake has reached.
    void synchronize(Thread& thread) {
        thread.hides_dead_referents = hide_dead_referents.load(acquire);
        thread.open_stamp = open_stamp();
        thread.barrier.synchronize();
    }

    /// In a pause or a handshake, after a change to what barriers read.
    void synchronize_all(Phase phase) {
        handshake(phase, [this](Thread& thread) { synchronize(thread); });
    }

    /// Of the owners that have been opened since the last pause.
    [[nodiscard]] std::uint64_t open_stamp() const {
        return OwnerStamp::open_in(turn_.load(relaxed)).bits();
    }

    std::atomic<bool> hide_dead_referents = false;

    /// While stale copies exist: the turn in which they came to.
    std::atomic<bool> are_owners_stale = false;
    std::uint32_t healing_turn = 0;
    std::function<void(Thread&, Address owner)> open;

    detail::Safepoints safepoints;
    RootSet<Config> roots;

private:
    auto complaint() {
        return [this](const StuckThreadEvent& event) { reporter_.report(event); };
    }

    Reporter<typename Config::Observer, typename Config::Os>& reporter_;

    std::atomic<std::uint32_t>& turn_;
    bool paused_ = false;  // only the driver looks
};

}  // namespace tricolor::engine
