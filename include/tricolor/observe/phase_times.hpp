// Where the time of one collection went: by phase, then by activity, then by worker.
#pragma once

#include <algorithm>
#include <vector>

#include <tricolor/observe/events.hpp>

namespace tricolor {

class PhaseTimes {
public:
    struct Work {
        Duration time{};
        std::uint64_t items = 0;
        std::uint64_t stretches = 0;
    };

    /// Over the workers that took part.
    struct Summary {
        unsigned workers = 0;
        Duration min{};
        Duration average{};
        Duration max{};
        Duration sum{};
        std::uint64_t items = 0;
    };

    explicit PhaseTimes(unsigned workers) : rows_(workers) {}

    /// Different workers may add at the same time.
    void add(const WorkEvent& event) {
        Work& work = rows_[event.worker][event.phase][event.activity];
        work.time += event.end - event.begin;
        work.items += event.items;
        ++work.stretches;
    }

    void add(const PhaseEvent& event) { elapsed_[event.phase] += event.end - event.begin; }

    void clear() {
        elapsed_ = {};
        for (Row& row : rows_)
            new (&row) Row();  // a temporary would take 7 KiB of a mutator's stack
    }

    [[nodiscard]] unsigned workers() const { return static_cast<unsigned>(rows_.size()); }
    [[nodiscard]] Duration elapsed(Phase phase) const { return elapsed_[phase]; }
    [[nodiscard]] const Work& work(Phase phase, Activity activity, unsigned worker) const {
        return rows_[worker][phase][activity];
    }

    [[nodiscard]] Summary summary(Phase phase, Activity activity) const {
        Summary summary;
        for (const Row& row : rows_) {
            const Work& work = row[phase][activity];
            if (work.stretches == 0) continue;
            summary.min = summary.workers == 0 ? work.time : std::min(summary.min, work.time);
            summary.max = std::max(summary.max, work.time);
            summary.sum += work.time;
            summary.items += work.items;
            summary.average = summary.sum / ++summary.workers;
        }
        return summary;
    }

private:
    using Row = EnumMap<Phase, EnumMap<Activity, Work>>;

    EnumMap<Phase, Duration> elapsed_;
    std::vector<Row> rows_;
};

}  // namespace tricolor
