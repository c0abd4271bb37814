// When a mutator is so far ahead of a cycle that it has to help.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include <tricolor/cycle/trigger.hpp>
#include <tricolor/cycle/young_cycle_chooser.hpp>
#include <tricolor/plan/plan.hpp>

namespace tricolor::detail {

/// The room that is left when a cycle starts is its runway.
class Pacer {
public:
    Pacer(Occupancy empty, bool has_background) : has_background_(has_background), start_(empty) {}

    /// In the pause that starts a cycle.
    void on_start(Occupancy now, bool is_young) {
        running_ = is_young ? &young_ : &whole_;
        const double last_work = running_->work != 0 ? running_->work : whole_.work;
        const Duration running = now.time - start_.time - Duration(helped_.exchange(0, relaxed));
        rate_ = static_cast<double>(now.allocated - start_.allocated) /
                static_cast<double>(std::max(running, Duration(1)).count());
        start_ = now;
        const auto available = static_cast<double>(now.available);
        budget_ = std::max(1.0, (available - std::min(unusable_, available * max_unusable)) *
                                    running_->marking_share);
        most_work_ = static_cast<double>(now.used) / min_bytes_per_unit;
        expected_work_ = last_work == 0 ? most_work_ / 2 : std::min(last_work, most_work_);
    }

    /// Whether the marking is behind its schedule: the expected work by `deadline` of the runway,
    /// and by its end the most work that there can be.
    [[nodiscard]] bool marking_is_behind(std::uint64_t allocated, std::uint64_t scanned) const {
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
        return running_->time.load(relaxed) / 2 /
               static_cast<Duration::rep>(available / refill_bytes + 1);
    }

    /// How long the cycle would have taken so far if no mutator had helped.
    [[nodiscard]] double unaided_time(Duration now) const {
        return static_cast<double>((now - start_.time).count() + helped_.load(relaxed));
    }

    [[nodiscard]] std::size_t allocated_in_cycle(Occupancy now) const {
        return saturated_size(now.allocated - start_.allocated);
    }

    void on_help(Duration time) { helped_.fetch_add(time.count(), relaxed); }

    /// The request failed although `available` bytes were free: they are in holes too small.
    void on_failure(std::size_t available) { found_unusable_.store(available, relaxed); }

    /// In the pause after which memory can be reclaimed.
    void on_marked(Duration now, std::uint64_t scanned) {
        running_->work = static_cast<double>(scanned);
        marking_time_ = unaided_time(now);
    }

    /// By the driver, once everything is reclaimed. `frees_late`, the marking was only part of the
    /// wait.
    CycleMeasures on_end(Occupancy now, std::uint64_t allocated_bytes, bool frees_late,
                         NextCycle next) {
        const double wait = frees_late ? std::max(unaided_time(now.time), 1.0) : marking_time_;
        running_->wait = wait;
        if (frees_late)
            running_->marking_share = std::clamp(marking_time_ / wait, min_marking_share, 1.0);
        running_->time.store(now.time - start_.time, relaxed);
        unusable_ =
            std::max(unusable_ * decay, static_cast<double>(found_unusable_.exchange(0, relaxed)));
        const double unusable =
            std::min(unusable_, static_cast<double>(now.available) * max_unusable);
        const bool is_next_young = next != NextCycle::whole;
        const double next_wait = (is_next_young && young_.wait != 0 ? young_.wait : whole_.wait) +
                                 (next == NextCycle::young_on_trial ? whole_.wait : 0);
        return {now.available, static_cast<std::size_t>(unusable), allocated_bytes,
                rate_ * next_wait, is_next_young};
    }

private:
    static constexpr double min_bytes_per_unit = 12;  // of marking work: 16-byte cells and the like
    static constexpr std::size_t refill_bytes = 32 * kib;

    static constexpr double decay = 0.8;  // a need is met at once, and forgotten slowly
    static constexpr double background_grace = 0.25;
    static constexpr double deadline = 0.85;
    static constexpr double max_unusable = 0.9;
    [[TRICOLOR_HIDDEN]] static constexpr double min_marking_share = 0.3;
    [[nodiscard]] double share_spent(std::uint64_t allocated) const {
        return static_cast<double>(allocated - start_.allocated) / budget_;
    }

    /// What the last cycle of one kind took.
    struct History {
        std::atomic<Duration> time{};
        double work = 0;
        double wait = 0;           // before it gave room back
        double marking_share = 1;  // of that, and so of the next one's room
    };

    History whole_;
    History young_;
    bool has_background_;

    std::atomic<Duration::rep> helped_ = 0;

    std::atomic<std::size_t> found_unusable_ = 0;

    // Running mutators read these, so they change only in pauses.
    Occupancy start_;
    History* running_ = &whole_;
    double budget_ = 1;
    double expected_work_ = 0;
    double most_work_ = 0;

    double rate_ = 0;  // bytes for each nanosecond

    double marking_time_ = 0;

    double unusable_ = 0;
};

}  // namespace tricolor::detail
