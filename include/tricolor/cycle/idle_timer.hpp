// When a heap that allocation does not fill should collect anyway, so that it can shrink.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include <tricolor/observe/events.hpp>

namespace tricolor::detail {

/// For the driver, but for `is_time_to_check`.
class IdleTimer {
public:
    /// A heap that has grown.
    struct Reading {
        Duration now;
        std::uint64_t allocated;  // since the heap was made
        std::size_t capacity;
        std::size_t committed;
    };

    IdleTimer(Duration now, Duration delay)
        : delay_(delay), next_check_(now + delay), last_end_(now) {}

    [[nodiscard]] bool is_time_to_check(Duration now) const {
        return now >= next_check_.load(relaxed);
    }

    /// At the end of each collection that has marked.
    void on_collected(CollectionCause cause, Reading heap, Duration time_taken) {
        if (cause == CollectionCause::idle) allocated_at_idle_ = heap.allocated;
        allocated_at_end_ = heap.allocated;
        last_end_ = heap.now;
        // One periodic collection after another takes at most a twelfth of the time.
        period_ = std::max(2 * delay_, time_taken * (cause == CollectionCause::periodic ? 12 : 4));
    }

    /// Whether an idle collection may give much back.
    [[nodiscard]] bool has_grown_since_idle(Reading heap) const {
        return heap.allocated - allocated_at_idle_ >= heap.capacity / 16;
    }

    /// The cause of a collection that is due, if any.
    std::optional<CollectionCause> check(Reading heap) {
        if (!is_time_to_check(heap.now)) return std::nullopt;
        next_check_.store(heap.now + delay_, relaxed);
        if (finds_idle(heap)) return CollectionCause::idle;
        if (heap.allocated == allocated_at_end_ || heap.now - last_end_ < period_ ||
            heap.committed < worth_marking) {
            return std::nullopt;
        }
        return CollectionCause::periodic;
    }

private:
    static constexpr std::uint64_t first_repeat = 8;

    static constexpr std::size_t worth_marking = 24 * mib;

    /// Whether the program has all but stopped allocating, and may have left much.
    bool finds_idle(Reading heap) {
        const std::uint64_t lately =
            heap.allocated - std::exchange(allocated_at_check_, heap.allocated);
        if (lately >= heap.capacity / 64) return false;
        // A program can drop much without allocating, so an idle heap looks again, less often.
        const bool has_allocated = has_grown_since_idle(heap);
        if (!has_allocated && ++idle_checks_ < checks_to_repeat_) return false;
        checks_to_repeat_ = has_allocated ? first_repeat : 2 * checks_to_repeat_;
        idle_checks_ = 0;
        return true;
    }

    Duration delay_;
    std::atomic<Duration> next_check_;
    Duration last_end_;
    Duration period_ = 2 * delay_;
    std::uint64_t allocated_at_end_ = 0;
    std::uint64_t allocated_at_check_ = 0;
    std::uint64_t allocated_at_idle_ = 0;
    std::uint64_t idle_checks_ = 0;  // since the last collection for that cause
    std::uint64_t checks_to_repeat_ = first_repeat;
};

}  // namespace tricolor::detail
