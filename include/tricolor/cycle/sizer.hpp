// How large a heap lets itself grow between collections, and when it gives memory back.
#pragma once

#include <cmath>
#include <limits>

#include <tricolor/cycle/pacer.hpp>
#include <tricolor/cycle/world.hpp>

namespace tricolor::detail {

/// The room beyond what is live follows the square-root rule of MemBalancer (Kirisame, Shenoy and
/// Panchekha, 2022): it is the root of what is allocated in the time of one collection, times a
/// constant. That spends memory where it saves the most time, among several heaps too.
template <class Config>
class Sizer {
public:
    explicit Sizer(World<Config>& world)
        : world_(world),
          space_(world.space),
          floor_(space_.capacity()),
          planned_(floor_),
          last_end_(world.os.now()),
          next_idle_check_(last_end_ + world.options.idle_delay) {}

    [[nodiscard]] bool is_fixed() const { return floor_ == world_.options.max_bytes; }
    [[nodiscard]] bool is_above_floor() const {
        return std::max(space_.capacity(), space_.committed_bytes()) > floor_;
    }

    /// What one collection came to.
    struct Outcome {
        std::size_t marked_bytes;
        std::size_t footprint;    // of those: what the collection could not make available
        std::uint64_t allocated;  // since the heap was made
        double collecting;        // nanoseconds
        Duration end;
    };

    /// By the driver. A heap shrinks by steps, because its next need may be as large as its last.
    void after_collection(const Outcome& last) {
        const double rate =
            static_cast<double>(last.allocated - allocated_) /
            static_cast<double>(std::max(last.end - last_end_, Duration(1)).count());
        allocated_ = last.allocated;
        last_end_ = last.end;
        pressure_ = std::max(rate * last.collecting, (pressure_ + rate * last.collecting) / 2);
        const auto live = static_cast<double>(last.marked_bytes);
        const double extra =
            std::clamp(std::sqrt(pressure_ * exchange_rate), live * min_extra, live * max_extra);
        resize(std::max({static_cast<std::size_t>(live + extra), last.footprint / 4 * 5,
                         space_.capacity() / 4 * 3}));
        give_back(space_.capacity(), 2);
    }

    /// By the driver, after a collection for that cause.
    void after_idle_collection(std::uint64_t allocated) {
        allocated_at_idle_ = allocated;
        pressure_ = 0;
        resize(space_.used_bytes() / 4 * 5);
        give_back(world_.options.min_bytes, std::numeric_limits<std::size_t>::max());
    }

    /// For an allocation that has found no room. Unless a collection has been `tried`, it only
    /// grows a little past its plan. Returns whether it grew.
    bool grow(std::size_t bytes, bool tried) {
        const std::lock_guard lock(space_.mutex);
        const std::size_t before = space_.capacity();
        if (!tried && before > planned_ + planned_ / 8) return false;
        space_.resize(before + std::max(bytes, before / 16));
        return space_.capacity() > before;
    }

    [[nodiscard]] bool can_grow() const { return space_.capacity() < space_.limit(); }

    /// Any thread may ask.
    [[nodiscard]] bool is_time_to_check_idleness() const {
        return !is_fixed() && world_.os.now() >= next_idle_check_.load(relaxed);
    }

    /// By the driver: whether a collection for that cause may give much back.
    [[nodiscard]] bool has_grown_since_idle(std::uint64_t allocated) const {
        return !is_fixed() && space_.committed_bytes() > floor_ &&
               allocated - allocated_at_idle_ >= space_.capacity() / 16;
    }

    /// By the driver: whether the program has all but stopped allocating, and may have left much.
    bool finds_idle(std::uint64_t allocated) {
        if (!is_time_to_check_idleness()) return false;
        next_idle_check_.store(world_.os.now() + world_.options.idle_delay, relaxed);
        const std::uint64_t lately = allocated - std::exchange(allocated_at_check_, allocated);
        if (lately >= space_.capacity() / 64 || space_.committed_bytes() <= floor_) return false;
        // A program can drop much without allocating, so an idle heap looks again, less often.
        const bool has_allocated = has_grown_since_idle(allocated);
        if (!has_allocated && ++idle_checks_ < checks_to_repeat_) return false;
        checks_to_repeat_ = has_allocated ? first_repeat : 2 * checks_to_repeat_;
        idle_checks_ = 0;
        return true;
    }

private:
    static constexpr double exchange_rate = 2048.0 * mib;
    // As multiples of what is live.
    static constexpr double min_extra = 0.5;
    static constexpr double max_extra = 2.25;
    static constexpr std::uint64_t first_repeat = 8;

    void resize(std::size_t bytes) {
        const std::lock_guard lock(space_.mutex);
        space_.resize(std::max(bytes, floor_));
        planned_ = space_.capacity();
    }

    /// In pieces, so that allocating threads do not wait for the lock for long.
    void give_back(std::size_t kept_bytes, std::size_t pieces) {
        for (Address below = world_.layout.heap().end; pieces != 0 && below != nullptr; --pieces) {
            const std::lock_guard lock(space_.mutex);
            below = space_.decommit_some(kept_bytes, below);
        }
    }

    World<Config>& world_;
    typename World<Config>::Space& space_;
    const std::size_t floor_;
    std::size_t planned_;  // under the space's lock
    double pressure_ = 0;  // the bytes allocated in the time of one collection
    std::uint64_t allocated_ = 0;
    Duration last_end_;
    std::uint64_t allocated_at_check_ = 0;
    std::uint64_t allocated_at_idle_ = 0;
    std::uint64_t idle_checks_ = 0;  // since the last collection for that cause
    std::uint64_t checks_to_repeat_ = first_repeat;
    std::atomic<Duration> next_idle_check_;
};

}  // namespace tricolor::detail
