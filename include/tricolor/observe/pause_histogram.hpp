// The lengths of all pauses so far, in constant space.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <tricolor/base/os.hpp>

namespace tricolor {

class PauseHistogram {
public:
    void add(Duration pause) {
        ++buckets_[bucket_of(static_cast<std::uint64_t>(pause.count()))];
        ++count_;
        total_ += pause;
        longest_ = std::max(longest_, pause);
    }

    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] Duration total() const { return total_; }
    [[nodiscard]] Duration longest() const { return longest_; }

    /// A length that `percent` of the pauses did not exceed. It is at most an eighth too long.
    [[nodiscard]] Duration percentile(double percent) const {
        const double rank = std::max(1.0, percent * static_cast<double>(count_) / 100);
        std::uint64_t seen = 0;
        for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
            seen += buckets_[bucket];
            if (static_cast<double>(seen) >= rank) return std::min(longest_, last_in(bucket));
        }
        return longest_;
    }

private:
    static constexpr std::size_t steps = 8;  // buckets for each doubling

    static std::size_t bucket_of(std::uint64_t nanoseconds) {
        const auto shift = static_cast<std::size_t>(std::bit_width(nanoseconds / (2 * steps)));
        return shift * steps + static_cast<std::size_t>(nanoseconds >> shift);
    }

    static Duration last_in(std::size_t bucket) {
        const std::size_t shift = std::max<std::size_t>(bucket / steps, 1) - 1;
        return Duration(
            static_cast<Duration::rep>((std::uint64_t{bucket - shift * steps + 1} << shift) - 1));
    }

    std::array<std::uint64_t, 61 * steps> buckets_{};
    std::uint64_t count_ = 0;
    Duration total_{};
    Duration longest_{};
};

}  // namespace tricolor
