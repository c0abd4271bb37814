// The wording of the log: one line for each collection, and the tables below it.
#pragma once

#include <cinttypes>

#include <tricolor/observe/json_log.hpp>

namespace tricolor::detail {

/// Each writer is out of line, so that the buffers of their lines do not add up on a small stack.
class CollectionLog {
public:
    explicit CollectionLog(const ObserverSetup& setup) : log_(setup.log), epoch_(setup.now) {}

    [[TRICOLOR_NOINLINE]] void write(const StuckThreadEvent& event) const {
        if (log_.shows(Topic::json)) return JsonLog{log_, epoch_}.write(event);
        if (event.holds_up_mutators || log_.shows(Topic::gc)) log_.write(describe(event));
    }

    void write(const CollectionEvent& event, const Interruptions& interruptions,
               const PhaseTimes& times) const {
        if (log_.shows(Topic::json))
            return JsonLog{log_, epoch_}.write(event, interruptions, times);
        if (log_.shows(Topic::gc)) write_summary(event, interruptions);
        if (log_.shows(Topic::phases)) write_phases(event, times);
        if (log_.shows(Topic::refs)) write_references(event);
        if (log_.shows(Topic::queues)) write_queues(event);
        if (log_.shows(Topic::remset) && event.is_evacuation_pause()) write_cards(event);
    }

private:
    [[TRICOLOR_HIDDEN]] static constexpr Duration noteworthy_wait = std::chrono::milliseconds(1);

    static double millis(Duration time) {
        return std::chrono::duration<double, std::milli>(time).count();
    }
    static double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / mib; }

    [[nodiscard, TRICOLOR_NOINLINE]] LogLine start_line(const CollectionEvent& event) const {
        LogLine line;
        line.add("[gc %" PRIu64 " %.3fs] ", event.number, millis(event.begin - epoch_) / 1000);
        return line;
    }

    [[TRICOLOR_NOINLINE]] void write_summary(const CollectionEvent& event,
                                             const Interruptions& held) const {
        LogLine line = start_line(event);
        line.add("%s (%s) %.1fM -> %.1fM of %.1fM, ", name_of(event.kind), name_of(event.cause),
                 mebibytes(event.used_bytes_before), mebibytes(event.used_bytes_after),
                 mebibytes(event.capacity_bytes));
        if (event.is_evacuation_pause()) {
            add_evacuation(line, event.evacuation);
        } else {
            line.add(event.is_young_cycle ? "promoted %.1fM" : "live %.1fM",
                     mebibytes(event.live_bytes));
            add_relocation(line, event);
        }
        line.add(", took %.2f ms", millis(event.end - event.begin));
        // The evacuation that begins a marking is part of that cycle's start pause.
        if (event.cause != CollectionCause::marking_start) add_interruptions(line, held);
        log_.write(line);
    }

    static void add_evacuation(LogLine& line, const EvacuationSummary& done) {
        line.add("copied %.1fM from %zu young", mebibytes(done.copied_bytes), done.young_regions);
        if (done.old_regions != 0) line.add(" and %zu old", done.old_regions);
        line.add(" regions");
        if (done.promoted_regions != 0) line.add(", promoted %zu in place", done.promoted_regions);
        if (done.retained_regions != 0) line.add(", could not free %zu", done.retained_regions);
        line.add(", tenuring age %u", done.tenuring_age);
    }

    static void add_relocation(LogLine& line, const CollectionEvent& event) {
        const EvacuationSummary& done = event.evacuation;
        if (done.dead_regions != 0) line.add(", freed %zu dead regions", done.dead_regions);
        if (done.old_regions != 0) {
            line.add(", copied %.1fM from %zu regions", mebibytes(done.copied_bytes),
                     done.old_regions);
        }
        if (done.staying_bytes != 0)
            line.add(", had no room to copy %zu bytes", done.staying_bytes);
        if (done.leaves_updating) line.add(", left updating to the next marking");
        if (event.kind == CollectionKind::degenerate) {
            line.add(", ran out of room in %s", name_of(event.out_of_room_in));
        }
    }

    static void add_interruptions(LogLine& line, const Interruptions& held) {
        line.add("; longest pause %.3f ms (", millis(held.longest_pause));
        const char* separator = "";
        for (const PauseKind kind : all_of<PauseKind>()) {
            const Interruptions::Pauses& pauses = held.pauses[kind];
            if (pauses.count == 0) continue;
            line.add("%s%s %.3f", separator, name_of(kind), millis(pauses.total));
            if (pauses.count > 1) line.add(" in %u", pauses.count);
            separator = ", ";
        }
        line.add(")");
        if (held.longest_wait >= noteworthy_wait) {
            line.add("; waited %.3f ms for ", millis(held.longest_wait))
                .add_thread(held.slowest_thread.get());
        }
        if (held.assists != Duration{}) line.add("; mutators helped %.2f ms", millis(held.assists));
        if (held.stalls != Duration{}) line.add(", %.2f ms out of room", millis(held.stalls));
    }

