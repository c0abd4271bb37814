// The heap's memory: which regions are free, how far each is used, and how much is committed.
#pragma once

#include <algorithm>
#include <atomic>

#include <tricolor/base/mapping.hpp>
#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

/// The lowest free regions are taken first, so the committed part is a prefix of the heap.
/// The reclamation policy serialises the calls that change it.
template <std::size_t RegionBytes, class Os>
class RegionSpace {
public:
    using Layout = RegionLayout<RegionBytes>;

    /// Regions that have been taken. Only the `dirty` part can hold anything but zeros.
    struct Run {
        AddressRange range;
        AddressRange dirty;
        bool os_refused = false;
    };

    RegionSpace(std::size_t max_bytes, std::size_t min_bytes, bool pretouch, const Os& os)
        : memory_(max_bytes, RegionBytes, Use::dense, os),
          layout_({memory_.begin(), memory_.begin() + max_bytes}),
          taken_(layout_.heap(), os),
          used_(layout_.regions(), Use::dense, os),
          lowest_free_(memory_.begin()),
          high_water_(memory_.begin()) {
        if (!commit_up_to(min_bytes)) raise(OutOfMemory(min_bytes));
        if (pretouch) memory_.touch(min_bytes);
    }

    [[nodiscard]] const Layout& layout() const { return layout_; }
    [[nodiscard]] std::size_t committed_bytes() const { return committed_.load(relaxed); }
    [[nodiscard]] std::size_t table_bytes() const { return taken_.table_bytes() + used_.bytes(); }

    /// No region at or above this position has ever been taken.
    [[nodiscard]] std::size_t regions_touched() const {
        return to_position(layout_.region_of(high_water_));
    }

    /// Adjacent free regions, whose tops are at their bottoms; an empty range if there are none.
    Run take(std::size_t regions) {
        const AddressRange range = find_free(regions * RegionBytes);
        if (range.empty()) return {};
        if (!commit_up_to(layout_.offset_of(range.end))) return {{}, {}, true};
        taken_.template set_range<Sharing::alone>(range);
        const AddressRange dirty{range.begin, std::min(range.end, high_water_)};
        high_water_ = std::max(high_water_, range.end);
        return {range, dirty};
    }

    void give_back(RegionIndex region) {
        const AddressRange range = layout_.range_of(region);
        used_[to_position(region)] = 0;
        taken_.template clear_range<Sharing::alone>(range);
        lowest_free_ = std::min(lowest_free_, range.begin);
    }

    /// Nothing has been allocated at or above a region's top.
    [[nodiscard]] Address top(RegionIndex region) const {
        return layout_.range_of(region).begin + used_[to_position(region)];
    }

    void raise_top(RegionIndex region, Address at_least) {
        const std::size_t used = offset_from(layout_.range_of(region).begin, at_least);
        used_[to_position(region)] = std::max(used_[to_position(region)], used);
    }

private:
    AddressRange find_free(std::size_t bytes) {
        Address end = layout_.heap().end;
        lowest_free_ = taken_.find_unmarked({lowest_free_, end});
        for (Address begin = lowest_free_; AddressRange{begin, end}.size() >= bytes;) {
            Address obstacle = taken_.find_marked({begin, begin + bytes});
            if (obstacle == begin + bytes) return {begin, obstacle};
            begin = taken_.find_unmarked({obstacle, end});
        }
        return {};
    }

    /// In whole huge pages, because the kernel gives one only to a mapping that covers it.
    bool commit_up_to(std::size_t offset) {
        if (offset <= committed_bytes()) return true;
        offset = std::min(align_up(offset, huge_page_bytes), layout_.heap().size());
        if (!memory_.commit(committed_bytes(), offset)) return false;
        committed_.store(offset, relaxed);
        return true;
    }

    Reservation<Os> memory_;
    Layout layout_;
    MarkBitmapT<RegionBytes, Os> taken_;
    Table<std::size_t, Os> used_;  // each region's top, from its bottom
    Address lowest_free_;          // no free region lies below
    Address high_water_;
    std::atomic<std::size_t> committed_ = 0;
};

}  // namespace tricolor::detail
