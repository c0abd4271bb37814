// What must hold of the reader and the compiler, whatever their input.
#pragma once

#include <stdexcept>
#include <string_view>

#include "front/datum.hpp"

namespace scheme {

// Each throws `std::logic_error` if its property fails.

/// What is written reads back as the same datum.
void check_round_trip(const Datum& datum);

/// Each form of `source` is refused by a `SyntaxError`, or else it makes the round trip and
/// compiles to code that stays within its frame and its tables. Returns how many forms compiled.
std::size_t check_source(std::string_view source);

}  // namespace scheme
