// The reclamation policy that never moves an object: new ones fill the holes between the old.
#pragma once

#include <tricolor/plan/generations_option.hpp>
#include <tricolor/plan/plan.hpp>
#include <tricolor/plan/satb_barrier.hpp>

namespace tricolor {

namespace engine {

/// Small objects leave some pages alone, or in time each would hold a survivor, and no large object
/// could be had. The more of those a program has asked for, the more pages.
template <class Config>
class SweepPlan final : public Plan<Config> {
    using Plan<Config>::spaces;
    using Plan<Config>::world;

public:
    explicit SweepPlan(World<Config>& heap) : Plan<Config>(heap) { set_reserve(); }

    RegionRun take_regions(Destination destination, std::size_t bytes, bool may_pause) override {
        const RegionRun run = Plan<Config>::take_regions(destination, bytes, may_pause);
        if (destination == Destination::large) {
            large_bytes_ += run.range.size();
            return set_reserve(), run;
        }
        if (run.outcome != Refill::no_room || failed_at_ != spaces.allocator.allocated_bytes())
            return run;
        max_reserve_ = 0;  // a whole collection has left nothing else
        set_reserve();
        return Plan<Config>::take_regions(destination, bytes, may_pause);
    }

    void begin_sweep(const SweepOrders& orders) override {
        failed_at_ = orders.has_failed() && orders.kind == CollectionKind::full
                         ? spaces.allocator.allocated_bytes()
                         : never;
        max_reserve_ = orders.left_free / 4;
        set_reserve();
        Plan<Config>::begin_sweep(orders);
    }

private:
    static constexpr std::uint64_t never = ~std::uint64_t{0};

    void set_reserve() {
        auto& budget = world.memory.budget;
        budget.set_reserve(std::min(std::max(large_bytes_, budget.capacity() / 32), max_reserve_));
    }

    std::size_t max_reserve_ = world.memory.budget.capacity() / 4;
    std::size_t large_bytes_ = 0;      // ever handed out
    std::uint64_t failed_at_ = never;  // the bytes allocated when a full collection was needed
};

template <class Config>
std::unique_ptr<Plan<Config>> make_sweep_plan(World<Config>& world) {
    return std::unique_ptr<Plan<Config>>(new SweepPlan<Config>(world));
}

}  // namespace engine

/// Holes are whole lines of `LineBytes`. `Generations` is `StickyMarks` or `NoGenerations`.
template <std::size_t LineBytes = 64, class Generations = StickyMarks>
struct Sweep {
    using Spaces = engine::NonMovingSpaces<LineBytes>;
    using Barrier = typename Generations::template Extend<engine::Barriers<engine::SatbBarrier>>;

    template <class Config, class Model>
    static std::unique_ptr<engine::Plan<Config>> make_plan(engine::World<Config>& world,
                                                           engine::Objects<Model> /*objects*/) {
        return engine::make_sweep_plan(world);
    }
};

}  // namespace tricolor
