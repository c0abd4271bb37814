// Everything that one marking finds out.
#pragma once

#include <tricolor/mark/marked_objects.hpp>
#include <tricolor/space/snapshot.hpp>

namespace tricolor::engine {

template <class Config>
struct MarkingRecord {
    using Layout = typename Config::Layout;
    using Os = typename Config::Os;
    using Marks =
        Snapshot<Layout, typename Config::Bitmap, Config::alignment, Config::hole_granule, Os>;
    using Liveness = typename Config::Liveness::template Record<Layout, Os>;
    using Marked = MarkedObjects<typename Marks::Marks>;

    MarkingRecord(const Layout& layout, const ErasedModel& objects, unsigned workers, const Os& os)
        : snapshot(layout, os), liveness(layout, workers, os), marked(snapshot.marks(), objects) {}

    /// For the worker that has marked the object.
    void count(unsigned worker, AddressRange object) {
        auto counter = liveness.counter(worker);
        snapshot.view().layout().for_each_piece(
            object,
            [&](RegionIndex region, AddressRange segment) { counter.add(region, segment); });
    }

    /// What was marked in the region, and what is exempt there.
    [[nodiscard]] std::size_t live_bytes(RegionIndex region) const {
        return liveness.marked_bytes(region) + snapshot.exempt_bytes(region);
    }

    /// If it `is_being_built`, the region has no marks.
    void clear(RegionIndex region, bool is_being_built = false) {
        if (snapshot.below_tams(region).empty()) return;
        snapshot.clear(region, !is_being_built && liveness.marked_bytes(region) != 0);
        liveness.clear(region);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return snapshot.table_bytes() + liveness.table_bytes();
    }

    Marks snapshot;
    Liveness liveness;
    Marked marked;
    bool is_young = false;  ///< it judges only the young objects
};

}  // namespace tricolor::engine
