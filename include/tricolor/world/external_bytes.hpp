// Memory outside the heap that objects own, and whether it has grown enough to call for a cycle.
#pragma once

#include <algorithm>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/contract.hpp>

namespace tricolor::engine {

/// Growth is measured from the lowest total since the last cycle began, because what a cycle finds
/// dead is only subtracted later, when the program has polled for it. A race between threads can
/// only start a cycle a little early or late.
class ExternalBytes {
public:
    [[nodiscard]] std::size_t total() const { return total_.load(relaxed); }

    void add(std::ptrdiff_t delta) {
        const auto change = static_cast<std::size_t>(delta);
        const std::size_t before = total_.fetch_add(change, relaxed);
        const std::size_t total = before + change;
        require(delta < 0 || total >= before,
                "the external bytes add up to more than a size_t holds");
        require(delta >= 0 || total < before,
                "add_external_bytes took away more than had been added");
        if (total < lowest_.load(relaxed)) lowest_.store(total, relaxed);
    }

    /// A cycle costs in proportion to what is live, so the allowance grows with that too.
    [[nodiscard]] bool calls_for_cycle() const {
        const std::size_t lowest = lowest_.load(relaxed);
        return total() + records_.load(relaxed) >
               lowest + std::max(min_allowance, (lowest + live_.load(relaxed)) / 2);
    }

    /// For the heap's own records of objects, which only a cycle can free.
    void add_record(std::size_t bytes) { records_.fetch_add(bytes, relaxed); }

    void on_start() {
        lowest_.store(total(), relaxed);
        records_.store(0, relaxed);
    }
    void on_end(std::size_t live_bytes) { live_.store(live_bytes, relaxed); }

private:
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t min_allowance = 32 * mib;

    std::atomic<std::size_t> total_ = 0;
    std::atomic<std::size_t> lowest_ = 0;
    std::atomic<std::size_t> records_ = 0;  // since the last cycle began
    std::atomic<std::size_t> live_ = 0;
};

}  // namespace tricolor::engine
