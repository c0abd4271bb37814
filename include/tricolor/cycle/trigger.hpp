// When a cycle starts: the concept that a trigger meets, and the default.
#pragma once

#include <concepts>
#include <utility>

#include <tricolor/base/atomic.hpp>

namespace tricolor {

struct TriggerSetup {
    std::size_t available_bytes;
    bool marks_concurrently;
    bool has_background_workers;
};

/// The heap as an allocation finds it.
struct TriggerReading {
    /// Once it has been met, and before the heap has to grow. `G1Heap` counts the old generation's
    /// room, and gives `max_bytes` while the last marking's regions are still being collected.
    std::size_t available_bytes;
    std::uint64_t allocated_bytes;  ///< since the heap was made
    bool follows_young_collection = false;
};

/// The heap at the end of a cycle.
struct CycleMeasures {
    std::size_t available_bytes;
    std::size_t unusable_bytes;     ///< of those: in holes too small for recent requests
    std::uint64_t allocated_bytes;  ///< since the heap was made
    /// What the program would have allocated, at its full rate, before the cycle gave room back.
    double needed_bytes;
    bool is_next_young = false;  ///< and `needed_bytes` is then that of the last young cycle
};

/// What a heap needs of `Parts::Trigger`, which it makes from a `TriggerSetup`.
///
/// - `is_due(reading)` says whether to start a cycle. Between cycles, any number of mutators ask
///   at once, each time that they claim memory: at least every 32 KiB, and for each larger object.
/// - `after_cycle(measures)` comes on one thread, while others may still be asking.
///
/// Whatever it says, a heap also collects when it is full or idle, and for external bytes.
template <class Trigger>
concept TriggerPolicy = requires(Trigger trigger, const TriggerSetup setup,
                                 const TriggerReading reading, const CycleMeasures measures) {
    Trigger(setup);
    { std::as_const(trigger).is_due(reading) } -> std::same_as<bool>;
    trigger.after_cycle(measures);
};

/// Starts a cycle when the room left would last a little longer than the last one needed. That room
/// is the cycle's runway.
class AdaptiveTrigger {
public:
    explicit AdaptiveTrigger(const TriggerSetup& setup) : setup_(setup) {
        after_cycle(
            {setup.available_bytes, 0, 0, static_cast<double>(setup.available_bytes) / 2 / margin});
    }

    [[nodiscard]] bool is_due(const TriggerReading& reading) const {
        const std::size_t threshold = threshold_.load(engine::relaxed);
        if (setup_.marks_concurrently) return reading.available_bytes <= threshold;
        // One pause needs no runway. But old objects must not leave eden so little room that young
        // collections follow each other.
        return reading.follows_young_collection && reading.available_bytes < threshold;
    }

    void after_cycle(const CycleMeasures& last) {
        const auto room = static_cast<double>(last.available_bytes - last.unusable_bytes);
        double& runway = last.is_next_young ? young_runway_ : runway_;
        const double wanted = std::max(last.needed_bytes * margin, runway * decay);
        runway = setup_.has_background_workers
                     ? std::clamp(wanted, room * min_runway, room * max_runway)
                     : room * runway_without_background;
        threshold_.store(last.unusable_bytes + static_cast<std::size_t>(runway), engine::relaxed);
    }

private:
    static constexpr double margin = 1.6;
    static constexpr double decay = 0.8;  // a need is met at once, and forgotten slowly
    // As shares of what a cycle leaves free.
    static constexpr double min_runway = 0.1;
    static constexpr double max_runway = 0.8;
    static constexpr double runway_without_background = 0.25;

    TriggerSetup setup_;
    double runway_ = 0;
    double young_runway_ = 0;
    std::atomic<std::size_t> threshold_ = 0;
};

}  // namespace tricolor
