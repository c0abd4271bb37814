// Stopping all mutators for a pause, or having each do one thing in a handshake.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

#include <boost/intrusive/list.hpp>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/base/process.hpp>
#include <tricolor/threads/participant.hpp>

namespace tricolor::detail {

/// One thread at a time stops or handshakes the others, and it is itself blocked or not attached.
class Safepoints : Stationary {
public:
    using Action = FunctionRef<void(Participant&)>;
    using Complaint = FunctionRef<void(const StuckThreadEvent&)>;

    /// `warning_delay` is how long to wait for a thread before complaining of it.
    Safepoints(Duration warning_delay, ForkWatch& fork_watch)
        : warning_delay_(warning_delay), fork_watch_(fork_watch) {}

    /// Returns with the thread running.
    void attach(Participant& self) {
        Lock lock = lock_unless_forked();
        ++attachments_;
        fork_watch_.note_user();
        for (const Participant& thread : threads_) {
            if (thread.id_ != self.id_) fork_watch_.expect_threads();
            require(thread.id_ != self.id_ || thread.is_blocked(),
                    "a thread attached a second mutator to a heap without being Blocked in the "
                    "first, for which a collection would wait for ever");
        }
        if (!stopping_) {
            threads_.push_back(self);
            return;
        }
        arrivals_.push_back(self);
        wait_for_resume(self, lock);
    }

    /// Before `detach`: the thread runs after this, even if it was blocked or has ended. It does
    /// not wait for a pause that is itself still waiting for another thread.
    void begin_detaching(Participant& self) {
        Lock lock(mutex_);
        self.is_detaching_ = true;
        if (!self.is_blocked()) return;
        if (!stopping_ || unanswered_ == 0) return become_running(self, lock);
        self.state_.store(Participant::asked_to_stop, relaxed);
        ++unanswered_;
    }

    /// For a running thread. It never waits: no pause can have begun while the thread runs.
    void detach(Participant& self) {
        const std::lock_guard lock(mutex_);
        if (self.state_.exchange(Participant::blocked | Participant::detached, relaxed) != 0)
            answer();
        if (last_to_stop_ == &self) last_to_stop_ = nullptr;
        threads_.erase(threads_.iterator_to(self));
    }

    void block(Participant& self) {
        prepare_to_block(self);
        unsigned expected = 0;
        // Pairs with `ask`, after which another thread reads this one's roots and buffers.
        if (self.state_.compare_exchange_strong(expected, Participant::blocked, acq_rel)) return;
        Lock lock = lock_unless_forked();
        become_blocked(self, lock);
    }

    void unblock(Participant& self) {
        unsigned expected = Participant::blocked;
        // Pairs with the release in `resume` and `handshake`.
        if (self.state_.compare_exchange_strong(expected, 0, acq_rel)) return;
        require(!self.is_detached(), "a mutator was destroyed inside Blocked");
        Lock lock = lock_unless_forked();
        become_running(self, lock);
    }

    /// For a thread that needs attention.
    [[TRICOLOR_NOINLINE]] void poll(Participant& self) {
        prepare_to_block(self);
        Lock lock = lock_unless_forked();
        become_blocked(self, lock);
        become_running(self, lock);
    }

    /// A thread blocks to do, or to wait for, the collector's work; and then goes on.
    void begin_collecting(Participant& self) {
        require_no_fork();
        block(self);
        collecting_.fetch_add(1, relaxed);
    }
    void end_collecting(Participant& self) {
        collecting_.fetch_sub(1, relaxed);
        unblock(self);
    }

    /// Returns once every thread is blocked, with the one that took longest, if any took time.
    const Participant* stop(Complaint complain) {
        std::unique_lock lock(mutex_);
        stopping_ = true;
        last_to_stop_ = nullptr;
        for (Participant& thread : threads_) ask(thread, Participant::asked_to_stop);
        wait_for_answers(lock, complain);
        return last_to_stop_;
    }

    /// A waiting thread is made running here, so that back-to-back pauses cannot starve it.
    void resume() {
        std::unique_lock lock(mutex_);
        threads_.splice(threads_.end(), arrivals_);
        for (Participant& thread : threads_) {
            thread.state_.store(thread.waits_to_run_ ? 0 : Participant::blocked, release);
            thread.waits_to_run_ = false;
        }
        stopping_ = false;
        lock.unlock();
        resumed_.notify_all();
    }

    /// Each running thread does `action` at its next safepoint; it is done here for blocked ones.
    /// A thread that detaches instead must leave nothing for the action to do.
    void handshake(Action action, Complaint complain) {
        std::unique_lock lock(mutex_);
        action_ = &action;
        for (Participant& thread : threads_) {
            if (ask(thread, Participant::asked_to_act)) continue;
            action(thread);
            thread.state_.store(Participant::blocked, release);
        }
        wait_for_answers(lock, complain);
        action_ = nullptr;
    }

    /// The list does not change during a pause.
    [[nodiscard]] auto& stopped_threads() { return threads_; }

    [[nodiscard]] std::mutex& mutex() { return mutex_; }

    /// In the child of a fork, with the threads stopped: keeps the calling thread's mutators.
    void forget_other_threads() {
        renew(answered_, resumed_);
        threads_.splice(threads_.end(), arrivals_);
        threads_.remove_and_dispose_if(
            [](const Participant& thread) { return !survives_fork(thread); },
            [](Participant* thread) {
                thread->state_.store(Participant::blocked | Participant::detached, relaxed);
            });
        for (Participant& thread : threads_) thread.watch_.restart();
        last_to_stop_ = nullptr;
        collecting_.store(1, relaxed);
    }

    [[nodiscard]] static bool survives_fork(const Participant& thread) {
        return thread.is_calling_thread() && !thread.has_ended();
    }

