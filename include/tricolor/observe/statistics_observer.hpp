// The default observer: keeps statistics and phase times, and writes the log.
#pragma once

#include <mutex>
#include <utility>

#include <tricolor/observe/collection_log.hpp>
#include <tricolor/observe/stats.hpp>

namespace tricolor {

class StatisticsObserver {
public:
    explicit StatisticsObserver(const ObserverSetup& setup)
        : log_(setup),
          cycle_(setup.workers),
          evacuation_(setup.workers),
          finished_(setup.workers) {}

    void on(const WorkEvent& event) { times_of(event.phase).add(event); }
    void on(const PhaseEvent& event) { times_of(event.phase).add(event); }
    void on(const StuckThreadEvent& event) { log_.write(event); }

    void on(const PauseEvent& event) {
        const std::lock_guard lock(mutex_);
        const Duration length = event.resumed - event.requested;
        pauses_.add(length);
        detail::Interruptions& held =
            event.kind == PauseKind::evacuation ? held_by_evacuation_ : held_;
        ++held.pauses[event.kind].count;
        held.pauses[event.kind].total += length;
        held.longest_pause = std::max(held.longest_pause, length);
        const Duration wait = event.stopped - event.requested;
        if (event.last_to_stop.id != 0 && wait > held.longest_wait) {
            held.longest_wait = wait;
            held.slowest_thread = detail::KeptLabel(event.last_to_stop);
        }
    }

    void on(const HandshakeEvent& event) {
        const std::lock_guard lock(mutex_);
        handshakes_.add(event.end - event.begin);
    }

    void on(const AssistEvent& event) {
        const std::lock_guard lock(mutex_);
        const Duration length = event.end - event.begin;
        assist_time_ += length;
        held_.assists += length;
        if (event.out_of_room) held_.stalls += length;
    }

    void on(const CollectionEvent& event) {
        std::unique_lock lock(mutex_);
        for (const ReferenceStats& worker : event.references) {
            for (const auto kind : engine::all_of<ReferenceKind>()) {
                references_[kind] += worker[kind];
            }
        }
        PhaseTimes& running = event.is_evacuation_pause() ? evacuation_ : cycle_;
        std::swap(running, finished_);
        for (const Phase phase : engine::all_of<Phase>()) {
            for (const Activity activity : engine::all_of<Activity>()) {
                work_time_[activity] += finished_.summary(phase, activity).sum;
            }
        }
        const detail::Interruptions held =
            std::exchange(event.is_evacuation_pause() ? held_by_evacuation_ : held_, {});
        lock.unlock();  // a slow sink must not hold up `stats()` or a mutator
        running.clear();
        log_.write(event, held, finished_);
    }

    /// Another thread may have been reading, or adding to a sum.
    void after_fork_in_child() { engine::renew(mutex_); }

    void fill(HeapStats& stats) const {
        const std::lock_guard lock(mutex_);
        stats.pauses = pauses_;
        stats.handshakes = handshakes_;
        stats.assist_time = assist_time_;
        stats.work_time = work_time_;
        stats.references = references_;
    }

    /// Of the last collection that ended. Any thread may ask.
    [[nodiscard]] PhaseTimes phase_times() const {
        const std::lock_guard lock(mutex_);
        return finished_;
    }

private:
    /// Refinement, which is all that runs when idle, goes with the next evacuation.
    PhaseTimes& times_of(Phase phase) {
        return phase == Phase::evacuation_pause || phase == Phase::idle ? evacuation_ : cycle_;
    }

    detail::CollectionLog log_;
    PhaseTimes cycle_;
    PhaseTimes evacuation_;

    mutable std::mutex mutex_;  // guards what follows
    PhaseTimes finished_;
    detail::Interruptions held_;
    detail::Interruptions held_by_evacuation_;
    PauseHistogram pauses_;
    PauseHistogram handshakes_;
    Duration assist_time_{};
    EnumMap<Activity, Duration> work_time_;
    ReferenceStats references_;
};

}  // namespace tricolor
