// The threads that share the work of a pause.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/work/thread_group.hpp>

namespace tricolor::detail {

template <class Os>
class WorkerPool {
public:
    using Job = FunctionRef<void(unsigned worker)>;

    /// The thread that calls `run` is one of the `workers`. The others end once `is_deserted()`.
    WorkerPool(unsigned workers, std::function<bool()> is_deserted, const Os& os)
        : is_deserted_(std::move(is_deserted)),
          threads_(
              workers - 1, [this](unsigned index) { serve(index + 1); }, os) {}
    ~WorkerPool() { close(); }

    /// From now on jobs run on their callers alone.
    void close() {
        const std::lock_guard lock(mutex_);
        threads_.close();
        posted_.notify_all();
    }

    /// After `close`, when no job can be posted.
    void join() { threads_.join(); }

    /// Runs `job` here as worker 0, and on each thread that wakes before that call returns. So a
    /// job must share out its work by claiming, and a slow wake-up never lengthens a pause.
    void run(Job job) {
        threads_.start();
        std::unique_lock lock(mutex_);
        job_ = &job;
        ++jobs_posted_;
        lock.unlock();
        posted_.notify_all();
        job(0);
        lock.lock();
        job_ = nullptr;
        finished_.wait(lock, [this] { return running_ == 0; });
    }

    /// In the child of a fork, between jobs.
    void forget_threads() {
        threads_.forget_threads();
        renew(mutex_, posted_, finished_);
    }

private:
    void serve(unsigned worker) {
        std::unique_lock lock(mutex_);
        for (std::uint64_t served = 0;;) {
            const auto is_called = [&] {
                return threads_.is_dismissed() || (job_ != nullptr && served != jobs_posted_);
            };
            while (worker == 1 && !posted_.wait_for(lock, desertion_interval, is_called)) {
                lock.unlock();
                const bool is_deserted = is_deserted_();
                lock.lock();
                if (is_deserted && threads_.dismiss()) posted_.notify_all();
            }
            posted_.wait(lock, is_called);
            if (threads_.is_dismissed()) return;
            served = jobs_posted_;
            const Job* job = job_;
            ++running_;
            lock.unlock();
            (*job)(worker);
            lock.lock();
            if (--running_ == 0) finished_.notify_one();
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_;
    std::condition_variable finished_;
    const Job* job_ = nullptr;
    std::uint64_t jobs_posted_ = 0;
    unsigned running_ = 0;
    std::function<bool()> is_deserted_;
    ThreadGroup<Os> threads_;  // last: the threads use everything above
};

}  // namespace tricolor::detail
