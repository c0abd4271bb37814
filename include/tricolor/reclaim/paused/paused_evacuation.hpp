// The reclamation policy that copies young objects, and the emptiest old regions, in short pauses.
#pragma once

#include <tricolor/base/inside.hpp>
#include <tricolor/reclaim/paused/generational.hpp>
#include <tricolor/reclaim/paused/queued_refinement.hpp>
#include <tricolor/reclaim/paused/swept_refinement.hpp>
#include <tricolor/reclaim/reclamation.hpp>

namespace tricolor {

/// `Refinement` is `SweptRefinement` or `QueuedRefinement<>`.
template <class Refinement = SweptRefinement>
struct PausedEvacuation {};

namespace detail {
template <class Policy>
concept RefinementPolicy = Inside<Policy>::refines_cards;
}

template <detail::RefinementPolicy Refinement>
struct detail::Inside<PausedEvacuation<Refinement>> : ReclamationDefaults {
    static constexpr bool moves_objects = true;
    static constexpr bool is_generational = true;

    template <class Config>
    using Local = GenerationalLocal<Config, Inside<Refinement>>;
    template <class Config>
    using Reclaimer = Generational<Config, Inside<Refinement>>;
};

}  // namespace tricolor
