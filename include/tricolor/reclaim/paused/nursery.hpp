// When a generational heap gives mutators another region, and when it wants a pause first.
#pragma once

#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::engine {

template <class Config>
class Nursery {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    explicit Nursery(Generations<Config>& generations) : generations_(generations) {}

    /// With the memory's lock held. Unless the caller `may_pause`, eden grows past its target.
    RegionRun take_regions(Destination destination, std::size_t bytes, bool may_pause) {
        // Pauses would go on growing the heap with what they promote, however late the marking is.
        if (may_pause && generations_.world.memory.budget.is_overdrawn()) {
            return {.outcome =
                        has_candidates.load(relaxed) ? Refill::needs_pause : Refill::no_room};
        }
        if (destination == Destination::large) return take_large(bytes, may_pause);
        const bool is_eden = destination == Destination::new_objects;
        if (may_pause &&
            (is_short() || (is_eden && generations_.eden_regions() >= eden_target()))) {
            return {.outcome = Refill::needs_pause};
        }
        RegionRun run =
            generations_.take(bytes, is_eden ? RegionKind::young : RegionKind::lines, 0);
        if (run.outcome != Refill::done && may_pause && pause_would_help()) {
            run.outcome = Refill::needs_pause;
        }
        return run;
    }

    /// With the lock held, after allocations that could not pause. `bytes` more are to find room.
    [[nodiscard]] bool is_pause_due(std::size_t bytes) const {
        return is_short() || generations_.eden_regions() > eden_target() ||
               large_regions_ > most_large_regions_ ||
               (generations_.world.memory.budget.free_bytes() < bytes && pause_would_help());
    }

    [[nodiscard]] std::size_t eden_target() const { return eden_target_.load(relaxed); }

    /// For the driver.
    void begin_eden(std::size_t target_regions) {
        generations_.spaces.new_objects.close();
        large_regions_ = 0;
        most_large_regions_ = std::max(target_regions, generations_.free_regions() / 8);
        eden_target_.store(std::max<std::size_t>(target_regions, 1), relaxed);
    }

    std::atomic<bool> has_candidates = false;  // with complete remembered sets
    /// Regions that mutators leave free for copying, for as long as a pause could free others.
    [[nodiscard]] std::size_t reserve() const {
        return 1 + generations_.world.memory.budget.capacity() / region_bytes / 50;
    }

private:
    /// Large objects bring on pauses too, which free the short-lived ones.
    RegionRun take_large(std::size_t bytes, bool may_pause) {
        const bool wants_pause =
            may_pause && large_regions_ != 0 && large_regions_ >= most_large_regions_;
        RegionRun run = wants_pause ? RegionRun{} : generations_.spaces.large.take(bytes);
        if (run.outcome == Refill::done) {
            large_regions_ += divide_up(bytes, region_bytes);
        } else if (may_pause ? pause_would_help() : has_candidates.load(relaxed)) {
            run.outcome = Refill::needs_pause;
        }
        return run;
    }

    [[nodiscard]] bool is_short() const {
        return generations_.free_regions() <= reserve() && pause_would_help();
    }

    [[nodiscard]] bool pause_would_help() const {
        return generations_.eden_regions() != 0 || large_regions_ != 0 ||
               has_candidates.load(relaxed);
    }

    Generations<Config>& generations_;
    std::size_t large_regions_ = 0;  // since the last pause
    std::size_t most_large_regions_ = 0;
    std::atomic<std::size_t> eden_target_ = 1;
};

}  // namespace tricolor::engine
