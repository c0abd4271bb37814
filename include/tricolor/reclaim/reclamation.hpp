// What the shared code asks of a reclamation policy, with the answers of one that needs nothing.
#pragma once

#include <tricolor/mark/old_copies.hpp>

namespace tricolor::detail {

struct ReclamationDefaults {
    static constexpr bool moves_objects = false;
    /// It has pauses of its own, and needs to hear of every reference that is stored.
    static constexpr bool is_generational = false;
    /// It has stages after the sweep, and needs to hear of every reference that is loaded.
    static constexpr bool evacuates_concurrently = false;
    /// Each object that is not large has a word before it, padded to the alignment.
    static constexpr bool has_prefix = false;
    /// The unit of the holes that it allocates into.
    static constexpr std::size_t line_bytes = 64;

    /// How a marking gets from an old copy of an object to the new one, if it can meet any.
    template <class Config>
    using OldCopiesInMarking = NoOldCopies;
};

}  // namespace tricolor::detail
