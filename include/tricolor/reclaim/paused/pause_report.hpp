// Adds up what the workers of an evacuating pause did, for the predictor and for the observer.
#pragma once

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/reclaim/paused/evacuation.hpp>

namespace tricolor::engine {

template <class Config>
class PauseReport {
public:
    explicit PauseReport(const Evacuation<Config>& evacuation)
        : evacuation_(evacuation),
          queue_stats_(evacuation.workers),
          reference_stats_(evacuation.workers) {}

    /// Completes `work`.
    void measure(PauseWork& work, Duration parallel, Duration total) const {
        work.promoted =
            work.promoted_in_place + evacuation_.set.retained_count * Config::Layout::region_bytes;
        Duration busy{1};
        for (unsigned worker = 0; worker < evacuation_.workers; ++worker) {
            const auto& copier = evacuation_.copier(worker);
            const auto& clock = evacuation_.clocks[worker];
            for (std::size_t age = 0; age < work.survived.size(); ++age) {
                work.survived[age] += copier.survived[age];
                work.survivors += copier.survived[age];
            }
            work.survivors -= copier.promoted;
            work.promoted += copier.promoted;
            work.survived_of_oldest += copier.survived_of_oldest;
            work.cards += saturated_size(evacuation_.cards[worker].claimed);
            work.copying += clock.time(Activity::object_copy);
            work.scanning += clock.time(Activity::remset_scan);
            work.promoting += clock.time(Activity::promoting);
            work.in_sources += clock.time(Activity::code_roots);
            busy += clock.time(Activity::thread_roots) + clock.time(Activity::shared_roots);
            for (const ReferenceKind kind : ReferenceStats::keys()) {
                work.references +=
                    saturated_size(evacuation_.state.references->stats(worker)[kind].discovered);
            }
        }
        busy += work.copying + work.scanning + work.promoting + work.in_sources;
        const double share = std::chrono::duration<double>(parallel) / busy;
        for (Duration* part : {&work.copying, &work.scanning, &work.promoting, &work.in_sources}) {
            *part = std::chrono::duration_cast<Duration>(*part * share);
        }
        work.remembered_cards = evacuation_.remembered_cards;
        work.sources = evacuation_.sources;
        work.references += evacuation_.hashes;
        work.in_references = evacuation_.references_time;
        work.total = total;
    }

    /// Completes `event`, whose spans last until the next pause.
    CollectionEvent describe(CollectionEvent event) {
        auto& reporter = evacuation_.state.generations.world.setup.reporter;
        const auto& set = evacuation_.set;
        for (unsigned worker = 0; worker < evacuation_.workers; ++worker) {
            evacuation_.clocks[worker].report(reporter, worker);
            queue_stats_[worker] = evacuation_.state.queues.stats(worker);
            reference_stats_[worker] = evacuation_.state.references->stats(worker);
            for (const std::size_t bytes : evacuation_.copier(worker).survived) {
                event.evacuation.copied_bytes += bytes;
            }
        }
        event.kind =
            set.evacuated.size() > set.young_count ? CollectionKind::mixed : CollectionKind::young;
        event.end = evacuation_.clocks[0].last();
        event.queues = span_of(queue_stats_);
        event.references = span_of(reference_stats_);
        event.evacuation.young_regions = set.young_count;
        event.evacuation.old_regions = set.evacuated.size() - set.young_count;
        event.evacuation.promoted_regions = set.promoted.size();
        event.evacuation.retained_regions = set.retained_count;
        event.evacuation.tenuring_age = evacuation_.state.tenuring_age;
        event.evacuation.remembered_set_bytes =
            evacuation_.state.generations.remembered.set_bytes();
        event.evacuation.cards = span_of(evacuation_.cards);
        reporter.report(PhaseEvent{Phase::evacuation_pause, event.begin, event.end});
        return event;
    }

private:
    const Evacuation<Config>& evacuation_;
    FixedArray<QueueStats> queue_stats_;
    FixedArray<ReferenceStats> reference_stats_;
};

}  // namespace tricolor::engine
