// The cost of single operations: allocation, barriers, roots, the bitmap and the queues.
#include <benchmark/benchmark.h>

#include <deque>
#include <vector>

#include "runtime.hpp"

namespace {

namespace tc = tricolor;
using workloads::Model;
using workloads::Object;

/// With no thread of its own, so that a marking stays open for as long as a benchmark wants.
template <class Heap>
struct Bench {
    Heap heap{{.max_bytes = 64 << 20, .pause_workers = 1, .concurrent_workers = 0}};
    typename Heap::Mutator mutator{heap};
    typename Heap::Root object{mutator, make(2)};

    Object* make(std::uint32_t refs) {
        const std::uint64_t header = Model::header(refs, 0);
        return mutator.template allocate<Object>(header, Model::size(nullptr, header));
    }
    Model::Slot& slot() { return *Model::fields<Model::Slot>(object.get()); }
};

template <class Heap>
void allocate(benchmark::State& state) {
    Bench<Heap> bench;
    const auto refs = static_cast<std::uint32_t>(state.range(0));
    for ([[maybe_unused]] auto turn : state) benchmark::DoNotOptimize(bench.make(refs));
}

template <class Heap>
void store(benchmark::State& state) {
    Bench<Heap> bench;
    if (state.range(0) != 0) bench.mutator.start_collection();
    for ([[maybe_unused]] auto turn : state) bench.mutator.store(bench.slot(), bench.object.get());
}

/// Shifts an array of boxes up and down by one.
template <class Heap>
void copy(benchmark::State& state) {
    constexpr std::uint32_t slots = 10'000;
    Bench<Heap> bench;
    bench.object.set(bench.make(slots + 1));
    const auto from = [&](std::size_t first) { return std::span(&bench.slot() + first, slots); };
    for (std::uint32_t i = 0; i < slots; ++i) {
        Object* box = bench.make(0);
        bench.mutator.store(from(0)[i], box);
    }
    if (state.range(0) != 0) bench.mutator.start_collection();
    for (std::size_t up = 1; [[maybe_unused]] auto turn : state) {
        bench.mutator.copy(from(up), from(1 - up));
        up = 1 - up;
    }
    state.SetItemsProcessed(state.iterations() * slots);
}

template <class Heap>
void load(benchmark::State& state) {
    Bench<Heap> bench;
    for ([[maybe_unused]] auto turn : state) {
        benchmark::DoNotOptimize(bench.mutator.load(bench.slot()));
    }
}

template <class Heap, class Handle>
void hold(benchmark::State& state) {
    Bench<Heap> bench;
    for ([[maybe_unused]] auto turn : state) {
        Handle handle(bench.mutator, bench.object.get());
        benchmark::DoNotOptimize(handle);
    }
}

using MarkRegion = tc::MarkRegionHeap<Model>;
BENCHMARK_TEMPLATE(allocate, MarkRegion)->ArgName("slots")->Arg(2)->Arg(16)->Arg(128);
BENCHMARK_TEMPLATE(store, MarkRegion)->ArgName("marking")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(load, MarkRegion);
BENCHMARK_TEMPLATE(copy, MarkRegion)->ArgName("marking")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(hold, MarkRegion, MarkRegion::Root);
BENCHMARK_TEMPLATE(hold, MarkRegion, MarkRegion::GlobalRoot);

/// Stores into an old object, of one that is young or old, in another region.
template <class Heap>
void store_across(benchmark::State& state) {
    Bench<Heap> bench;
    typename Heap::Root target(bench.mutator, bench.make(100'000));
    bench.mutator.collect();
    if (state.range(0) != 0) target.set(bench.make(2));
    for ([[maybe_unused]] auto turn : state) bench.mutator.store(bench.slot(), target.get());
}

using G1 = tc::G1Heap<Model>;
using Queued = tc::HeapT<Model, tc::CardLiveness<>, tc::QueueTraversal<>,
                         tc::PausedEvacuation<tc::QueuedRefinement<>>>;
BENCHMARK_TEMPLATE(allocate, G1)->ArgName("slots")->Arg(2)->Arg(16)->Arg(128);
BENCHMARK_TEMPLATE(store, G1)->ArgName("marking")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(store_across, G1)->ArgName("young")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(store_across, Queued)->ArgName("young")->Arg(0)->Arg(1);

template <class Heap>
void empty_heap(benchmark::State& state) {
    const tc::HeapOptions given{.max_bytes = 64 << 20, .pause_workers = 1, .concurrent_workers = 0};
    for ([[maybe_unused]] auto turn : state) {
        Heap heap(state.range(0) != 0 ? tc::HeapOptions{} : given);
        typename Heap::Mutator mutator(heap);
    }
}
using Shenandoah = tc::ShenandoahHeap<Model>;
BENCHMARK_TEMPLATE(empty_heap, MarkRegion)->ArgName("defaults")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(empty_heap, G1)->ArgName("defaults")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(empty_heap, Shenandoah)->ArgName("defaults")->Arg(0)->Arg(1);
BENCHMARK_TEMPLATE(load, Shenandoah);

void time_longest_pauses(benchmark::State& state, auto& bench) {
    const auto run_cycle = [&] {
        for (int i = 0; i < 100'000; ++i) bench.object.set(bench.make(2));
        bench.mutator.start_collection();
        while (bench.mutator.step(std::chrono::seconds(1))) {
        }
        return std::exchange(bench.heap.observer().longest, {});
    };
    for (int ageing = 0; ageing < 5; ++ageing) run_cycle();
    for ([[maybe_unused]] auto turn : state)
        state.SetIterationTime(std::chrono::duration<double>(run_cycle()).count());
}

/// The longest pause of a cycle amid garbage, with that many parked fibers whose objects are old.
template <class Heap>
void pause_with_fibers(benchmark::State& state) {
    Bench<Heap> bench;
    std::vector<Object*> objects(static_cast<std::size_t>(state.range(0)));
    std::deque<typename Heap::ParkedRootSource> fibers;
    for (Object*& object : objects) {
        object = bench.make(2);
        fibers.emplace_back(bench.mutator, [&object](auto& visit) { visit(object); });
    }
    time_longest_pauses(state, bench);
}

/// The longest pause of a cycle on a thread that holds ten times so many `Root`s, and leaves them
/// alone.
template <class Heap>
void pause_with_roots(benchmark::State& state) {
    Bench<Heap> bench;
    std::deque<typename Heap::Root> roots;
    for (std::int64_t i = 0; i < 10 * state.range(0); ++i)
        roots.emplace_back(bench.mutator, bench.make(1));
    time_longest_pauses(state, bench);
}

struct LongestPause {
    tc::Duration longest{};
    void on(const tc::PauseEvent& pause) {
        longest = std::max(longest, pause.resumed - pause.requested);
    }
};
struct Timed : tc::DefaultParts {
    using Observer = LongestPause;
};

// Generic, because the type of its argument depends on the version of Google Benchmark.
constexpr auto with_few_and_many = [](auto* runs) {
    runs->Arg(100)->Arg(100'000)->UseManualTime()->Iterations(100)->Unit(benchmark::kMicrosecond);
};
BENCHMARK_TEMPLATE(pause_with_fibers, tc::MarkRegionHeap<Model, Timed>)->Apply(with_few_and_many);
BENCHMARK_TEMPLATE(pause_with_fibers, tc::G1Heap<Model, Timed>)->Apply(with_few_and_many);
BENCHMARK_TEMPLATE(pause_with_fibers, tc::ShenandoahHeap<Model, Timed>)->Apply(with_few_and_many);
BENCHMARK_TEMPLATE(pause_with_roots, tc::MarkRegionHeap<Model, Timed>)->Apply(with_few_and_many);
BENCHMARK_TEMPLATE(pause_with_roots, tc::G1Heap<Model, Timed>)->Apply(with_few_and_many);
BENCHMARK_TEMPLATE(pause_with_roots, tc::ShenandoahHeap<Model, Timed>)->Apply(with_few_and_many);

struct Marks {
    static constexpr std::size_t objects = 1 << 16;
    static constexpr std::size_t object_bytes = 24;

    std::vector<std::byte> memory = std::vector<std::byte>(objects * object_bytes);
    tc::AddressRange all{memory.data(), memory.data() + memory.size()};
    tc::MarkBitmapT<> bitmap{all};

    template <tc::Sharing S>
    void mark_all() {
        for (tc::Address object = all.begin; object != all.end; object += object_bytes) {
            bitmap.mark<S>(object);
        }
    }
};

template <tc::Sharing S>
void mark(benchmark::State& state) {
    Marks marks;
    while (state.KeepRunningBatch(Marks::objects)) {
        marks.bitmap.clear_range(marks.all);
        marks.mark_all<S>();
    }
}
BENCHMARK_TEMPLATE(mark, tc::Sharing::alone);
BENCHMARK_TEMPLATE(mark, tc::Sharing::racing);

void iterate_marks(benchmark::State& state) {
    Marks marks;
    marks.mark_all<tc::Sharing::alone>();
    while (state.KeepRunningBatch(Marks::objects)) {
        marks.bitmap.for_each_marked(marks.all,
                                     [](tc::Address object) { benchmark::DoNotOptimize(object); });
    }
}
BENCHMARK(iterate_marks);

void queue_task(benchmark::State& state) {
    tc::TaskQueueSetT<long> queues(2);
    const bool stolen = state.range(1) != 0;
    while (state.KeepRunningBatch(state.range(0))) {
        for (long task = 0; task < state.range(0); ++task) {
            benchmark::DoNotOptimize(queues.push(0, task));
        }
        while (stolen ? queues.steal(1) : queues.pop(0)) {
        }
    }
}
BENCHMARK(queue_task)
    ->ArgNames({"depth", "stolen"})
    ->Args({256, 0})
    ->Args({256, 1})
    ->Args({65536, 0});

void log_entry(benchmark::State& state) {
    tc::SATBQueueSetT<> set;
    tc::SATBQueueSetT<>::Queue queue;
    set.set_active(true);
    set.synchronize(queue);
    const auto use = [](auto entries) { benchmark::DoNotOptimize(entries.data()); };
    for ([[maybe_unused]] auto turn : state) {
        set.enqueue(
            queue, &set, [](void* /*entry*/) { return true; }, use);
        set.consume(use);
    }
}
BENCHMARK(log_entry);

}  // namespace

BENCHMARK_MAIN();
