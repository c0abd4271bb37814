// The stand-in for a heap's old copies of objects, in a marking that cannot meet any.
#pragma once

#include <tricolor/model/encoding.hpp>

namespace tricolor::detail {

/// The engine's non-updating form is its updating one, compiled with this.
struct NoOldCopies {
    NoOldCopies() = default;
    explicit NoOldCopies(const auto& /*unneeded*/) {}

    static Address resolve(Address object) { return object; }

    /// What `cell` refers to.
    template <class Encoding>
    static Address update(const auto& codec, auto& cell) {
        return address_of<Encoding>(codec.decode(cell.load()));
    }
};

}  // namespace tricolor::detail
