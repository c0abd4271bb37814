// The reclamation policy that copies the emptiest regions while the program runs.
#pragma once

#include <tricolor/plan/generations_option.hpp>
#include <tricolor/plan/satb_barrier.hpp>
#include <tricolor/reclaim/concurrent/concurrent_plan.hpp>

namespace tricolor {

namespace engine {
template <class T, class... Allowed>
concept OneOf = (std::is_same_v<T, Allowed> || ...);
}

/// A stale copy's header is replaced by the address of the new one.
struct HeaderForwarding {};

/// That address goes into a word before the object, and the collector never writes a header.
struct BrooksForwarding {};

/// References are updated in a phase of their own, so a cycle frees what it has evacuated.
struct SeparateUpdating {};

/// The next marking updates them. That saves a pass over the heap, but frees regions a cycle later.
struct FoldedUpdating {};

template <class ForwardingWord = HeaderForwarding, class Updating = SeparateUpdating,
          class Generations = std::conditional_t<std::is_same_v<Updating, FoldedUpdating>,
                                                 NoGenerations, StickyMarks>>
struct ConcurrentEvacuation {};

template <engine::OneOf<HeaderForwarding, BrooksForwarding> ForwardingWord,
          engine::OneOf<SeparateUpdating, FoldedUpdating> Updating,
          engine::OneOf<StickyMarks, NoGenerations> Generations>
struct ConcurrentEvacuation<ForwardingWord, Updating, Generations> {
    using Spaces = engine::MovingSpaces<std::is_same_v<ForwardingWord, BrooksForwarding>>;
    using Barrier = typename Generations::template Extend<
        engine::Barriers<engine::SatbBarrier, engine::ForwardingBarrier>>;
    static_assert(
        !Barrier::keeps_ages || !std::is_same_v<Updating, FoldedUpdating>,
        "FoldedUpdating needs NoGenerations, since a young cycle would miss stale references");

    template <class Config, class Model>
    static std::unique_ptr<engine::Plan<Config>> make_plan(engine::World<Config>& world,
                                                           engine::Objects<Model> /*objects*/) {
        return engine::make_concurrent_plan(world,
                                            engine::ConcurrentLoops<Config>::template of<
                                                Model, std::is_same_v<Updating, FoldedUpdating>>());
    }
};

}  // namespace tricolor
