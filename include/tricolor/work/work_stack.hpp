// A worker's private tasks, in front of its work-stealing deque.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include <tricolor/base/address.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::engine {

/// Pushing and popping take no atomic operation. Tasks that the queues have no memory for go to
/// the caller's `refused(task)`.
template <class Task, class Queues>
struct WorkStack : Stationary {
    /// Every task is to pass through the queues; see `requeue`.
    static constexpr bool keeps_order = requires { requires Queues::orders_tasks; };
    static constexpr std::size_t capacity = [] {
        if constexpr (requires { Queues::capacity; })
            return std::clamp<std::size_t>(Queues::capacity, 4, 1024);
        return std::size_t{1024};
    }();
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t batch =
        std::min<std::size_t>(capacity / 2, 64);

    unsigned id = 0;
    /// Not zeroed, so that they cost no memory until they are used.
    std::array<Task, capacity> tasks;
    Task* top = tasks.data();

    [[nodiscard]] Task* bottom() { return tasks.data(); }
    [[nodiscard]] Task* limit() { return tasks.data() + capacity; }
    [[nodiscard]] std::size_t depth() const { return static_cast<std::size_t>(top - tasks.data()); }

    /// Moves tasks to the deque. The oldest go, because they tend to lead to the most work.
    template <class Refused>
    void publish(Queues& queues, std::size_t oldest, Refused&& refused) {
        for (const Task task : std::span(bottom(), oldest)) {
            if (!queues.push(id, task)) [[unlikely]] {
                refused(task);
            }
        }
        if (oldest != 0) top = std::copy(bottom() + oldest, top, bottom());
    }

    /// Keeps something in the deque for others to steal.
    template <class Refused>
    void share(Queues& queues, Refused&& refused) {
        if (queues.size(id) == 0) publish(queues, std::min(depth() / 2, batch), refused);
    }

    /// Fills an empty stack from the worker's own deque, or the overflow stack. It takes at most
    /// half of the deque, or it would take back at once all that it has shared.
    bool take_own(Queues& queues) {
        const std::size_t wanted =
            keeps_order ? 1 : std::clamp<std::size_t>(queues.size(id) / 2, 1, batch);
        while (depth() < wanted) {
            const auto task = queues.pop(id);
            if (!task) break;
            *top++ = *task;
        }
        std::reverse(bottom(), top);
        return depth() != 0;
    }

    /// Leaves on the stack only the task that the queues give next. Returns false if there is none.
    template <class Refused>
    bool requeue(Queues& queues, Refused&& refused) {
        publish(queues, depth(), refused);
        return take_own(queues);
    }

    bool steal(Queues& queues) {
        const auto task = queues.steal(id);
        if (task) *top++ = *task;
        return task.has_value();
    }
};

}  // namespace tricolor::engine
