// What a completed marking does for the old regions: frees, chooses and rebuilds, or compacts.
#pragma once

#include <tricolor/plan/candidates.hpp>
#include <tricolor/plan/code_roots.hpp>
#include <tricolor/plan/compactor.hpp>
#include <tricolor/reclaim/paused/card_refiner.hpp>

namespace tricolor::engine {

template <class Config>
class OldSpace {
    using Layout = typename Config::Layout;

    [[TRICOLOR_HIDDEN]] static constexpr std::size_t region_bytes = Layout::region_bytes;

public:
    OldSpace(Generations<Config>& generations,
             typename Compactor<Config>::UpdateFields update_fields)
        : candidates(generations.layout, generations.world.setup.os),
          generations_(generations),
          world_(generations.world),
          compactor_(world_, generations.spaces, update_fields) {}

    void drop_candidates() {
        for (const auto& candidate : candidates.all()) generations_.untrack(candidate.region);
        candidates.clear();
    }

    /// In the pause that publishes a marking. Returns the live bytes of the old regions.
    std::size_t begin_sweep(const SweepOrders& orders) {
        generations_.raise_scan_tops();
        generations_.spaces.begin_sweep(orders);
        std::size_t total = 0;
        dead_bytes_ = 0;
        world_.memory.regions.for_each([&](RegionIndex region, const RegionState& state) {
            if (!state.is_unswept) return;
            const std::size_t live = world_.marking.completed->live_bytes(region);
            total += live;
            if (live == 0) {
                dead_bytes_ += region_bytes;
                generations_.spaces.hashes.set_aside(region);
                generations_.free_region(region);
            } else if (state.kind == RegionKind::large && !state.pointer_free) {
                generations_.untrack(region);  // the queue of notices may now be all that holds it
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
        const std::size_t free =
            (generations_.free_regions() + generations_.young.size()) * region_bytes;
        // Building the remembered sets costs about as much as the marking did.
        candidates.choose({free, world_.memory.budget.capacity() / 3,
                           std::max({free / 16, dead_bytes_ / 2, std::size_t{region_bytes}})});
        for (const auto& candidate : candidates.all()) {
            generations_.track(candidate.region, Tracking::remembered);
        }
    }

    /// Beside the mutators: enters what one region's objects point to in the candidates' sets, and
    /// then sweeps it. Returns false if no region was left.
    bool sweep_one() {
        return generations_.spaces.claim_unswept([&](RegionIndex region) {
            if (!candidates.empty()) CardRefiner<Config>(generations_).remember_all(region);
            generations_.spaces.sweep(region);
        });
    }

    /// After `begin_sweep`, in a full collection.
    void compact(bool thoroughly) {
        while (sweep_one()) {
        }
        compactor_.run(thoroughly,
                       [this](AddressRange object) { generations_.offsets.record(object); });
        generations_.raise_scan_tops();
    }

    [[nodiscard]] std::size_t table_bytes() const { return compactor_.table_bytes(); }

    Candidates<Config> candidates;

private:
    Generations<Config>& generations_;
    World<Config>& world_;

    Compactor<Config> compactor_;
    std::size_t dead_bytes_ = 0;  // of the regions that the last marking freed whole
};

}  // namespace tricolor::engine
