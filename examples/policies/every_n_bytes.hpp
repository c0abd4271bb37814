// A trigger that starts a collection each time that a fixed amount has been allocated.
#pragma once

#include <tricolor/tricolor.hpp>

namespace example {

template <std::uint64_t Bytes>
class EveryNBytes {
public:
    explicit EveryNBytes(const tricolor::TriggerSetup& /*setup*/) {}

    [[nodiscard]] bool is_due(const tricolor::TriggerReading& heap) const {
        return heap.allocated_bytes >= next_.load(std::memory_order_relaxed);
    }

    /// The next multiple, so that what is allocated during a cycle does not put off the one after
    /// it.
    void after_cycle(const tricolor::CycleMeasures& heap) {
        next_.store((heap.allocated_bytes / Bytes + 1) * Bytes, std::memory_order_relaxed);
    }

private:
    std::atomic<std::uint64_t> next_ = Bytes;
};

template <std::uint64_t Bytes, class Base = tricolor::DefaultParts>
struct CollectingEvery : Base {
    using Trigger = EveryNBytes<Bytes>;
};

}  // namespace example
