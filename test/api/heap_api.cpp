// Every public name that has to do with a heap, used as a runtime would.

#include <sstream>

#include <tricolor/tools/heap_snapshot.hpp>
#include <tricolor/tools/timeline.hpp>
#include <tricolor/tools/why_alive.hpp>
#include <tricolor/tricolor.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;
using namespace std::chrono_literals;

struct Node;
using Pointers = tc::PlainPointers<Node>;
using Map = tc::WeakMap<Pointers>;

struct Node {
    tc::Header header;
    std::array<tc::Slot<Pointers>, 4> slots;
    tc::WeakSlot<Pointers, tc::Strength::weak> weak;
    tc::WeakSlot<Pointers, tc::Strength::soft, tc::OnClear::nothing> soft;
    tc::WeakSlot<Pointers, tc::Strength::phantom, tc::OnClear::notify> phantom;
    tc::Ephemeron<Pointers> pair;
};

struct Model {
    using Encoding = Pointers;
    static constexpr std::size_t alignment = 8;
    static constexpr std::uint64_t hash_mask = 0xffff'ffff'0000'0000;
    static constexpr std::uint64_t map = 4;

    static std::size_t size(const void* object, std::uint64_t header) {
        return (header & map) != 0 ? Map::size(object) : sizeof(Node);
    }
    static const char* type_name(const void* /*object*/, std::uint64_t /*header*/) {
        return "node";
    }
    static void trace(void* object, std::uint64_t header, auto& visit) {
        if ((header & map) != 0) return Map::trace(object, visit);
        auto* node = static_cast<Node*>(object);
        visit(std::span(node->slots).first(2));
        visit(tc::Strided(&node->slots[2], 2, sizeof node->slots[2]));
        visit(node->weak), visit(node->soft), visit(node->phantom), visit(node->pair);
        visit.immovable(nullptr);
    }
};
static_assert(tc::ObjectModel<Model>);

struct Observer : tc::TimelineObserver<1024> {
    using TimelineObserver::on;
    using TimelineObserver::TimelineObserver;

    void on(const tc::CollectionEvent& event) {
        last = event.kind;
        TimelineObserver::on(event);
    }
    void after_fork_in_child() { TimelineObserver::after_fork_in_child(); }
    tc::CollectionKind last{};
};

struct Parts : tc::CheckedParts {
    using Os = tc::SystemOs;
    using Observer = ::Observer;
    template <std::size_t Alignment, class AnyOs>
    using MarkBitmap = tc::MarkBitmapT<Alignment, AnyOs>;
    template <class Task, class AnyOs>
    using TaskQueueSet = tc::TaskQueueSetT<Task, 64, AnyOs>;
    template <class AnyOs>
    using SATBQueueSet = tc::SATBQueueSetT<64, 8, AnyOs>;
    template <class Encoding, class AnyOs>
    using RefProcessor = tc::RefProcessorT<Encoding, 16, AnyOs>;
    static constexpr std::size_t region_bytes = 64 << 10;
    static constexpr std::size_t work_quantum = 64;
    static constexpr bool concurrent_marking = true;
    static constexpr bool ambiguous_roots = false;
};

static_assert(Parts::checked && !tc::DefaultParts::checked);

using Heap = tc::G1Heap<Model, Parts>;
static_assert(Heap::moves_objects && std::is_same_v<Heap::Encoding, Pointers>);
static_assert(!tc::MarkRegionHeap<Model>::moves_objects);
static_assert(tc::ShenandoahHeap<Model, tc::DefaultParts>::moves_objects);
static_assert(
    !tc::HeapT<Model, tc::CardLiveness<64>, tc::FingerTraversal<tc::FingerCheck::global, 8>,
               tc::Sweep<128>>::moves_objects);
static_assert(tc::HeapT<Model, tc::TamsLiveness<64>, tc::QueueTraversal<8>,
                        tc::PausedEvacuation<tc::QueuedRefinement<16>>>::moves_objects);
