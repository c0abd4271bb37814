// The OS threads of a program: starting them, letting them wait for each other, and stopping them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "front/errors.hpp"
#include "front/system.hpp"

namespace scheme {

/// It knows nothing of the heap, so a mutator waits in it inside `Blocked`.
class Threads {
public:
    Threads() = default;
    Threads(const Threads&) = delete;
    Threads& operator=(const Threads&) = delete;
    ~Threads() { stop_and_join(); }

    /// `body` must not throw. Throws `std::system_error` if the system refuses a thread.
    template <class Body>
    void start(Body body) {
        const std::lock_guard lock(mutex_);
        check_stop();
        make_reads_interruptible();
        std::list<std::thread> added(1);
        added.front() = std::thread([this, self = added.begin(), run = std::move(body)]() mutable {
            run();
            retire(self);
        });
        running_.splice(running_.end(), added);
    }

    /// Makes every thread throw `Stop`, at its next call or in its wait. The first status counts.
    void stop(int status) {
        const std::lock_guard lock(mutex_);
        if (is_stopping_) return;
        status_ = status;
        is_stopping_ = true;
        wake_all();
        interrupt_reads();
    }

    [[gnu::always_inline]] void check_stop() const {
        if (is_stopping_.load(std::memory_order_relaxed)) [[unlikely]]
            throw_stop();
    }

    /// Returns the status of the program. Every mutator of the calling thread must be `Blocked`.
    int stop_and_join() {
        stop(0);
        std::unique_lock lock(mutex_);
        none_running_.wait(lock, [this] { return running_.empty(); });
        if (last_retired_.joinable()) last_retired_.join();
        return status_;
    }

    // To wait for a condition, take a ticket, test the condition, and wait with the ticket. A
    // `wake` with the same key after the ticket was taken ends the wait, and so may others.

    std::uint32_t ticket(std::uint64_t key) {
        Bucket& bucket = bucket_of(key);
        const std::lock_guard lock(bucket.mutex);
        return bucket.wakings;
    }

    void wait(std::uint64_t key, std::uint32_t ticket, std::chrono::duration<double> limit) {
        Bucket& bucket = bucket_of(key);
        std::unique_lock lock(bucket.mutex);
        bucket.woken.wait_for(lock, limit,
                              [&] { return bucket.wakings != ticket || is_stopping_; });
        check_stop();
    }

    void wake(std::uint64_t key) {
        Bucket& bucket = bucket_of(key);
        const std::lock_guard lock(bucket.mutex);
        ++bucket.wakings;
        bucket.woken.notify_all();
    }

    void wake_all() {
        for (std::size_t key = 0; key < buckets_.size(); ++key) wake(key);
    }

private:
    struct alignas(64) Bucket {
        std::mutex mutex;
        std::condition_variable woken;
        std::uint32_t wakings = 0;
    };

    Bucket& bucket_of(std::uint64_t key) {
        return buckets_[static_cast<std::size_t>(key % buckets_.size())];
    }
    [[noreturn, gnu::noinline]] static void throw_stop() { throw Stop(); }

    /// Each thread joins the one that ended before it, so that ended threads do not pile up.
    void retire(std::list<std::thread>::iterator self) {
        std::unique_lock lock(mutex_);
        std::thread previous = std::exchange(last_retired_, std::move(*self));
        running_.erase(self);
        none_running_.notify_all();
        lock.unlock();
        if (previous.joinable()) previous.join();
    }

    std::array<Bucket, 64> buckets_;
    std::atomic<bool> is_stopping_ = false;
    int status_ = 0;
    std::mutex mutex_;
    std::condition_variable none_running_;
    std::list<std::thread> running_;
    std::thread last_retired_;
};

}  // namespace scheme
