// What a completed marking does for the old regions: frees, chooses and rebuilds, or compacts.
#pragma once

#include <tricolor/reclaim/candidates.hpp>
#include <tricolor/reclaim/code_roots.hpp>
#include <tricolor/reclaim/compactor.hpp>
#include <tricolor/reclaim/paused/card_refiner.hpp>

namespace tricolor::detail {

template <class Config>
class OldSpace {
    using Layout = typename Config::Layout;

    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t region_bytes = Layout::region_bytes;

public:
    explicit OldSpace(Generations<Config>& regions)
        : candidates(regions.layout, regions.world.setup.os),
          regions_(regions),
          world_(regions.world),
          sweeper_(world_, regions.spaces),
          compactor_(world_, regions.spaces, sweeper_) {}

    void drop_candidates() {
        for (const auto& candidate : candidates.all()) regions_.untrack(candidate.region);
        candidates.clear();
    }

    /// In the pause that publishes a marking. Returns the live bytes of the old regions.
    std::size_t begin_sweep(const SweepOrders& orders) {
        regions_.raise_scan_tops();
        sweeper_.begin(orders);
        std::size_t total = 0;
        world_.memory.regions.for_each([&](RegionIndex region, const RegionState& state) {
            if (!state.is_unswept) return;
            const std::size_t live = world_.marking.completed->live_bytes(region);
            total += live;
            if (live == 0) {
                regions_.spaces.hashes.set_aside(region);
                regions_.free_region(region);
            } else if (state.kind == RegionKind::large && !state.pointer_free) {
                regions_.untrack(region);  // the queue of notices may now be all that holds it
            }
        });
        return total;
    }

    /// In the same pause. From now on the barrier notes stores that point into the candidates.
    void choose_candidates(CodeRoots<Config>& code_roots) {
        const auto excluded = code_roots.exclude_changes();
        world_.memory.regions.for_each([&](RegionIndex region, const RegionState& state) {
            if (state.kind == RegionKind::movable) {
                candidates.offer(region, world_.marking.completed->live_bytes(region),
                                 code_roots.count_of(region));
            }
        });
        const std::size_t free = (regions_.free_regions() + regions_.young.size()) * region_bytes;
        candidates.choose(free, world_.memory.budget.capacity() / 3,
                          std::max(free / 16, region_bytes));
        for (const auto& candidate : candidates.all()) {
            regions_.track(candidate.region, Tracking::remembered);
        }
    }

    /// Beside the mutators: enters what one region's objects point to in the candidates' sets, and
    /// then sweeps it. Returns false if no region was left.
    bool sweep_one(unsigned worker) {
        return sweeper_.claim([&](RegionIndex region) {
            if (!candidates.empty()) CardRefiner<Config>(regions_, worker).remember_all(region);
            sweeper_.sweep(region);
        });
    }

    /// Once the sets are complete: whether most cards point into many candidates. Short pauses
    /// would then scan those again and again, and free less than is promoted meanwhile.
    [[nodiscard]] bool has_shared_cards() const {
        std::size_t cards = 0;
        for (const auto& candidate : candidates.all())
            cards += regions_.remembered[candidate.region].cards();
        return cards * card_bytes > 3 * world_.memory.budget.used_bytes();
    }

    /// After `begin_sweep`, in a full collection.
    void compact(bool thoroughly) {
        while (sweep_one(0)) {
        }
        compactor_.run(thoroughly,
                       [this](AddressRange object) { regions_.offsets.record(object); });
        regions_.raise_scan_tops();
    }

    [[nodiscard]] std::size_t table_bytes() const { return compactor_.table_bytes(); }

    Candidates<Layout, typename Config::Os> candidates;

private:
    Generations<Config>& regions_;
    World<Config>& world_;
    Sweeper<Config> sweeper_;
    Compactor<Config> compactor_;
};

}  // namespace tricolor::detail
