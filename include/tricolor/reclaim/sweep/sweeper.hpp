// Turns a completed marking into free regions and free lines, outside pauses.
#pragma once

#include <algorithm>
#include <atomic>
#include <tricolor/reclaim/dead_objects.hpp>
#include <tricolor/reclaim/sweep/free_space.hpp>

namespace tricolor::detail {

/// It reads only the completed record, so a region that a mutator takes meanwhile looks empty.
template <class Config, std::size_t LineBytes>
class Sweeper {
public:
    Sweeper(World<Config>& world, FreeSpace<Config, LineBytes>& free)
        : world_(world), free_(free) {}

    /// In a pause. With `closely`, gaps that the liveness policy is too coarse for are found too.
    /// With `gives_back`, the pages that lie within holes are returned to the system.
    void begin(bool closely, bool gives_back) {
        gives_back_ = gives_back;
        closely_ = closely;

        next_.store(0, relaxed);
        live_bytes_.store(0, relaxed);
    }

    /// Claims and sweeps a few regions. Returns how many, or 0 if none was left.
    std::size_t sweep_some() {
        const std::size_t regions = world_.completed->snapshot.regions();
        const std::size_t first = std::min(next_.fetch_add(batch, relaxed), regions);
        const std::size_t end = std::min(first + batch, regions);
        std::size_t live = 0;
        for (std::size_t position = first; position < end; ++position) {
            live += sweep(RegionIndex{position});
            world_.building->clear(RegionIndex{position});
        }
        live_bytes_.fetch_add(live, relaxed);
        return end - first;
    }

    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_.load(relaxed); }

private:
    static constexpr std::size_t batch = 4;

    /// Returns the region's live bytes.
    std::size_t sweep(RegionIndex region) {
        const auto& record = *world_.completed;
        const AddressRange whole = world_.layout.range_of(region);
        Address top = record.snapshot.new_part(region).end;
        if (top == whole.begin) return 0;
        const std::size_t live = record.live_bytes(region);
        if (live != 0 && free_.is_large(region)) return live;
        bury_dead_objects(world_, region);
        if (live == 0) {
            free_.add_region(region);
            return 0;
        }
        const auto& lines = free_.lines();
        lines.template clear_range<Sharing::alone>(whole);
        lines.template set_range<Sharing::alone>({top, whole.end});
        const AddressRange old = record.snapshot.old_part(region);
        const auto free_lines = [&](AddressRange dead) {
            lines.template set_range<Sharing::alone>(
                {align_up(dead.begin, LineBytes), align_down(dead.end, LineBytes)});
        };
        if (old.size() - record.liveness.marked_bytes(region) >= LineBytes) {
            closely_
                ? record.marked.for_each_gap(old, LineBytes, free_lines)
                : record.liveness.for_each_dead_range(old, record.marked, LineBytes, free_lines);
        }
        if constexpr (Config::concurrent_marking) {
            if (record.snapshot.has_new_holes(region)) {
                Access::view(lines).subtract(Access::view(record.snapshot.new_holes()), old);
            }
        }
        for (AddressRange rest = whole; gives_back_ && !rest.empty();) {
            Address hole = lines.find_marked(rest);
            rest.begin = lines.find_unmarked({hole, rest.end});
            world_.space.decommit_within({hole, rest.begin});
        }
        free_.add_holes(region);
        return live;
    }

    World<Config>& world_;
    FreeSpace<Config, LineBytes>& free_;
    bool closely_ = false;
    bool gives_back_ = false;
    std::atomic<std::size_t> next_ = 0;
    std::atomic<std::size_t> live_bytes_ = 0;
};

}  // namespace tricolor::detail
