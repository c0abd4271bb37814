// Stalls as the program feels them: gaps between ticks, which come every few microseconds of work.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

namespace workloads {

class Stalls {
public:
    using Clock = std::chrono::steady_clock;
    using Millis = std::chrono::duration<double, std::milli>;

    void start() { begin_ = last_ = Clock::now(); }

    void tick() {
        const auto now = Clock::now();
        const double gap = Millis(now - last_).count();
        if (gap > 0.1) list(gap);
        last_ = now;
        ++ticks;
        max_ms = std::max(max_ms, gap);
        if (gap > 1.0) over_1ms_ms += gap;
    }

    [[nodiscard]] double wall_ms() const { return Millis(last_ - begin_).count(); }

    double max_ms = 0;
    double over_1ms_ms = 0;
    std::uint64_t ticks = 0;
    std::vector<std::array<double, 2>> listed;  // when each began, and its length

private:
    [[gnu::noinline]] void list(double gap) { listed.push_back({wall_ms(), gap}); }

    Clock::time_point begin_;
    Clock::time_point last_;
};

}  // namespace workloads
