// The heap's pages: which are charged to objects, which are committed, and giving the rest back.
#pragma once

#include <algorithm>
#include <atomic>

#include <tricolor/space/dead_memory.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

/// A page is charged while objects may lie on it. One that is committed but not charged is spare:
/// it costs nothing to use again, and is given back when another page needs its place.
///
/// Calls that change it hold the memory's lock, or are in a pause. Whoever owns a region may read
/// which of its pages are charged.
template <std::size_t RegionBytes, bool Checked, class Os>
class Pages {
public:
    using Layout = RegionLayout<RegionBytes>;

    /// No more than `max_bytes` of the `addresses` are committed at a time.
    Pages(std::size_t addresses, std::size_t max_bytes, const Os& os)
        : os_(os),
          memory_(addresses, RegionBytes, Use::dense, os),
          layout_({memory_.begin(), memory_.begin() + addresses}),
          page_(std::clamp(os.page_bytes(), granule, RegionBytes)),
          max_bytes_(max_bytes),
          dead_(layout_.heap(), os),
          charged_(layout_.heap(), os),
          committed_(layout_.heap(), os) {}

    ~Pages() { dead_.reuse({memory_.begin(), usable_end_}); }

    [[nodiscard]] const Layout& layout() const { return layout_; }
    [[nodiscard]] std::size_t page_bytes() const { return page_; }
    [[nodiscard]] const auto& dead() const { return dead_; }
    [[nodiscard]] std::size_t table_bytes() const { return 2 * charged_.table_bytes(); }

    // Any thread may ask these two.
    [[nodiscard]] std::size_t used_bytes() const { return charged_bytes_.load(relaxed); }
    [[nodiscard]] std::size_t committed_bytes() const { return committed_bytes_.load(relaxed); }

    /// Below this, even a page that never held an object may hold anything.
    [[nodiscard]] Address given_back_end() const { return given_back_end_; }

    [[nodiscard]] AddressRange pages_around(AddressRange range) const {
        return {align_down(range.begin, page_), align_up(range.end, page_)};
    }

    /// What it would take to charge `range`, which lies in a region that has been taken.
    [[nodiscard]] std::size_t uncharged_bytes(AddressRange range) const {
        return bytes_missing(charged_, pages_around(range));
    }

    /// Calls `visit(run)` for the parts of `range` that lie on charged pages, or on the others.
    template <class Visit>
    void for_each_run(AddressRange range, bool charged, Visit&& visit) const {
        for (AddressRange rest = pages_around(range); !rest.empty();) {
            Address begin = charged ? charged_.find_marked(rest) : charged_.find_unmarked(rest);
            rest.begin = charged ? charged_.find_unmarked({begin, rest.end})
                                 : charged_.find_marked({begin, rest.end});
            const AddressRange run{std::max(begin, range.begin), std::min(rest.begin, range.end)};
            if (!run.empty()) visit(run);
        }
    }

    /// Every page that `range` touches. The system can refuse only a region that is new.
    bool charge(AddressRange range) {
        range = pages_around(range);
        if (!make_usable(range.end)) return false;
        add(charged_bytes_, bytes_missing(charged_, range));
        charged_.template set_range<Sharing::alone>(range);
        for (Address inside : {range.begin, range.end - 1}) note_spare_within(inside);
        if (bytes_missing(committed_, range) != 0) commit(range);
        return true;
    }

    /// The pages that lie wholly within `range`.
    void discharge(AddressRange range) {
        range = {align_up(range.begin, page_), align_down(range.end, page_)};
        if (range.empty()) return;
        add(charged_bytes_, bytes_missing(charged_, range) - range.size());
        charged_.template clear_range<Sharing::alone>(range);
        note_spare(range);
    }

    /// Leaves out spare pages, which another thread may be giving back.
    void poison(AddressRange dead) const {
        if constexpr (Checked || address_sanitizer) {
            for_each_run(dead, true, [this](AddressRange run) { dead_.poison(run); });
        }
    }

