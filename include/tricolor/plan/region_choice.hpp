// Which regions to evacuate: the concept that such a policy meets, and the default.
#pragma once

#include <concepts>

#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// A region that a marking has found partly live, and whose objects can move.
struct EvacuationCandidate {
    RegionIndex region;
    std::size_t live_bytes;
    std::size_t garbage_bytes;  ///< what evacuating it frees
    std::size_t sources;        ///< the stable and parked root sources that point into it
    /// Of evacuating it. At first its live bytes, and a KiB for each source.
    /// A plan that predicts its pauses later puts nanoseconds here, and asks for the priorities
    /// again.
    double cost;
};

/// What the plan would like to gain.
struct EvacuationGoal {
    std::size_t free_bytes;
    std::size_t wanted_free_bytes;
    std::size_t least_gain_bytes;  ///< below which an evacuation does not pay for itself
};

/// What a heap needs of `Parts::RegionChoice`, which it default-constructs. One thread at a time
/// calls it.
///
/// - `priority(candidate)`: higher goes first. At 0 or below the region is left alone.
/// - `choose(candidates, goal)` gets them in that order, and returns how many of the first to
/// evacuate.
///   The plan may still stop short of that, for want of room.
template <class Choice>
concept RegionChoicePolicy = requires(Choice choice, const EvacuationCandidate candidate,
                                      std::span<const EvacuationCandidate> candidates,
                                      const EvacuationGoal goal) {
    Choice();
    { choice.priority(candidate) } -> std::convertible_to<double>;
    { choice.choose(candidates, goal) } -> std::convertible_to<std::size_t>;
};

/// Takes the regions that are mostly garbage, and fuller ones while too little would be free.
struct GarbageFirst {
    static double priority(const EvacuationCandidate& candidate) {
        if (candidate.live_bytes > 7 * candidate.garbage_bytes) return 0;
        return static_cast<double>(candidate.garbage_bytes) / std::max(candidate.cost, 1.0);
    }

    static std::size_t choose(std::span<const EvacuationCandidate> candidates,
                              const EvacuationGoal& goal) {
        std::size_t chosen = 0;
        std::size_t gain = 0;
        for (const EvacuationCandidate& next : candidates) {
            const bool is_dear =
                next.cost > static_cast<double>(next.live_bytes + next.garbage_bytes) / 2;
            if (is_dear && goal.free_bytes + gain >= goal.wanted_free_bytes) break;
            gain += next.garbage_bytes;
            ++chosen;
        }
        return gain >= goal.least_gain_bytes ? chosen : 0;
    }
};

}  // namespace tricolor
