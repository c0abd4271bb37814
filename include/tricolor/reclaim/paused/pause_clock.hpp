// Divides one worker's time in a pause among its activities.
#pragma once

#include <tricolor/observe/events.hpp>

namespace tricolor::engine {

/// The predictor needs these times, so they are kept whatever the observer wants.
template <class Os>
class alignas(cache_line_bytes) PauseClock {
public:
    explicit PauseClock(const Os& os) : os_(os) {}

    void reset() { spent_ = {}; }
    void start() { last_ = os_.now(); }

    /// Charges the time since the last call to `activity`.
    void lap(Activity activity, std::uint64_t items = 0) {
        const Duration now = os_.now();
        Spent& spent = spent_[activity];
        if (!spent.any) spent = {true, last_, {}, 0};
        spent.time += now - last_;
        spent.items += items;
        last_ = now;
    }

    [[nodiscard]] Duration last() const { return last_; }
    [[nodiscard]] Duration time(Activity activity) const { return spent_[activity].time; }

    /// Interleaved activities are reported as if each had run in one stretch.
    void report(auto& reporter, unsigned worker) const {
        for (const Activity activity : all_of<Activity>()) {
            const Spent& spent = spent_[activity];
            if (!spent.any) continue;
            reporter.report(WorkEvent{Phase::evacuation_pause, activity, worker, spent.begin,
                                      spent.begin + spent.time, spent.items});
        }
    }

private:
    struct Spent {
        bool any = false;
        Duration begin{};
        Duration time{};
        std::uint64_t items = 0;
    };

    [[TRICOLOR_OVERLAPS]] Os os_;
    Duration last_{};
    EnumMap<Activity, Spent> spent_;
};

}  // namespace tricolor::engine
