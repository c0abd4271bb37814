// Where the objects of line regions start, for a heap that has to find them to update their fields.
#pragma once

#include <tricolor/cycle/memory.hpp>
#include <tricolor/mark/marked_objects.hpp>

namespace tricolor::detail {

/// A heap that never moves finds objects only by tracing.
template <class Config>
struct LineObjects {
    explicit LineObjects(const auto&... /*unused*/) {}
    static void note_claim(Address /*word_begin*/, std::uint64_t /*lines*/) {}
    static void forget(RegionIndex /*region*/) {}
    static std::size_t table_bytes() { return 0; }
};

/// An object is added before it is built, and stays until the sweep after its death. Other kinds of
/// region have no bits here.
template <class Config>
requires Config::moves_objects class LineObjects<Config> {
    using Objects = typename Config::Objects;
    using Bitmap = MarkBitmapT<Objects::alignment, typename Config::Os>;

public:
    LineObjects(const Memory<Config>& memory, Objects objects, const typename Config::Os& os)
        : starts(WholeHeap{memory.layout.heap(), Use::sparse}, os),
          memory_(memory),
          objects_(objects),
          immovable_(WholeHeap{memory.layout.heap(), Use::sparse}, os),
          late_lines_(WholeHeap{memory.layout.heap(), Use::sparse}, os) {}

    /// By the mutator that has claimed its lines.
    void add(Address object, bool immovable) const {
        starts.mark(object);
        if (!immovable) return;
        immovable_.mark(object);
        const auto flag = as_atomic(memory_.regions.around(object).has_immovable);
        if (!flag.load(relaxed)) flag.store(true, relaxed);
    }

    /// In a pause: until the next sweep, `for_each_early` leaves out what is allocated from now on.
    void begin_late_claims() { claims_are_late_ = true; }
    void end_late_claims() { claims_are_late_ = false; }

    /// With the memory's lock held.
    void note_claim(Address word_begin, std::uint64_t lines) const {
        if (!claims_are_late_) return;
        const auto word = Access::view(late_lines_).word_at(word_begin);
        word.store(word.load(relaxed) | lines, relaxed);
    }

    /// Beside the mutators. Whoever sees an object's start also sees that its lines are late.
    template <class Visit>
    void for_each_early(AddressRange range, Visit&& visit) const {
        starts.for_each_marked(range, [&](Address object) {
            if (!late_lines_.is_marked(object)) visit(object);
        });
    }

    // The rest is for whoever owns the region.

    /// Calls `visit(gap)` for the stretches between its objects.
    template <class Visit>
    void for_each_gap(RegionIndex region, std::size_t min_bytes, Visit&& visit) const {
        const AddressRange whole = memory_.layout.range_of(region);
        MarkedObjects(starts, objects_).for_each_gap(whole, min_bytes, [&](AddressRange gap) {
            visit(AddressRange{gap.begin,
                               gap.end - (gap.end != whole.end ? Config::prefix_bytes : 0)});
        });
    }

    /// Its objects are those whose bits are set in `marks`.
    void adopt(RegionIndex region, const auto& marks) const {
        marks.for_each_bits(memory_.layout.range_of(region),
                            [this](Address at, std::uint64_t bits) {
                                Access::view(starts).word_at(at).store(bits, relaxed);
                            });
    }

    void keep_only_immovable(RegionIndex region) const { adopt(region, Access::view(immovable_)); }

    void forget_dead(RegionIndex region, const auto& snapshot) const {
        const AddressRange old = snapshot.old_part(region);
        const AddressRange whole = memory_.layout.range_of(region);
        clear_dead(Access::view(starts), old, snapshot.view());
        if (bool& has_immovable = memory_.regions[region].has_immovable) {
            clear_dead(Access::view(immovable_), old, snapshot.view());
            has_immovable = immovable_.find_marked(whole) != whole.end;
        }
        if constexpr (Config::evacuates_concurrently) Access::view(late_lines_).wipe(whole);
    }

    void forget(RegionIndex region) const {
        const AddressRange whole = memory_.layout.range_of(region);
        Access::view(starts).wipe(whole);
        if (memory_.regions[region].has_immovable) Access::view(immovable_).wipe(whole);
        if constexpr (Config::evacuates_concurrently) Access::view(late_lines_).wipe(whole);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return 2 * starts.table_bytes() + late_lines_.table_bytes();
    }

    Bitmap starts;

private:
    const Memory<Config>& memory_;
    Objects objects_;
    Bitmap immovable_;
    MarkBitmapT<Config::line_bytes, typename Config::Os> late_lines_;
    bool claims_are_late_ = false;
};

}  // namespace tricolor::detail
