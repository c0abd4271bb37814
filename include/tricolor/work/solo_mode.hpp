// Lets a worker that is marking alone use plain stores, although others may join at any time.
#pragma once

#include <atomic>

#include <tricolor/base/atomic.hpp>

namespace tricolor::engine {

/// Every change is `acq_rel`, so whoever writes marks next sees the plain stores before them.
class SoloMode {
public:
    /// Before writing any mark. Waits for at most one quantum of a lone worker.
    void join() {
        unsigned state = state_.fetch_add(one_marker, acq_rel);
        for (Backoff backoff; (state & solo) != 0; state = state_.load(acquire)) backoff.wait();
    }

    void leave() { state_.fetch_sub(one_marker, acq_rel); }

    /// If the caller is the only marker, it stays so until `end_solo`.
    [[nodiscard]] bool try_solo() {
        unsigned alone = one_marker;
        return state_.load(relaxed) == alone &&
               state_.compare_exchange_strong(alone, one_marker | solo, acq_rel);
    }

    void end_solo() { state_.fetch_and(~solo, acq_rel); }

private:
    static constexpr unsigned solo = 1;
    static constexpr unsigned one_marker = 2;

    std::atomic<unsigned> state_ = 0;
};

}  // namespace tricolor::engine
