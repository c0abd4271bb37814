// Whether each object is marked, exempt from the marking, or dead.
#pragma once

#include <optional>

#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/marks.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

/// An object is *exempt*, and so live and never scanned, if it lies at or above its region's top at
/// mark start (TAMS), or on an exempt line below it. Those are the holes that are handed out during
/// the marking. A young cycle exempts what is old, too.
///
/// `HoleGranule` is the size of a line, or 0 if none is ever exempt.
template <class Layout, class Bitmap, std::size_t Granule, std::size_t HoleGranule, class Os>
class Snapshot {
    static constexpr bool has_holes = HoleGranule != 0;
    static constexpr std::size_t hole_granule = has_holes ? HoleGranule : Layout::region_bytes;
    using Holes = MarkBitmapT<hole_granule, Os>;

public:
    using Marks = decltype(marks_in<Granule>(std::declval<Bitmap&>()));

    /// What the marking loop keeps in registers.
    class View {
    public:
        explicit View(const Snapshot& snapshot)
            : layout_(snapshot.layout_),
              marks_(snapshot.marks()),
              limits_(snapshot.limits_.data()),
              snapshot_(&snapshot) {}

        /// Whether `address` is that of an object whose fate the marking decides.
        [[nodiscard, TRICOLOR_INLINE]] bool in_snapshot(Address address) const {
            if (!layout_.contains(address)) return false;
            // A thread that got the address of a new object also sees the limit and the hole that
            // were recorded before it was allocated, because these loads depend on the address.
            const std::uintptr_t limit =
                as_atomic(limits_[to_position(layout_.region_of(address))]).load(relaxed);
            if (to_integer(address) >= limit) return false;
            if constexpr (has_holes) {
                if (limit % 2 != 0) [[unlikely]] {
                    return !snapshot_->lines_->is_marked(address);
                }
            }
            return true;
        }

        /// The same for every object in a range that lies within one region.
        [[nodiscard]] bool all_in_snapshot(AddressRange range) const {
            const std::uintptr_t limit =
                as_atomic(limits_[to_position(layout_.region_of(range.begin))]).load(relaxed);
            if (to_integer(range.end) > limit + limit % 2) return false;
            if constexpr (has_holes) {
                if (limit % 2 != 0) return snapshot_->lines_->find_marked(range) == range.end;
            }
            return true;
        }

        void prefetch_mark(Address address) const { marks_.prefetch(address); }

        [[nodiscard]] const Marks& marks() const { return marks_; }

        /// The bits of the word for `begin` on that stand for exempt objects.
        [[nodiscard]] std::uint64_t exempt_at(Address begin) const {
            constexpr std::size_t span = 64 * Granule;
            constexpr std::uint64_t all = ~std::uint64_t{0};
            const std::uintptr_t limit =
                as_atomic(limits_[to_position(layout_.region_of(begin))]).load(relaxed);
            const std::uintptr_t tams = limit + limit % 2;
            if (tams <= to_integer(begin)) return all;
            std::uint64_t bits =
                tams - to_integer(begin) < span ? all << ((tams - to_integer(begin)) / Granule) : 0;
            if constexpr (has_holes) {
                if (limit % 2 == 0) return bits;
                constexpr std::size_t per_line =
                    std::clamp<std::size_t>(HoleGranule / Granule, 1, 64);
                if constexpr (HoleGranule >= Granule) {
                    const std::uint64_t lines = snapshot_->lines_->view().bits_at(begin) >>
                                                (layout_.offset_of(begin) / HoleGranule % 64);
                    for (std::size_t line = 0; line < 64 / per_line; ++line)
                        bits |= (lines >> line & 1) * (all >> (64 - per_line)) << (line * per_line);
                } else {
                    for (std::size_t bit = 0; bit < 64; ++bit) {
                        const bool is_set = snapshot_->lines_->is_marked(begin + bit * Granule);
                        bits |= std::uint64_t{is_set} << bit;
                    }
                }
            }
            return bits;
        }

        /// Anything outside the heap counts as live.
        [[nodiscard, TRICOLOR_INLINE]] bool is_live(Address address,
                                                    std::memory_order order = relaxed) const {
            return !in_snapshot(address) || marks_.is_marked(address, order);
        }

        /// Returns true to the one caller that must have the object counted and scanned.
        template <Sharing S>
        [[nodiscard, TRICOLOR_INLINE]] bool mark(Address address) const {
            return in_snapshot(address) && marks_.template mark<S>(address);
        }

        [[nodiscard]] const Layout& layout() const { return layout_; }

    private:
        Layout layout_;
        Marks marks_;
        const std::uintptr_t* limits_;
        const Snapshot* snapshot_;
    };

    Snapshot(const Layout& layout, const Os& os)
        : layout_(layout),
          marks_(layout.heap(), os),
          limits_(per_region(layout), Use::dense, os),
          tops_(per_region(layout), Use::dense, os) {
        if constexpr (has_holes) lines_.emplace(layout.heap(), os);
    }

