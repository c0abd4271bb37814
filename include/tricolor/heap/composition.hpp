// Works out, from a heap's template arguments, every type that its layers need.
#pragma once

#include <tricolor/heap/heap_core.hpp>
#include <tricolor/mark/traversal.hpp>

namespace tricolor::detail {

/// The `Config` of the layers below. Of the model it knows only the alignment.
template <class UserLiveness, class UserTraversal, class UserReclamation, class Parts,
          std::size_t Alignment>
struct Composition {
    using Liveness = UserLiveness;
    using Traversal = UserTraversal;
    using Reclamation = UserReclamation;
    using Spaces = typename Reclamation::Spaces;
    using Barrier = typename Reclamation::Barrier;

    using UserOs = typename Parts::Os;
    using Os = HeapOs<UserOs>;
    using Observer = typename Parts::Observer;
    using Trigger = typename Parts::Trigger;
    using Sizing = typename Parts::Sizing;
    using RegionChoice = typename Parts::RegionChoice;
    using Layout = RegionLayout<Parts::region_bytes>;
    using Bitmap = typename Parts::template MarkBitmap<Alignment, Os>;
    template <class Task>
    using TaskQueueSet = typename Parts::template TaskQueueSet<Task, Os>;
    using SATBQueueSet = typename Parts::template SATBQueueSet<Os>;
    template <class Encoding>
    using RefProcessor = typename Parts::template RefProcessor<Encoding, Os>;
    using Starts = std::conditional_t<Parts::ambiguous_roots || Parts::checked,
                                      ObjectStarts<Layout, Alignment, Parts::ambiguous_roots, Os>,
                                      NoObjectStarts>;
    using Stack =
        std::conditional_t<Parts::ambiguous_roots, NativeStack<Starts, Os>, NoNativeStack>;

    static constexpr std::size_t alignment = Alignment;
    static constexpr std::size_t prefix_bytes = Spaces::has_prefix ? Alignment : 0;
    static constexpr std::size_t line_bytes = Spaces::line_bytes;
    static constexpr bool ambiguous_roots = Parts::ambiguous_roots;
    static constexpr bool checked = Parts::checked;
    static constexpr bool has_background_threads =
        Parts::concurrent_marking && !Parts::incremental_update;
    static constexpr bool concurrent_marking = Parts::concurrent_marking && Barrier::keeps_snapshot;
    static constexpr bool incremental_update = Parts::incremental_update;
    static constexpr std::size_t work_quantum = Parts::work_quantum;
    static constexpr bool has_young_cycles = Barrier::keeps_ages;
    static constexpr std::size_t hole_granule =
        concurrent_marking || has_young_cycles ? line_bytes : 0;

    static_assert(
        !incremental_update ||
            (concurrent_marking && !Spaces::moves_objects &&
             std::is_same_v<typename Traversal::template Frontier<Layout, Os>, NoFrontier>),
        "incremental_update needs concurrent_marking, Sweep and QueueTraversal");
    static_assert(work_quantum >= 1, "work_quantum must be at least 1");
};

/// The `Config` of mutators and handles: a composition with its model.
template <class UserModel, class Liveness, class Traversal, class Reclamation, class Parts>
struct TypedComposition
    : Composition<Liveness, Traversal, Reclamation, Parts, alignment_of<UserModel>()> {
    using Untyped = Composition<Liveness, Traversal, Reclamation, Parts, alignment_of<UserModel>()>;
    using Model = UserModel;
    using Encoding = typename Model::Encoding;
    using Value = typename Encoding::Value;
    using Core = HeapCore<Untyped>;
    using Thread = MutatorThread<Untyped>;
};

}  // namespace tricolor::detail
