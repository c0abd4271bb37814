// The default observer: keeps statistics and phase times, and writes the log.
#pragma once

#include <mutex>
#include <utility>

#include <tricolor/observe/collection_log.hpp>
#include <tricolor/observe/observer.hpp>
#include <tricolor/observe/phase_times.hpp>
#include <tricolor/observe/stats.hpp>

namespace tricolor {

class StatisticsObserver {
public:
    explicit StatisticsObserver(const ObserverSetup& setup)
        : log_(setup), running_(setup.workers), finished_(setup.workers) {}

    void on(const WorkEvent& event) { running_.add(event); }
    void on(const PhaseEvent& event) { running_.add(event); }
    void on(const StuckThreadEvent& event) { log_.write(event); }

    void on(const PauseEvent& event) {
        const std::lock_guard lock(mutex_);
        const Duration length = event.resumed - event.requested;
        pauses_.add(length);
        ++held_.pauses[event.kind].count;
        held_.pauses[event.kind].total += length;
        held_.longest_pause = std::max(held_.longest_pause, length);
        const Duration wait = event.stopped - event.requested;
        if (event.last_to_stop.id != 0 && wait > held_.longest_wait) {
            held_.longest_wait = wait;
            held_.slowest_thread = {};
            detail::CollectionLog::add_thread(held_.slowest_thread, event.last_to_stop);
        }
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
            for (const auto kind : detail::all_of<ReferenceKind>())
                references_[kind] += worker[kind];
        }
        std::swap(running_, finished_);
        const detail::Interruptions held = std::exchange(held_, {});
        lock.unlock();  // a slow sink must not hold up `stats()` or a mutator
        running_.clear();
        log_.write(event, held, finished_);
    }

    void fill(HeapStats& stats) const {
        const std::lock_guard lock(mutex_);
        stats.pauses = pauses_;
        stats.assist_time = assist_time_;
        stats.references = references_;
    }

    /// Of the last collection that ended. Any thread may ask.
    [[nodiscard]] PhaseTimes phase_times() const {
        const std::lock_guard lock(mutex_);
        return finished_;
    }

private:
    detail::CollectionLog log_;
    PhaseTimes running_;

    mutable std::mutex mutex_;  // guards what follows
    PhaseTimes finished_;
    detail::Interruptions held_;
    PauseHistogram pauses_;
    Duration assist_time_{};
    ReferenceStats references_;
};

}  // namespace tricolor
