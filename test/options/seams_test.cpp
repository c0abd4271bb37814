// A heap goes through every class that it is given, and bypasses none of their functions.
#include <policies/semispace.hpp>
#include <tricolor/testing.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;
namespace engine = tc::engine;
namespace kit = tc::testing;

struct Calls {
    std::atomic<std::size_t> marks, pushes, logs, discoveries, steps, stores, sizings, choices;
} calls;

struct CountingBarrier {
    template <class Config>
    struct Local : engine::BarrierHooks<Local<Config>> {
        void after_store(const void* /*field*/, tc::Address /*object*/) { ++calls.stores; }
    };
};

/// A built-in plan with one more barrier piece.
struct CountingEvacuation : tc::ConcurrentEvacuation<> {
    using Barrier = tc::ConcurrentEvacuation<>::Barrier::With<CountingBarrier>;
};

/// Keeps every event's collection, and what was running then.
struct Numbering {
    template <class Event>
    requires requires(Event event) { event.collection; }
    void on(const Event& event) {
        const std::lock_guard lock(mutex);
        if constexpr (std::is_same_v<Event, tc::WorkEvent> ||
                      std::is_same_v<Event, tc::PauseEvent> ||
                      std::is_same_v<Event, tc::PhaseEvent>) {
            unreported.insert(event.collection);
        }
    }
    void on(const tc::CollectionEvent& event) {
        const std::lock_guard lock(mutex);
        CHECK(unreported.erase(event.number) == 1);
    }

    std::mutex mutex;
    std::set<std::uint64_t> unreported;
};

struct CountingParts : tc::CheckedParts {
    static constexpr std::size_t region_bytes = 16 << 10;
    using Observer = Numbering;

    template <std::size_t Granule, class AnyOs>
    struct MarkBitmap : tc::MarkBitmapT<Granule, AnyOs> {
        using tc::MarkBitmapT<Granule, AnyOs>::MarkBitmapT;
        bool mark(const void* object) {
            return ++calls.marks, tc::MarkBitmapT<Granule, AnyOs>::mark(object);
        }
    };

    template <class Task, class AnyOs>
    struct TaskQueueSet : tc::TaskQueueSetT<Task, 64, AnyOs> {
        using tc::TaskQueueSetT<Task, 64, AnyOs>::TaskQueueSetT;
        bool push(unsigned worker, Task task) {
            return ++calls.pushes, tc::TaskQueueSetT<Task, 64, AnyOs>::push(worker, task);
        }
    };

    template <class AnyOs>
    struct SATBQueueSet : tc::SATBQueueSetT<8, 8, AnyOs> {
        using tc::SATBQueueSetT<8, 8, AnyOs>::SATBQueueSetT;
        void enqueue(auto&&... arguments) {
            ++calls.logs, tc::SATBQueueSetT<8, 8, AnyOs>::enqueue(arguments...);
        }
    };

    template <class Encoding, class AnyOs>
    struct RefProcessor : tc::RefProcessorT<Encoding, 16, AnyOs> {
        using Base = tc::RefProcessorT<Encoding, 16, AnyOs>;
        using Base::Base;
        bool discover(auto&&... arguments) {
            return ++calls.discoveries, Base::discover(arguments...);
        }
        std::size_t work(tc::Activity step, unsigned worker, engine::Survivor survivor,
                         engine::KeepAlive keep_alive) override {
            return ++calls.steps, Base::work(step, worker, survivor, keep_alive);
        }
    };

    struct Sizing {
        static std::size_t room_after(const tc::SizingMeasures& /*last*/) {
            return ++calls.sizings, most_room(0);
        }
        static std::size_t most_room(std::size_t /*live_bytes*/) { return 12 << 20; }
    };

    /// The fullest first, and all of them.
    struct RegionChoice {
        static double priority(const tc::EvacuationCandidate& candidate) {
            return static_cast<double>(candidate.live_bytes);
        }
        static std::size_t choose(std::span<const tc::EvacuationCandidate> candidates,
                                  const tc::EvacuationGoal& /*goal*/) {
            CHECK(std::is_sorted(
                candidates.begin(), candidates.end(),
                [](const auto& a, const auto& b) { return a.live_bytes > b.live_bytes; }));
            return calls.choices += candidates.size(), SIZE_MAX;
        }
    };
};

using Counted = tc::HeapT<kit::Model, tc::TamsLiveness<>, tc::QueueTraversal<>, CountingEvacuation,
                          CountingParts>;

TEST_CASE("a heap calls each function that a derived part declares again") {
    const kit::Report report = kit::check_heap<Counted>({.rounds = 2});
    CHECK_MESSAGE(report.passed(), report.failure());
    for (const auto* count : {&calls.marks, &calls.pushes, &calls.logs, &calls.discoveries,
                              &calls.steps, &calls.stores, &calls.sizings, &calls.choices}) {
        CHECK(*count > 0);
    }
}

TEST_CASE("the sizing policy gives the room, and each event has the number of its collection") {
    Counted heap({.max_bytes = 64 << 20, .concurrent_workers = 0});
    Counted::Mutator mutator(heap);
    mutator.collect();
    CHECK(heap.stats().capacity_bytes == 12 << 20);
    mutator.wait_for(mutator.start_collection());
    CHECK(heap.observer().unreported.empty());
}

/// Every weak field counts as strong, which keeps too much.
struct KeepingParts : tc::DefaultParts {
    static constexpr std::size_t region_bytes = 16 << 10;

    template <class Encoding, class AnyOs>
    struct RefProcessor : tc::RefProcessorT<Encoding, 16, AnyOs> {
        using tc::RefProcessorT<Encoding, 16, AnyOs>::RefProcessorT;
        static bool discover(const auto&... /*unused*/) { return false; }
    };
};

TEST_CASE("the kit's random test finds a heap that is wrong") {
    using Keeping = tc::HeapT<kit::Model, tc::TamsLiveness<>, tc::QueueTraversal<>,
                              example::Semispace<CountingBarrier>, KeepingParts>;
    CHECK_CONTAINS(kit::check_heap<Keeping>({.threads = 1}).failure(), "was not cleared");
}

}  // namespace
