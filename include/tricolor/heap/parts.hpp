// The replaceable parts of a heap, and its compile-time switches.
#pragma once

#include <tricolor/cycle/sizing.hpp>
#include <tricolor/cycle/trigger.hpp>
#include <tricolor/mark/satb_queue_set.hpp>
#include <tricolor/observe/statistics_observer.hpp>
#include <tricolor/plan/region_choice.hpp>
#include <tricolor/refs/ref_processor.hpp>
#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/work/task_queue_set.hpp>

namespace tricolor {

/// Derive from it, and declare again only what is to differ.
struct DefaultParts {
    using Os = SystemOs;
    using Observer = StatisticsObserver;
    using Trigger = AdaptiveTrigger;
    using Sizing = SquareRootSizing;
    using RegionChoice = GarbageFirst;

    template <std::size_t Alignment, class AnyOs>
    using MarkBitmap = MarkBitmapT<Alignment, AnyOs>;
    template <class Task, class AnyOs>
    using TaskQueueSet = TaskQueueSetT<Task, 4096, AnyOs>;
    template <class AnyOs>
    using SATBQueueSet = SATBQueueSetT<256, 256, AnyOs>;
    template <class Encoding, class AnyOs>
    using RefProcessor = RefProcessorT<Encoding, 250, AnyOs>;

    static constexpr std::size_t region_bytes = 256 * engine::kib;
    /// About how many objects a marker scans before it looks at the clock and shares its work.
    static constexpr std::size_t work_quantum = 1024;

    /// Verifies each marking against a trace of its own, poisons dead objects, and stops on misuse.
    static constexpr bool checked = false;
    /// Off: every collection is one pause, and stores have no barrier for marking.
    static constexpr bool concurrent_marking = true;
    /// Marks in short pauses instead, and at the end scans again what has changed. Barriers then
    /// need no old value, an owner may be opened after it is changed, and weak places need no
    /// `retain`.
    static constexpr bool incremental_update = false;

    /// Any word on a mutator's stack, or in its registers, that points into an object keeps it
    /// alive and in place.
    static constexpr bool ambiguous_roots = false;
};

struct CheckedParts : DefaultParts {
    static constexpr bool checked = true;
};

}  // namespace tricolor
