// The one count of a heap's pages against its size and its limits.
#pragma once

#include <algorithm>
#include <atomic>

#include <tricolor/space/pages.hpp>

namespace tricolor::engine {

/// Its capacity is how much may be charged now, and its limit how far that may be raised. Any
/// thread may read it.
template <std::size_t RegionBytes, bool Checked, class Os>
class PageBudget : public Pages<RegionBytes, Checked, Os> {
public:
    struct Sizes {
        std::size_t addresses;
        std::size_t max;
        std::size_t limit;
        std::size_t min;
        std::size_t committed_per_byte;  // of its capacity, at most
    };

    PageBudget(Sizes sizes, bool pretouch, const Os& os)
        : Pages<RegionBytes, Checked, Os>(sizes.addresses, sizes.max, os),
          limit_(sizes.limit),
          committed_per_byte_(sizes.committed_per_byte),
          slack_(os.huge_page_bytes()) {
        this->commit_first(sizes.min, pretouch);
        const std::size_t first = std::max({sizes.min, first_capacity, 16 * RegionBytes});
        grant(first, first + first / 16);
    }

    [[nodiscard]] std::size_t limit() const { return limit_.load(relaxed); }
    [[nodiscard]] std::size_t capacity() const { return capacity_.load(relaxed); }
    /// How far the capacity can still grow.
    [[nodiscard]] std::size_t headroom() const { return limit() - std::min(limit(), capacity()); }
    [[nodiscard]] std::size_t free_bytes() const {
        const std::size_t all = capacity();
        return all - std::min(all, this->used_bytes());
    }
    [[nodiscard]] std::size_t free_regions() const { return free_bytes() / RegionBytes; }

    /// Small new objects leave this much of what is free, to copies or to large objects.
    [[nodiscard]] std::size_t reserved_bytes() const { return reserve_.load(relaxed); }
    void set_reserve(std::size_t bytes) { reserve_.store(align_down(bytes, RegionBytes), relaxed); }
    [[nodiscard]] std::size_t unreserved_bytes() const {
        const std::size_t free = free_bytes();
        return free - std::min(free, reserved_bytes());
    }

    /// As near to `bytes` as the limit and the pages in use allow.
    void resize(std::size_t bytes) {
        const std::size_t wanted = align_up(std::min(bytes, limit()), RegionBytes);
        capacity_.store(std::max(wanted, this->used_bytes()), relaxed);
        this->set_ceiling(saturated_size(std::uint64_t{capacity()} * committed_per_byte_ + slack_));
    }

    void raise_limit(std::size_t bytes) {
        limit_.store(align_down(std::clamp(bytes, limit(), this->max_bytes()), RegionBytes),
                     relaxed);
    }

    /// The sizer's word. Copies may take the heap up to `tolerance` before mutators have to wait.
    void grant(std::size_t bytes, std::size_t tolerance) {
        resize(bytes);
        granted_ = capacity();
        tolerance_ = tolerance;
    }
    [[nodiscard]] std::size_t tolerance() const { return tolerance_; }
    [[nodiscard]] bool is_overdrawn() const {
        return this->used_bytes() > std::max(granted_, tolerance_);
    }

    void grow_within_tolerance(std::size_t bytes) {
        resize(std::max(capacity(), std::min(capacity() + bytes, tolerance_)));
    }

    /// When garbage that took it past its tolerance is freed, so that more does not take its place.
    void shrink_towards_tolerance() {
        if (capacity() <= tolerance_) return;
        resize(std::min(capacity(), std::max(tolerance_, this->used_bytes() + tolerance_ / 16)));
        granted_ = std::min(granted_, capacity());
    }

    /// For the collector's own copies, which are not to fail while the heap may still grow.
    void ensure_free_region() {
        if (free_regions() == 0) resize(this->used_bytes() + RegionBytes);
    }

private:
    static constexpr std::size_t first_capacity = 8 * mib;

    std::atomic<std::size_t> limit_;
    std::atomic<std::size_t> capacity_ = 0;
    std::atomic<std::size_t> reserve_ = 0;
    std::size_t committed_per_byte_;
    std::size_t slack_;
    std::size_t tolerance_ = 0;
    std::size_t granted_ = 0;
};

}  // namespace tricolor::engine
