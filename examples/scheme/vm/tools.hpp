// The timeline and the heap snapshot. They need nlohmann/json, which the rest can do without.
#pragma once

#include <tricolor/tricolor.hpp>
#if SCHEME_HAS_TOOLS
#include <tricolor/tools/heap_snapshot.hpp>
#include <tricolor/tools/timeline.hpp>
#endif

#include "options.hpp"

namespace scheme {

#if SCHEME_HAS_TOOLS

/// An observer is chosen at compile time, so this one can be switched on: a run without `--trace`
/// then spends no memory on events.
class Observer : public tricolor::TimelineObserver<> {
public:
    using TimelineObserver::TimelineObserver;

    void start_timeline() { is_recording_ = true; }

    template <class Event>
    auto on(const Event& event) -> decltype(std::declval<TimelineObserver&>().on(event)) {
        if (is_recording_) return TimelineObserver::on(event);
        if constexpr (requires(StatisticsObserver & base) { base.on(event); }) {
            StatisticsObserver::on(event);
        }
    }

private:
    std::atomic<bool> is_recording_ = false;
};

void start_trace(auto& heap, const Options& options) {
    if (options.trace) heap.observer().start_timeline();
}

void write_trace(auto& heap, const Options& options) {
    if (!options.trace) return;
    options.trace->write([&](std::ostream& out) { heap.observer().write_timeline(out); });
}

void write_snapshot(auto& mutator, const Options& options) {
    if (!options.snapshot) return;
    options.snapshot->write(
        [&](std::ostream& out) { tricolor::write_heap_snapshot(mutator, out); });
}

#else  // `main` refuses the options

using Observer = tricolor::StatisticsObserver;

void start_trace(auto& /*heap*/, const Options& /*options*/) {}
void write_trace(auto& /*heap*/, const Options& /*options*/) {}
void write_snapshot(auto& /*mutator*/, const Options& /*options*/) {}

#endif

}  // namespace scheme
