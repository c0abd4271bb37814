// A work-stealing deque of fixed capacity, after Chase and Lev.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include <tricolor/base/atomic.hpp>

namespace tricolor::detail {

/// One owner pushes and pops at the bottom; any thread steals from the top.
///
/// The owner lowers `bottom_` and then reads `top_`; a thief reads `top_` and then `bottom_`. All
/// four are sequentially consistent, so only the last task can be wanted by both, and the
/// compare-and-swap on `top_` decides who gets it.
template <class Task, std::size_t Capacity>
class Deque {
    static_assert(std::has_single_bit(Capacity), "a deque's capacity must be a power of two");
    static_assert(std::atomic<Task>::is_always_lock_free, "a task must fit in one atomic word");

public:
    /// Leaves the cells alone, so that a worker which never has a task costs no memory.
    Deque() {}  // NOLINT(modernize-use-equals-default)

    [[nodiscard]] bool push(Task task) {
        const std::int64_t bottom = bottom_.load(relaxed);
        // Pairs with a thief's swap: it has read the cell that is about to be reused.
        if (bottom - top_.load(acquire) >= std::int64_t{Capacity}) return false;
        cell(bottom).store(task, relaxed);
        bottom_.store(bottom + 1, release);  // pairs with the load in `steal`
        return true;
    }

    std::optional<Task> pop() {
        const std::int64_t last = bottom_.load(relaxed) - 1;
        if (last < top_.load(relaxed)) return std::nullopt;
        bottom_.store(last, seq_cst);
        std::int64_t top = top_.load(seq_cst);
        if (top < last) return cell(last).load(relaxed);
        const bool won = top == last && top_.compare_exchange_strong(top, top + 1, seq_cst);
        bottom_.store(last + 1, release);  // as in `push`
        return won ? std::optional(cell(last).load(relaxed)) : std::nullopt;
    }

    /// Also comes back empty when it loses a race.
    std::optional<Task> steal() {
        std::int64_t top = top_.load(seq_cst);
        if (top >= bottom_.load(seq_cst)) return std::nullopt;
        const Task task = cell(top).load(relaxed);
        if (!top_.compare_exchange_strong(top, top + 1, seq_cst)) return std::nullopt;
        return task;
    }

    /// Exact only while no other thread is using the deque.
    [[nodiscard]] std::size_t size() const {
        const std::int64_t top = top_.load(relaxed);
        const std::int64_t bottom = bottom_.load(relaxed);
        return bottom > top ? static_cast<std::size_t>(bottom - top) : 0;
    }

private:
    std::atomic_ref<Task> cell(std::int64_t position) {
        return std::atomic_ref<Task>(cells_[static_cast<std::size_t>(position) % Capacity]);
    }

    alignas(cache_line_bytes) std::atomic<std::int64_t> top_ = 0;
    alignas(cache_line_bytes) std::atomic<std::int64_t> bottom_ = 0;
    alignas(std::atomic_ref<Task>::required_alignment) std::array<Task, Capacity> cells_;
};

}  // namespace tricolor::detail
