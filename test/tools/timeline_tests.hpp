// The tracks of a timeline, and its bound on memory.
#pragma once

#include <cmath>

#include "fixture.hpp"

namespace test {

/// A timeline, whose slices are checked to nest.
struct ReadTimeline {
    struct Slice {
        std::string name;
        long begin;  // in nanoseconds
        long end;

        bool operator==(const Slice&) const = default;
    };
    using Track = std::vector<Slice>;

    explicit ReadTimeline(const auto& observer) {
        std::ostringstream out;
        observer.write_timeline(out);
        read(Json::parse(out.str()));
    }

    void read(const Json& file) {
        dropped = file["otherData"]["dropped_events"];
        const auto nanos = [](double micros) { return std::lround(micros * 1000); };
        std::map<int, std::string> rows;
        for (const Json& event : file["traceEvents"]) {
            const std::string name = event["name"];
            if (name == "process_name") {
                title = event["args"]["name"];
            } else if (name == "thread_name") {
                tracks[rows[event["tid"]] = event["args"]["name"]];
            } else if (event["ph"] == "C") {
                counters[name].push_back(event["args"]["bytes"]);
            } else if (event["ph"] != "M") {
                const long begin = nanos(event["ts"]);
                tracks[rows.at(event["tid"])].push_back(
                    {name, begin, begin + nanos(event.value("dur", 0.0))});
            }
        }
        for (const auto& track : tracks) CHECK_MESSAGE(nests(track.second), track.first);
    }

    static bool nests(const Track& track) {
        std::vector<Slice> open;
        for (const Slice& slice : track) {
            if (!open.empty() && slice.begin < open.back().begin) return false;
            while (!open.empty() && open.back().end <= slice.begin) open.pop_back();
            if (!open.empty() && open.back().end < slice.end) return false;
            open.push_back(slice);
        }
        return true;
    }

    [[nodiscard]] std::size_t count(const std::string& track, std::string_view name) const {
        const Track& slices = tracks.at(track);
        return static_cast<std::size_t>(std::count_if(
            slices.begin(), slices.end(), [&](const Slice& slice) { return slice.name == name; }));
    }

    std::string title;
    std::size_t dropped = 0;
    std::map<std::string, Track> tracks;
    std::map<std::string, std::vector<std::size_t>> counters;
};

inline tc::WorkEvent work(tc::Phase phase, tc::Activity activity, long begin, long end) {
    return {phase, activity, 0, tc::Duration(begin), tc::Duration(end), 1};
}

TEST_CASE("a heap's timeline agrees with its statistics and its log") {
    std::size_t lines = 0;
    Fixture f(
        {.max_bytes = 8 << 20,
         .pause_workers = 2,
         .concurrent_workers = 0,
         .log = {"gc", [&](std::string_view line) { lines += line.starts_with("[gc ") ? 1U : 0U; },
                 true}});
    const Heap::Root root(f.mutator, f.make("Top"));
    std::string helper = "mutator ";
    {
        const Heap::Blocked blocked(f.mutator);
        on_threads(1, [&](unsigned) {
            Heap::Mutator other(f.heap, awkward_name);
            helper += std::to_string(tc::SystemOs::thread_id()) + " " + awkward_name_as_text;
            other.start_collection();
            while (other.step(std::chrono::milliseconds(1))) {
            }
        });
    }
    for (int i = 0; i < 200'000; ++i) {
        auto* made = f.mutator.allocate<Holder>(static_cast<std::uint64_t>(Kind::holder));
        if (i % 16 != 0) continue;
        f.mutator.store(made->strong[0], f.mutator.load(at(root.get()).strong[0]));
        f.mutator.store(at(root.get()).strong[0], NamedModel::reference(made));
    }
    f.mutator.collect();

    const tc::HeapStats stats = f.heap.stats();
    const ReadTimeline read(f.heap.observer());
    CHECK(read.dropped == 0);
    CHECK(lines == stats.collections);
    for (const auto kind : tc::detail::all_of<tc::CollectionKind>()) {
        CHECK(read.count("collections", name_of(kind)) == stats.collections_by_kind[kind]);
    }
    CHECK(read.count("pauses", "time to safepoint") == stats.pauses.count());
    CHECK(read.count("pauses", "evacuation") > 0);
    CHECK(read.count("phases", "marking") >= 2);
    CHECK(read.count("worker 0", "object copy") > 0);
    CHECK(read.count("worker 1", "tracing") > 0);
    CHECK(!read.tracks.contains("worker 0 (2)"));
    CHECK(read.count(helper, "assist") > 0);
    CHECK(read.tracks.at(helper).front().name == "attach");
    CHECK(read.tracks.at(helper).back().name == "detach");
    CHECK(read.count("mutator " + std::to_string(tc::SystemOs::thread_id()) + " main", "attach") ==
          1);
    CHECK(read.counters.at("heap used").size() == 2 * stats.collections);
    CHECK(read.counters.at("heap live").back() == stats.live_bytes);

    FullDisk disk;
    std::ostream out(&disk);
    CHECK_THROWS_AS(f.heap.observer().write_timeline(out), std::ios_base::failure);
}

TEST_CASE("a pause's interleaved activities go end to end, and other overlaps to a second row") {
    const tc::LogOptions log;
    tc::TimelineObserver<> observer({1, {}, log});
    observer.on(work(tc::Phase::evacuation_pause, tc::Activity::object_copy, 10, 60));
    observer.on(work(tc::Phase::evacuation_pause, tc::Activity::remset_scan, 0, 30));
    observer.on(work(tc::Phase::marking, tc::Activity::tracing, 100, 200));
    observer.on(work(tc::Phase::marking, tc::Activity::handshake, 150, 250));
    const ReadTimeline read(observer);
    CHECK(read.tracks.at("worker 0") == ReadTimeline::Track{{"remset scan", 0, 30},
                                                            {"object copy", 30, 80},
                                                            {"tracing", 100, 200}});
    CHECK(read.tracks.at("worker 0 (2)") == ReadTimeline::Track{{"handshake", 150, 250}});
}

TEST_CASE("the thread that a pause waited for shows it, under the start of a long name") {
    const tc::LogOptions log;
    tc::TimelineObserver<> observer({1, {}, log});
    const std::string name(100, 'x');
    observer.on(tc::PauseEvent{
        tc::PauseKind::full, tc::Duration(5), tc::Duration(20), tc::Duration(30), {name, 7}});
    CHECK(ReadTimeline(observer).tracks.at("mutator 7 " + name.substr(0, 47)) ==
          ReadTimeline::Track{{"last to stop", 5, 20}});
}

TEST_CASE("a full timeline keeps the newest events, and says how many it dropped") {
    const tc::LogOptions log;
    tc::TimelineObserver<2> observer({1, {}, log});
    for (long i = 0; i < 5; ++i)
        observer.on(work(tc::Phase::marking, tc::Activity::weak, i, i + 1));
    const ReadTimeline read(observer);
    CHECK(read.dropped == 3);
    CHECK(read.title == "tricolor heap (3 older events dropped)");
    CHECK(read.tracks.at("worker 0") == ReadTimeline::Track{{"weak", 3, 4}, {"weak", 4, 5}});
}

}  // namespace test
