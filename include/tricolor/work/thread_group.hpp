// Numbered threads that run one function. They start when they are needed, and can be sent home.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/base/process.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// A process ends only with its last thread. So the first of each group looks this often whether
/// the program's threads have left the heap, and then dismisses the group.
TRICOLOR_DETAIL_HIDDEN inline constexpr Duration desertion_interval = std::chrono::seconds(1);

/// The function returns once it sees `is_dismissed`. Whoever sets that has to wake the threads.
template <class Os>
class ThreadGroup : Stationary {
public:
    ThreadGroup(unsigned wanted, std::function<void(unsigned)> body, const Os& os)
        : os_(os), body_(std::move(body)), members_(wanted) {}
    ~ThreadGroup() { join(); }

    /// Starts as many threads as the system allows, unless they run or another call is starting
    /// them.
    void start() {
        if (!change(State::dismissed, State::joining)) return;
        join();
        if (!change(State::joining, State::starting)) return;
        for (Member& member : members_) {
            member = {this, static_cast<unsigned>(&member - members_.data()), std::nullopt};
            alive_.fetch_add(1, relaxed);
            member.thread = os_.start_thread(&run, &member);
            if (member.thread) continue;
            alive_.fetch_sub(1, relaxed);
            break;
        }
        change(State::starting, State::running);
    }

    /// Until the next `start`. Returns false if they are not running.
    bool dismiss() { return change(State::running, State::dismissed); }
    /// For good.
    void close() { state_.store(State::closed, relaxed); }

    [[nodiscard]] bool is_dismissed() const {
        const State state = state_.load(relaxed);
        return state != State::starting && state != State::running;
    }

    /// The threads whose function has not returned.
    [[nodiscard]] unsigned size() const { return alive_.load(acquire); }

    /// For threads that have been dismissed, while nobody starts any.
    void join() {
        const NoCancellation no_cancellation;
        for (Member& member : members_) {
            if (member.thread) os_.join_thread(*std::exchange(member.thread, {}));
        }
    }

    /// In the child of a fork, where the threads do not exist.
    void forget_threads() {
        for (Member& member : members_) member.thread.reset();
        alive_.store(0, relaxed);
        if (state_.load(relaxed) != State::closed) state_.store(State::dismissed, relaxed);
    }

private:
    enum class State { dismissed, joining, starting, running, closed };

    struct Member {
        ThreadGroup* group = nullptr;
        unsigned index = 0;
        std::optional<typename Os::Thread> thread;
    };

    bool change(State from, State to) { return state_.compare_exchange_strong(from, to, acq_rel); }

    static void* run(void* argument) {
        const auto* member = static_cast<Member*>(argument);
        member->group->body_(member->index);
        member->group->alive_.fetch_sub(1, release);
        return nullptr;
    }

    [[no_unique_address]] Os os_;
    std::function<void(unsigned)> body_;
    std::vector<Member> members_;
    std::atomic<unsigned> alive_ = 0;
    std::atomic<State> state_ = State::dismissed;
};

}  // namespace tricolor::detail
