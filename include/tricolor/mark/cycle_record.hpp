// Everything that one marking finds out.
#pragma once

#include <tricolor/mark/liveness.hpp>
#include <tricolor/mark/marked_objects.hpp>
#include <tricolor/space/snapshot.hpp>

namespace tricolor::detail {

/// `Config` is the heap's `Composition`, here and in the rest of the engine.
template <class Config>
struct CycleRecord {
    using Layout = typename Config::Layout;
    using Os = typename Config::Os;
    using Marks = Snapshot<Layout, typename Config::Bitmap, Config::hole_granule, Os>;
    using Liveness = typename Config::Liveness::template Record<Layout, Os>;
    using Marked = MarkedObjects<typename Config::Bitmap, typename Config::Objects>;

    CycleRecord(const Layout& layout, typename Config::Objects objects, unsigned workers,
                const Os& os)
        : snapshot(layout, os), liveness(layout, workers, os), marked(snapshot.marks(), objects) {}

    /// What was marked in the region, and what was allocated there during the marking.
    [[nodiscard]] std::size_t live_bytes(RegionIndex region) const {
        return liveness.marked_bytes(region) + snapshot.new_bytes(region);
    }

    /// If it `is_being_built`, the region has no marks.
    void clear(RegionIndex region, bool is_being_built = false) {
        if (snapshot.old_part(region).empty()) return;
        snapshot.clear(region, !is_being_built && liveness.marked_bytes(region) != 0);
        liveness.clear(region);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return snapshot.table_bytes() + liveness.table_bytes();
    }

    Marks snapshot;
    Liveness liveness;
    Marked marked;
};

}  // namespace tricolor::detail
