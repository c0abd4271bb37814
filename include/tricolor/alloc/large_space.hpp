// Objects that have a run of pages to themselves.
#pragma once

#include <tricolor/world/memory.hpp>

namespace tricolor::engine {

/// A run starts at the bottom of a region. The rest of its last region holds nothing, and once the
/// object has survived a sweep that trims, costs nothing.
template <class Config>
class LargeSpace {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    explicit LargeSpace(Memory<Config>& memory) : memory_(memory) {}

    static bool is_for(std::size_t bytes) {
        return bytes > Config::Spaces::largest_small_object(region_bytes);
    }

    /// With the lock held. The regions look empty to a collection until `publish`.
    RegionRun take(std::size_t bytes) {
        return memory_.regions.take(bytes, RegionKind::reserved, memory_.budget.free_bytes());
    }

    /// With the lock held.
    void publish(AddressRange object, AllocationOptions options) {
        memory_.starts.add(object);
        memory_.layout.for_each_piece(object, [&](RegionIndex region, AddressRange segment) {
            RegionState& state = memory_.regions[region];
            state.kind = RegionKind::large;
            state.has_immovable = options.immovable;
            state.pointer_free = options.pointer_free;
            state.large_object = object.begin;
            memory_.regions.raise_top(region, segment.end);
        });
    }

    /// In a pause. It reads no object, and `visit(region)` may free the region.
    template <class Visit>
    void for_each_region(Address object, Visit&& visit) const {
        const auto& regions = memory_.regions;
        for (std::size_t i = to_position(memory_.layout.region_of(object));
             i < regions.touched() && regions[RegionIndex{i}].large_object == object; ++i) {
            visit(RegionIndex{i});
        }
    }

private:
    Memory<Config>& memory_;
};

}  // namespace tricolor::engine
