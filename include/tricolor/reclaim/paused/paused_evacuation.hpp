// The reclamation policy that copies young objects, and the emptiest old regions, in short pauses.
#pragma once

#include <tricolor/plan/satb_barrier.hpp>
#include <tricolor/reclaim/paused/paused_plan.hpp>
#include <tricolor/reclaim/paused/swept_refinement.hpp>

namespace tricolor {

/// `Refinement` is `SweptRefinement` or `QueuedRefinement<>`.
template <class Refinement = SweptRefinement>
struct PausedEvacuation {};

template <class Refinement>
requires requires {
    typename Refinement::Barrier;
}
struct PausedEvacuation<Refinement> {
    using Spaces = engine::MovingSpaces<>;
    using Barrier = engine::Barriers<engine::SatbBarrier, typename Refinement::Barrier,
                                     engine::RememberingBarrier>;

    template <class Config, class Model>
    static std::unique_ptr<engine::Plan<Config>> make_plan(engine::World<Config>& world,
                                                           engine::Objects<Model> /*objects*/) {
        return engine::make_paused_plan<Config, Refinement>(
            world, engine::PausedLoops<Config>::template of<Model>());
    }
};

}  // namespace tricolor