static_assert(std::is_same_v<tc::Sweep<>, tc::Sweep<64, tc::StickyMarks>>);
static_assert(tc::StickyMarks::Extend<tc::engine::Barriers<>>::keeps_ages);
static_assert(!tc::NoGenerations::Extend<tc::engine::Barriers<>>::keeps_ages);
static_assert(std::is_same_v<tc::PausedEvacuation<>, tc::PausedEvacuation<tc::SweptRefinement>>);
static_assert(std::is_same_v<tc::ConcurrentEvacuation<>,
                             tc::ConcurrentEvacuation<tc::HeaderForwarding, tc::SeparateUpdating>>);
static_assert(
    tc::HeapT<Model, tc::CardLiveness<>, tc::FingerTraversal<tc::FingerCheck::both>,
              tc::ConcurrentEvacuation<tc::BrooksForwarding, tc::FoldedUpdating>>::moves_objects);

/// Asks the marks in both ways.
struct OwnLiveness {
    template <class Layout, class Os>
    struct Record : tc::TamsLiveness<>::Record<Layout, Os> {
        using tc::TamsLiveness<>::Record<Layout, Os>::Record;

        void for_each_dead_range(tc::AddressRange range, const auto& marked, std::size_t min_bytes,
                                 auto&& visit) const {
            marked.for_each_object(range,
                                   [&](auto object) { CHECK(range.contains(object.begin)); });
            marked.for_each_gap(range, min_bytes, visit);
        }
    };
};

TEST_CASE("a liveness policy of one's own") {
    using Own = tc::HeapT<Model, OwnLiveness, tc::QueueTraversal<>, tc::Sweep<>>;
    Own heap;
    Own::Mutator mutator(heap);
    const Own::Root kept(mutator, mutator.allocate<Node>(0));
    mutator.collect();
    CHECK(heap.stats().live_bytes == sizeof(Node));
}

struct Runtime {
    Heap heap{
        tc::HeapOptions{
            .max_bytes = 8 << 20,
            .min_bytes = 1 << 20,
            .soft_limit_bytes = 4 << 20,
            .on_soft_limit = [](const tc::OutOfMemory& error) { return 2 * error.limit_bytes(); },
            .pause_workers = 1,
            .concurrent_workers = 0,
            .pretouch = true,
            .pause_goal = 5ms,
            .stress = false,
            .soft_policy = tc::SoftPolicy::until_out_of_memory,
            .soft_lifetime_per_free_mib = 1s,
            .log = tc::LogOptions{.topics = "gc",
                                  .sink = [](std::string_view /*line*/) {},
                                  .ignore_environment = true},
            .stuck_thread_warning = 1s,
            .on_out_of_memory = [](const tc::OutOfMemory& /*error*/) {},
            .idle_delay = 5s,
            .executor = tc::Executor(tc::WorkerPool(2))},
        Model{}, tc::SystemOs{}};
    Heap::Mutator m{heap, "main"};
    Heap::Root root{m, make()};

    Node* make() { return m.allocate<Node>(0); }
};

TEST_CASE_FIXTURE(Runtime, "allocation and strong slots") {
    Node* node = m.try_allocate<Node>(
        0, sizeof(Node),
        tc::AllocationOptions{.immovable = true, .pointer_free = false, .uninitialized = false});
    m.init(node->slots[0], root.get());
    root.set(node);
    m.store(node->slots[1], m.load(node->slots[0], std::memory_order_acquire),
            std::memory_order_seq_cst);
    Heap::Value expected = m.exchange(node->slots[1], nullptr);
    CHECK(m.compare_exchange(node->slots[0], expected, node));
    m.copy(std::span(node->slots).last(2), std::span(node->slots).first(2));
    m.fill(std::span(node->slots).first(2), nullptr);
    CHECK(m.load(node->slots[2]) == node);
    CHECK(m.update_header(node, [](std::uint64_t bits) { return bits | 8; }) == 8);
    CHECK(node->header.get() == 8);
    CHECK((node->header.get() & tc::Header::reserved_bits) == 0);
    const std::uint64_t hash = m.identity_hash(node);
    m.add_external_bytes(100);
    m.poll();
    m.start_collection();
    while (m.step(1ms)) {
    }
    CHECK(m.identity_hash(node) == hash);
    CHECK(heap.contains(node));
    try {
        FAIL(m.allocate<Node>(0, 9 << 20));
    } catch (const tc::OutOfMemory& error) {
        CHECK(error.cause() == tc::OutOfMemory::Cause::too_large);
        CHECK(error.requested_bytes() > error.live_bytes());
        CHECK(!std::string_view(error.what()).empty());
    }
}

