// What the copiers of a pause share.
#pragma once

#include <atomic>

#include <tricolor/reclaim/paused/destinations.hpp>

namespace tricolor::engine {

template <class Config>
struct CopyState {
    /// A task is a cell to update (`newly_marked`), an object to keep (`found`), or a slice.
    using Queues = typename Config::template TaskQueueSet<MarkTask>;

    CopyState(Generations<Config>& all, unsigned workers)
        : generations(all),
          queues(workers, generations.world.setup.os),
          references(generations.world.setup.objects.make_references(
              generations.layout.heap(), workers, generations.world.setup.os)) {
        references->prefetch_referents();
    }

    /// The objects that stay in place. No marking uses these bits: a young region has nothing below
    /// its TAMS, and no old region is evacuated during a marking.
    [[nodiscard]] auto staying() const { return generations.world.marking.spare_bits(); }

    Generations<Config>& generations;
    Queues queues;
    const std::unique_ptr<RefProcessorBase> references;  // for what is young
    const typename Destinations<Config>::TakeRegion take_region =
        &Destinations<Config>::take_region;
    unsigned tenuring_age = 0;
    /// Some object stays in place and may not have been scanned.
    std::atomic<bool> needs_rescan = false;
    alignas(cache_line_bytes) SoloMode solo_mode;
};

}  // namespace tricolor::engine
