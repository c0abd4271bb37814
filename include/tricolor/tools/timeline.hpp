// An observer that records what the collector does, and writes it as a timeline for Perfetto.
#pragma once

#include <tricolor/observe/statistics_observer.hpp>
#include <tricolor/tools/trace_format.hpp>

namespace tricolor {

/// For `Parts::Observer`. Besides the statistics and the log, it keeps the newest `MaxEvents`
/// events, at under 100 bytes each.
template <std::size_t MaxEvents = std::size_t{1} << 18>
class TimelineObserver : public StatisticsObserver {
    static_assert(MaxEvents >= 1, "a timeline must have room for at least one event");
    static_assert(sizeof(detail::KeptEvent) < 100);

public:
    explicit TimelineObserver(const ObserverSetup& setup)
        : StatisticsObserver(setup), workers_(setup.workers), epoch_(setup.now) {}

    /// In Chrome's trace event format. Any thread may call it at any time; it is no safepoint.
    /// Throws `std::ios_base::failure` if the stream fails.
    void write_timeline(std::ostream& out) const {
        detail::TraceWriter(out, workers_, epoch_).write(events_.contents());
    }

    void after_fork_in_child() {
        StatisticsObserver::after_fork_in_child();
        events_.forget_threads();
    }

    using StatisticsObserver::on;

    void on(const WorkEvent& event) { keep(event, event); }
    void on(const PhaseEvent& event) { keep(event, event); }

    void on(const PauseEvent& event) {
        keep(event, detail::KeptPause{event.kind, event.requested, event.stopped, event.resumed,
                                      detail::KeptLabel(event.last_to_stop)});
    }

    void on(const AssistEvent& event) {
        keep(event, detail::KeptChore{event.out_of_room ? "out of room" : "assist", event.begin,
                                      event.end, detail::KeptLabel(event.thread)});
    }

    void on(const HandshakeEvent& event) {
        keep(event, detail::KeptChore{"handshake", event.begin, event.end,
                                      detail::KeptLabel(event.thread)});
    }

    void on(const MutatorEvent& event) {
        keep(event,
             detail::KeptMutator{event.time, event.attached, detail::KeptLabel(event.thread)});
    }

    void on(const CollectionEvent& event) {
        keep(event, detail::KeptCollection{event.number, event.kind, event.cause, event.begin,
                                           event.end, event.used_bytes_before,
                                           event.used_bytes_after, event.live_bytes,
                                           event.is_young_or_mixed() || event.is_young_cycle});
    }

private:
    template <class Event>
    void keep(const Event& event, const detail::KeptEvent& kept) {
        events_.add(kept);
        if constexpr (requires(StatisticsObserver & base) { base.on(event); }) {
            StatisticsObserver::on(event);
        }
    }

    unsigned workers_;
    Duration epoch_;
    detail::EventRing events_{MaxEvents};
};

}  // namespace tricolor
