// Locks that a thread can wait for without holding up a collection.
#pragma once

#include <condition_variable>
#include <mutex>

#include <tricolor/managed/heap.hpp>

namespace tricolor::managed {

/// As `std::mutex`. No destructor of a collected object runs on a thread while that holds one.
class Mutex {
public:
    void lock() {
        detail::Context* self = detail::context_if_attached();
        if (self != nullptr && !self->is_blocked()) self->mutator.poll();
        if (try_lock()) return;
        if (self != nullptr) ++self->held_mutexes;
        const Blocked blocked;
        mutex_.lock();
    }

    bool try_lock() {
        if (!mutex_.try_lock()) return false;
        if (detail::Context* self = detail::context_if_attached()) ++self->held_mutexes;
        return true;
    }

    /// May run destructors.
    void unlock() {
        mutex_.unlock();
        detail::Context* self = detail::context_if_attached();
        if (self == nullptr) return;
        detail::require(self->held_mutexes-- != 0,
                        "a gc::Mutex was locked before its thread attached");
        detail::attend();
    }

private:
    friend class ConditionVariable;

    std::mutex mutex_;
};

/// As `std::condition_variable`. A predicate may use the heap.
class ConditionVariable {
    using Lock = std::unique_lock<Mutex>;

public:
    void notify_one() noexcept { condition_.notify_one(); }
    void notify_all() noexcept { condition_.notify_all(); }

    void wait(Lock& lock) {
        Waiting waiting(lock);
        condition_.wait(waiting.native);
    }

    void wait(Lock& lock, auto is_done) {
        while (!is_done()) wait(lock);
    }

    std::cv_status wait_until(Lock& lock, auto deadline) {
        Waiting waiting(lock);
        return condition_.wait_until(waiting.native, deadline);
    }

    bool wait_until(Lock& lock, auto deadline, auto is_done) {
        while (!is_done()) {
            if (wait_until(lock, deadline) == std::cv_status::timeout) return is_done();
        }
        return true;
    }

    auto wait_for(Lock& lock, auto duration, auto... is_done) {
        return wait_until(lock, std::chrono::steady_clock::now() + duration, is_done...);
    }

private:
    struct Waiting {
        explicit Waiting(Lock& lock) : native(lock.mutex()->mutex_, std::adopt_lock) {}
        ~Waiting() { native.release(); }

        std::unique_lock<std::mutex> native;
        Blocked blocked;
    };

    std::condition_variable condition_;
};

}  // namespace tricolor::managed
