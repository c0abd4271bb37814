// The reclamation policy that copies young objects, and the emptiest old regions, in short pauses.
#pragma once

#include <tricolor/reclaim/paused/generational.hpp>
#include <tricolor/reclaim/paused/queued_refinement.hpp>
#include <tricolor/reclaim/paused/swept_refinement.hpp>
#include <tricolor/reclaim/reclamation.hpp>

namespace tricolor {

/// `Refinement` is `SweptRefinement` or `QueuedRefinement<>`.
template <class Refinement = SweptRefinement>
struct PausedEvacuation : detail::ReclamationDefaults {
    static constexpr bool moves_objects = true;
    static constexpr bool is_generational = true;

    template <class Config>
    using Local = detail::GenerationalLocal<Config, Refinement>;
    template <class Config>
    using Reclaimer = detail::Generational<Config, Refinement>;
};

}  // namespace tricolor