    [[nodiscard]] View view() const { return View(*this); }
    [[nodiscard]] Marks marks() const { return marks_in<Granule>(marks_); }
    [[nodiscard]] std::size_t table_bytes() const {
        return marks_.table_bytes() + limits_.bytes() + tops_.bytes() +
               (lines_ ? lines_->table_bytes() : 0);
    }

    /// While no mark is set. The first write to a page can take milliseconds, even in a pause.
    void make_resident(std::size_t regions) {
        for (std::size_t i = 0; i < regions; ++i) {
            Address bottom = layout_.range_of(RegionIndex{i}).begin;
            marks().wipe({bottom, bottom + Granule});
        }
    }

    /// In the pause that starts the marking.
    template <class Space>
    void open(const Space& space) {
        regions_ = space.touched();
        for (std::size_t i = 0; i < regions_; ++i) {
            limits_[i] = to_integer(space.top(RegionIndex{i}));
        }
    }

    /// For a marking that judges new objects too. One thread at a time calls this.
    void extend(RegionIndex region, Address top) {
        as_atomic(limits_[to_position(region)]).store(to_integer(top), relaxed);
        regions_ = std::max(regions_, to_position(region) + 1);
    }

    // In the same pause, for a young cycle.

    void exempt(RegionIndex region) { limits_[to_position(region)] = 0; }

    void exempt_all_but(RegionIndex region, const Holes& lines) requires has_holes {
        if (lines_->view().add_complement(lines.view(), below_tams(region)))
            --limits_[to_position(region)];
    }

    /// In the pause after which new objects are no longer recorded.
    template <class Space>
    void seal(const Space& space) {
        regions_ = space.touched();
        for (std::size_t i = 0; i < regions_; ++i) tops_[i] = space.top(RegionIndex{i});
    }

    /// Regions at or above this position held nothing when it was opened, or sealed.
    [[nodiscard]] std::size_t regions() const { return regions_; }

    /// From the region's bottom to its TAMS.
    [[nodiscard]] AddressRange below_tams(RegionIndex region) const {
        Address bottom = layout_.range_of(region).begin;
        const std::uintptr_t limit = as_atomic(limits_[to_position(region)]).load(relaxed);
        return {bottom, limit == 0 ? bottom : from_integer(limit + limit % 2)};
    }

    /// From TAMS to the top that the region had when the snapshot was sealed.
    [[nodiscard]] AddressRange above_tams(RegionIndex region) const {
        Address tams = below_tams(region).end;
        return {tams, to_position(region) < regions_ ? tops_[to_position(region)] : tams};
    }

    /// Records holes that are about to be allocated into: `lines` has a bit for each granule from
    /// `word_begin` on. One thread at a time calls this.
    void record_holes(Address word_begin, std::uint64_t lines) requires has_holes {
        const RegionIndex region = layout_.region_of(word_begin);
        Address tams = below_tams(region).end;
        if (word_begin >= tams) return;
        const auto word = lines_->view().word_at(word_begin);
        word.store(word.load(relaxed) | lines, relaxed);
        as_atomic(limits_[to_position(region)]).store(to_integer(tams) - 1, relaxed);
    }

    [[nodiscard]] bool has_exempt_lines(RegionIndex region) const {
        return as_atomic(limits_[to_position(region)]).load(relaxed) % 2 != 0;
    }
    [[nodiscard]] const Holes& exempt_lines() const requires has_holes { return *lines_; }

    /// In a whole cycle, these were handed out while the snapshot was open.
    [[nodiscard]] std::size_t exempt_bytes(RegionIndex region) const {
        const std::size_t holes =
            has_exempt_lines(region) ? lines_->count_marked(below_tams(region)) : 0;
        return above_tams(region).size() + holes * hole_granule;
    }

    /// Readies the region for the next `open`. Without marks, their pages are left untouched.
    void clear(RegionIndex region, bool has_marks) {
        if (has_marks) marks().wipe(below_tams(region));
        if (has_exempt_lines(region)) {
            lines_->template clear_range<Sharing::alone>(layout_.range_of(region));
        }
        limits_[to_position(region)] = 0;
        tops_[to_position(region)] = layout_.range_of(region).begin;
    }

private:
    Layout layout_;
    mutable Bitmap marks_;
    // Each region's TAMS, less one if it has exempt lines, so that marking needs one load for both.
    Table<std::uintptr_t, Os> limits_;
    Table<Address, Os> tops_;
    std::optional<Holes> lines_;
    std::size_t regions_ = 0;
};

/// Clears the bits of the objects that `marks` finds dead. `range` starts at a region's bottom.
template <std::size_t Granule>
void clear_dead(BitmapView<Granule> objects, AddressRange range, const auto& marks) {
    for (Address begin = range.begin; begin < range.end; begin += objects.word_span) {
        const auto word = objects.word_at(begin);
        const std::uint64_t unmarked = word.load(relaxed) & ~marks.marks().bits_at(begin);
        if (unmarked != 0) word.fetch_and(~unmarked | marks.exempt_at(begin), relaxed);
    }
}

}  // namespace tricolor::engine
