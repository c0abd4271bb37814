// Notices that a heap's threads have vanished in a fork.
#pragma once

#include <atomic>

#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// Tells a heap that it is in the child of a fork which it was not prepared for, and that threads
/// which may have held its locks are gone. A heap that only the forking thread uses loses nothing.
class ForkWatch {
public:
    /// When the calling thread attaches.
    void note_user() {
        user_.store(calling_thread(), relaxed);
        users_process_.store(process_id(), relaxed);
    }

    /// Before a second thread comes to use the heap.
    void expect_threads() {
        long none = 0;
        process_.compare_exchange_strong(none, process_id(), relaxed);
    }

    /// In a child that has put everything in order.
    void forget_threads() {
        process_.store(0, relaxed);
        note_user();
    }

    [[nodiscard]] bool has_lost_threads() const {
        const long process = process_.load(relaxed);
        if (process != 0) return process != process_id();
        // The one user has vanished if another thread forked. That is the child's main thread.
        if (user_.load(relaxed) == calling_thread()) return false;
        const long users_process = users_process_.load(relaxed);
        return users_process != 0 && users_process != process_id() && is_main_thread();
    }

private:
    std::atomic<long> process_ = 0;  // in which it has had two threads
    std::atomic<ThreadId> user_{};
    std::atomic<long> users_process_ = 0;
};

}  // namespace tricolor::detail
