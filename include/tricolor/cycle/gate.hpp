// Decides which threads may work on a collection, and which one moves it to its next stage.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/fixed_array.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// While a stage is open, workers come and go. Once one has found it exhausted no more are let in,
/// and the last to leave becomes the driver. Only the driver pauses mutators or changes the stage,
/// and no worker is inside while there is one.
///
/// A mutator must be blocked for all of this, since the driver may be waiting for it to stop.
class Gate {
public:
    /// `on_open()` calls the background workers.
    Gate(unsigned helpers, std::function<void()> on_open)
        : on_open_(std::move(on_open)), free_helpers_(helpers) {
        for (unsigned number = helpers; number-- != 0;) free_helpers_[free_count_++] = number;
    }

    /// A hint, for a mutator to decide whether to come at all.
    [[nodiscard]] bool is_resting() const { return state_.load(relaxed) == State::resting; }
    [[nodiscard]] bool is_open() const { return state_.load(relaxed) == State::open; }

    /// For a background worker.
    [[nodiscard]] bool try_enter() {
        const std::lock_guard lock(mutex_);
        if (!admits() || are_workers_dismissed_) return false;
        ++inside_;
        return true;
    }

    /// Lends a worker number to a mutator, if a stage is open and one is free.
    std::optional<unsigned> try_enter_as_helper() {
        const std::lock_guard lock(mutex_);
        if (!admits() || free_count_ == 0) return std::nullopt;
        ++inside_;
        return free_helpers_[--free_count_];
    }

    /// Returns true if the caller is now the driver.
    [[nodiscard]] bool leave(bool exhausted, std::optional<unsigned> helper = std::nullopt) {
        const std::lock_guard lock(mutex_);
        --inside_;
        if (helper) free_helpers_[free_count_++] = *helper;
        const bool draining = exhausted || !is_open();
        const bool drives = draining && inside_ == 0 && !cancelled_.load(relaxed);
        set(drives ? State::driven : draining ? State::draining : State::open);
        return drives;
    }

    /// Makes the caller the driver, if no collection is running and it is nobody else's turn.
    [[nodiscard]] bool try_drive(std::optional<std::uint64_t> ticket = std::nullopt) {
        const std::lock_guard lock(mutex_);
        if (!is_resting() || interrupters_ != 0 || ticket.value_or(tickets_) != served_) {
            return false;
        }
        if (ticket) ++served_;
        set(State::driven);
        return true;
    }

    /// A place in the queue to drive. No ordinary cycle starts while anyone is in it.
    [[nodiscard]] std::uint64_t take_ticket() {
        const std::lock_guard lock(mutex_);
        return tickets_++;
    }

    /// Makes the caller the driver in the middle of whatever is going on, as soon as the workers
    /// have put their work down. It ends its turn with `end_interruption`.
    void interrupt() {
        std::unique_lock lock(mutex_);
        ++interrupters_;
        must_yield_.store(true, relaxed);
        changed_.wait(lock,
                      [this] { return inside_ == 0 && state_.load(relaxed) != State::driven; });
        must_yield_.store(--interrupters_ != 0, relaxed);
        interrupted_ = state_.load(relaxed);
        set(State::driven);
    }
    void end_interruption() { change_to(interrupted_); }

    // Otherwise the driver ends its turn with one of these two.
    void open() { change_to(State::open); }
    void rest() { change_to(State::resting); }

    /// Take this before an attempt, and pass it to `wait_for_change` if the attempt fails.
    [[nodiscard]] std::uint64_t version() {
        const std::lock_guard lock(mutex_);
        return version_;
    }

    void wait_for_change(std::uint64_t seen) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return version_ != seen; });
    }

    /// For the driver in the child of a fork, where nobody else is left to take a turn.
    void forget_threads() {
        renew(mutex_, changed_);
        interrupters_ = 0;
        served_ = tickets_;
        must_yield_.store(false, relaxed);
    }

    /// For good. Those inside put their work down.
    void send_workers_away() {
        const std::lock_guard lock(mutex_);
        are_workers_dismissed_ = true;
        must_yield_.store(true, relaxed);
    }

    /// When no mutator is left: a running cycle is abandoned.
    void cancel() { cancelled_.store(true, relaxed); }
    [[nodiscard]] const std::atomic<bool>& cancelled() const { return cancelled_; }
    /// For workers inside the gate: sent away, or about to be interrupted.
    [[nodiscard]] const std::atomic<bool>& must_yield() const { return must_yield_; }

private:
    enum class State { resting, open, draining, driven };

    [[nodiscard]] bool admits() const { return is_open() && interrupters_ == 0; }

    void change_to(State state) {
        std::unique_lock lock(mutex_);
        set(state);
        const bool is_admitting = admits();
        lock.unlock();
        if (is_admitting) on_open_();
    }

    void set(State state) {
        state_.store(state, relaxed);
        ++version_;
        // Nobody can get on while there is a driver, and waking them would only take its core.
        if (state == State::open || state == State::resting) changed_.notify_all();
    }

    std::function<void()> on_open_;
    std::mutex mutex_;
    ConditionVariable changed_;
    std::atomic<State> state_ = State::resting;
    std::atomic<bool> cancelled_ = false;
    std::atomic<bool> must_yield_ = false;
    State interrupted_ = State::resting;
    unsigned interrupters_ = 0;
    bool are_workers_dismissed_ = false;
    FixedArray<unsigned> free_helpers_;
    std::size_t free_count_ = 0;
    std::uint64_t version_ = 0;
    unsigned inside_ = 0;
    std::uint64_t tickets_ = 0;
    std::uint64_t served_ = 0;
};

}  // namespace tricolor::detail
