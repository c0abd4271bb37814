// A thread as the safepoint protocol sees it.
#pragma once

#include <atomic>
#include <string>

#include <boost/intrusive/list_hook.hpp>

#include <tricolor/base/stack_room.hpp>
#include <tricolor/observe/events.hpp>

namespace tricolor::detail {

/// It is running, or else blocked: at a safepoint, where others may use its state.
class Participant : Stationary {
public:
    Participant(std::string name, long id) : name_(std::move(name)), id_(id) {
        require_stack_room();
    }

    /// The owner's test on its fast paths. Also true while it is blocked.
    [[nodiscard]] bool needs_attention() const { return state_.load(relaxed) != 0; }
    [[nodiscard]] const std::atomic<unsigned>& state_word() const { return state_; }
    [[nodiscard]] bool is_blocked() const { return (state_.load(relaxed) & blocked) != 0; }
    [[nodiscard]] bool is_stopped() const {
        return state_.load(relaxed) == (blocked | asked_to_stop);
    }
    /// It has been destroyed, or its thread has vanished in a fork.
    [[nodiscard]] bool is_detached() const { return (state_.load(relaxed) & detached) != 0; }
    /// In a pause: its thread has ended without detaching, so it is blocked and has no stack.
    [[nodiscard]] bool has_ended() const { return has_ended_; }

    [[nodiscard]] ThreadLabel label() const { return {name_, id_}; }

    void require_running() const { require(!is_blocked(), "a mutator was used inside Blocked"); }

    /// Opaque, or a compiler could keep the answer while a fiber moves to another thread.
    [[nodiscard, TRICOLOR_NOINLINE]] bool is_calling_thread() const {
        have_effect();
        return owner == calling_thread();
    }

    /// Threads take turns with it, so the end of its owner says nothing.
    std::atomic<bool> is_roaming = false;
    const ThreadId owner = calling_thread();
    /// Run by the owner, while it still runs.
    void (*before_blocking)(Participant&) = nullptr;

private:
    [[nodiscard]] bool is_orphaned() const {
        return !is_roaming.load(relaxed) && watch_.has_ended();
    }

    friend class Safepoints;
    using Hook = boost::intrusive::list_member_hook<
        boost::intrusive::link_mode<boost::intrusive::normal_link>>;

    static constexpr unsigned blocked = 1;
    static constexpr unsigned asked_to_stop = 2;
    static constexpr unsigned asked_to_act = 4;
    static constexpr unsigned detached = 8;

    // Without the mutex, only the owner changes it, and only between 0 and `blocked`.
    std::atomic<unsigned> state_ = 0;
    bool waits_to_run_ = false;
    bool has_ended_ = false;
    bool is_detaching_ = false;
    Hook hook_;
    std::string name_;
    long id_;
    ThreadWatch watch_;
};

}  // namespace tricolor::detail
