// How large a heap lets itself grow between collections, and how much memory it keeps.
#pragma once

#include <algorithm>
#include <mutex>

#include <tricolor/cycle/sizing.hpp>
#include <tricolor/world/memory.hpp>

namespace tricolor::detail {

/// It asks `Parts::Sizing` for the room beyond what is live. Whatever grows with that room must not
/// count as live, or the two would feed on each other.
template <class Config>
class Sizer {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    Sizer(const Setup<Config>& setup, Memory<Config>& memory)
        : options_(setup.options),
          memory_(memory),
          budget_(memory.budget),
          floor_(budget_.capacity()),
          target_(floor_),
          last_end_(setup.os.now()) {}

    [[nodiscard]] bool is_fixed() const { return floor_ == options_.max_bytes; }
    [[nodiscard]] bool can_grow() const { return budget_.headroom() != 0; }
    /// Garbage that the last cycle had to keep has taken it beyond what is live can justify.
    [[nodiscard]] bool is_bloated() const {
        const std::lock_guard lock(memory_.mutex);
        return budget_.capacity() > budget_.tolerance();
    }
    [[nodiscard]] bool is_above_floor() const {
        return !is_fixed() && std::max(budget_.capacity(), budget_.committed_bytes()) > floor_;
    }

    /// What one collection came to.
    struct Outcome {
        CollectionCause cause;
        std::size_t marked;
        std::size_t revived;   // of that, for finalizers
        std::size_t vacant;    // of that, weak entries whose keys are dead, new or missing
        std::size_t floating;  // allocated meanwhile: mostly garbage, but it had to be kept
        std::size_t available;
        std::size_t holes;        // of that
        std::uint64_t allocated;  // since the heap was made
        double collecting;        // nanoseconds
        Duration end;
    };

    // The rest is for the driver, but for `grow`.

    /// Whether the pages in use are far more than `marked` bytes call for.
    [[nodiscard]] bool is_oversized(std::size_t marked) {
        return budget_.used_bytes() > marked + most_room(marked) + floor_;
    }

    /// Whether the next sweep should discharge the free pages of regions that are in use.
    [[nodiscard]] bool is_short_of_pages() const { return is_short_of_pages_; }

    void after_collection(const Outcome& last) {
        const std::lock_guard lock(memory_.mutex);
        const std::size_t pages = less(budget_.used_bytes(), last.floating);
        if (!is_fixed()) resize(last);
        is_short_of_pages_ = pages > std::min(wanted_, budget_.capacity()) / 4 * 3;
        const bool is_idle = last.cause == CollectionCause::idle;
        kept_ = is_idle ? options_.min_bytes : budget_.capacity();
        const std::size_t discharged = memory_.regions.taken_bytes() - budget_.used_bytes();
        budget_.prefer_huge_pages(!is_idle && discharged <= budget_.capacity() / 16);
    }

    [[nodiscard]] bool has_surplus() const {
        return !is_fixed() && budget_.committed_bytes() > kept_ + kept_ / 8;
    }

    /// On any worker. A little at a time, so that allocating threads do not wait for the lock for
    /// long. Returns false if nothing was left.
    bool give_back_some() {
        const std::lock_guard lock(memory_.mutex);
        const std::size_t surplus = less(budget_.committed_bytes(), kept_);
        return surplus != 0 && budget_.give_back(std::min(surplus, 4 * mib));
    }

    /// For an allocation that has found no room, although there are so many bytes of `holes`. Far
    /// past its target, a heap grows only if a collection has been `tried`, and only by what is
    /// asked for. Returns whether it grew.
    bool grow(std::size_t bytes, std::size_t holes, bool tried) {
        const std::lock_guard lock(memory_.mutex);
        const std::size_t before = budget_.capacity();
        const bool is_far_past = before > target_ + target_ / 16;
        useless_holes_ = std::max(useless_holes_, holes);
        if (is_far_past && !tried) return false;
        budget_.grant(before + std::max(bytes, is_far_past ? region_bytes : target_ / 16),
                      budget_.tolerance());
        return budget_.capacity() > before;
    }

private:
    static std::size_t less(std::size_t bytes, std::size_t by) {
        return bytes - std::min(bytes, by);
    }

    [[nodiscard]] std::size_t scaled(std::size_t room) const {
        return static_cast<std::size_t>(
            std::min(static_cast<double>(room) * options_.room_factor, double{SIZE_MAX / 4 + 1}));
    }

    std::size_t most_room(std::size_t live) { return scaled(sizing_.most_room(live)); }

    [[nodiscard]] std::size_t room_after(const Outcome& last) {
        const double rate =
            static_cast<double>(last.allocated - std::exchange(allocated_, last.allocated)) /
            static_cast<double>(std::max(last.end - last_end_, Duration(1)).count());
        last_end_ = last.end;
        const std::size_t lasting =
            std::max(less(last.marked, last.revived + last.vacant), last.marked / 8);
        const SizingMeasures measures{last.cause, lasting, last.revived,
                                      options_.pacer ? rate * last.collecting : 0};
        return std::min(scaled(sizing_.room_after(measures)), options_.max_bytes);
    }

    void resize(const Outcome& last) {
        const std::size_t room = room_after(last);
        // A plan's reserves go by the old capacity, and will shrink with it.
        const std::size_t occupied =
            std::min(less(budget_.capacity(), last.available), budget_.used_bytes() / 4 * 5);
        const std::size_t footprint = less(occupied, last.floating);
        wanted_ =
            std::max({floor_, last.marked + room, footprint + std::max(footprint / 8, room / 4)});
        // A busy heap shrinks by steps, because its next need may be as large as its last.
        const bool is_busy = last.cause != CollectionCause::requested &&
                             last.cause != CollectionCause::periodic &&
                             last.cause != CollectionCause::idle;
        target_ = std::max(wanted_, is_busy ? target_ / 4 * 3 : 0);
        // Holes that are too small for what the program asks for are no room.
        if (const std::size_t useless = std::exchange(useless_holes_, 0); useless != 0)
            target_ = std::max(target_, footprint + std::min(useless, last.holes) + room / 4);
        const std::size_t live = less(last.marked, last.revived);
        budget_.grant(std::max(target_, occupied + room / 8),
                      std::max({floor_, live + most_room(less(live, last.vacant / 4 * 3)),
                                less(target_, last.revived) / 16 * 17}));
    }

    const HeapOptions& options_;
    Memory<Config>& memory_;
    typename Memory<Config>::Budget& budget_;
    const std::size_t floor_;
    std::size_t wanted_ = floor_;
    std::size_t kept_ = floor_;  // committed
    bool is_short_of_pages_ = false;
    [[TRICOLOR_OVERLAPS]] typename Config::Sizing sizing_;
    std::uint64_t allocated_ = 0;

    // Under the memory's lock.
    std::size_t target_;
    std::size_t useless_holes_ = 0;  // since the last collection

    Duration last_end_;
};

}  // namespace tricolor::detail
