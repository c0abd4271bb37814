// What the copiers of a pause share.
#pragma once

#include <atomic>

#include <tricolor/mark/census.hpp>
#include <tricolor/mark/mark_task.hpp>
#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::detail {

template <class Config>
struct CopyState {
    /// A task is a cell to update (`newly_marked`), an object to keep (`found`), or a slice.
    using Queues = typename Config::template TaskQueueSet<MarkTask>;

    CopyState(Generations<Config>& generations, unsigned workers)
        : regions(generations),
          queues(workers, regions.world.setup.os),
          references(regions.layout.heap(), workers, regions.world.setup.os) {
        references.prefetch_referents();
    }

    /// The objects that stay in place. No marking uses these bits: a young region has nothing below
    /// its TAMS, and no old region is evacuated during a marking.
    [[nodiscard]] auto staying() const {
        return Access::view(regions.world.marking.building->snapshot.marks());
    }

    Generations<Config>& regions;
    Queues queues;
    typename Config::References references;  // for what is young
    unsigned tenuring_age = 0;
    /// Some object stays in place and may not have been scanned.
    std::atomic<bool> needs_rescan = false;
    alignas(cache_line_bytes) Census census;
};

}  // namespace tricolor::detail
