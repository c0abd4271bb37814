// The heap that this build of the suite tests: a combination with its defaults, or further options.
#pragma once

#ifdef COLLECTOR_NAME
#include <collectors/chosen.hpp>
#endif

#include "../support/objects.hpp"
#include "../support/test_os.hpp"

#if defined(VARIANT_OWN_PARTS) || defined(VARIANT_SEMISPACE)
#include <policies/all.hpp>
#endif

#ifndef VARIANT_OS
#define VARIANT_OS TestOs
#endif

namespace test {

/// Small regions and quanta let small tests cross many of their edges.
struct SmallParts : tc::CheckedParts {
    using Os = VARIANT_OS;
    static constexpr std::size_t region_bytes = 16 << 10;
    static constexpr std::size_t work_quantum = 8;
#ifdef VARIANT_UNCHECKED
    static constexpr bool checked = false;
#endif
#ifdef VARIANT_AMBIGUOUS
    static constexpr bool ambiguous_roots = true;
#endif
};

/// How many times smaller than their full size the large scenarios run.
inline constexpr std::size_t everyday_shrink = 250;

#ifdef VARIANT_FULL_SIZE

struct Parts : tc::DefaultParts {
    using Os = TestOs;
};
using Model = TaggedModel;
using Heap = COLLECTOR_NAMESPACE::ChosenHeap<Model, Parts>;
inline constexpr std::size_t shrink = 1;

#elif defined(VARIANT_TINY_QUEUES)

struct Parts : SmallParts {
    template <class Task, class AnyOs>
    using TaskQueueSet = tc::TaskQueueSetT<Task, 4, AnyOs>;
    template <class AnyOs>
    using SATBQueueSet = tc::SATBQueueSetT<4, 2, AnyOs>;
    template <class Encoding, class AnyOs>
    using RefProcessor = tc::RefProcessorT<Encoding, 3, AnyOs>;
};
using Model = NanBoxedModel;
using Heap = tc::HeapT<Model, tc::TamsLiveness<2>, tc::FingerTraversal<tc::FingerCheck::global, 2>,
                       VARIANT_RECLAMATION, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;

#elif defined(VARIANT_STOP_THE_WORLD)

struct Parts : SmallParts {
    template <class Task, class AnyOs>
    using TaskQueueSet = tc::TaskQueueSetT<Task, 8, AnyOs>;
    static constexpr bool concurrent_marking = false;
};
using Model = CompressedModel;
using Heap =
    tc::HeapT<Model, tc::CardLiveness<32>, tc::QueueTraversal<>, VARIANT_RECLAMATION, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;

#elif defined(VARIANT_OWN_PARTS)
using Parts = example::WithByteMarks<example::WithFifoQueues<SmallParts>>;
using Model = TaggedModel;
using Heap = tc::HeapT<Model, tc::CardLiveness<>, VARIANT_TRAVERSAL, VARIANT_RECLAMATION, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;
#elif defined(VARIANT_SEMISPACE)
using Parts = SmallParts;
using Model = CompressedModel;
using Heap =
    tc::HeapT<Model, tc::TamsLiveness<>, tc::QueueTraversal<>, example::Semispace<>, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;
#elif defined(VARIANT_BROOKS)

using Parts = SmallParts;
using Model = CompressedModel;
using Heap = tc::HeapT<Model, tc::CardLiveness<>, tc::QueueTraversal<>, VARIANT_RECLAMATION, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;

#else

#ifndef VARIANT_MODEL
#define VARIANT_MODEL TaggedModel
#endif
using Parts = SmallParts;
using Model = VARIANT_MODEL;
using Heap = COLLECTOR_NAMESPACE::ChosenHeap<Model, Parts>;
inline constexpr std::size_t shrink = everyday_shrink;

#endif

template <class Liveness, class Traversal, class Policy>
Policy reclamation_of(const tc::HeapT<Model, Liveness, Traversal, Policy, Parts>&);
using Reclamation = decltype(reclamation_of(std::declval<Heap>()));

/// Whether `Policy` is an instance of `Template`, and has `Option` among its arguments if that is
/// given.
template <class Policy, template <class...> class Template, class... Option>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments, class... Option>
inline constexpr bool is_instance<Template<Arguments...>, Template, Option...> =
    (tc::engine::OneOf<Option, Arguments...> && ...);

inline constexpr bool has_tiny_log =
    !std::is_same_v<Parts::SATBQueueSet<TestOs>, tc::DefaultParts::SATBQueueSet<TestOs>>;
inline constexpr bool concurrent =
    Parts::concurrent_marking && Reclamation::Barrier::keeps_snapshot;
inline constexpr bool generational = is_instance<Reclamation, tc::PausedEvacuation>;
inline constexpr bool has_young_cycles = Reclamation::Barrier::keeps_ages;
inline constexpr bool relocates = is_instance<Reclamation, tc::ConcurrentEvacuation>;
inline constexpr bool folds_updating =
    is_instance<Reclamation, tc::ConcurrentEvacuation, tc::FoldedUpdating>;
inline constexpr std::size_t prefix_bytes = Reclamation::Spaces::has_prefix ? Model::alignment : 0;

}  // namespace test
