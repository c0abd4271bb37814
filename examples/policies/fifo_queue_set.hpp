// Task queues that are first in, first out, so that marking and copying go breadth first.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include <tricolor/tricolor.hpp>

namespace example {

template <class Task, class Os = tricolor::SystemOs>
class FifoQueueSet {
public:
    /// Or a worker would keep its newest tasks on a private stack.
    static constexpr bool orders_tasks = true;

    FifoQueueSet(unsigned workers, const Os& /*os*/) : queues_(workers) {}

    bool push(unsigned worker, Task task) {
        Queue& own = queues_[worker];
        const std::lock_guard lock(own.mutex);
        const bool is_taken = tricolor::engine::try_allocating([&] { own.tasks.push_back(task); });
        own.size.store(own.tasks.size(), std::memory_order_relaxed);
        ++(is_taken ? own.stats.pushes : own.stats.refusals);
        return is_taken;
    }

    std::optional<Task> pop(unsigned worker) {
        return take_oldest(queues_[worker], queues_[worker].stats.pops);
    }

    std::optional<Task> steal(unsigned worker) {
        for (Queue& victim : queues_) {
            if (&victim == &queues_[worker]) continue;
            ++queues_[worker].stats.steal_attempts;
            if (const std::optional<Task> task = take_oldest(victim, queues_[worker].stats.steals))
                return task;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::size_t size(unsigned worker) const { return queues_[worker].size; }
    [[nodiscard]] bool empty() const {
        return std::all_of(queues_.begin(), queues_.end(),
                           [](const Queue& queue) { return queue.size == 0; });
    }

    void enter() { terminator_.enter(); }
    void leave() { terminator_.leave(); }
    tricolor::Termination offer_termination(auto&& has_other_work, auto&& give_up) {
        return terminator_.offer([&] { return has_other_work() || !empty(); }, give_up);
    }

    [[nodiscard]] tricolor::QueueStats stats(unsigned worker) const {
        return queues_[worker].stats;
    }
    void reset() {
        for (Queue& queue : queues_) queue.stats = {};
    }

private:
    struct alignas(64) Queue {
        std::mutex mutex;
        std::deque<Task> tasks;
        std::atomic<std::size_t> size = 0;  // to be read without the lock
        tricolor::QueueStats stats;         // its worker's alone
    };

    static std::optional<Task> take_oldest(Queue& queue, std::uint64_t& count) {
        const std::lock_guard lock(queue.mutex);
        if (queue.tasks.empty()) return std::nullopt;
        const Task task = queue.tasks.front();
        queue.tasks.pop_front();
        queue.size.store(queue.tasks.size(), std::memory_order_relaxed);
        ++count;
        return task;
    }

    std::vector<Queue> queues_;
    tricolor::Terminator terminator_;
};

template <class Base = tricolor::DefaultParts>
struct WithFifoQueues : Base {
    template <class Task, class AnyOs>
    using TaskQueueSet = FifoQueueSet<Task, AnyOs>;
};

}  // namespace example
