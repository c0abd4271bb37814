// Lays a heap's events out on tracks, in Chrome's trace event format.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <tricolor/tools/event_ring.hpp>
#include <tricolor/tools/json_output.hpp>

namespace tricolor::detail {

class TraceWriter {
public:
    TraceWriter(std::ostream& out, unsigned workers, Duration epoch)
        : out_(out), epoch_(epoch), workers_(workers) {}

    void write(const EventRing::Contents& contents) {
        out_.raw(R"({"displayTimeUnit":"ms","otherData":)");
        out_.item({{"dropped_events", contents.dropped}});
        out_.raw(R"(,"traceEvents":[)");
        std::string title = "tricolor heap";
        if (contents.dropped != 0) {
            title += " (" + std::to_string(contents.dropped) + " older events dropped)";
        }
        describe(0, "process_name", {{"name", title}});
        for (const KeptEvent& event : contents.events) {
            std::visit([this](const auto& kept) { add(kept); }, event);
        }
        write_track("collections", collections_);
        write_track("phases", phases_);
        write_track("pauses", pauses_);
        for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
            unravel(workers_[worker]);
            write_track("worker " + std::to_string(worker), workers_[worker]);
        }
        for (auto& [thread, track] : mutators_) {
            const auto& [id, name] = thread;
            write_track("mutator " + std::to_string(id) + (name.empty() ? "" : " ") + name, track);
        }
        out_.raw("\n]}\n");
        out_.finish("the timeline could not be written to its stream");
    }

private:
    struct Slice {
        const char* name;
        const char* category;
        Duration begin;
        Duration end;
        const WorkEvent* work = nullptr;  // these two give the details
        const KeptCollection* collection = nullptr;
        bool is_instant = false;
    };
    using Track = std::vector<Slice>;

    /// A row of a track. Viewers discard a slice that overlaps another on its row without nesting.
    struct Row {
        std::size_t id;
        std::vector<Duration> open_ends;

        bool take(const Slice& slice) {
            while (!open_ends.empty() && open_ends.back() <= slice.begin) open_ends.pop_back();
            if (!open_ends.empty() && open_ends.back() < slice.end) return false;
            open_ends.push_back(slice.end);
            return true;
        }
    };

    void add(const WorkEvent& work) {
        workers_[work.worker].push_back(
            {name_of(work.activity), "work", work.begin, work.end, &work});
    }

    void add(const PhaseEvent& phase) {
        phases_.push_back({name_of(phase.phase), "phase", phase.begin, phase.end});
    }

    void add(const KeptPause& pause) {
        pauses_.push_back({name_of(pause.kind), "pause", pause.requested, pause.resumed});
        pauses_.push_back(
            {name_of(Activity::safepoint), "safepoint", pause.requested, pause.stopped});
        if (pause.last_to_stop.get().id == 0) return;
        track_of(pause.last_to_stop)
            .push_back({"last to stop", "safepoint", pause.requested, pause.stopped});
    }

    void add(const KeptChore& chore) {
        track_of(chore.thread).push_back({chore.name, "assist", chore.begin, chore.end});
    }

    void add(const KeptMutator& mutator) {
        track_of(mutator.thread)
            .push_back({.name = mutator.attached ? "attach" : "detach",
                        .category = "mutator",
                        .begin = mutator.time,
                        .end = mutator.time,
                        .is_instant = true});
    }

    void add(const KeptCollection& done) {
        collections_.push_back(
            {name_of(done.kind), "collection", done.begin, done.end, nullptr, &done});
        count("heap used", done.begin, done.used_bytes_before);
        count("heap used", done.end, done.used_bytes_after);
        if (!done.is_young_or_mixed) count("heap live", done.end, done.live_bytes);
    }

    Track& track_of(const KeptLabel& label) {
        const ThreadLabel thread = label.get();
        return mutators_[{thread.id, std::string(thread.name)}];
    }

    /// An enclosing slice comes before those within it.
    static void sort(Track& track) {
        std::stable_sort(track.begin(), track.end(), [](const Slice& a, const Slice& b) {
            return std::tie(a.begin, b.end) < std::tie(b.begin, a.end);
        });
    }

    /// An evacuating pause gives each activity's first start and total time. Put end to end in that
    /// order they still fit the pause, since all that follow one ran after it began.
    static void unravel(Track& track) {
        sort(track);
        Duration free_from = Duration::min();
        for (Slice& slice : track) {
            if (slice.work->phase != Phase::evacuation_pause) continue;
            const Duration length = slice.end - slice.begin;
            slice.begin = std::max(slice.begin, free_from);
            slice.end = free_from = slice.begin + length;
        }
    }

    void write_track(const std::string& name, Track& track) {
        sort(track);
        std::vector<Row> rows{new_row(name)};
        for (const Slice& slice : track) {
            std::size_t row = 0;
            while (!rows[row].take(slice)) {
                if (++row == rows.size()) {
                    rows.push_back(new_row(name + " (" + std::to_string(row + 1) + ")"));
                }
            }
            write_slice(slice, rows[row].id);
        }
    }

    Row new_row(const std::string& name) {
        const std::size_t id = ++last_row_;
        describe(id, "thread_name", {{"name", name}});
        describe(id, "thread_sort_index", {{"sort_index", id}});
        return {id, {}};
    }

    void write_slice(const Slice& slice, std::size_t row) {
        Json event = event_of(slice.is_instant ? "i" : "X", slice.name, row, details_of(slice));
        event["cat"] = slice.category;
        event["ts"] = micros(slice.begin - epoch_);
        if (!slice.is_instant) event["dur"] = micros(slice.end - slice.begin);
        out_.item(event);
    }

    static Json details_of(const Slice& slice) {
        if (const WorkEvent* work = slice.work) {
            return {{"collection", work->collection},
                    {"phase", name_of(work->phase)},
                    {"items", work->items}};
        }
        if (const KeptCollection* done = slice.collection) {
            return {{"number", done->number},
                    {"cause", name_of(done->cause)},
                    {"used_bytes_before", done->used_bytes_before},
                    {"used_bytes_after", done->used_bytes_after}};
        }
        return Json::object();
    }

    void count(const char* counter, Duration time, std::size_t bytes) {
        Json event = event_of("C", counter, 0, {{"bytes", bytes}});
        event["ts"] = micros(time - epoch_);
        out_.item(event);
    }

    void describe(std::size_t row, const char* property, const Json& value) {
        out_.item(event_of("M", property, row, value));
    }

    static Json event_of(const char* type, const char* name, std::size_t row, const Json& details) {
        return {{"ph", type}, {"name", name}, {"pid", process}, {"tid", row}, {"args", details}};
    }

    static double micros(Duration time) {
        return std::chrono::duration<double, std::micro>(time).count();
    }

    static constexpr std::size_t process = 1;

    JsonOutput out_;
    Duration epoch_;
    std::size_t last_row_ = process;  // viewers take the row with that id for the main thread
    Track collections_;
    Track phases_;
    Track pauses_;
    std::vector<Track> workers_;
    std::map<std::pair<long, std::string>, Track> mutators_;
};

}  // namespace tricolor::detail
