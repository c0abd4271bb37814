// Where the time of one collection went: by phase, then by activity, then by worker.
#pragma once

#include <algorithm>
#include <vector>

#include <tricolor/base/contract.hpp>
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
        std::vector<Work>& row = rows_[event.worker];
        if (row.empty() && !engine::try_allocating([&] { row.resize(row_length); })) return;
        Work& work = row[place_of(event.phase, event.activity)];
        work.time += event.end - event.begin;
        work.items += event.items;
        ++work.stretches;
    }

    void add(const PhaseEvent& event) { elapsed_[event.phase] += event.end - event.begin; }

    void clear() {
        elapsed_ = {};
        for (auto& row : rows_) std::fill(row.begin(), row.end(), Work{});
    }

    [[nodiscard]] unsigned workers() const { return static_cast<unsigned>(rows_.size()); }
    [[nodiscard]] Duration elapsed(Phase phase) const { return elapsed_[phase]; }
    [[nodiscard]] const Work& work(Phase phase, Activity activity, unsigned worker) const {
        return rows_[worker].empty() ? none_ : rows_[worker][place_of(phase, activity)];
    }

    [[nodiscard]] Summary summary(Phase phase, Activity activity) const {
        Summary summary;
        for (unsigned worker = 0; worker < workers(); ++worker) {
            const Work& work = this->work(phase, activity, worker);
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
    static constexpr std::size_t activities = detail::names<Activity>.size();
    static constexpr std::size_t row_length = detail::names<Phase>.size() * activities;

    static std::size_t place_of(Phase phase, Activity activity) {
        return static_cast<std::size_t>(phase) * activities + static_cast<std::size_t>(activity);
    }

    EnumMap<Phase, Duration> elapsed_;
    std::vector<std::vector<Work>> rows_;  // empty for a worker that has never worked
    Work none_;
};

}  // namespace tricolor