    /// While no collection runs: gives back about `bytes` of spare pages, with the parts of side
    /// tables that describe them. Returns false if there were none.
    bool give_back(std::size_t bytes) { return evict(bytes, /*with_tables=*/true) != 0; }

    /// They are turned off when part of a region is given back, or the kernel would make a whole
    /// huge page resident again for a few survivors.
    void prefer_huge_pages(bool prefer) {
        if (std::exchange(prefers_huge_pages_, prefer) != prefer) memory_.prefer_huge_pages(prefer);
    }

protected:
    void commit_first(std::size_t bytes, bool pretouch) {
        if (bytes == 0) return;
        const AddressRange first{memory_.begin(), memory_.begin() + align_up(bytes, RegionBytes)};
        if (!charge(first)) raise(OutOfMemory(bytes));
        discharge(first);
        if (pretouch) memory_.touch(bytes);
    }

    /// From this much on, committing a page gives back a spare one.
    void set_ceiling(std::size_t bytes) { ceiling_ = std::min(bytes, max_bytes_); }
    [[nodiscard]] std::size_t max_bytes() const { return max_bytes_; }

private:
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t granule = 4 * kib;
    using Bitmap = MarkBitmapT<granule, Os>;

    static void add(std::atomic<std::size_t>& total, std::size_t bytes) {
        total.store(total.load(relaxed) + bytes, relaxed);
    }
    static std::size_t bytes_missing(const Bitmap& bitmap, AddressRange pages) {
        return pages.size() - bitmap.count_marked(pages) * granule;
    }

    static void extend(AddressRange& hull, AddressRange range) {
        range = {align_down(range.begin, RegionBytes), align_up(range.end, RegionBytes)};
        hull = hull.empty()
                   ? range
                   : AddressRange{std::min(hull.begin, range.begin), std::max(hull.end, range.end)};
    }

    void note_spare(AddressRange range) {
        extend(spare_regions_, range);
        for (Address inside : {range.begin, range.end - 1}) note_spare_within(inside);
    }

    void note_spare_within(Address inside) {
        Address bottom = align_down(inside, RegionBytes);
        const AddressRange region{bottom, bottom + RegionBytes};
        const std::size_t charged = charged_.count_marked(region);
        if (charged != 0 && charged != RegionBytes / granule) extend(spare_parts_, region);
    }

    /// In whole huge pages, as the kernel gives one only if all of it is mapped; but not the first,
    /// which would be most of a small heap.
    bool make_usable(Address end) {
        if (end <= usable_end_) return true;
        std::size_t bytes = align_up(layout_.offset_of(end), RegionBytes);
        if (bytes > os_.huge_page_bytes()) {
            const std::size_t most = bytes <= max_bytes_ ? max_bytes_ : layout_.heap().size();
            bytes = std::min(align_up(bytes, os_.huge_page_bytes()), most);
        }
        if (!os_.side_tables().cover(bytes) ||
            !memory_.commit(layout_.offset_of(usable_end_), bytes)) {
            return false;
        }
        usable_end_ = memory_.begin() + bytes;
        return true;
    }

    /// The first touch of a huge page makes all of it resident.
    [[nodiscard]] AddressRange with_huge_pages(AddressRange range) const {
        const std::size_t huge = os_.huge_page_bytes();
        if (!prefers_huge_pages_ || layout_.offset_of(range.end) <= huge) return range;
        for (Address inside : {range.begin, range.end - 1}) {
            Address begin = memory_.begin() + align_down(layout_.offset_of(inside), huge);
            const AddressRange page{begin, std::min(begin + huge, usable_end_)};
            if (committed_.find_marked(page) != page.end) continue;
            range = {std::min(range.begin, page.begin), std::max(range.end, page.end)};
        }
        return range;
    }

