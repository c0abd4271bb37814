// Checks each policy and part against its concept, so that the compiler names what is missing.
#pragma once

#include <tricolor/cycle/sizing.hpp>
#include <tricolor/cycle/trigger.hpp>
#include <tricolor/heap/composition.hpp>
#include <tricolor/mark/liveness.hpp>
#include <tricolor/mark/satb_queue_set.hpp>
#include <tricolor/mark/traversal.hpp>
#include <tricolor/plan/region_choice.hpp>
#include <tricolor/work/task_queue_set.hpp>

namespace tricolor::detail {

/// The arguments of a heap, as the concepts take them.
template <class Model, class Liveness, class Traversal, class Reclamation, class Parts>
struct Seams {
    using Os = HeapOs<typename Parts::Os>;
    using Layout = RegionLayout<Parts::region_bytes>;
    using Encoding = typename Model::Encoding;
    using Record = typename Liveness::template Record<Layout, Os>;
    using Bitmap = typename Parts::template MarkBitmap<alignment_of<Model>(), Os>;
    using Queues = typename Parts::template TaskQueueSet<MarkTask, Os>;
    using Log = typename Parts::template SATBQueueSet<Os>;
    using Processor = typename Parts::template RefProcessor<Encoding, Os>;
    using Config = Composition<Liveness, Traversal, Reclamation, Parts, alignment_of<Model>()>;

    static constexpr bool are_met =
        LivenessRecord<Record, Layout, Os> && TraversalPolicy<Traversal, Layout, Os> &&
        ReclamationPolicy<Reclamation, Config, Model> && MarkBitmapPart<Bitmap, Os> &&
        TaskQueueSetPart<Queues, MarkTask, Os> && SATBQueueSetPart<Log, Os> &&
        RefProcessorPart<Processor, Encoding, Os> && TriggerPolicy<typename Parts::Trigger> &&
        SizingPolicy<typename Parts::Sizing> && RegionChoicePolicy<typename Parts::RegionChoice>;
};

/// Fails to compile. The notes after the message give the operation.
template <class Model, class Liveness, class Traversal, class Reclamation, class Parts>
struct ExplainSeams {
    using All = Seams<Model, Liveness, Traversal, Reclamation, Parts>;
    using Os = typename All::Os;

    static_assert(LivenessRecord<typename All::Record, typename All::Layout, Os>,
                  "the liveness policy's Record does not meet tricolor::LivenessRecord");
    static_assert(TraversalPolicy<Traversal, typename All::Layout, Os>,
                  "the traversal does not meet tricolor::TraversalPolicy");
    static_assert(ReclamationPolicy<Reclamation, typename All::Config, Model>,
                  "the reclamation policy does not meet tricolor::ReclamationPolicy");
    static_assert(MarkBitmapPart<typename All::Bitmap, Os>,
                  "Parts::MarkBitmap does not meet tricolor::MarkBitmapPart");
    static_assert(TaskQueueSetPart<typename All::Queues, MarkTask, Os>,
                  "Parts::TaskQueueSet does not meet tricolor::TaskQueueSetPart");
    static_assert(SATBQueueSetPart<typename All::Log, Os>,
                  "Parts::SATBQueueSet does not meet tricolor::SATBQueueSetPart");
    static_assert(RefProcessorPart<typename All::Processor, typename All::Encoding, Os>,
                  "Parts::RefProcessor does not meet tricolor::RefProcessorPart");
    static_assert(TriggerPolicy<typename Parts::Trigger>,
                  "Parts::Trigger does not meet tricolor::TriggerPolicy");
    static_assert(SizingPolicy<typename Parts::Sizing>,
                  "Parts::Sizing does not meet tricolor::SizingPolicy");
    static_assert(RegionChoicePolicy<typename Parts::RegionChoice>,
                  "Parts::RegionChoice does not meet tricolor::RegionChoicePolicy");
};

}  // namespace tricolor::detail