    [[TRICOLOR_NOINLINE]] void write_cards(const CollectionEvent& event) const {
        const EvacuationSummary& done = event.evacuation;
        log_.write(start_line(event).add(
            "  remembered sets: %.2fM, %zu candidates left, %" PRIu64 " cards refined",
            mebibytes(done.remembered_set_bytes), done.candidates, done.cards_refined));
        log_.write(start_line(event).add("  %-12s %10s %10s %10s %10s", "cards", "claimed",
                                         "scanned", "dead", "hot"));
        for (std::size_t worker = 0; worker < done.cards.size(); ++worker) {
            const CardCounts& row = done.cards[worker];
            log_.write(start_line(event).add(
                "    worker %-3zu %10" PRIu64 " %10" PRIu64 " %10" PRIu64 " %10" PRIu64, worker,
                row.claimed, row.scanned, row.skipped, row.hot));
        }
    }

    [[TRICOLOR_NOINLINE]] void write_phases(const CollectionEvent& event,
                                            const PhaseTimes& times) const {
        log_.write(start_line(event).add("  %-22s %9s %9s %9s %9s %7s %10s", "phase (ms)", "sum",
                                         "min", "avg", "max", "workers", "items"));
        for (const Phase phase : all_of<Phase>()) {
            if (times.elapsed(phase) != Duration{}) {
                log_.write(start_line(event).add("  %-22s %9.3f elapsed", name_of(phase),
                                                 millis(times.elapsed(phase))));
            }
            for (const Activity activity : all_of<Activity>()) {
                write_activity(event, times, phase, activity);
            }
        }
    }

    [[TRICOLOR_NOINLINE]] void write_activity(const CollectionEvent& event, const PhaseTimes& times,
                                              Phase phase, Activity activity) const {
        const PhaseTimes::Summary all = times.summary(phase, activity);
        if (all.workers == 0) return;
        log_.write(start_line(event).add(
            "    %-20s %9.3f %9.3f %9.3f %9.3f %7u %10" PRIu64, name_of(activity), millis(all.sum),
            millis(all.min), millis(all.average), millis(all.max), all.workers, all.items));
        for (unsigned worker = 0; all.workers > 1 && worker < times.workers(); ++worker) {
            const PhaseTimes::Work& work = times.work(phase, activity, worker);
            if (work.stretches == 0) continue;
            log_.write(start_line(event).add("      worker %-11u %9.3f %48" PRIu64, worker,
                                             millis(work.time), work.items));
        }
    }

    [[TRICOLOR_NOINLINE]] void write_references(const CollectionEvent& event) const {
        log_.write(start_line(event).add("  %-12s %10s %10s %10s", "references", "discovered",
                                         "cleared", "enqueued"));
        for (const ReferenceKind kind : all_of<ReferenceKind>()) {
            ReferenceCounts total;
            for (const ReferenceStats& worker : event.references) total += worker[kind];
            log_.write(start_line(event).add("    %-10s %10" PRIu64 " %10" PRIu64 " %10" PRIu64,
                                             name_of(kind), total.discovered, total.cleared,
                                             total.enqueued));
        }
    }

    [[TRICOLOR_NOINLINE]] void write_queues(const CollectionEvent& event) const {
        LogLine head = start_line(event).add("  %-12s", "queues");
        for (const char* column : {"pushes", "pops", "attempts", "steals", "spills", "refusals",
                                   "max deque", "max spill"}) {
            head.add(" %10s", column);
        }
        log_.write(head);
        const auto write_row = [this](LogLine line, const QueueStats& row) {
            for (const std::uint64_t count :
                 {row.pushes, row.pops, row.steal_attempts, row.steals, row.spills, row.refusals,
                  row.deque_high_water, row.overflow_high_water}) {
                line.add(" %10" PRIu64, count);
            }
            log_.write(line);
        };
        QueueStats total;
        for (std::size_t worker = 0; worker < event.queues.size(); ++worker) {
            write_row(start_line(event).add("    worker %-3zu", worker), event.queues[worker]);
            total += event.queues[worker];
        }
        write_row(start_line(event).add("    %-10s", "total"), total);
    }

    Log log_;
    Duration epoch_;
};

}  // namespace tricolor::detail
