// Fills dead objects, so that a later use of one shows.
#pragma once

#include <cstdint>
#include <cstring>

#include <tricolor/base/address.hpp>
#include <tricolor/base/sanitizers.hpp>

namespace tricolor::detail {

/// What `checked` writes over dead objects. Its low bits make it no valid header.
inline constexpr std::uint64_t poison_word = 0xdfdfdfdfdfdfdfdf;

/// Makes a later use of dead memory show, in the builds that look for that.
template <bool Checked>
void poison(AddressRange dead) {
    if (Checked && !dead.empty()) {
        allow_access(dead);
        std::memset(dead.begin, static_cast<std::uint8_t>(poison_word), dead.size());
    }
    forbid_access(dead);
}

inline bool is_poisoned(void* object) {
    return peek(object) == poison_word;
}

}  // namespace tricolor::detail
