// How the heap's one range of addresses divides into regions.
#pragma once

#include <bit>

#include <tricolor/base/heap_os.hpp>

namespace tricolor {

enum class RegionIndex : std::size_t {};

/// The position of a region in a table that has an entry for each.
constexpr std::size_t to_position(RegionIndex region) {
    return static_cast<std::size_t>(region);
}

template <std::size_t RegionBytes>
class RegionLayout {
    static_assert(std::has_single_bit(RegionBytes) && RegionBytes >= 4 * engine::kib &&
                      RegionBytes <= 1024 * engine::mib,
                  "region_bytes must be a power of two from 4 KiB to 1 GiB");

public:
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t region_bytes = RegionBytes;

    /// Both ends of `heap` are multiples of the region size.
    explicit RegionLayout(AddressRange heap) : begin_(heap.begin), bytes_(heap.size()) {}

    [[nodiscard]] AddressRange heap() const { return {begin_, begin_ + bytes_}; }
    [[nodiscard]] std::size_t regions() const { return bytes_ / RegionBytes; }

    /// False for null.
    [[nodiscard]] bool contains(const void* address) const { return offset_of(address) < bytes_; }
    [[nodiscard]] std::size_t offset_of(const void* address) const {
        return engine::offset_from(begin_, address);
    }

    [[nodiscard]] RegionIndex region_of(const void* address) const {
        return RegionIndex{offset_of(address) / RegionBytes};
    }
    [[nodiscard]] AddressRange range_of(RegionIndex region) const {
        Address begin = begin_ + to_position(region) * RegionBytes;
        return {begin, begin + RegionBytes};
    }

    /// Calls `visit(region, segment)` for the part of `range` in each region that it touches.
    template <class Visit>
    void for_each_piece(AddressRange range, Visit&& visit) const {
        while (!range.empty()) {
            const RegionIndex region = region_of(range.begin);
            Address region_end = range_of(region).end;
            Address end = range.end < region_end ? range.end : region_end;
            visit(region, AddressRange{range.begin, end});
            range.begin = end;
        }
    }

private:
    Address begin_;
    std::size_t bytes_;
};

namespace engine {

template <class Layout>
PerHeap per_bytes(const Layout& layout, std::size_t span) {
    return {layout.heap().size(), span};
}

template <class Layout>
PerHeap per_region(const Layout& layout, std::size_t rows = 1) {
    return {layout.heap().size(), Layout::region_bytes, rows};
}

/// Whether `segment` begins at `end`, and not in a new region.
template <class Layout>
bool continues(const Layout& layout, Address end, AddressRange segment) {
    return segment.begin == end && layout.offset_of(end) % Layout::region_bytes != 0;
}

}  // namespace engine
}  // namespace tricolor
