// A plan that only allocates, until the heap is full. It shows what a program costs without a
// collector.
#pragma once

#include <tricolor/tricolor.hpp>

namespace example {

struct NeverCollect {
    using Spaces = tricolor::engine::MovingSpaces<>;  // for its bump space
    using Barrier = tricolor::engine::Barriers<>;

    template <class Config>
    struct Plan final : tricolor::engine::Plan<Config> {
        using tricolor::engine::Plan<Config>::Plan;
        [[nodiscard]] bool collects() const override { return false; }
    };

    template <class Config, class Model>
    static std::unique_ptr<tricolor::engine::Plan<Config>> make_plan(
        tricolor::engine::World<Config>& world, tricolor::engine::Objects<Model> /*objects*/) {
        return std::make_unique<Plan<Config>>(world);
    }
};

}  // namespace example
