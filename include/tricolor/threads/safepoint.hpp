// Stopping all mutators for a pause, or having each do one thing in a handshake.
#pragma once

#include <pthread.h>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>

#include <boost/intrusive/list.hpp>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/contract.hpp>
#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/stationary.hpp>
#include <tricolor/observe/events.hpp>

namespace tricolor::detail {

/// A thread as the safepoint protocol sees it. It is running, or else blocked: at a safepoint,
/// where others may use its state.
class Participant : Stationary {
public:
    Participant(std::string name, long id) : name_(std::move(name)), id_(id) {}

    /// The owner's test on its fast paths. Also true while it is blocked.
    [[nodiscard]] bool needs_attention() const { return state_.load(relaxed) != 0; }
    [[nodiscard]] bool is_blocked() const { return (state_.load(relaxed) & blocked) != 0; }
    [[nodiscard]] bool is_stopped() const {
        return state_.load(relaxed) == (blocked | asked_to_stop);
    }
    [[nodiscard]] ThreadLabel label() const { return {name_, id_}; }
    void require_running() const { require(!is_blocked(), "a mutator was used inside Blocked"); }

    /// Opaque, or a compiler could keep the answer while a fiber moves to another thread.
    [[nodiscard, gnu::noinline]] bool is_calling_thread() const {
        __asm__ __volatile__("");
        return pthread_equal(owner, pthread_self()) != 0;
    }

    const pthread_t owner = pthread_self();
    /// Run by the owner, while it still runs.
    void (*before_blocking)(Participant&) = nullptr;

private:
    friend class Safepoints;
    static constexpr unsigned blocked = 1;
    static constexpr unsigned asked_to_stop = 2;
    static constexpr unsigned asked_to_act = 4;

    // Without the mutex, only the owner changes it, and only between 0 and `blocked`.
    std::atomic<unsigned> state_ = 0;
    bool waits_to_run_ = false;
    boost::intrusive::list_member_hook<> hook_;
    std::string name_;
    long id_;
};

/// One thread at a time stops or handshakes the others, and it is itself blocked or not attached.
class Safepoints : Stationary {
public:
    using Action = FunctionRef<void(Participant&)>;
    using Complaint = FunctionRef<void(const StuckThreadEvent&)>;

    /// `patience` is how long to wait for a thread before complaining of it.
    explicit Safepoints(Duration patience) : patience_(patience) {}

    /// Returns with the thread running.
    void attach(Participant& self) {
        std::unique_lock lock(mutex_);
        if (!stopping_) {
            threads_.push_back(self);
            return;
        }
        arrivals_.push_back(self);
        wait_for_resume(self, lock);
    }

    /// For a running thread. It never waits: no pause can have begun while the thread runs.
    void detach(Participant& self) {
        const std::lock_guard lock(mutex_);
        if (self.state_.load(relaxed) != 0) answer();
        if (last_to_stop_ == &self) last_to_stop_ = nullptr;
        threads_.erase(threads_.iterator_to(self));
    }

    void block(Participant& self) {
        prepare_to_block(self);
        unsigned expected = 0;
        // Pairs with `ask`, after which another thread reads this one's roots and buffers.
        if (self.state_.compare_exchange_strong(expected, Participant::blocked, acq_rel)) return;
        std::unique_lock lock(mutex_);
        become_blocked(self, lock);
    }

    void unblock(Participant& self) {
        unsigned expected = Participant::blocked;
        // Pairs with the release in `resume` and `handshake`.
        if (self.state_.compare_exchange_strong(expected, 0, acq_rel)) return;
        std::unique_lock lock(mutex_);
        become_running(self, lock);
    }

    /// For a thread that needs attention.
    [[gnu::noinline]] void poll(Participant& self) {
        prepare_to_block(self);
        std::unique_lock lock(mutex_);
        become_blocked(self, lock);
        become_running(self, lock);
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

    /// In the child of a fork, with the threads stopped.
    void forget_all_but(Participant& self) {
        renew(answered_, resumed_);
        arrivals_.clear();
        threads_.remove_if([&](const Participant& thread) { return &thread != &self; });
        last_to_stop_ = nullptr;
    }

    [[nodiscard]] bool has_threads() {
        const std::lock_guard lock(mutex_);
        return !threads_.empty() || !arrivals_.empty();
    }

private:
    using List = boost::intrusive::list<
        Participant, boost::intrusive::member_hook<
                         Participant, boost::intrusive::list_member_hook<>, &Participant::hook_>>;
    using Lock = std::unique_lock<std::mutex>;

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
        self.waits_to_run_ = true;
        resumed_.wait(lock, [&] { return !self.waits_to_run_; });
    }

    /// Complains at doubling intervals, so that a hang leaves a few lines and not thousands.
    void wait_for_answers(Lock& lock, Complaint complain) {
        Duration waited{};
        for (Duration interval = patience_;
             !answered_.wait_for(lock, interval, [this] { return unanswered_ == 0; });
             interval = waited) {
            waited += interval;
            for (const Participant& thread : threads_) {
                if (thread.needs_attention() && !thread.is_blocked()) {
                    complain({thread.label(), waited});
                }
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable answered_;
    std::condition_variable resumed_;
    List threads_;
    List arrivals_;  // attached during a pause
    const Action* action_ = nullptr;
    const Participant* last_to_stop_ = nullptr;
    std::size_t unanswered_ = 0;
    bool stopping_ = false;
    Duration patience_;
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

}  // namespace tricolor::detail
