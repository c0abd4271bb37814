// What an evacuating pause did, for the predictor to learn from.
#pragma once

#include <array>

#include <tricolor/base/os.hpp>

namespace tricolor::engine {

/// Survivors of this many pauses are promoted by the next at the latest.
[[TRICOLOR_HIDDEN]] inline constexpr unsigned max_age = 3;

/// The times of its parallel part are its own time, divided up as the workers spent theirs.
struct PauseWork {
    bool is_eden_full = true;  // or nearly; in a pause that comes early, little has had time to die
    std::array<std::size_t, max_age + 1> evacuated{};  // by age: the bytes of the young regions
    std::array<std::size_t, max_age + 2> survived{};   // of those; and last, of the old regions
    std::size_t oldest_eden = 0;                       // the same two for the first quarter of eden
    std::size_t survived_of_oldest = 0;
    std::size_t promoted_in_place = 0;
    std::size_t promoted = 0;   // in any way
    std::size_t survivors = 0;  // now
    std::size_t cards = 0;
    std::size_t remembered_cards = 0;  // among them
    std::size_t standing_cards = 0;    // among them
    std::size_t dropped_cards = 0;     // besides them, unscanned
    std::size_t sources = 0;           // stable or parked, that had changed
    std::size_t references = 0;        // weak ones of all kinds, and identity hashes
    Duration running{};                // the program, since the last pause
    Duration copying{};
    Duration scanning{};
    Duration promoting{};
    Duration in_sources{};
    Duration in_references{};
    Duration total{};
};

}  // namespace tricolor::engine
