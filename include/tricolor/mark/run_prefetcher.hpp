// Fetches memory ahead of a marker that has found objects lying in order.
#pragma once

#include <algorithm>

#include <tricolor/base/address.hpp>

namespace tricolor::detail {

/// Most runs are short, so it reaches further only as one goes on.
template <std::size_t StepBytes>
class RunPrefetcher {
public:
    /// The marker has come to the step at `begin`.
    void fetch_from(Address begin, bool descends) {
        if (to_integer(begin) - last_ + 2 * StepBytes > 4 * StepBytes) lead_ = 0;
        last_ = to_integer(begin);
        const std::size_t step = descends ? 0 - StepBytes : StepBytes;
        fetch_step(last_ + lead_ * step);
        if (lead_ != longest_lead) fetch_step(last_ + ++lead_ * step);
    }

private:
    static constexpr std::size_t longest_lead = std::max<std::size_t>(2048 / StepBytes, 1);

    static void fetch_step(std::uintptr_t begin) {
        for (std::size_t line = 0; line < StepBytes; line += cache_line_bytes)
            fetch(from_integer(begin + line));
    }

    std::uintptr_t last_ = 0;
    std::size_t lead_ = 0;  // in steps
};

}  // namespace tricolor::detail
