// The heap's memory: which regions are free, how far each is used, and which are committed.
#pragma once

#include <algorithm>
#include <atomic>

#include <mutex>

#include <tricolor/base/mapping.hpp>
#include <tricolor/space/allocation_buffer.hpp>
#include <tricolor/space/dead_memory.hpp>
#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

/// Regions that have been taken. Only the `dirty` part can hold anything but zeros.
struct RegionRun {
    AddressRange range;
    AddressRange dirty;
    Refill outcome = Refill::no_room;
};

/// It may have more addresses than `max_bytes`, so that a few objects which cannot move do not deny
/// a large one its adjacent regions. No more than `max_bytes` are ever taken or committed. The
/// lowest free regions go first. Calls that change it hold `mutex`, or are in a pause.
///
/// Its capacity is how much of it is on offer now, and its limit how far that may be raised.
template <std::size_t RegionBytes, bool Checked, class Os>
class RegionSpace {
public:
    using Layout = RegionLayout<RegionBytes>;

    struct Sizes {
        std::size_t addresses;
        std::size_t max;
        std::size_t limit;
        std::size_t min;
    };

    RegionSpace(Sizes sizes, bool pretouch, const Os& os)
        // A region that shares a page cannot be given back alone, so there are no spare ones then.
        : memory_(os.page_bytes() <= RegionBytes ? sizes.addresses : sizes.max, RegionBytes,
                  Use::dense, os),
          layout_(
              {memory_.begin(),
               memory_.begin() + (os.page_bytes() <= RegionBytes ? sizes.addresses : sizes.max)}),
          os_(os),
          dead_(layout_.heap(), os),
          taken_(layout_.heap(), os),
          committed_(layout_.heap(), os),
          used_(per_region(layout_), Use::dense, os),
          max_bytes_(sizes.max),
          limit_(sizes.limit),
          lowest_free_(memory_.begin()),
          high_water_(memory_.begin()) {
        if (!commit({memory_.begin(), memory_.begin() + align_up(sizes.min, RegionBytes)})) {
            raise(OutOfMemory(sizes.min));
        }
        if (pretouch) memory_.touch(sizes.min);
        resize(std::max({sizes.min, first_capacity, 16 * RegionBytes}));
    }

    ~RegionSpace() { dead_.reuse(touched()); }

    [[nodiscard]] const Layout& layout() const { return layout_; }
    [[nodiscard]] const auto& dead() const { return dead_; }
    /// All that has ever been taken.
    [[nodiscard]] AddressRange touched() const { return {memory_.begin(), high_water_}; }
    [[nodiscard]] std::size_t committed_bytes() const { return committed_bytes_.load(relaxed); }
    [[nodiscard]] std::size_t table_bytes() const {
        return 2 * taken_.table_bytes() + used_.bytes();
    }

    // Any thread may ask these four.
    [[nodiscard]] std::size_t limit() const { return limit_.load(relaxed); }
    [[nodiscard]] std::size_t capacity() const { return capacity_.load(relaxed); }
    [[nodiscard]] std::size_t used_bytes() const { return taken_bytes_.load(relaxed); }
    [[nodiscard]] std::size_t free_regions() const {
        const std::size_t all = capacity();
        return (all - std::min(all, used_bytes())) / RegionBytes;
    }

    /// As near to `bytes` as the limit and the regions in use allow.
    void resize(std::size_t bytes) {
        capacity_.store(std::max(align_up(std::min(bytes, limit()), RegionBytes), used_bytes()),
                        relaxed);
    }

    void raise_limit(std::size_t bytes) {
        limit_.store(align_down(std::clamp(bytes, limit(), max_bytes_), RegionBytes), relaxed);
    }

    /// For the collector's own copies, which are not to fail while the heap may still grow.
    void ensure_free_region() {
        if (free_regions() == 0) resize(used_bytes() + RegionBytes);
    }

    /// No region at or above this position has ever been taken.
    [[nodiscard]] std::size_t regions_touched() const {
        return to_position(layout_.region_of(high_water_));
    }

    /// Adjacent free regions, whose tops are at their bottoms; from `from` on if there are any.
    RegionRun take(std::size_t regions, Address from = nullptr) {
        if (regions > free_regions()) return {};
        lowest_free_ = taken_.find_unmarked({lowest_free_, layout_.heap().end});
        AddressRange range = find_free(regions * RegionBytes, std::max(from, lowest_free_));
        if (range.empty() && from != nullptr) {
            range = find_free(regions * RegionBytes, lowest_free_);
        }
        if (range.empty()) return {};
        if (!commit(range)) return {{}, {}, Refill::os_refused};
        taken_.template set_range<Sharing::alone>(range);
        taken_bytes_.store(taken_bytes_.load(relaxed) + range.size(), relaxed);
        const AddressRange dirty{range.begin, std::min(range.end, high_water_)};
        dead_.reuse(dirty);
        high_water_ = std::max(high_water_, range.end);
        return {range, dirty, Refill::done};
    }

    void give_back(RegionIndex region) {
        const AddressRange range = layout_.range_of(region);
        require(taken_.is_marked(range.begin), "a region was freed twice");
        used_[to_position(region)] = 0;
        taken_.template clear_range<Sharing::alone>(range);
        taken_bytes_.store(taken_bytes_.load(relaxed) - RegionBytes, relaxed);
        lowest_free_ = std::min(lowest_free_, range.begin);
    }

