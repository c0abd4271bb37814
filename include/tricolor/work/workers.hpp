// A heap's way to other threads, and the sharing out of a pause's work among them.
#pragma once

#include <cstdint>
#include <mutex>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/base/process.hpp>
#include <tricolor/work/crew.hpp>

namespace tricolor::engine {

template <class Os>
class Workers {
public:
    using Job = FunctionRef<void(unsigned worker)>;

    /// The thread that calls `run` is one of those `in_pauses`. Unless an executor is `given`, the
    /// heap has threads of its own.
    Workers(unsigned in_pauses, unsigned concurrent, const Executor& given,
            detail::ForkWatch& fork_watch, const Os& os)
        : last_job_(in_pauses),
          own_threads_(given ? 0 : in_pauses - 1 + concurrent, os),
          executor([this, &given, &fork_watch](std::function<void()> task, Duration delay) {
              if (!given) return own_threads_.post(std::move(task), delay);
              fork_watch.expect_threads();
              given(std::move(task), delay);
          }),
          helpers(in_pauses - 1, {}, executor, [this](unsigned index) { help(index + 1); }) {}

    /// Runs `job` here as worker 0, and on each thread that wakes before that call returns. So a
    /// job must share out its work by claiming, and a slow wake-up never lengthens a pause.
    void run(Job job) {
        std::unique_lock lock(mutex_);
        job_ = &job;
        ++jobs_;
        lock.unlock();
        helpers.call();
        job(0);
        lock.lock();
        job_ = nullptr;
        finished_.wait(lock, [this] { return running_ == 0; });
    }

    /// Runs it here alone, unless there is so much to do that another thread could wake in time.
    void run_if(bool is_much, Job job) { is_much ? run(job) : job(0); }

    /// Once no crew is working.
    void join() { own_threads_.stop(); }

private:
    void help(unsigned worker) {
        std::unique_lock lock(mutex_);
        const Job* job = job_;
        if (job == nullptr || std::exchange(last_job_[worker], jobs_) == jobs_) return;
        ++running_;
        lock.unlock();
        (*job)(worker);
        lock.lock();
        if (--running_ == 0) finished_.notify_one();
    }

    std::mutex mutex_;
    ConditionVariable finished_;
    const Job* job_ = nullptr;
    std::uint64_t jobs_ = 0;
    FixedArray<std::uint64_t> last_job_;  // of each worker
    unsigned running_ = 0;
    detail::ThreadPool<Os> own_threads_;

public:
    const Executor executor;
    detail::Crew helpers;
};

}  // namespace tricolor::engine