    void commit(AddressRange range) {
        const AddressRange rounded = with_huge_pages(range);
        if (committed_bytes() + bytes_missing(committed_, rounded) <= max_bytes_) range = rounded;
        const std::size_t added = bytes_missing(committed_, range);
        if (committed_bytes() + added > ceiling_) {
            evict(std::min(added, committed_bytes() + added - ceiling_), /*with_tables=*/false);
        }
        memory_.reuse(range);
        add(committed_bytes_, bytes_missing(committed_, range));
        committed_.template set_range<Sharing::alone>(range);
        if (bytes_missing(charged_, range) != 0) note_spare(range);
    }

    /// Pages between survivors go first, because free regions are the next to be used.
    std::size_t evict(std::size_t bytes, bool with_tables) {
        std::size_t found = 0;
        for (Address& below = spare_parts_.end; found < bytes && !spare_parts_.empty();) {
            const AddressRange region{below - RegionBytes, below};
            below = region.begin;
            if (is_free(region)) continue;
            for_each_run(region, false, [&](AddressRange run) { found += decommit(run, true); });
        }
        for (Address& below = spare_regions_.end; found < bytes && !spare_regions_.empty();) {
            const AddressRange run = free_run(below, bytes - found);
            below = run.empty() ? below - RegionBytes : run.begin;
            found += decommit(run, false);
            if (!with_tables || run.empty()) continue;
            os_.side_tables().discard(layout_.offset_of(run.begin), layout_.offset_of(run.end),
                                      RegionBytes);
        }
        return found;
    }

    [[nodiscard]] bool is_free(AddressRange region) const {
        return charged_.find_marked(region) == region.end;
    }

    /// About `bytes` of free regions that end at `end`, if it can be so without splitting a page.
    [[nodiscard]] AddressRange free_run(Address end, std::size_t bytes) const {
        AddressRange run{end, end};
        for (; run.begin != memory_.begin(); run.begin -= RegionBytes) {
            const AddressRange next{run.begin - RegionBytes, run.begin};
            const std::size_t offset = layout_.offset_of(run.begin);
            const std::size_t huge = os_.huge_page_bytes();
            const bool is_enough = (run.size() >= bytes && offset % os_.page_bytes() == 0) ||
                                   (run.size() + huge > bytes && offset % huge == 0);
            if (!run.empty() && is_enough) break;
            if (!is_free(next) || committed_.find_marked(next) == next.end) break;
        }
        return run;
    }

    /// Returns how much was committed. What the system keeps resident still counts as that.
    std::size_t decommit(AddressRange spare, bool splits_region) {
        const AddressRange pages = memory_.pages_within(spare);
        const std::size_t bytes = pages.size() - bytes_missing(committed_, pages);
        if (bytes == 0) return 0;
        if (splits_region) prefer_huge_pages(false);
        dead_.forget(pages);
        given_back_end_ = std::max(given_back_end_, pages.end);
        if (!memory_.decommit(pages)) return bytes;
        committed_.template clear_range<Sharing::alone>(pages);
        add(committed_bytes_, 0 - bytes);
        return bytes;
    }

    Os os_;
    Reservation<Os> memory_;
    Layout layout_;
    std::size_t page_;
    std::size_t max_bytes_;
    std::size_t ceiling_ = max_bytes_;
    [[TRICOLOR_OVERLAPS]] DeadMemory<Checked, Os> dead_;
    Bitmap charged_;
    Bitmap committed_;
    Address usable_end_ = memory_.begin();
    Address given_back_end_ = memory_.begin();
    // All spare pages lie within these: those of regions that are in use, and those of free ones.
    AddressRange spare_parts_;
    AddressRange spare_regions_;
    bool prefers_huge_pages_ = true;
    std::atomic<std::size_t> charged_bytes_ = 0;
    std::atomic<std::size_t> committed_bytes_ = 0;
};

}  // namespace tricolor::engine
