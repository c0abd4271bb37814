// Numbered workers that borrow an executor's threads, and give them back when they run out of work.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/work/worker_pool.hpp>

namespace tricolor::detail {

/// Each member has one task at most, so its number belongs to one thread at a time.
class Crew : Stationary {
public:
    Crew(unsigned members, Duration delay, const Executor& executor,
         std::function<void(unsigned)> work)
        : shared_(new Shared{executor, delay, std::move(work), FixedArray<Member>(members)}) {}

    ~Crew() {
        close();
        wait();
    }

    /// Has each member begin its work once more, after the delay.
    void call() {
        const std::lock_guard lock(shared_->mutex);
        if (shared_->is_closed || shared_->is_suspended) return;
        shared_->is_called.store(true, relaxed);
        for (unsigned number = 0; number < shared_->members.size(); ++number) {
            Member& member = shared_->members[number];
            if (!std::exchange(member.is_called, true) && !member.is_working) post(shared_, number);
        }
    }

    [[nodiscard]] bool is_working() const { return shared_->working.load(acquire) != 0; }
    /// A hint that another `call` would change nothing.
    [[nodiscard]] bool is_called() const { return shared_->is_called.load(relaxed); }

    /// No member begins work after this, and the executor is not used again.
    void close() {
        const std::lock_guard lock(shared_->mutex);
        shared_->is_closed = true;
    }

    void wait() {
        const NoCancellation no_cancellation;
        std::unique_lock lock(shared_->mutex);
        shared_->finished.wait(lock, [this] { return !is_working(); });
    }

    /// Around a fork. Calls that have not been answered are forgotten.
    void suspend() {
        {
            const std::lock_guard lock(shared_->mutex);
            shared_->is_suspended = true;
            ++shared_->round;
        }
        wait();
    }

    void resume(bool in_child) {
        if (in_child) renew(shared_->mutex, shared_->finished);
        const std::lock_guard lock(shared_->mutex);
        for (Member& member : shared_->members) member = {};
        shared_->is_called.store(false, relaxed);
        shared_->is_suspended = false;
    }

private:
    struct Member {
        bool is_called = false;
        bool is_working = false;
    };

    /// Tasks hold it, because an executor may keep them for longer than the heap lasts.
    struct Shared {
        const Executor& executor;
        const Duration delay;
        const std::function<void(unsigned)> work;
        FixedArray<Member> members;
        std::mutex mutex{};
        ConditionVariable finished{};
        std::atomic<unsigned> working = 0;
        std::atomic<bool> is_called = false;  // all of the members
        std::uint64_t round = 0;
        bool is_suspended = false;
        bool is_closed = false;
    };

    /// With the lock held.
    static void post(const std::shared_ptr<Shared>& shared, unsigned number) {
        const NoCancellation no_cancellation;
        const auto hand_over = [&] {
            shared->executor(
                [shared, number, round = shared->round] { answer(shared, number, round); },
                shared->delay);
        };
        if (completes<std::exception>(hand_over)) return;
        shared->members[number].is_called = false;
        shared->is_called.store(false, relaxed);
    }

    static void answer(const std::shared_ptr<Shared>& shared, unsigned number,
                       std::uint64_t round) {
        const NoCancellation no_cancellation;
        std::unique_lock lock(shared->mutex);
        const auto is_wanted = [&] { return !shared->is_closed && shared->round == round; };
        if (!is_wanted()) return;
        Member& member = shared->members[number];
        member = {.is_working = true};
        shared->is_called.store(false, relaxed);
        shared->working.fetch_add(1, relaxed);
        lock.unlock();
        shared->work(number);
        lock.lock();
        member.is_working = false;
        if (member.is_called && is_wanted()) post(shared, number);
        if (shared->working.fetch_sub(1, release) == 1) shared->finished.notify_all();
    }

    std::shared_ptr<Shared> shared_;
};

}  // namespace tricolor::detail
