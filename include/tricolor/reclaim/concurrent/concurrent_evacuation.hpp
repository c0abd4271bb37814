// The reclamation policy that copies the emptiest regions while the program runs.
#pragma once

#include <tricolor/base/inside.hpp>
#include <tricolor/reclaim/concurrent/relocator.hpp>
#include <tricolor/reclaim/reclamation.hpp>

namespace tricolor {

/// An old copy's header is replaced by the address of the new one.
struct HeaderForwarding {};

/// That address goes into a word before the object, and the collector never writes a header.
struct BrooksForwarding {};

/// References are updated in a phase of their own, so a cycle frees what it has evacuated.
struct SeparateUpdating {};

/// The next marking updates them. That saves a pass over the heap, but frees regions a cycle later.
struct FoldedUpdating {};

template <class Forwarding = HeaderForwarding, class Updating = SeparateUpdating>
struct ConcurrentEvacuation {};

template <detail::OneOf<HeaderForwarding, BrooksForwarding> Forwarding,
          detail::OneOf<SeparateUpdating, FoldedUpdating> Updating>
struct detail::Inside<ConcurrentEvacuation<Forwarding, Updating>> : ReclamationDefaults {
    static constexpr bool is_folded = std::is_same_v<Updating, FoldedUpdating>;
    static constexpr bool moves_objects = true;
    static constexpr bool evacuates_concurrently = true;
    static constexpr bool has_prefix = std::is_same_v<Forwarding, BrooksForwarding>;

    template <class Config>
    using OldCopiesInMarking = std::conditional_t<is_folded, OldCopies<Config>, NoOldCopies>;
    template <class Config>
    using Local = RelocatorLocal<Config>;
    template <class Config>
    using Reclaimer = Relocator<Config>;
};

}  // namespace tricolor
