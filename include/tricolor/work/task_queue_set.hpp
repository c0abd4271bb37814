// Work-stealing queues for a set of workers, with a shared overflow stack and a terminator.
#pragma once

#include <algorithm>
#include <optional>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/observe/events.hpp>
#include <tricolor/work/buffer_exchange.hpp>
#include <tricolor/work/deque.hpp>
#include <tricolor/work/terminator.hpp>

namespace tricolor {

/// What a heap needs of `Parts::TaskQueueSet<Task, Os>`, which it makes from `(workers, os)`. A
/// task is one trivially copyable word. Each worker number belongs to one thread at a time.
///
/// - `push(worker, task)` may refuse, by returning false. It must not throw. A task that it takes
///   is given out exactly once, by `pop` or `steal`, and the taker sees all that came before the
///   push.
/// - `pop(worker)` gives one of the worker's own tasks, and `steal(worker)` any other. Either may
///   come back empty in a race. Between them they reach every task, even if its worker has left.
/// - `size(worker)` counts what others could steal from it, and `empty()` tells of all tasks.
///   Both are hints while workers are busy, and exact otherwise.
/// - `enter`, `leave` and `offer_termination` are those of a `Terminator` that also looks at
///   `empty()`.
/// - `stats(worker)` and `reset()` come while no worker is busy, and `reset` only when empty.
///
/// A worker keeps its newest tasks on a private stack, of up to 1024 or an optional `capacity`.
/// With `static constexpr bool orders_tasks = true` it keeps none, and so works in the order of
/// `pop`.
template <class Queues, class Task, class Os = SystemOs>
concept TaskQueueSetPart = requires(Queues queues, const Queues reader, const Os os, Task task,
                                    unsigned worker, bool (&condition)()) {
    Queues(worker, os);
    { queues.push(worker, task) } -> std::same_as<bool>;
    { queues.pop(worker) } -> std::same_as<std::optional<Task>>;
    { queues.steal(worker) } -> std::same_as<std::optional<Task>>;
    { reader.size(worker) } -> std::same_as<std::size_t>;
    { reader.empty() } -> std::same_as<bool>;
    queues.enter();
    queues.leave();
    { queues.offer_termination(condition, condition) } -> std::same_as<Termination>;
    { reader.stats(worker) } -> std::convertible_to<QueueStats>;
    queues.reset();
};

/// A worker number belongs to one thread at a time. A worker calls `enter`, takes and pushes tasks,
/// and ends with `leave` or with an offer of termination. Tasks that it leaves behind are stolen.
template <class Task, std::size_t Capacity = 4096, OsLayer Os = SystemOs>
class TaskQueueSetT {
    static_assert(Capacity >= 4, "a task queue needs room for at least 4 tasks");

public:
    static constexpr std::size_t capacity = Capacity;

    explicit TaskQueueSetT(unsigned workers, const Os& os = {})
        : queues_(workers), overflow_(SIZE_MAX, os) {}

    [[nodiscard]] unsigned workers() const { return static_cast<unsigned>(queues_.size()); }

    /// Returns false if the deque is full and the overflow stack was refused memory. The task is
    /// then still the caller's, and no other is lost.
    [[nodiscard]] bool push(unsigned worker, Task task) {
        Queue& own = queues_[worker];
        if (!own.deque.push(task) && !(spill(own) && own.deque.push(task))) {
            ++own.stats.refusals;
            return false;
        }
        ++own.stats.pushes;
        own.stats.deque_high_water =
            std::max<std::uint64_t>(own.stats.deque_high_water, own.deque.size());
        return true;
    }

    /// The newest task of the worker's own deque, or else one from the overflow stack.
    std::optional<Task> pop(unsigned worker) {
        Queue& own = queues_[worker];
        std::optional<Task> task = own.deque.pop();
        while (!task && refill(own)) task = own.deque.pop();
        if (task) ++own.stats.pops;
        return task;
    }

    /// The oldest task of another worker. Tries each of them once, the last victim first.
    std::optional<Task> steal(unsigned worker) {
        Queue& own = queues_[worker];
        for (unsigned i = 0; i < workers(); ++i) {
            const unsigned distance = (own.victim_distance + i) % workers();
            if (distance == 0) continue;
            ++own.stats.steal_attempts;
            if (const auto task = queues_[(worker + distance) % workers()].deque.steal()) {
                own.victim_distance = distance;
                ++own.stats.steals;
                return task;
            }
        }
        return std::nullopt;
    }

    /// The tasks in this worker's deque. Like `empty`, only a hint while workers are busy.
    [[nodiscard]] std::size_t size(unsigned worker) const { return queues_[worker].deque.size(); }

    [[nodiscard]] bool empty() const {
        if (overflow_.waiting() != 0) return false;
        for (const Queue& queue : queues_) {
            if (queue.deque.size() != 0) return false;
        }
        return true;
    }

    void enter() { terminator_.enter(); }
    void leave() { terminator_.leave(); }

    /// For a worker that holds no task. `has_other_work()` tells of work outside these queues.
    template <class HasOtherWork, class GiveUp>
    Termination offer_termination(HasOtherWork&& has_other_work, GiveUp&& give_up) {
        return terminator_.offer([&] { return has_other_work() || !empty(); }, give_up);
    }
    Termination offer_termination() {
        return offer_termination([] { return false; }, [] { return false; });
    }

    // The rest is for when no worker is busy.

    [[nodiscard]] const QueueStats& stats(unsigned worker) const { return queues_[worker].stats; }

    [[nodiscard]] QueueStats total_stats() const {
        QueueStats total;
        for (const Queue& queue : queues_) total += queue.stats;
        return total;
    }

    /// Zeroes the statistics, and frees most of what the overflow stack has grown to.
    void reset() {
        for (Queue& queue : queues_) queue.stats = {};
        overflow_.trim(queues_.size());
    }

private:
    static constexpr std::size_t batch = Capacity / 2;

    struct Queue {
        Queue() {}  // NOLINT(modernize-use-equals-default): as for the deque

        detail::Deque<Task, Capacity> deque;
        QueueStats stats;
        unsigned victim_distance = 1;
    };

    [[TRICOLOR_NOINLINE]] bool spill(Queue& own) {
        const bool spilled = overflow_.produce([&](std::span<Task> chunk) {
            std::size_t count = 0;
            for (; count < chunk.size(); ++count) {
                const std::optional<Task> task = own.deque.pop();
                if (!task) break;
                chunk[count] = *task;
            }
            own.stats.spills += count;
            return count;
        });
        own.stats.overflow_high_water =
            std::max<std::uint64_t>(own.stats.overflow_high_water, overflow_.waiting() * batch);
        return spilled;
    }

    bool refill(Queue& own) {
        return overflow_.consume([&](std::span<const Task> chunk) {
            for (const Task task : chunk) {
                engine::require(own.deque.push(task), "a batch does not fit in an empty deque");
            }
        });
    }

    engine::FixedArray<Queue> queues_;
    detail::BufferExchange<Task, batch, Os> overflow_;
    Terminator terminator_;
};

}  // namespace tricolor
