// What each region is being used for, and how far.
#pragma once

#include <algorithm>
#include <cstdint>

#include <tricolor/space/allocation_buffer.hpp>
#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

enum class RegionKind : std::uint8_t {
    free,
    young,     ///< eden at age 0, and survivors above that
    movable,   ///< filled in order, and emptied by copying
    lines,     ///< its objects stay, and new ones fill the holes between them
    reserved,  ///< for a large object that is still being zeroed
    large
};

struct RegionState {
    RegionKind kind = RegionKind::free;
    std::uint8_t age = 0;         // in pauses survived
    bool is_oldest_eden = false;  // among the first quarter of it
    bool has_immovable = false;
    bool pointer_free = false;
    bool has_many_fields = false;  // in one object, and visited one by one
    bool is_traced_whole = false;  // its large object, in this marking or since
    bool is_unswept = false;       // it may still hold what the last marking found dead
    bool retained = false;         // an evacuation has left an object in place here
    std::size_t pinned_bytes = 0;  // as noted since its last sweep
    Address large_object = nullptr;
    /// For a plan with cards: objects below this may be scanned. It changes only in pauses.
    Address scan_top = nullptr;
    /// For a plan that updates references: below this the last marks say where objects are.
    Address marked_end = nullptr;
};

/// The pages that have been taken. Only the `dirty` part can hold anything but zeros.
struct RegionRun {
    AddressRange range{};
    AddressRange dirty{};
    Refill outcome = Refill::no_room;
};

/// A heap has more regions than its budget has pages for, so a region that a few survivors hold
/// costs only their pages. Calls that change it hold the memory's lock, or are in a pause.
template <class Budget, class Os>
class RegionTable {
    using Layout = typename Budget::Layout;
    static constexpr std::size_t region_bytes = Layout::region_bytes;

public:
    /// The lowest free regions go first. If it `rotates`, they come round slowly instead, so that
    /// poison stays where it is for a while.
    RegionTable(Budget& budget, bool rotates, const Os& os)
        : budget_(budget),
          layout_(budget.layout()),
          states_(per_region(layout_), Use::dense, os),
          tops_(per_region(layout_), Use::dense, os),
          taken_(layout_.heap(), Use::whole, os),
          grown_(layout_.heap(), os),
          rotates_(rotates) {}

    [[nodiscard]] RegionState& operator[](RegionIndex region) const {
        return states_[to_position(region)];
    }
    [[nodiscard]] RegionState& around(const void* address) const {
        return (*this)[layout_.region_of(address)];
    }

    /// No region at or above this position has ever been taken.
    [[nodiscard]] std::size_t touched() const { return touched_range().size() / region_bytes; }
    [[nodiscard]] AddressRange touched_range() const { return {layout_.heap().begin, high_water_}; }
    /// Of the regions that are in use, charged or not.
    [[nodiscard]] std::size_t taken_bytes() const { return taken_bytes_; }
    [[nodiscard]] std::size_t table_bytes() const {
        return states_.bytes() + tops_.bytes() + 2 * taken_.table_bytes();
    }

    template <class Visit>
    void for_each(Visit&& visit) const {
        for (std::size_t i = 0, end = touched(); i < end; ++i) visit(RegionIndex{i}, states_[i]);
    }

    /// Adjacent free regions for `bytes`, with as many of their pages as `room` pays for.
    RegionRun take(std::size_t bytes, RegionKind kind, std::size_t room) {
        const std::size_t whole = align_up(bytes, region_bytes);
        const std::size_t paid = std::min(whole, align_down(room, budget_.page_bytes()));
        // The last few pages are not worth a collection each, but for a large object.
        const std::size_t worth =
            kind == RegionKind::reserved ? 0 : std::min(whole, budget_.limit() / 64);
        Address begin = paid >= std::max(bytes, worth) ? find_free(whole) : nullptr;
        if (begin == nullptr) return {};
        const AddressRange range{begin, begin + paid};
        if (!budget_.charge(range)) return {.outcome = Refill::os_refused};
        Address zeros = std::max(high_water_, budget_.given_back_end());
        const AddressRange dirty{begin, std::min(range.end, zeros)};
        budget_.dead().reuse(dirty);
        layout_.for_each_piece(
            range, [&](RegionIndex region, AddressRange /*segment*/) { occupy(region, kind); });
        const bool goes_on = rotates_ && layout_.offset_of(range.end) / 4 < budget_.capacity();
        next_in_rotation_ = goes_on ? begin + whole : nullptr;
        return {range, dirty, Refill::done};
    }

