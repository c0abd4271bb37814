// Threads that run the tasks of one heap, or of many.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor {

/// Has `task` run once on another thread, after at least `delay`. Any thread may call it, and it
/// must neither wait for the task nor use a heap. A task that is late, or refused by an exception,
/// only leaves more work to the mutators. One that outlives its heap does nothing.
using Executor = std::function<void(std::function<void()> task, Duration delay)>;

namespace detail {

/// Its threads start when tasks wait for them. They end when there has been none for a second,
/// because a process ends only with its last thread.
template <class Os>
class ThreadPool : Stationary {
public:
    ThreadPool(unsigned threads, const Os& os) : os_(os), members_(threads) {}
    ~ThreadPool() { stop(); }

    void post(std::function<void()> task, Duration delay) {
        if (has_lost_threads()) return;
        const std::lock_guard lock(mutex_);
        if (is_stopping_) return;
        tasks_.push_back({std::move(task), Clock::now() + delay});
        staff();
        posted_.notify_one();
    }

    /// Drops the tasks that have not begun, and joins the threads. Later tasks start new ones.
    void stop() {
        const NoCancellation no_cancellation;
        std::unique_lock lock(mutex_);
        is_stopping_ = true;
        tasks_.clear();
        lock.unlock();
        posted_.notify_all();
        for (Member& member : members_) join(member);
        lock.lock();
        is_stopping_ = false;
        process_.store(0, relaxed);
    }

    /// Then it cannot be stopped, and its threads end by themselves.
    [[nodiscard]] bool is_running_caller() {
        const std::lock_guard lock(mutex_);
        return std::any_of(members_.begin(), members_.end(), [this](const Member& member) {
            return member.is_serving && member.id == os_.thread_id();
        });
    }

    /// In the child of a fork that came while it had threads.
    [[nodiscard]] bool has_lost_threads() const {
        const long process = process_.load(relaxed);
        return process != 0 && process != process_id();
    }

private:
    using Clock = std::chrono::steady_clock;

    struct Task {
        std::function<void()> run;
        Clock::time_point due;
    };

    struct Member {
        ThreadPool* pool = nullptr;
        std::optional<typename Os::Thread> thread;
        bool is_serving = false;
        long id = 0;
    };

    void join(Member& member) {
        if (member.thread) os_.join_thread(*std::exchange(member.thread, {}));
    }

    /// Each new thread starts the next, so that a pause pays for one at most.
    void staff() {
        const auto due =
            std::count_if(tasks_.begin(), tasks_.end(),
                          [now = Clock::now()](Task& task) { return task.due <= now; });
        if (is_starting_ || tasks_.empty() || waiting_ >= std::max<std::ptrdiff_t>(due, 1)) return;
        Member* spare = std::find_if(members_.begin(), members_.end(),
                                     [](const Member& member) { return !member.is_serving; });
        if (spare == members_.end()) return;
        const NoCancellation no_cancellation;
        join(*spare);
        process_.store(process_id(), relaxed);
        spare->pool = this;
        spare->thread = os_.start_thread(&run, spare);
        is_starting_ = spare->is_serving = spare->thread.has_value();
    }

    static void* run(void* argument) {
        auto* member = static_cast<Member*>(argument);
        member->pool->serve(*member);
        return nullptr;
    }

    void serve(Member& self) {
        std::unique_lock lock(mutex_);
        is_starting_ = false;
        self.id = os_.thread_id();
        while (wait_for_task(lock)) {
            const auto next = earliest();
            std::function<void()> task = std::move(next->run);
            tasks_.erase(next);
            staff();
            if (!tasks_.empty()) posted_.notify_one();
            lock.unlock();
            std::exchange(task, nullptr)();
            lock.lock();
        }
        self.is_serving = false;
    }

    auto earliest() {
        return std::min_element(tasks_.begin(), tasks_.end(),
                                [](const Task& a, const Task& b) { return a.due < b.due; });
    }

    /// Returns false if the thread is to end.
    bool wait_for_task(std::unique_lock<std::mutex>& lock) {
        const Clock::time_point dismissal = Clock::now() + std::chrono::seconds(1);
        while (!is_stopping_) {
            const Clock::time_point until = tasks_.empty() ? dismissal : earliest()->due;
            if (until <= Clock::now()) return !tasks_.empty();
            ++waiting_;
            posted_.wait_until(lock, until);
            --waiting_;
        }
        return false;
    }

    [[TRICOLOR_OVERLAPS]] Os os_;
    std::atomic<long> process_ = 0;
    std::mutex mutex_;
    ConditionVariable posted_;
    std::vector<Task> tasks_;
    FixedArray<Member> members_;
    std::ptrdiff_t waiting_ = 0;
    bool is_starting_ = false;
    bool is_stopping_ = false;
};

}  // namespace detail

/// An `Executor` for heaps to share. Its copies are handles to the same threads, which end with
/// the last of them. In the child of a fork it runs nothing.
template <OsLayer Os = SystemOs>
class WorkerPool {
    using Threads = detail::ThreadPool<Os>;

public:
    explicit WorkerPool(unsigned threads, const Os& os = {})
        : threads_(new Threads(threads, os), [](Threads* pool) {
              if (!pool->has_lost_threads() && !pool->is_running_caller()) delete pool;
          }) {}

    void operator()(std::function<void()> task, Duration delay) const {
        threads_->post(std::move(task), delay);
    }

private:
    std::shared_ptr<Threads> threads_;
};

}  // namespace tricolor
