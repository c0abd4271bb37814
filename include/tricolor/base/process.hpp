// What can happen to the threads of a process: cancellation, ending, and vanishing in a fork.
#pragma once

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/stationary.hpp>
#include <tricolor/base/system_limits.hpp>

namespace tricolor::detail {

/// Puts off `pthread_cancel` until the program's own next cancellation point.
class NoCancellation : Stationary {
public:
    NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

private:
    int before_ = 0;
};

/// The thread that made it, as the kernel knows that.
class ThreadIdentity {
public:
    [[nodiscard]] bool is_main() const { return thread_ == process_; }

    /// False if it cannot tell, as in the child of a fork, where threads have new numbers.
    [[nodiscard]] bool has_ended() const {
        if (process_ != getpid()) return false;
        // The main thread stays behind as a zombie, which still takes signals.
        if (is_main()) return SystemLimits().main_thread_has_ended();
        return syscall(SYS_tgkill, process_, thread_, 0) != 0 && errno == ESRCH;
    }

private:
    pid_t process_ = getpid();
    pid_t thread_ = gettid();
};

/// Tells a heap that it is in the child of a fork which it was not prepared for, and that threads
/// which may have held its locks are gone. A heap that has only known one thread loses nothing.
class ForkWatch {
public:
    /// Before a second thread comes to use the heap.
    void expect_threads() {
        pid_t none = 0;
        process_.compare_exchange_strong(none, getpid(), relaxed);
    }

    /// In a child that has put everything in order.
    void forget_threads() { process_.store(0, relaxed); }

    [[nodiscard]] bool has_lost_threads() const {
        const pid_t process = process_.load(relaxed);
        return process != 0 && process != getpid();
    }

private:
    std::atomic<pid_t> process_ = 0;
};

}  // namespace tricolor::detail
