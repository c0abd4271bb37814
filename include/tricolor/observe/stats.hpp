// What `heap.stats()` returns.
#pragma once

#include <tricolor/observe/events.hpp>
#include <tricolor/observe/pause_histogram.hpp>

namespace tricolor {

struct HeapStats {
    std::uint64_t collections = 0;  ///< that have ended
    EnumMap<CollectionKind, std::uint64_t> collections_by_kind;
    EnumMap<CollectionCause, std::uint64_t> collections_by_cause;

    std::size_t max_bytes = 0;
    /// What the heap has sized itself to, for now.
    std::size_t capacity_bytes = 0;
    std::size_t committed_bytes = 0;
    /// The sum of what `add_external_bytes` was given.
    std::size_t external_bytes = 0;
    /// Not available for allocation: objects, dead or alive, and the gaps too small to use.
    std::size_t used_bytes = 0;
    /// What the last marking found, and what was allocated while it ran.
    std::size_t live_bytes = 0;
    /// Handed to mutators since the heap was made, the unused ends of their buffers included.
    std::uint64_t allocated_bytes = 0;
    /// Address space for bitmaps and tables. It comes on top of `max_bytes`, as do the queues and
    /// lists of a running collection, which are not counted here.
    std::size_t side_table_bytes = 0;

    // The rest is kept by `StatisticsObserver`, and is zero without it.

    PauseHistogram pauses;
    /// How long each running mutator took over its part of each handshake.
    PauseHistogram handshakes;
    /// How long mutators did collector work or waited for it, in all.
    Duration assist_time{};
    /// Of the collections that have ended, added up over the workers.
    EnumMap<Activity, Duration> work_time;
    ReferenceStats references;

    /// `live_bytes`, and what young cycles have promoted since.
    std::size_t retained_bytes = 0;
};

}  // namespace tricolor
