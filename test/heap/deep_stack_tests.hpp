// A thread with very many `Root`s: pauses leave the old ones alone, and yet none loses its object.
#pragma once

#include "deep_stack.hpp"

namespace test {

TEST_CASE("a pause does not grow with the depth of a stack that has not changed" *
          doctest::skip(!concurrent)) {
    Rig rig;
    const DeepStack stack(rig.m, 100'000);
    for (int ageing = 0; ageing < 5; ++ageing) {
        rig.m.wait_for(rig.m.start_collection());
    }
    std::uint64_t in_pauses = 0;
    for (const tc::Phase phase : {tc::Phase::starting, tc::Phase::copying}) {
        in_pauses +=
            rig.heap.observer().phase_times().summary(phase, tc::Activity::thread_roots).items;
    }
    CHECK(in_pauses != 0);
    CHECK(in_pauses < 10'000);
    CHECK(stack.is_intact());
}

TEST_CASE("deep roots can be read, set and popped at any moment of a cycle") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;

        std::optional<DeepStack> stack(std::in_place, m);
        const Root replacement(m, m.node(1));

        m.collect_young();

        wait();
        CHECK(stack->is_intact());
        const Root taken(m, stack->all[0].get());
        stack->all[0].set(replacement.get());
        while (stack->all.size() > DeepStack::gap + 1) stack->all.pop_back();
        const Root popped(m, stack->all.back().get());
        stack->all.pop_back();
        m.finish_cycle();
        m.collect_young();
        m.churn(100'000);
        CHECK(stack->is_intact());
        CHECK(id_of(taken.get()) == 1);
        CHECK(id_of(popped.get()) == DeepStack::gap + 1);
    });
}

}  // namespace test
