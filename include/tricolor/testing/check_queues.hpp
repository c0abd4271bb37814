// Checks of a set of task queues and of a SATB log, each on its own.
#pragma once

#include <tricolor/mark/satb_queue_set.hpp>
#include <tricolor/testing/report.hpp>
#include <tricolor/testing/threads.hpp>
#include <tricolor/work/task_queue_set.hpp>

namespace tricolor::detail::kit {

/// Works off a tree of tasks on `workers` threads. One more worker leaves its tasks behind.
template <class Queues>
void check_each_task_is_taken_once(Queues& queues, unsigned workers, testing::Report& report) {
    constexpr std::uint64_t tasks = 100'000;
    constexpr std::uint64_t roots = 20'000;  // more than a bounded queue is likely to hold
    std::vector<std::atomic<unsigned>> taken(tasks);
    // Each task leads to four more. One that is refused is done on the spot.
    const std::function<void(unsigned, std::uint64_t)> run = [&](unsigned worker,
                                                                 std::uint64_t task) {
        const bool is_first = task < tasks && taken[static_cast<std::size_t>(task)]++ == 0;
        if (!report.expect(is_first, "a task was given out twice, or never pushed")) return;
        const std::uint64_t first = roots + 4 * task;
        for (std::uint64_t next = first; next < std::min(tasks, first + 4); ++next) {
            if (!queues.push(worker, next)) run(worker, next);
        }
    };
    queues.enter();
    for (std::uint64_t task = 0; task < roots; ++task) {
        if (!queues.push(workers, task)) run(workers, task);
    }
    queues.leave();

    const auto never = [] { return false; };
    on_threads(workers, [&](unsigned worker) {
        queues.enter();
        do {
            std::optional<std::uint64_t> task;
            while ((task = queues.pop(worker)) || (task = queues.steal(worker))) run(worker, *task);
        } while (queues.offer_termination(never, never) == Termination::more_work);
        report.expect(queues.empty(), "termination came while a task was left");
    });
    for (const std::atomic<unsigned>& times : taken) report.expect(times == 1, "a task was lost");
}

}  // namespace tricolor::detail::kit

namespace tricolor::testing {

/// `Queues` holds tasks of type `std::uint64_t`.
template <class Queues, class Os = SystemOs>
Report check_task_queue_set(const Os& os = {}) requires
    TaskQueueSetPart<Queues, std::uint64_t, Os> {
    constexpr unsigned workers = 4;
    Report report;
    Queues queues(workers + 1, os);
    report.expect(queues.empty() && !queues.pop(0) && !queues.steal(0), "new queues are not empty");

    for (int round = 0; round < 2; ++round) {
        detail::kit::check_each_task_is_taken_once(queues, workers, report);
        for (unsigned worker = 0; worker <= workers; ++worker)
            report.expect(queues.size(worker) == 0, "size counts a task that is gone");
        queues.reset();
    }

    const auto always = [] { return true; };
    const auto never = [] { return false; };
    queues.enter();
    if (report.expect(queues.offer_termination(always, never) == Termination::more_work,
                      "termination came although there was other work")) {
        queues.enter();
        report.expect(queues.offer_termination(never, always) == Termination::gave_up,
                      "an offer does not give up while another worker is busy");
        queues.leave();
    }
    return report;
}

template <class Log, class Os = SystemOs>
requires SATBQueueSetPart<Log, Os> Report check_satb_queue_set(const Os& os = {}) {
    constexpr unsigned mutators = 3;
    Report report;
    Log log(os);
    // Each entry is the address of its own count. The filter drops one in five.
    std::vector<std::atomic<unsigned>> seen(300'000);
    const auto keep = [&](void* entry) {
        return (static_cast<std::atomic<unsigned>*>(entry) - seen.data()) % 5 != 0;
    };
    const auto use = [](std::span<void* const> entries) {
        for (void* entry : entries) ++*static_cast<std::atomic<unsigned>*>(entry);
    };

    std::array<typename Log::Queue, mutators> queues{};
    const auto set_active = [&](bool active) {
        log.set_active(active);
        for (auto& queue : queues) {
            log.synchronize(queue);
            report.expect(queue.active() == active, "a queue does not follow set_active");
        }
    };
    set_active(true);
    const auto consume_all = [&] {
        while (report.passed() && log.waiting() != 0)
            report.expect(log.consume(use), "waiting counts what consume does not give");
        report.expect(!log.consume(use), "consume returns true although waiting is 0");
    };
    // One entry alone, which fills no buffer.
    log.enqueue(queues[0], &seen[1], keep, use);
    log.flush(queues[0], keep, use);
    consume_all();
    report.expect(seen[1].exchange(0) != 0, "an entry was lost: flush has to hand over all");

    std::atomic<unsigned> logging = mutators;
    detail::kit::on_threads(mutators + 2, [&](unsigned index) {
        if (index >= mutators) {
            while (logging != 0) {
                if (!log.consume(use)) std::this_thread::yield();
            }
            return;
        }
        for (std::size_t i = index; i < seen.size(); i += mutators)
            log.enqueue(queues[index], &seen[i], keep, use);
        log.flush(queues[index], keep, use);
        --logging;
    });
    consume_all();
    for (std::atomic<unsigned>& times : seen) {
        report.expect(times != 0 || !keep(&times), "an entry was lost");
        report.expect(times <= 1, "an entry was given out twice");
    }
    set_active(false);
    return report;
}

}  // namespace tricolor::testing
