// The spaces that every plan combines, and how their regions become free.
#pragma once

#include <mutex>

#include <tricolor/alloc/bump_space.hpp>
#include <tricolor/alloc/identity_hashes.hpp>
#include <tricolor/alloc/large_space.hpp>
#include <tricolor/alloc/line_space.hpp>
#include <tricolor/cycle/world.hpp>

namespace tricolor::detail {

template <class Config>
class Spaces : Stationary {
public:
    explicit Spaces(World<Config>& world)
        : new_objects(world.memory),
          lines(world.setup, world.memory, world.marking),
          large(world.memory),
          hashes(world.memory.layout, world.setup.os),
          memory_(world.memory) {}

    /// What small objects can still have, and what no object can.
    [[nodiscard]] std::size_t available_bytes() const {
        return memory_.budget.unreserved_bytes() + lines.hole_bytes();
    }
    [[nodiscard]] std::size_t used_bytes() const {
        const std::size_t charged = memory_.budget.used_bytes();
        return charged - std::min(charged, lines.hole_bytes());
    }

    /// For the owner of a region in which everything has died or moved.
    void free_region(RegionIndex region) {
        const AddressRange range = memory_.layout.range_of(region);
        memory_.budget.poison({range.begin, memory_.regions.top(region)});
        if constexpr (Config::moves_objects) hashes.forget(region);
        if (memory_.regions[region].kind == RegionKind::lines) lines.objects.forget(region);
        memory_.starts.forget(range);
        const std::lock_guard lock(memory_.mutex);
        memory_.regions.release(region);
        memory_.budget.shrink_towards_tolerance();
    }

    BumpSpace<Config> new_objects;
    LineSpace<Config> lines;
    LargeSpace<Config> large;
    [[no_unique_address]] std::conditional_t<
        Config::moves_objects, IdentityHashes<typename Config::Layout, typename Config::Os>,
        NoIdentityHashes>
        hashes;

private:
    Memory<Config>& memory_;
};

}  // namespace tricolor::detail
