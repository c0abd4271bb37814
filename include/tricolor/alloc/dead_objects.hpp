// What some builds do about the dead objects that stay behind in a region.
#pragma once

#include <algorithm>

#include <tricolor/world/world.hpp>

namespace tricolor::engine {

/// After a marking, and before any of their memory is used again: no ambiguous root finds them, and
/// a stray use shows. Not for a region that is part of a live large object.
template <class Config>
void bury_dead_objects(World<Config>& world, RegionIndex region) {
    const auto& record = *world.marking.completed;
    const AddressRange judged = record.snapshot.below_tams(region);
    world.memory.starts.forget_dead(judged, record.snapshot.view());
    if constexpr (Config::checked || address_sanitizer) {
        // New objects can lie between the marked ones, in whole lines.
        const std::size_t step = record.snapshot.has_exempt_lines(region)
                                     ? Config::line_bytes
                                     : Config::Layout::region_bytes;
        record.marked.for_each_gap(judged, 1, [&](AddressRange gap) {
            if (gap.end != judged.end) gap.end -= Config::prefix_bytes;
            while (!gap.empty()) {
                Address end = std::min(gap.end, align_down(gap.begin, step) + step);
                if (record.snapshot.view().in_snapshot(gap.begin))
                    world.memory.budget.poison({gap.begin, end});
                gap.begin = end;
            }
        });
    }
}

}  // namespace tricolor::engine
