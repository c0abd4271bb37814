// How atomic operations and locks grow with the number of workers, for the same work.
#include "count_atomics.hpp"

#include <atomic>
#include <cstdio>

#include <tricolor/tricolor.hpp>

#include "runtime.hpp"

namespace {

/// Each thread has a row, because the counting must not use what it counts.
struct alignas(64) Counts {
    std::atomic<std::uint64_t> atomics = 0;
    std::atomic<std::uint64_t> locks = 0;
};
std::array<Counts, 1024> counts;

/// It also hands the core on often, so that every worker takes part however few cores there are.
void count(std::atomic<std::uint64_t> Counts::*kind) {
    static unsigned threads = 0;
    thread_local Counts& own = counts.at(__sync_fetch_and_add(&threads, 1));
    const std::uint64_t now = (own.*kind).load(std::memory_order_relaxed) + 1;
    (own.*kind).store(now, std::memory_order_relaxed);
    if (now % 64 == 0) sched_yield();
}

double total(std::atomic<std::uint64_t> Counts::*kind) {
    std::uint64_t sum = 0;
    for (const Counts& each : counts) sum += (each.*kind).load();
    return static_cast<double>(sum);
}

/// A graph that is rewired among garbage, and the three cycles that follow from that.
template <class Heap>
void measure(const char* name, unsigned workers) {
    using Runtime = workloads::Runtime<Heap>;
    constexpr std::uint32_t nodes = 2'000'000;
    constexpr std::uint32_t labels = 200'000;
    constexpr int cycles = 3;
    constexpr std::size_t bytes = std::size_t{1} << 30;
    Heap heap({.max_bytes = bytes,
               .min_bytes = bytes,
               .pause_workers = workers,
               .concurrent_workers = workers});
    Runtime r(heap);
    workloads::Random random(1);
    typename Runtime::Root index(r, r.make(nodes, 0));
    workloads::build_graph(r, index, nodes, 5, random);
    r.collect();

    const double atomics = total(&Counts::atomics);
    const double locks = total(&Counts::locks);
    double regions = 0;
    for (int cycle = 0; cycle < cycles; ++cycle) {
        for (std::uint32_t i = 0; i < labels; ++i) {
            workloads::Object* label = r.make(0, 2);
            r.store(r.load(index.get(), random.below(nodes)), 4, label);
            workloads::temporaries(r, i, 24);
        }
        regions +=
            static_cast<double>(heap.stats().used_bytes) / tricolor::DefaultParts::region_bytes;
        r.run_cycle();
    }
    const auto print = [&](double done) {
        std::printf(" %12.4f %12.1f", done / (cycles * nodes), done / regions);
    };
    std::printf("%-12s %7u", name, workers);
    print(total(&Counts::atomics) - atomics);
    print(total(&Counts::locks) - locks);
    std::printf("\n");
}

}  // namespace

[[gnu::noinline]] void count_atomic() {
    count(&Counts::atomics);
}

// The linker's --wrap sends each call here.
// NOLINTBEGIN(clang-diagnostic-reserved-*,readability-identifier-naming)
extern "C" int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
extern "C" int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
    count(&Counts::locks);
    return __real_pthread_mutex_lock(mutex);
}
// NOLINTEND(clang-diagnostic-reserved-*,readability-identifier-naming)

int main() try {
    std::printf("%-12s %7s %12s %12s %12s %12s\n", "collector", "workers", "atomics/node",
                "per region", "locks/node", "per region");
    for (const unsigned workers : {2U, 16U, 64U}) {
        measure<tricolor::MarkRegionHeap<workloads::Model>>("mark-region", workers);
        measure<tricolor::G1Heap<workloads::Model>>("g1", workers);
        measure<tricolor::ShenandoahHeap<workloads::Model>>("shenandoah", workers);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
