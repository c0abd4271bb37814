// When a cycle starts, and when a mutator is so far ahead of it that it has to help.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// The state of the heap at one moment.
struct Occupancy {
    Duration time;
    std::uint64_t allocated;  // since the heap was made, where only a cycle can reclaim it
    std::size_t available;
    std::size_t used;
    std::size_t holes;  // among what is available
};

/// A cycle starts when what is left would last, at the measured allocation rate, a little longer
/// than the last marking took. That room is the cycle's runway.
class Pacer {
public:
    Pacer(Occupancy empty, bool has_background)
        : has_background_(has_background),
          start_(empty),
          runway_(static_cast<double>(empty.available) / 2) {
        set_trigger(empty.available);
    }

    [[nodiscard]] bool should_start(std::size_t available) const {
        return available <= trigger_.load(relaxed);
    }

    /// Never true if the last cycle left no room, or if none of its room has been used.
    [[nodiscard]] bool is_past_start(std::size_t available) const {
        return available < trigger_.load(relaxed);
    }

    /// In the pause that starts a cycle.
    void on_start(Occupancy now) {
        const Duration running = now.time - start_.time - Duration(helped_.exchange(0, relaxed));
        rate_ = static_cast<double>(now.allocated - start_.allocated) /
                static_cast<double>(std::max(running, Duration(1)).count());
        start_ = now;
        const auto available = static_cast<double>(now.available);
        budget_ = std::max(
            1.0, (available - std::min(unusable_, available * max_unusable)) * marking_share_);
        most_work_ = static_cast<double>(now.used) / min_bytes_per_unit;
        expected_work_ = last_work_ == 0 ? most_work_ / 2 : std::min(last_work_, most_work_);
    }

    /// Whether the marking is behind its schedule: the expected work by `deadline` of the runway,
    /// and by its end the most work that there can be.
    [[nodiscard]] bool marking_is_behind(std::uint64_t allocated, std::size_t scanned) const {
        const double spent = share_spent(allocated);
        const double grace = this->grace();
        const double due = spent <= deadline
                               ? expected_work_ * (spent - grace) / (deadline - grace)
                               : expected_work_ + (most_work_ - expected_work_) *
                                                      (spent - deadline) / (1 - deadline);
        return static_cast<double>(scanned) <= due;
    }

    /// The share of its room that a mutator may use up before it has to help at all.
    [[nodiscard]] double grace() const { return has_background_ ? background_grace : 0; }

    /// For the stages after marking, which are short and have no measure of progress.
    [[nodiscard]] bool needs_help(std::uint64_t allocated) const {
        return share_spent(allocated) > deadline;
    }

    /// How long to help for each refill, to do half a cycle's work before the room is gone.
    [[nodiscard]] Duration help_for_refill(std::size_t available) const {
        return cycle_time_.load(relaxed) / 2 /
               static_cast<Duration::rep>(available / refill_bytes + 1);
    }

    /// How long the cycle would have taken so far if no mutator had helped.
    [[nodiscard]] double unaided_time(Duration now) const {
        return static_cast<double>((now - start_.time).count() + helped_.load(relaxed));
    }

    [[nodiscard]] std::size_t allocated_in_cycle(Occupancy now) const {
        return now.allocated - start_.allocated;
    }

    void on_help(Duration time) { helped_.fetch_add(time.count(), relaxed); }

    /// The request failed although `available` bytes were free: they are in pieces too small.
    void on_failure(std::size_t available) { found_unusable_.store(available, relaxed); }

    /// In the pause after which memory can be reclaimed.
    void on_marked(Duration now, std::size_t scanned) {
        last_work_ = static_cast<double>(scanned);
        marking_time_ = unaided_time(now);
        runway_ = std::max(rate_ * marking_time_ * margin, runway_ * decay);
    }

    /// By the driver, on a heap where memory comes back only some time after the marking.
    void on_recycled(Duration now) {
        const double whole = std::max(unaided_time(now), 1.0);
        marking_share_ = std::clamp(marking_time_ / whole, min_marking_share, 1.0);
        runway_ = std::max(rate_ * whole * margin, runway_);
    }

    /// By the driver, once everything is reclaimed.
    void on_end(Duration now, std::size_t available) {
        cycle_time_.store(now - start_.time, relaxed);
        unusable_ =
            std::max(unusable_ * decay, static_cast<double>(found_unusable_.exchange(0, relaxed)));
        set_trigger(available);
    }

private:
    static constexpr double min_bytes_per_unit = 12;  // of marking work: 16-byte cells and the like
    static constexpr std::size_t refill_bytes = 32 * kib;
    static constexpr double margin = 1.6;
    static constexpr double decay = 0.8;  // a need is met at once, and forgotten slowly
    static constexpr double background_grace = 0.25;
    static constexpr double deadline = 0.85;
    static constexpr double max_unusable = 0.9;
    TRICOLOR_DETAIL_HIDDEN static constexpr double min_marking_share = 0.3;
    // As shares of what a cycle leaves free.
    static constexpr double min_runway = 0.1;
    static constexpr double max_runway = 0.8;
    static constexpr double runway_without_background = 0.25;

    [[nodiscard]] double share_spent(std::uint64_t allocated) const {
        return static_cast<double>(allocated - start_.allocated) / budget_;
    }

    void set_trigger(std::size_t available) {
        const double unusable = std::min(unusable_, static_cast<double>(available) * max_unusable);
        const double room = static_cast<double>(available) - unusable;
        runway_ = has_background_ ? std::clamp(runway_, room * min_runway, room * max_runway)
                                  : room * runway_without_background;
        trigger_.store(static_cast<std::size_t>(unusable + runway_), relaxed);
    }

    bool has_background_;
    std::atomic<std::size_t> trigger_ = 0;
    std::atomic<Duration::rep> helped_ = 0;
    std::atomic<Duration> cycle_time_{};  // of the last
    std::atomic<std::size_t> found_unusable_ = 0;

    // Running mutators read these, so they change only in pauses.
    Occupancy start_;
    double budget_ = 1;
    double expected_work_ = 0;
    double most_work_ = 0;

    double runway_;
    double rate_ = 0;  // bytes for each nanosecond
    double last_work_ = 0;
    double marking_time_ = 0;
    double marking_share_ = 1;  // of the last cycle's time, and so of the next one's room
    double unusable_ = 0;
};

}  // namespace tricolor::detail
