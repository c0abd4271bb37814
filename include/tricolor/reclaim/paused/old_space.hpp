// What a completed marking does for the old regions: frees, chooses and rebuilds, or compacts.
#pragma once

#include <atomic>

#include <tricolor/reclaim/candidates.hpp>
#include <tricolor/reclaim/code_roots.hpp>
#include <tricolor/reclaim/compactor.hpp>
#include <tricolor/reclaim/dead_objects.hpp>
#include <tricolor/reclaim/paused/card_refiner.hpp>

namespace tricolor::detail {

template <class Config>
class OldSpace {
    using Layout = typename Config::Layout;
    using Role = typename Compactor<Config>::Role;
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t region_bytes = Layout::region_bytes;

public:
    explicit OldSpace(Generations<Config>& regions)
        : candidates(regions.layout, regions.world.os),
          regions_(regions),
          world_(regions.world),
          compactor_(regions.world) {}

    void drop_candidates() {
        for (const auto& candidate : candidates.all()) regions_.untrack(candidate.region);
        candidates.clear();
    }

    /// In the pause that publishes a marking. Returns the live bytes of the old regions.
    std::size_t free_dead_regions() {
        regions_.raise_scan_tops();
        std::size_t total = 0;
        regions_.for_each_region([&](RegionIndex region, const RegionState& state) {
            if (state.scan_top == nullptr || state.kind == RegionKind::reserved) return;
            const std::size_t live = world_.completed->live_bytes(region);
            total += live;
            if (live == 0) {
                regions_.free_region(region);
            } else if (state.kind == RegionKind::large && !state.pointer_free) {
                regions_.untrack(region);  // the queue of notices may now be all that holds it
            }
        });
        next_.store(0, relaxed);
        return total;
    }

    /// In the same pause. From now on the barrier notes stores that point into the candidates.
    void choose_candidates(CodeRoots<Config>& code_roots) {
        const auto excluded = code_roots.exclude_changes();
        regions_.for_each_region([&](RegionIndex region, const RegionState& state) {
            if (state.kind == RegionKind::old) {
                candidates.offer(region, world_.completed->live_bytes(region),
                                 code_roots.count_of(region));
            }
        });
        const std::size_t free = (regions_.free_regions() + regions_.young.size()) * region_bytes;
        candidates.choose(free, world_.space.capacity() / 3, std::max(free / 16, region_bytes));
        for (const auto& candidate : candidates.all()) {
            regions_.track(candidate.region, Tracking::remembered);
        }
    }

    /// Beside the mutators: clears one region of the older record, and enters what its objects
    /// point to in the candidates' sets. Returns 0 if no region was left.
    std::size_t rebuild_some(unsigned worker) {
        const RegionIndex region{next_.fetch_add(1, relaxed)};
        if (to_position(region) >= world_.completed->snapshot.regions()) return 0;
        world_.building->clear(region);
        bury_dead(region);
        if (!candidates.empty()) {
            CardRefiner<Config>(regions_, worker).remember_all(regions_.layout.range_of(region));
        }
        return 1;
    }

    /// After `free_dead_regions`, in a full collection.
    void compact(bool thoroughly) {
        regions_.for_each_region([this](RegionIndex region, const RegionState& /*state*/) {
            world_.building->clear(region);
            bury_dead(region);
        });
        next_.store(world_.completed->snapshot.regions(), relaxed);
        const auto role_of = [this](RegionIndex region) {
            const RegionKind kind = regions_[region].kind;
            if (kind == RegionKind::free || kind == RegionKind::old) return Role::space;
            return kind == RegionKind::large ? Role::large : Role::fixed;
        };
        compactor_.run(
            thoroughly, role_of, regions_.hashes,
            [this](RegionIndex region) { regions_.release(region); },
            [this](AddressRange object, bool is_large) { place(object, is_large); });
        regions_.raise_scan_tops();
    }

    [[nodiscard]] std::size_t table_bytes() const { return compactor_.table_bytes(); }

    Candidates<Layout, typename Config::Os> candidates;

private:
    /// A region that has been freed since the marking, and may be changing hands, has no old part.
    void bury_dead(RegionIndex region) {
        if (!world_.completed->snapshot.old_part(region).empty() &&
            regions_[region].large_object == nullptr) {
            bury_dead_objects(world_, region);
        }
    }

    void place(AddressRange object, bool is_large) {
        if (!is_large) regions_.offsets.record(object);
        regions_.layout.for_each_piece(object, [&](RegionIndex region, AddressRange piece) {
            if (regions_[region].kind == RegionKind::free) {
                regions_.take(1, is_large ? RegionKind::large : RegionKind::old, 0, piece.begin);
                regions_[region].large_object = is_large ? object.begin : nullptr;
            }
            regions_.raise_top(region, piece.end);
        });
    }

    Generations<Config>& regions_;
    World<Config>& world_;
    Compactor<Config> compactor_;
    std::atomic<std::size_t> next_ = 0;
};

}  // namespace tricolor::detail
