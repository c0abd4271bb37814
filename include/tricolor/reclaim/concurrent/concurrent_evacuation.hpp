// The reclamation policy that copies the emptiest regions while the program runs.
#pragma once

#include <tricolor/reclaim/concurrent/relocator.hpp>
#include <tricolor/reclaim/reclamation.hpp>

namespace tricolor {

/// An old copy's header is replaced by the address of the new one.
struct HeaderForwarding {
    static constexpr bool has_own_word = false;
};

/// That address goes into a word before the object, and the collector never writes a header.
struct BrooksForwarding {
    static constexpr bool has_own_word = true;
};

/// References are updated in a phase of their own, so a cycle frees what it has evacuated.
struct SeparateUpdating {
    static constexpr bool is_folded = false;
};

/// The next marking updates them. That saves a pass over the heap, but frees regions a cycle later.
struct FoldedUpdating {
    static constexpr bool is_folded = true;
};

template <class Forwarding = HeaderForwarding, class Updating = SeparateUpdating>
struct ConcurrentEvacuation : detail::ReclamationDefaults {
    static constexpr bool moves_objects = true;
    static constexpr bool evacuates_concurrently = true;
    static constexpr bool has_prefix = Forwarding::has_own_word;

    template <class Config>
    using OldCopiesInMarking =
        std::conditional_t<Updating::is_folded, detail::OldCopies<Config>, detail::NoOldCopies>;
    template <class Config>
    using Local = detail::RelocatorLocal<Config>;
    template <class Config>
    using Reclaimer = detail::Relocator<Config>;
};

}  // namespace tricolor
