// A condition variable on Windows' own. MinGW's would adopt a mutator that `CreateThread` started,
// which could then deadlock as it ends: see windows_threads.hpp.
#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

#include <tricolor/base/stationary.hpp>
#include <tricolor/base/systems/windows_api.hpp>

namespace tricolor::engine {

/// As `std::condition_variable`, but it must outlive the calls of its waiters.
class ConditionVariable : Stationary {
    using Lock = std::unique_lock<std::mutex>;
    using Clock = std::chrono::steady_clock;

public:
    void notify_one() { wake(WakeConditionVariable); }
    void notify_all() { wake(WakeAllConditionVariable); }

    void wait(Lock& lock, const auto& is_done) {
        while (!is_done()) sleep(lock, detail::windows::forever);
    }

    /// This and the next may return early.
    void wait_for(Lock& lock, Clock::duration time) {
        const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(time).count();
        sleep(lock, static_cast<unsigned long>(std::clamp<long long>(milliseconds, 0, 1 << 30)));
    }
    void wait_until(Lock& lock, Clock::time_point end) { wait_for(lock, end - Clock::now()); }

    bool wait_for(Lock& lock, Clock::duration time, const auto& is_done) {
        const Clock::time_point end = Clock::now() + time;
        while (!is_done() && Clock::now() < end) wait_until(lock, end);
        return is_done();
    }

private:
    /// The guard is held from before `lock` is released until the thread sleeps, so no wake is
    /// lost.
    void sleep(Lock& lock, unsigned long milliseconds) {
        AcquireSRWLockExclusive(guard());
        lock.unlock();
        SleepConditionVariableSRW(condition(), guard(), milliseconds, 0);
        ReleaseSRWLockExclusive(guard());
        lock.lock();
    }

    void wake(void (*some)(_RTL_CONDITION_VARIABLE*)) {
        AcquireSRWLockExclusive(guard());
        some(condition());
        ReleaseSRWLockExclusive(guard());
    }

    _RTL_SRWLOCK* guard() { return reinterpret_cast<_RTL_SRWLOCK*>(&guard_); }
    _RTL_CONDITION_VARIABLE* condition() {
        return reinterpret_cast<_RTL_CONDITION_VARIABLE*>(&condition_);
    }

    void* guard_ = nullptr;
    void* condition_ = nullptr;
};

}  // namespace tricolor::engine
