// Decides what a cycle evacuates, how much room is kept for that, and whether it is on time.
#pragma once

#include <tricolor/plan/candidates.hpp>
#include <tricolor/plan/from_space.hpp>

namespace tricolor::engine {

template <class Config>
class EvacuationPacer {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    EvacuationPacer(World<Config>& world, const MovingSpaceSet<Config>& spaces)
        : world_(world),
          budget_(world.memory.budget),
          spaces_(spaces),

          candidates_(world.memory.layout, world_.setup.os) {
        reserve_for_next_cycle();
    }

    /// On any worker, for a closed region of movable objects.
    void offer(RegionIndex region, std::size_t live_bytes) {
        const std::lock_guard lock(mutex_);
        world_.setup.is_stressed() ? candidates_.add(region, live_bytes)
                                   : candidates_.offer(region, live_bytes);
    }

    /// Adds the regions with the most garbage to `from_space`, as far as there is room for their
    /// objects. Adds none if that would gain little beside the `dead_bytes` that were freed whole.
    void choose(FromSpace<Config>& from_space, CollectionCause cause, std::size_t dead_bytes) {
        const std::size_t free = budget_.free_bytes();
        // A young cycle has little to update, and no later one will look at what it leaves.
        const std::size_t worth_it = world_.marking.completed->is_young
                                         ? std::min(dead_bytes, free) / 8
                                         : least_gain(cause, free, dead_bytes);
        if (!world_.setup.is_stressed()) {
            candidates_.choose({free, budget_.capacity() / 3, worth_it});
        }
        std::size_t wanted = 0;
        for (const auto& candidate : candidates_.all()) wanted += candidate.live_bytes;
        wanted_ = std::max(wanted + wanted / 16, wanted_ / 2);

        const std::size_t capacity = budget_.capacity();
        const std::size_t growth = std::min(budget_.headroom(), capacity / 32);
        const std::size_t room =
            std::min(free, std::max(budget_.reserved_bytes(), free / 3 * 2)) + growth;
        std::size_t chosen = 0;
        for (; !candidates_.empty(); candidates_.drop_best()) {
            const auto& best = candidates_.best();
            if (with_waste(chosen + best.live_bytes) > room) break;
            chosen += best.live_bytes;
            from_space.add(best.region);
        }
        forget_candidates();
        if (chosen != 0) set_reserve(align_up(with_waste(chosen), region_bytes));
    }

    void set_reserve(std::size_t bytes) {
        const std::lock_guard lock(world_.memory.mutex);
        budget_.set_reserve(bytes);
    }

    void forget_candidates() { candidates_.clear(); }

    /// What the last cycles would have liked to copy, but not all that is free. A share below that
    /// which is live in the emptiest regions would leave each cycle with less than the last.
    void reserve_for_next_cycle() {
        set_reserve(
            std::min(std::max(wanted_, budget_.capacity() / 32), budget_.free_bytes() / 5 * 3));
    }

    /// In the pause that arms the barrier. Work is counted in bytes to update.
    void begin_schedule(std::size_t bytes_to_copy, std::size_t bytes_to_update) {
        allocated_before_ = spaces_.allocator.allocated_bytes();
        room_ = static_cast<double>(spaces_.available_bytes() + 1);
        work_ = static_cast<double>(bytes_to_copy * copy_cost + bytes_to_update + 1);
        done_.store(0, relaxed);
    }
    void count_copied(std::size_t bytes) { count_updated(bytes * copy_cost); }
    void count_updated(std::size_t bytes) { done_.fetch_add(bytes, relaxed); }

    /// For a running mutator: whether the room left at arming is going faster than the work.
    [[nodiscard]] bool is_behind(double grace) const {
        const double spent =
            static_cast<double>(spaces_.allocator.allocated_bytes() - allocated_before_) / room_;
        return static_cast<double>(done_.load(relaxed)) / work_ <=
                   (spent - grace) / (deadline - grace) ||
               spent > deadline;
    }

private:
    static constexpr std::size_t copy_cost = 3;
    static constexpr double deadline = 0.85;

    /// Updating costs the same however little has moved.
    static std::size_t least_gain(CollectionCause cause, std::size_t free, std::size_t dead_bytes) {
        switch (cause) {
        case CollectionCause::allocation_failure: return 0;
        case CollectionCause::idle:
        case CollectionCause::periodic: return 2 * region_bytes;
        case CollectionCause::requested: return dead_bytes / 4;
        default: return std::max(free / 4, dead_bytes);
        }
    }

    /// The ends of buffers and regions go unused.
    static std::size_t with_waste(std::size_t bytes) { return bytes + bytes / 16; }

    World<Config>& world_;
    typename Memory<Config>::Budget& budget_;
    const MovingSpaceSet<Config>& spaces_;
    std::mutex mutex_;
    Candidates<Config> candidates_;
    std::size_t wanted_ = 0;

    // Running mutators read these, so they change only in pauses.

    std::uint64_t allocated_before_ = 0;
    double room_ = 1;
    double work_ = 1;

    std::atomic<std::size_t> done_ = 0;
};

}  // namespace tricolor::engine