TEST_CASE_FIXTURE(Runtime, "constructors, and marks on the root stack") {
    struct Child : Node {
        Child(Heap::Mutator& mutator, Node* parent) { mutator.init(slots[0], parent); }
    };
    const Heap::RootMark mark(m);
    root.set(m.construct<Child>(0, m, root.get()));
    const tc::Allocation allocation{.header = 8, .bytes = sizeof(Child), .options = {}};
    auto* child = m.construct<Child>(allocation, m, root.get());
    CHECK(m.load(child->slots[0]) == root.get());
    CHECK(child->header.get() == 8);
    mark.restore();
}

TEST_CASE_FIXTURE(Runtime, "weak references") {
    Node* dying = make();
    m.init(dying->weak, root.get());
    m.store(root.get()->weak, dying);
    m.store(root.get()->phantom, dying);
    m.store(root.get()->pair, dying, root.get());
    m.store(root.get()->soft, root.get());
    CHECK(m.key(root.get()->pair) == dying);
    CHECK(m.refers_to(root.get()->pair, dying));
    const Heap::WeakRoot watcher(m, dying);
    m.register_finalizer(root.get());
    m.collect();
    CHECK(watcher.get(m) == m.load(root.get()->weak));
    CHECK(m.value(root.get()->pair) == nullptr);
    CHECK(m.refers_to(root.get()->phantom, nullptr));
    CHECK(m.next_cleared() == root.get());
    m.queue_all_finalizers();
    CHECK(m.next_finalizable() == root.get());

    tc::WeakTable<Heap> table(m);
    const auto any = [](Node* /*candidate*/) { return true; };
    CHECK(table.intern(m, 1, any, [&] { return root.get(); }) == root.get());
    CHECK(table.find(m, 1, any) == root.get());
    CHECK(table.count(m) == 1);

    const Heap::Root map(m, reinterpret_cast<Node*>(m.allocate<Map>(Model::map)));
    Map::set(m, map.get(), root.get(), map.get());
    Map::for_each(m, map.get(),
                  [&](Node* key, Node* value) { CHECK(Map::get(m, map.get(), key) == value); });
    CHECK(Map::erase(m, map.get(), root.get()));
    CHECK(Map::count(m, map.get()) == 0);
}

TEST_CASE_FIXTURE(Runtime, "handles, sources and scopes") {
    Heap::GlobalRoot global;
    global.set(m, root.get());
    const Heap::Pin pin(m, make());
    std::array<Node*, 3> values{root.get(), root.get(), nullptr};
    auto* inner = &root.get()->weak;
    const Heap::RootSource stack(
        m, [&](Heap::RootVisitor& visit) { visit.derived(values[0], inner); });
    Heap::ParkedRootSource fiber(m, [&](tc::RootVisitor<Pointers>& visit) { visit(values[1]); },
                                 {});
    Heap::StableRootSource code(m, [&](auto& visit) {
        visit(std::span(values).last(1));
        if (Parts::ambiguous_roots) visit.ambiguous(&values, sizeof values);
    });
    std::array<tc::WeakCell<Pointers>, 2> cells;
    m.store(cells[0], root.get());
    cells[1].move_from(cells[0]);
    const Heap::WeakRootSource table(
        m, 1, [&](tc::WeakRootVisitor<Pointers>& visit, std::size_t /*part*/) {
            static_assert(std::is_same_v<decltype(visit), Heap::WeakRootVisitor&>);
            if (visit(cells[1]) && !visit.needs_only_recent()) CHECK(visit.is_recent(cells[1]));
        });
    code.will_change(m);
    values[2] = root.get();
    {
        const Heap::Blocked blocked(m);
        const Heap::Unblocked unblocked(m);
        m.collect();
    }
    const Heap::NoCollection no_collection(m);
    fiber.enter(m);
    CHECK(std::ranges::count(values, global.get(m)) == 3);
    fiber.park(m);
    CHECK(inner == &m.load(cells[1])->weak);
    CHECK(pin.get() != root.get());
}