    /// That very region, if it is free. Its pages are the caller's to charge.
    void occupy(RegionIndex region, RegionKind kind) {
        const AddressRange range = layout_.range_of(region);
        if (taken_.template mark<Sharing::alone>(range.begin)) taken_bytes_ += region_bytes;
        high_water_ = std::max(high_water_, range.end);
        (*this)[region].kind = kind;
    }

    /// It stays taken, with its pages.
    void make_empty(RegionIndex region, RegionKind kind) {
        (*this)[region] = {.kind = kind};
        tops_[to_position(region)] = 0;
    }

    void release(RegionIndex region) {
        const AddressRange range = layout_.range_of(region);
        require(taken_.is_marked(range.begin), "a region was freed twice");
        make_empty(region, RegionKind::free);
        taken_.template clear_range<Sharing::alone>(range);
        taken_bytes_ -= region_bytes;
        lowest_free_ = std::min(lowest_free_, range.begin);
        budget_.discharge(range);
    }

    /// Nothing has been allocated at or above a region's top.
    [[nodiscard]] Address top(RegionIndex region) const {
        return layout_.range_of(region).begin + tops_[to_position(region)];
    }

    /// Workers that copy call it at once, without the lock, each for regions of its own.
    void raise_top(RegionIndex region, Address at_least) {
        Address bottom = layout_.range_of(region).begin;
        std::size_t& used = tops_[to_position(region)];
        used = std::max(used, offset_from(bottom, at_least));
        if ((*this)[region].kind != RegionKind::young) grown_.mark(bottom);
    }

    /// Visits the regions, but for young ones, whose tops have been raised since the last call.
    template <class Visit>
    void take_grown(Visit&& visit) {
        grown_.for_each_marked(touched_range(), [&](Address bottom) {
            grown_.template clear_range<Sharing::alone>({bottom, bottom + region_bytes});
            if (const RegionIndex region = layout_.region_of(bottom);
                top(region) != bottom && (*this)[region].kind != RegionKind::young) {
                visit(region, (*this)[region]);
            }
        });
    }

private:
    Address find_free(std::size_t bytes) {
        lowest_free_ = taken_.find_unmarked({lowest_free_, layout_.heap().end});
        Address found =
            next_in_rotation_ != nullptr ? first_fit(bytes, next_in_rotation_) : nullptr;
        return found != nullptr ? found : first_fit(bytes, lowest_free_);
    }

    [[nodiscard]] Address first_fit(std::size_t bytes, Address from) const {
        Address end = layout_.heap().end;
        for (Address begin = from; AddressRange{begin, end}.size() >= bytes;) {
            Address obstacle = taken_.find_marked({begin, begin + bytes});
            if (obstacle == begin + bytes) return begin;
            begin = taken_.find_unmarked({obstacle, end});
        }
        return nullptr;
    }

    Budget& budget_;
    Layout layout_;
    Table<RegionState, Os> states_;
    Table<std::size_t, Os> tops_;  // from each region's bottom
    MarkBitmapT<region_bytes, Os> taken_;
    MarkBitmapT<region_bytes, Os> grown_;
    std::size_t taken_bytes_ = 0;
    Address lowest_free_ = layout_.heap().begin;  // no free region lies below
    Address high_water_ = layout_.heap().begin;
    bool rotates_;
    Address next_in_rotation_ = nullptr;
};

}  // namespace tricolor::engine