    [[nodiscard]] bool has_threads() {
        const std::lock_guard lock(mutex_);
        return !threads_.empty() || !arrivals_.empty();
    }

    [[nodiscard]] bool is_waiting_for_threads() {
        const std::lock_guard lock(mutex_);
        return unanswered_ != 0;
    }

    /// Whether no thread is attached but such as have ended, and none has attached since the caller
    /// last asked with this `seen`.
    [[nodiscard]] bool is_deserted(std::uint64_t& seen) {
        const std::lock_guard lock(mutex_);
        return std::exchange(seen, attachments_) == attachments_ && arrivals_.empty() &&
               std::all_of(threads_.begin(), threads_.end(),
                           [](const Participant& thread) { return thread.is_orphaned(); });
    }

private:
    using List = boost::intrusive::list<
        Participant,
        boost::intrusive::member_hook<Participant, Participant::Hook, &Participant::hook_>>;
    using Lock = std::unique_lock<std::mutex>;

    void require_no_fork() const {
        require(!fork_watch_.has_lost_threads(),
                "a heap that had other threads was used in the child of a fork; call before_fork, "
                "and then after_fork_in_parent or after_fork_in_child");
    }

    Lock lock_unless_forked() {
        require_no_fork();
        return Lock(mutex_);
    }

    static void prepare_to_block(Participant& self) {
        self.require_running();
        if (self.before_blocking != nullptr) self.before_blocking(self);
    }

    /// Returns whether the thread is running, and so owes an answer.
    bool ask(Participant& thread, unsigned request) {
        const bool running = (thread.state_.fetch_or(request, acq_rel) & Participant::blocked) == 0;
        if (running) ++unanswered_;
        return running;
    }

    void answer() {
        if (--unanswered_ == 0) answered_.notify_one();
    }

    void become_blocked(Participant& self, Lock& lock) {
        if (self.state_.load(relaxed) == Participant::asked_to_act) {
            lock.unlock();
            (*action_)(self);
            lock.lock();
            self.state_.store(0, relaxed);
            answer();
        } else if (self.state_.load(relaxed) == Participant::asked_to_stop) {
            last_to_stop_ = &self;
            answer();
        }
        self.state_.fetch_or(Participant::blocked, relaxed);
    }

    void become_running(Participant& self, Lock& lock) {
        if (stopping_) {
            wait_for_resume(self, lock);
        } else {
            self.state_.store(0, relaxed);
        }
    }

    void wait_for_resume(Participant& self, Lock& lock) {
        const NoCancellation no_cancellation;
        self.waits_to_run_ = true;
        resumed_.wait(lock, [&] { return !self.waits_to_run_; });
    }

    /// Complains at doubling intervals, so that a hang leaves a few lines and not thousands; and
    /// also as soon as a mutator comes to be held up.
    void wait_for_answers(Lock& lock, Complaint complain) {
        Duration waited{};
        Duration due = warning_delay_;
        bool held_up_before = false;
        const Duration step = std::min<Duration>(warning_delay_, std::chrono::seconds(1));
        while (!answered_.wait_for(lock, step, [this] { return unanswered_ == 0; })) {
            waited += step;
            const bool held_up = waited >= warning_delay_ && holds_up_mutators();
            const bool complains = waited >= due || (held_up && !held_up_before);
            if (complains) due = 2 * waited;
            held_up_before |= held_up;
            for (Participant& thread : threads_) {
                if (!thread.needs_attention() || thread.is_blocked()) continue;
                if (!thread.is_detaching_ && thread.is_orphaned()) {
                    answer_for_ended(thread);
                } else if (complains) {
                    complain({thread.label(), waited, held_up});
                }
            }
        }
    }

    [[nodiscard]] bool holds_up_mutators() const {
        return collecting_.load(relaxed) != 0 || !arrivals_.empty() ||
               std::any_of(threads_.begin(), threads_.end(),
                           [](const Participant& thread) { return thread.waits_to_run_; });
    }

    /// `pthread_exit` from `main` destroys no static or thread-local mutator.
    void answer_for_ended(Participant& thread) {
        thread.has_ended_ = true;
        thread.state_.store(Participant::blocked | (stopping_ ? Participant::asked_to_stop : 0),
                            relaxed);
        if (!stopping_) (*action_)(thread);
        answer();
    }

    std::mutex mutex_;
    ConditionVariable answered_;
    ConditionVariable resumed_;
    List threads_;
    List arrivals_;  // attached during a pause
    const Action* action_ = nullptr;
    const Participant* last_to_stop_ = nullptr;
    std::size_t unanswered_ = 0;
    bool stopping_ = false;
    std::uint64_t attachments_ = 0;
    std::atomic<unsigned> collecting_ = 0;
    Duration warning_delay_;
    ForkWatch& fork_watch_;
};

/// Keeps a thread blocked for a scope.
class BlockedScope : Stationary {
public:
    BlockedScope(Safepoints& safepoints, Participant& self) : safepoints_(safepoints), self_(self) {
        safepoints_.block(self_);
    }
    ~BlockedScope() { safepoints_.unblock(self_); }

private:
    Safepoints& safepoints_;
    Participant& self_;
};

/// The same for a thread that works on a collection, or waits for one. It cannot leave that
/// half-done.
class CollectingScope : NoCancellation {
public:
    CollectingScope(Safepoints& safepoints, Participant& self)
        : safepoints_(safepoints), self_(self) {
        safepoints_.begin_collecting(self_);
    }
    ~CollectingScope() { safepoints_.end_collecting(self_); }

private:
    Safepoints& safepoints_;
    Participant& self_;
};

}  // namespace tricolor::detail
