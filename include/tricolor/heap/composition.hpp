// Works out, from a heap's five template arguments, every type that its layers need.
#pragma once

#include <tricolor/base/inside.hpp>
#include <tricolor/heap/verifier.hpp>
#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

template <class Encoding>
constexpr std::size_t max_heap_bytes_of() {
    if constexpr (requires { Encoding::max_heap_bytes; }) return Encoding::max_heap_bytes;
    return MarkTask::max_heap_bytes;
}

/// Layers take this as their `Config`, and so never see `HeapT`.
template <class UserModel, class UserLiveness, class UserTraversal, class UserReclamation,
          class Parts>
struct Composition {
    using Model = UserModel;
    using Objects = detail::Objects<Model>;
    using Encoding = typename Model::Encoding;
    using Value = typename Encoding::Value;

    using Liveness = UserLiveness;
    using Traversal = Inside<UserTraversal>;
    using Reclamation = Inside<UserReclamation>;
    using Reclaimer = typename Reclamation::template Reclaimer<Composition>;

    using UserOs = typename Parts::Os;
    using Os = HeapOs<UserOs>;
    using Observer = typename Parts::Observer;
    using Layout = RegionLayout<Parts::region_bytes>;
    using Bitmap = typename Parts::template MarkBitmap<Objects::alignment, Os>;
    template <class Task>
    using TaskQueueSet = typename Parts::template TaskQueueSet<Task, Os>;
    using SATBQueueSet = typename Parts::template SATBQueueSet<Os>;
    using References = typename Inside<typename Parts::template RefProcessor<Encoding, Os>>::Engine;
    using Starts = std::conditional_t<Parts::ambiguous_roots || Parts::checked,
                                      ObjectStarts<Layout, Objects, Parts::ambiguous_roots, Os>,
                                      NoObjectStarts>;
    using Roots = RootSet<Encoding, Starts, Os>;
    using Verifier = std::conditional_t<Parts::checked, detail::Verifier<Composition>, NoVerifier>;

    static constexpr bool moves_objects = Reclamation::moves_objects;
    static constexpr bool is_generational = Reclamation::is_generational;
    static constexpr bool evacuates_concurrently = Reclamation::evacuates_concurrently;
    using OldCopiesInMarking = typename Reclamation::template OldCopiesInMarking<Composition>;
    static constexpr bool folds_updating = !std::is_same_v<OldCopiesInMarking, NoOldCopies>;
    static constexpr std::size_t prefix_bytes = Reclamation::has_prefix ? Objects::alignment : 0;
    static constexpr bool ambiguous_roots = Parts::ambiguous_roots;
    static constexpr bool checked = Parts::checked;
    static constexpr bool concurrent_marking = Parts::concurrent_marking;
    static constexpr std::size_t work_quantum = Parts::work_quantum;
    static constexpr std::size_t line_bytes = Reclamation::line_bytes;
    static constexpr std::size_t hole_granule = concurrent_marking ? line_bytes : 0;
    TRICOLOR_DETAIL_HIDDEN static constexpr HeapLimits limits{
        Parts::region_bytes, std::min(max_heap_bytes_of<Encoding>(), MarkTask::max_heap_bytes),
        concurrent_marking, checked, moves_objects ? 1 : 2};

    static_assert(Bitmap::granule == Objects::alignment,
                  "the mark bitmap's granule must be the model's alignment");
    static_assert(work_quantum >= 1, "work_quantum must be at least 1");
};

}  // namespace tricolor::detail
