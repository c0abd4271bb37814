// Finds the moment when a changing set of workers has run out of work.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor {

enum class Termination {
    more_work,  ///< the worker is busy again
    finished,   ///< no worker was busy and there was no work; the worker has left
    gave_up     ///< the worker has left, and others may be busy
};

/// A worker is busy from `enter` until `leave`, or until an offer that does not find more work.
class Terminator {
public:
    /// Pairs with the loads in `offer`, as `leave` does: whoever sees that a worker has left also
    /// sees the work that it shared.
    void enter() { state_.fetch_add(one_entry + 1, engine::acq_rel); }

    void leave() {
        if (busy(state_.fetch_sub(1, engine::acq_rel)) == 1) all_idle_.notify_all();
    }

    /// For a busy worker that holds no work. Waits until one of the three outcomes is known.
    template <class HasWork, class GiveUp>
    Termination offer(HasWork&& has_work, GiveUp&& give_up) {
        leave();
        for (engine::Backoff backoff;;) {
            const std::uint64_t before = state_.load(engine::acquire);
            if (has_work()) {
                enter();
                return Termination::more_work;
            }
            // Had anyone entered meanwhile, they could have taken the work that we looked for.
            if (busy(before) == 0 && state_.fetch_add(0, engine::acq_rel) == before) {
                return Termination::finished;
            }
            if (give_up()) return Termination::gave_up;
            backoff.is_long() ? nap() : backoff.wait();
        }
    }

private:
    static constexpr std::uint64_t one_entry = std::uint64_t{1} << 32;

    static std::uint64_t busy(std::uint64_t state) { return state % one_entry; }

    /// Timed, so that sharing a task never has to wake anyone, and a missed signal costs little.
    void nap() {
        std::unique_lock lock(mutex_);
        if (busy(state_.load(engine::relaxed)) == 0) return;
        all_idle_.wait_for(lock, std::chrono::microseconds(200));
    }

    std::atomic<std::uint64_t> state_ = 0;  // entries so far, and busy workers
    std::mutex mutex_;
    engine::ConditionVariable all_idle_;
};

}  // namespace tricolor
