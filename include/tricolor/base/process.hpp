// What can happen to the threads of a process: cancellation, ending, and vanishing in a fork.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/contract.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// Puts off `pthread_cancel` until the program's own next cancellation point.
class NoCancellation : Stationary {
public:
    NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

private:
    int before_ = 0;
};

/// Tells whether the thread that made it has ended, without a system call: the kernel marks a
/// robust mutex whose owner is gone.
class ThreadWatch : Stationary {
public:
    ThreadWatch() : mutex_(new pthread_mutex_t) { restart(); }

    /// A thread that lives on has the mutex in its list, so then that is left behind.
    ~ThreadWatch() {
        if (!has_ended()) {
            if (pthread_equal(owner_, pthread_self()) == 0) return;
            pthread_mutex_unlock(mutex_);
        }
        delete mutex_;
    }

    /// Also for the child of a fork, where threads have new numbers and empty lists.
    void restart() {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        pthread_mutex_init(mutex_, &attributes);
        pthread_mutexattr_destroy(&attributes);
        // Trying gives it no place in a sanitizer's order of locks.
        require(pthread_mutex_trylock(mutex_) == 0, "the system has no robust mutexes");
    }

    /// For one thread at a time.
    [[nodiscard]] bool has_ended() const {
        if (!has_ended_ && pthread_mutex_trylock(mutex_) == EOWNERDEAD) {
            has_ended_ = true;
            pthread_mutex_unlock(mutex_);
        }
        return has_ended_;
    }

private:
    pthread_mutex_t* mutex_;
    const pthread_t owner_ = pthread_self();
    mutable bool has_ended_ = false;
};

inline bool is_main_thread() {
    return gettid() == getpid();
}

/// Tells a heap that it is in the child of a fork which it was not prepared for, and that threads
/// which may have held its locks are gone. A heap that only the forking thread uses loses nothing.
class ForkWatch {
public:
    /// When the calling thread attaches.
    void note_user() {
        user_.store(pthread_self(), relaxed);
        users_process_.store(getpid(), relaxed);
    }

    /// Before a second thread comes to use the heap.
    void expect_threads() {
        pid_t none = 0;
        process_.compare_exchange_strong(none, getpid(), relaxed);
    }

    /// In a child that has put everything in order.
    void forget_threads() {
        process_.store(0, relaxed);
        note_user();
    }

    [[nodiscard]] bool has_lost_threads() const {
        const pid_t process = process_.load(relaxed);
        if (process != 0) return process != getpid();
        // The one user has vanished if another thread forked. That is the child's main thread.
        if (pthread_equal(user_.load(relaxed), pthread_self()) != 0) return false;
        const pid_t users_process = users_process_.load(relaxed);
        return users_process != 0 && users_process != getpid() && is_main_thread();
    }

private:
    std::atomic<pid_t> process_ = 0;  // in which it has had two threads
    std::atomic<pthread_t> user_{};
    std::atomic<pid_t> users_process_ = 0;
};

}  // namespace tricolor::detail