    /// Gives back the memory of a few free regions `below` an address, the highest first, for as
    /// long as more than `kept_bytes` are committed. Returns where to go on, or null.
    Address decommit_some(std::size_t kept_bytes, Address below) {
        const auto is_spare = [this](Address end) {
            return committed_.is_marked(end - RegionBytes) && !taken_.is_marked(end - RegionBytes);
        };
        Address bottom = layout_.heap().begin;
        if (committed_bytes() <= kept_bytes) return nullptr;
        while (below != bottom && !is_spare(below)) below -= RegionBytes;
        AddressRange run{below, below};
        const std::size_t most = std::min(committed_bytes() - kept_bytes, most_at_once);
        while (run.begin != bottom && run.size() < most && is_spare(run.begin))
            run.begin -= RegionBytes;
        decommit(run);
        return run.empty() ? nullptr : run.begin;
    }

    /// Where to go on taking after `taken`, so that addresses come round slowly but memory is
    /// bounded.
    [[nodiscard]] Address next_in_rotation(AddressRange taken) const {
        return layout_.offset_of(taken.end) < 4 * capacity() ? taken.end : nullptr;
    }

    /// For the owner of dead memory, who needs no lock. Returns the pages that are gone.
    AddressRange decommit_within(AddressRange dead) const {
        const AddressRange pages = memory_.pages_within(dead);
        dead_.forget(pages);
        return memory_.decommit(pages) ? pages : AddressRange{};
    }

    /// Otherwise the kernel would make whole huge pages resident again, for a few survivors.
    void set_idle(bool idle) {
        if (std::exchange(is_idle_, idle) != idle) memory_.prefer_huge_pages(!idle);
    }

    /// Nothing has been allocated at or above a region's top.
    [[nodiscard]] Address top(RegionIndex region) const {
        return layout_.range_of(region).begin + used_[to_position(region)];
    }

    void raise_top(RegionIndex region, Address at_least) {
        const std::size_t used = offset_from(layout_.range_of(region).begin, at_least);
        used_[to_position(region)] = std::max(used_[to_position(region)], used);
    }

    std::mutex mutex;

private:
    static constexpr std::size_t first_capacity = 8 * mib;
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t most_at_once =
        8 * mib;  // of what is given back under the lock

    [[nodiscard]] AddressRange find_free(std::size_t bytes, Address from) const {
        Address end = layout_.heap().end;
        for (Address begin = from; AddressRange{begin, end}.size() >= bytes;) {
            Address obstacle = taken_.find_marked({begin, begin + bytes});
            if (obstacle == begin + bytes) return {begin, obstacle};
            begin = taken_.find_unmarked({obstacle, end});
        }
        return {};
    }

    [[nodiscard]] std::size_t committed_with(AddressRange range) const {
        return committed_bytes() + range.size() - committed_.count_marked(range) * RegionBytes;
    }

    /// Free regions that the system keeps resident still count as committed.
    void decommit(AddressRange regions) {
        const AddressRange gone = decommit_within(regions);
        committed_.template clear_range<Sharing::alone>(gone);
        committed_bytes_.store(committed_bytes() - gone.size(), relaxed);
    }

    bool commit(AddressRange range) {
        if (committed_with(range) == committed_bytes()) return true;
        // What has been taken before stays usable, so compaction cannot be refused a region.
        if (range.end > high_water_) {
            // In whole huge pages, as the kernel gives one only if all of it is mapped; but not
            // the first, which would be most of a small heap.
            const std::size_t wanted = layout_.offset_of(range.end);
            const std::size_t page = wanted > os_.huge_page_bytes() ? os_.huge_page_bytes() : 1;
            const std::size_t end = std::min(align_up(wanted, page), max_bytes_);
            const AddressRange rounded{range.begin, std::max(range.end, memory_.begin() + end)};
            if (committed_with(rounded) <= max_bytes_) range = rounded;
            if (!os_.side_tables().cover(layout_.offset_of(range.end)) ||
                !memory_.commit(layout_.offset_of(range.begin), layout_.offset_of(range.end))) {
                return false;
            }
        }
        const std::size_t added = committed_with(range) - committed_bytes();
        for (std::size_t i = layout_.regions(); i != 0 && committed_bytes() + added > max_bytes_;) {
            const AddressRange spare = layout_.range_of(RegionIndex{--i});
            const bool is_wanted = taken_.is_marked(spare.begin) || range.contains(spare.begin);
            if (!is_wanted && committed_.is_marked(spare.begin)) decommit(spare);
        }
        committed_.template set_range<Sharing::alone>(range);
        committed_bytes_.store(committed_bytes() + added, relaxed);
        return true;
    }

    Reservation<Os> memory_;
    Layout layout_;
    Os os_;
    [[no_unique_address]] DeadMemory<Checked, Os> dead_;
    MarkBitmapT<RegionBytes, Os> taken_;
    MarkBitmapT<RegionBytes, Os> committed_;
    Table<std::size_t, Os> used_;  // each region's top, from its bottom
    std::size_t max_bytes_;
    std::atomic<std::size_t> limit_;
    std::atomic<std::size_t> capacity_ = 0;
    bool is_idle_ = false;
    Address lowest_free_;  // no free region lies below
    Address high_water_;
    std::atomic<std::size_t> taken_bytes_ = 0;
    std::atomic<std::size_t> committed_bytes_ = 0;
};

}  // namespace tricolor::detail
