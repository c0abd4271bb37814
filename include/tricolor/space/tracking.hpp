// Which regions a store has to set a card for, if it makes a field point into them.
#pragma once

#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

/// What a reference into a region calls for. Mutators only ever see the first three.
enum class Tracking : std::uint8_t {
    none,
    young,       ///< its card is scanned in the next young collection
    remembered,  ///< its card is needed to evacuate the region
    unreached,   ///< the same, and it saves a large object that this pause would free
    evacuated    ///< the object moves in this pause
};

/// A handle to a plan's table, which has a `Tracking` for each region.
template <class Layout>
struct TrackingView {
    /// A region is tracked before its objects are published, and the load depends on the address.
    [[nodiscard, TRICOLOR_INLINE]] Tracking of(const void* object) const {
        if (!layout.contains(object)) return Tracking::none;
        return as_atomic(table[to_position(layout.region_of(object))]).load(relaxed);
    }

    Layout layout{{}};
    const Tracking* table = nullptr;
};

}  // namespace tricolor::engine