TEST_CASE_FIXTURE(Runtime, "collections on request") {
    static_assert(std::is_same_v<decltype(tc::HeapOptions::pacer), bool>);
    static_assert(std::is_same_v<decltype(tc::HeapOptions::room_factor), double>);
    m.collect_young();
    const tc::CollectionTicket ticket = m.start_collection();
    m.wait_for(ticket);
    CHECK(heap.has_ended(ticket));
    CHECK(ticket.number == 2);
}

TEST_CASE_FIXTURE(Runtime, "fork" * doctest::skip(!test::has_fork)) {
    m.before_fork();
    const int child = test::fork_child([&] {
        m.after_fork_in_child();
        m.collect();
        return heap.stats().collections == 1;
    });
    m.after_fork_in_parent();
    m.collect();
    CHECK(test::has_succeeded(child));
}

TEST_CASE_FIXTURE(Runtime, "statistics and tools") {
    m.collect();
    const tc::HeapStats stats = heap.stats();
    CHECK(stats.collections == stats.collections_by_kind[heap.observer().last]);
    CHECK(stats.collections_by_cause[tc::CollectionCause::requested] == 1);
    CHECK(std::ranges::is_sorted(std::array{stats.external_bytes, stats.live_bytes,
                                            stats.used_bytes, stats.committed_bytes,
                                            stats.capacity_bytes, stats.max_bytes}));
    CHECK(stats.allocated_bytes * stats.side_table_bytes > 0);
    const tc::PauseHistogram& pauses = stats.pauses;
    CHECK(pauses.count() > stats.handshakes.count());
    CHECK(std::ranges::is_sorted(
        std::array{stats.assist_time, pauses.percentile(50), pauses.longest(), pauses.total()}));
    const tc::ReferenceStats& references = stats.references;
    const tc::ReferenceCounts weak = references[tc::ReferenceKind::weak];
    CHECK(weak.discovered + weak.cleared + weak.enqueued == 0);
    const tc::PhaseTimes times = heap.observer().phase_times();
    const tc::PhaseTimes::Summary tracing =
        times.summary(tc::Phase::marking, tc::Activity::tracing);
    CHECK(tracing.sum == times.work(tc::Phase::marking, tc::Activity::tracing, 0).time);
    CHECK(tracing.sum <= stats.work_time[tc::Activity::tracing]);
    CHECK(tracing.max <= times.elapsed(tc::Phase::marking));
    CHECK(tracing.workers <= times.workers());
    CHECK(std::string(name_of(heap.phase())) == "idle");
    const tc::RegionLiveness first = heap.region_liveness(m).at(0);
    CHECK(first.marked_bytes <= first.live_bytes);
    CHECK(first.range.contains(first.tams));
    CHECK(!first.live_cards.empty());

    const tc::RetainingPath<Heap> path = tc::why_alive(m, root.get()).value();
    CHECK(path.root == tc::RootKind::scoped);
    CHECK(path.thread_name == "main");
    CHECK(path.thread_id == tc::SystemOs::thread_id());
    CHECK_FALSE(tc::SystemOs::stack_bounds().empty());
    const tc::RetainingPath<Heap>::Step& step = path.steps.at(0);
    CHECK((step.offset == 0 && step.bytes == sizeof(Node)));
    CHECK(step.link == tc::LinkKind::root);
    CHECK(step.type_name == heap.model().type_name(root.get(), 0));
    CHECK(step.object.get(m) == root.get());
    std::ostringstream out;
    out << path;
    tc::write_heap_snapshot(m, out);
    heap.observer().write_timeline(out);
    CHECK(out.str().find("traceEvents") != std::string::npos);
}

}  // namespace
