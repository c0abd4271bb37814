// How the time to collect a chain of ephemerons grows with its length, in three orders.
#include <benchmark/benchmark.h>

#include <numeric>
#include <random>

#include <tricolor/tricolor.hpp>

namespace {

namespace tc = tricolor;
using Pointers = tc::PlainPointers<tc::Header>;
using Ephemeron = tc::Ephemeron<Pointers>;

/// Every object is an array of ephemerons, and the keys are empty ones.
struct Model {
    using Encoding = Pointers;

    static std::span<Ephemeron> entries(void* object, std::uint64_t header) {
        return {reinterpret_cast<Ephemeron*>(static_cast<tc::Header*>(object) + 2), header / 4};
    }
    static std::size_t size(const void* /*object*/, std::uint64_t header) {
        return 2 * sizeof(tc::Header) + header / 4 * sizeof(Ephemeron);
    }
    template <class Visitor>
    static void trace(void* object, std::uint64_t header, Visitor& visit) {
        visit(entries(object, header));
    }
};
using Heap = tc::MarkRegionHeap<Model>;

enum class Order { forward, reverse, shuffled };

void collect_chain(benchmark::State& state, Order order) {
    std::vector<std::size_t> places(static_cast<std::size_t>(state.range(0)));
    std::iota(places.begin(), places.end(), 0);
    if (order == Order::reverse) std::reverse(places.begin(), places.end());
    if (order == Order::shuffled) std::shuffle(places.begin(), places.end(), std::mt19937(1));

    Heap heap;
    Heap::Mutator mutator(heap);
    const auto make = [&](std::size_t length) {
        return mutator.allocate<tc::Header>(length * 4, Model::size(nullptr, length * 4));
    };
    // The first key hangs at the end, so that every other ephemeron has to wait for its own.
    const Heap::Root table(mutator, make(places.size() + 1));
    const auto entry = [&](std::size_t place) -> Ephemeron& {
        return Model::entries(table.get(), table.get()->get())[place];
    };
    Heap::Root key(mutator, make(0));
    mutator.store(entry(places.size()), nullptr, key.get());
    for (const std::size_t place : places) {
        tc::Header* next = make(0);
        mutator.store(entry(place), key.get(), next);
        key.set(next);
    }
    key.set(nullptr);
    for ([[maybe_unused]] auto turn : state) mutator.collect();
    if (mutator.value(entry(places.back())) == nullptr) state.SkipWithError("the chain broke");
}

// Generic, because the type of its argument depends on the version of Google Benchmark.
constexpr auto lengths = [](auto* chain) {
    chain->Arg(100'000)->Arg(1'000'000)->UseRealTime()->Unit(benchmark::kMillisecond);
};

BENCHMARK_CAPTURE(collect_chain, forward, Order::forward)->Apply(lengths);
BENCHMARK_CAPTURE(collect_chain, reverse, Order::reverse)->Apply(lengths);
BENCHMARK_CAPTURE(collect_chain, shuffled, Order::shuffled)->Apply(lengths);

}  // namespace
