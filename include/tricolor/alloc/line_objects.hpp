// Where the objects of line regions start, for a heap that has to find them to update their fields.
#pragma once

#include <tricolor/mark/marked_objects.hpp>
#include <tricolor/space/snapshot.hpp>
#include <tricolor/world/memory.hpp>

namespace tricolor::engine {

/// An object is added before it is built, and stays until the sweep after its death. Other kinds of
/// region have no bits here.
template <class Config>
class LineObjects {
    using Bitmap = MarkBitmapT<Config::alignment, typename Config::Os>;

public:
    LineObjects(const Memory<Config>& memory, const ErasedModel& objects,
                const typename Config::Os& os)
        : starts(memory.layout.heap(), Use::sparse, os),
          memory_(memory),
          objects_(objects),
          immovable_(memory.layout.heap(), Use::sparse, os) {}

    /// By the mutator that has claimed its lines.
    void add(Address object, bool immovable) const {
        starts.mark(object);
        if (!immovable) return;
        immovable_.mark(object);
        const auto flag = as_atomic(memory_.regions.around(object).has_immovable);
        if (!flag.load(relaxed)) flag.store(true, relaxed);
    }

    [[nodiscard]] bool is_immovable(Address object) const {
        return memory_.regions.around(object).has_immovable && immovable_.is_marked(object);
    }

    // The rest is for whoever owns the region.

    /// Calls `visit(gap)` for the stretches between its objects.
    void for_each_gap(RegionIndex region, std::size_t min_bytes,
                      FunctionRef<void(AddressRange)> visit) const {
        const AddressRange whole = memory_.layout.range_of(region);
        MarkedObjects(starts.view(), objects_)
            .for_each_gap(whole, min_bytes, [&](AddressRange gap) {
                visit(AddressRange{gap.begin,
                                   gap.end - (gap.end != whole.end ? Config::prefix_bytes : 0)});
            });
    }

    /// Its objects are those whose bits are set in `marks`.
    void adopt(RegionIndex region, const auto& marks) const {
        marks.for_each_bits(memory_.layout.range_of(region),
                            [this](Address at, std::uint64_t bits) {
                                starts.view().word_at(at).store(bits, relaxed);
                            });
    }

    void keep_only_immovable(RegionIndex region) const { adopt(region, immovable_.view()); }

    void forget_dead(RegionIndex region, const auto& snapshot) const {
        const AddressRange old = snapshot.below_tams(region);
        const AddressRange whole = memory_.layout.range_of(region);
        clear_dead(starts.view(), old, snapshot.view());
        if (bool& has_immovable = memory_.regions[region].has_immovable) {
            clear_dead(immovable_.view(), old, snapshot.view());
            has_immovable = immovable_.find_marked(whole) != whole.end;
        }
    }

    void forget(RegionIndex region) const {
        const AddressRange whole = memory_.layout.range_of(region);
        starts.view().wipe(whole);
        if (memory_.regions[region].has_immovable) immovable_.view().wipe(whole);
    }

    [[nodiscard]] std::size_t table_bytes() const { return 2 * starts.table_bytes(); }

    Bitmap starts;

private:
    const Memory<Config>& memory_;
    const ErasedModel& objects_;
    Bitmap immovable_;
};

}  // namespace tricolor::engine
