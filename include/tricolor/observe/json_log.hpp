// The log as JSON: one object for each collection, and one for each row of its tables.
#pragma once

#include <initializer_list>

#include <tricolor/observe/interruptions.hpp>
#include <tricolor/observe/log.hpp>
#include <tricolor/observe/phase_times.hpp>

namespace tricolor::detail {

struct JsonLog {
    const Log& log;
    Duration epoch;

    [[TRICOLOR_NOINLINE]] void write(const StuckThreadEvent& event) const {
        log.write(JsonLine("stuck_thread")
                      .add("collection", event.collection)
                      .add("thread_id", static_cast<std::uint64_t>(event.thread.id))
                      .add("thread", event.thread.name)
                      .add("waited_ns", nanoseconds(event.waited))
                      .close());
    }

    void write(const CollectionEvent& event, const Interruptions& held,
               const PhaseTimes& times) const {
        write_summary(event, held);
        if (log.shows(Topic::phases)) write_phases(event, times);
        if (log.shows(Topic::refs)) write_references(event);
        if (log.shows(Topic::queues)) write_queues(event);
        if (log.shows(Topic::remset) && event.is_evacuation_pause()) write_cards(event);
    }

private:
    using Count = std::pair<const char*, std::uint64_t>;

    [[TRICOLOR_NOINLINE]] static JsonLine row(const char* type, const CollectionEvent& event) {
        return JsonLine(type).add("collection", event.number);
    }
    static std::uint64_t nanoseconds(Duration time) {
        return static_cast<std::uint64_t>(time.count());
    }

    [[TRICOLOR_NOINLINE]] void finish(JsonLine line, std::initializer_list<Count> counts) const {
        for (const Count& count : counts) line.add(count.first, count.second);
        log.write(line.close());
    }

    [[TRICOLOR_NOINLINE]] void write_summary(const CollectionEvent& event,
                                             const Interruptions& held) const {
        const EvacuationSummary& done = event.evacuation;
        Duration paused{};
        for (const PauseKind kind : all_of<PauseKind>()) paused += held.pauses[kind].total;
        finish(row("collection", event)
                   .add("kind", name_of(event.kind))
                   .add("cause", name_of(event.cause)),
               {{"begin_ns", nanoseconds(event.begin - epoch)},
                {"end_ns", nanoseconds(event.end - epoch)},
                {"used_bytes_before", event.used_bytes_before},
                {"used_bytes_after", event.used_bytes_after},
                {"live_bytes", event.live_bytes},
                {"capacity_bytes", event.capacity_bytes},
                {"copied_bytes", done.copied_bytes},
                {"staying_bytes", done.staying_bytes},
                {"young_regions", done.young_regions},
                {"old_regions", done.old_regions},
                {"promoted_regions", done.promoted_regions},
                {"retained_regions", done.retained_regions},
                {"dead_regions", done.dead_regions},
                {"tenuring_age", done.tenuring_age},
                {"paused_ns", nanoseconds(paused)},
                {"longest_pause_ns", nanoseconds(held.longest_pause)},
                {"longest_safepoint_wait_ns", nanoseconds(held.longest_wait)},
                {"assist_ns", nanoseconds(held.assists)},
                {"stall_ns", nanoseconds(held.stalls)}});
    }

    [[TRICOLOR_NOINLINE]] void write_phases(const CollectionEvent& event,
                                            const PhaseTimes& times) const {
        for (const Phase phase : all_of<Phase>()) {
            if (times.elapsed(phase) != Duration{}) {
                finish(row("phase", event).add("phase", name_of(phase)),
                       {{"elapsed_ns", nanoseconds(times.elapsed(phase))}});
            }
            for (const Activity activity : all_of<Activity>()) {
                for (unsigned worker = 0; worker < times.workers(); ++worker) {
                    const PhaseTimes::Work& work = times.work(phase, activity, worker);
                    if (work.stretches == 0) continue;
                    finish(row("work", event)
                               .add("phase", name_of(phase))
                               .add("activity", name_of(activity)),
                           {{"worker", worker},
                            {"time_ns", nanoseconds(work.time)},
                            {"items", work.items}});
                }
            }
        }
    }

    [[TRICOLOR_NOINLINE]] void write_references(const CollectionEvent& event) const {
        for (const ReferenceKind kind : all_of<ReferenceKind>()) {
            ReferenceCounts total;
            for (const ReferenceStats& worker : event.references) total += worker[kind];
            finish(row("references", event).add("kind", name_of(kind)),
                   {{"discovered", total.discovered},
                    {"cleared", total.cleared},
                    {"enqueued", total.enqueued}});
        }
    }

    [[TRICOLOR_NOINLINE]] void write_queues(const CollectionEvent& event) const {
        for (std::size_t worker = 0; worker < event.queues.size(); ++worker) {
            const QueueStats& own = event.queues[worker];
            finish(row("queue", event), {{"worker", worker},
                                         {"pushes", own.pushes},
                                         {"pops", own.pops},
                                         {"steal_attempts", own.steal_attempts},
                                         {"steals", own.steals},
                                         {"spills", own.spills},
                                         {"refusals", own.refusals},
                                         {"deque_high_water", own.deque_high_water},
                                         {"overflow_high_water", own.overflow_high_water}});
        }
    }

    [[TRICOLOR_NOINLINE]] void write_cards(const CollectionEvent& event) const {
        const EvacuationSummary& done = event.evacuation;
        finish(row("remembered_sets", event), {{"bytes", done.remembered_set_bytes},
                                               {"candidates", done.candidates},
                                               {"cards_refined", done.cards_refined}});
        for (std::size_t worker = 0; worker < done.cards.size(); ++worker) {
            const CardCounts& own = done.cards[worker];
            finish(row("cards", event), {{"worker", worker},
                                         {"claimed", own.claimed},
                                         {"scanned", own.scanned},
                                         {"skipped", own.skipped},
                                         {"hot", own.hot}});
        }
    }
};

}  // namespace tricolor::detail
