// Storage that objects own, coroutines, weak places, ordered finalizers and walks.
#include <tricolor/tools/why_alive.hpp>

#include "random_boxes.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;

/// Runs `scenario(rig, wait)` for each moment of a cycle. `wait()` starts it, and steps to there.
void at_every_moment(const std::function<void(Rig&, const std::function<void()>&)>& scenario) {
    bool is_running = true;
    for (int moment = 0; is_running; moment += 1 + moment / 8) {
        CAPTURE(moment);
        Rig rig;
        scenario(rig, [&] {
            rig.m.start_collection();
            for (int i = 0; i < moment && is_running; ++i) is_running = rig.m.step(0ns);
        });
    }
}

void finish_cycle(Rig& rig) {
    while (rig.m.step(1ms)) {
    }
}

void fill(BoxMutator& m, const Root& box, std::size_t stride = 1) {
    for (std::size_t i = 0; i < box.get()->count; i += stride) {
        Box* item = m.box();
        m.put(box.get(), i, item);
    }
}

TEST_CASE("storage is resized, and its values moved, at any moment of a cycle") {
    at_every_moment([](Rig& rig, const auto& wait) {
        const Root from(rig.m, rig.m.box(3000));
        const Root to(rig.m, rig.m.box(2));
        fill(rig.m, from, 50);
        rig.m.collect();
        wait();
        rig.m.open(to.get());
        rig.m.resize(to.get(), 3000);
        for (std::size_t i = 0; i < 3000; i += 100)
            rig.m.put(to.get(), i, rig.m.get(from.get(), 2950 - i));
        rig.m.resize(from.get(), 0);
        finish_cycle(rig);
        rig.m.collect_young();
        for (std::size_t i = 0; i < 3000; i += 100) REQUIRE(rig.m.get(to.get(), i) != nullptr);
        rig.m.collect();
        CHECK(rig.ledger.alive() == 32);
    });
}

TEST_CASE("an old owner keeps what is young") {
    Rig rig;
    const Root old(rig.m, rig.m.box(4));
    for (int round = 0; round < 20; ++round) {
        fill(rig.m, old);
        round == 0 ? rig.m.collect() : rig.m.collect_young();
        rig.m.collect_young();
        for (std::size_t i = 0; i < 4; ++i) REQUIRE(rig.m.get(old.get(), i) != nullptr);
    }
}

TEST_CASE("an owner that is never opened again follows what later cycles move") {
    Rig rig({.max_bytes = 4 * mib, .pause_workers = 1, .concurrent_workers = 0});
    const Root sparse(rig.m, rig.m.box(200, Hold::strong, 20'000));
    const Root weak(rig.m, rig.m.box(200, Hold::weak, 20'000));
    const Root ballast(rig.m, rig.m.box(8000));
    for (std::size_t i = 0; i < 8000; ++i) {
        Box* item = rig.m.box(0, Hold::strong, 240);
        rig.m.put(ballast.get(), i, item);
        if (i % 40 != 0) continue;
        rig.m.put(sparse.get(), i / 40, item);
        rig.m.put(weak.get(), i / 40, item);
    }
    rig.m.collect();
    rig.m.open(ballast.get());
    rig.m.resize(ballast.get(), 0);
    rig.m.wait_for(rig.m.start_collection());
    SUBCASE("after young collections") {
        rig.m.churn(12 * mib);
    }
    SUBCASE("early in the next marking") {
        rig.m.start_collection();
        rig.m.open(weak.get());
    }
    for (std::size_t i = 0; i < 200; ++i) {
        const Box* weakly_held = rig.m.get(weak.get(), i);
        REQUIRE(rig.m.get(sparse.get(), i) == weakly_held);
    }
}

TEST_CASE("a root mark leaves the owners that were entered after it") {
    Rig rig;
    const Heap::RootMark mark(rig.m);
    rig.m.enter(rig.m.box());
    mark.restore();
    rig.m.collect();
    CHECK(rig.ledger.alive() == 0);
}

TEST_CASE("a dead owner is disposed of in the cycle that finds it, or with the heap") {
    Ledger ledger;
    {
        Heap heap({.max_bytes = 8 * mib}, {&ledger});
        BoxMutator m(heap);
        const Root kept(m, m.box(5));
        for (const std::size_t bytes : {sizeof(Box), std::size_t{2000}, std::size_t{100'000}}) {
            m.box(7, Hold::strong, bytes);
            m.box(7, Hold::strong, bytes, /*immovable=*/true);
        }
        m.wait_for(m.start_collection());
        CHECK(ledger.alive() == 1);
        CHECK(heap.stats().external_bytes == 5 * sizeof(Wide));
    }
    CHECK(ledger.alive() == 0);
}

TEST_CASE("owned storage brings collections about") {
    Rig rig;
    for (int i = 0; i < 1000; ++i) {
        rig.m.box(mib / sizeof(Wide));
        // One cycle's allowance of 32 MiB before it, during it, and until the next has swept.
        REQUIRE(rig.heap.stats().external_bytes < 4 * (32 * mib));
    }
}

TEST_CASE("a coroutine needs no barrier while it runs, and dies though it refers to itself") {
    at_every_moment([](Rig& rig, const auto& wait) {
        const Root source(rig.m, rig.m.box(40));
        fill(rig.m, source);
        Box* coroutine = rig.m.box(41);
        Wide* stack = coroutine->items;
        stack[40] = {coroutine, coroutine->id};
        rig.m.enter(coroutine);
        wait();
        for (std::size_t i = 0; i < 40; ++i) {
            rig.m.open(source.get());
            stack[i] = std::exchange(source.get()->items[i], {});
            i % 16 == 15 ? rig.m.collect_young() : void(rig.m.step(0ns));
        }
        rig.m.collect();
        CHECK(rig.ledger.alive() == 42);
        coroutine = static_cast<Box*>(rig.m.leave());
        CHECK(rig.m.get(coroutine, 40) == coroutine);
        rig.m.collect();
        CHECK(rig.ledger.alive() == 1);
    });
}

TEST_CASE("weak places are cleared before finalizers, and late ones and ephemerons after") {
    for (const bool is_concurrent : {false, true}) {
        Rig rig;
        const auto collect = [&] {
            is_concurrent ? rig.m.wait_for(rig.m.start_collection()) : rig.m.collect();
        };
        const Root weak(rig.m, rig.m.box(1, Hold::weak));
        const Root late(rig.m, rig.m.box(1, Hold::late_weak));
        const Root pairs(rig.m, rig.m.box(2, Hold::pairs));
        fill(rig.m, pairs);
        Box* key = rig.m.get(pairs.get(), 0);
        rig.m.put(weak.get(), 0, key);
        rig.m.put(late.get(), 0, key);
        rig.m.register_finalizer(key);
        collect();
        key = rig.m.next_finalizable().value_or(nullptr);
        REQUIRE(key != nullptr);
        CHECK(rig.m.get(weak.get(), 0) == nullptr);
        CHECK(rig.m.get(late.get(), 0) == key);
        CHECK(rig.m.get(pairs.get(), 1) != nullptr);
        collect();
        CHECK(rig.m.get(late.get(), 0) == nullptr);
        CHECK(rig.m.get(pairs.get(), 1) == nullptr);
        CHECK(rig.ledger.alive() == 3);
    }
}

TEST_CASE("weakness is decided at each marking, and a weak place may be read at any moment") {
    at_every_moment([](Rig& rig, const auto& wait) {
        const Root table(rig.m, rig.m.box(30));
        fill(rig.m, table);
        rig.m.collect();
        CHECK(rig.ledger.alive() == 31);
        rig.m.open(table.get());
        table.get()->hold = Hold::weak;
        wait();
        const Root read(rig.m, rig.m.get(table.get(), 7));
        finish_cycle(rig);
        rig.m.collect();
        CHECK(rig.m.get(table.get(), 7) == read.get());
        CHECK(rig.ledger.alive() == (read.get() != nullptr ? 2 : 1));
    });
}

TEST_CASE("a finalizer queue goes by rank") {
    Rig rig;
    tc::FinalizerQueue<Heap> queue([](Box* box) { return static_cast<std::int64_t>(box->id); });
    for (int i = 0; i < 600; ++i) rig.m.register_finalizer(rig.m.box());
    rig.m.collect();
    for (std::uint64_t id = 600; id != 0; --id) {
        REQUIRE(queue.next(rig.m).value()->id == id);
        if (id % 200 == 0) rig.m.collect();
    }
    CHECK_FALSE(queue.next(rig.m));
}

TEST_CASE("a finalizer queue loses nothing if its rank throws, and refuses a second user") {
    Rig rig;
    std::function<void()> interrupt = [] { throw std::runtime_error("no rank"); };
    tc::FinalizerQueue<Heap> queue([&](Box* /*box*/) { return interrupt(), std::int64_t{0}; });
    rig.m.register_finalizer(rig.m.box());
    rig.m.collect();
    CHECK_THROWS_AS((void)queue.next(rig.m), std::runtime_error);
    rig.m.collect();
    interrupt = [&] { (void)queue.next(rig.m); };
    CHECK_CONTAINS(abort_message(interrupt), "one caller at a time");
    interrupt = [] {};
    CHECK(queue.next(rig.m).value()->id == 1);
    CHECK_FALSE(queue.next(rig.m));
}

TEST_CASE("a walk gives each live object once, and its visitor may collect") {
    Rig rig;
    const Root table(rig.m, rig.m.box(100));
    fill(rig.m, table, 2);
    rig.m.box();
    std::multiset<std::uint64_t> ids;
    tc::for_each_object(rig.m, [&](void* object) {
        ids.insert(static_cast<Box*>(object)->id);
        rig.m.collect();
    });
    CHECK(ids.size() == 51);
    CHECK(std::set(ids.begin(), ids.end()).size() == 51);
    CHECK(tc::why_alive(rig.m, rig.m.get(table.get(), 4)).value().steps.size() == 2);
}

TEST_CASE("no collection starts by itself while any caller has stopped them") {
    Rig rig;
    rig.m.stop_collecting();
    rig.m.stop_collecting();
    rig.m.restart_collecting();
    rig.m.churn(12 * mib);
    CHECK(rig.heap.stats().collections == 0);
    rig.m.restart_collecting();
    rig.m.churn(12 * mib);
    CHECK(rig.heap.stats().collections != 0);
    CHECK_CONTAINS(abort_message([&] { rig.m.restart_collecting(); }), "without stop_collecting");
}

TEST_CASE("external bytes that are added in the middle of an allocation harm no object") {
    std::optional<Rig> rig;
    const auto raise_limit = [&](const tc::OutOfMemory& error) {
        rig->m.add_external_bytes(64 * mib);
        return error.limit_bytes() + 32'768;
    };
    rig.emplace(tc::HeapOptions{
        .max_bytes = 16 * mib, .soft_limit_bytes = mib / 4, .on_soft_limit = raise_limit});
    BoxMutator& m = rig->m;
    m.stop_collecting();
    const Root all(m, m.box(1000));
    for (std::size_t i = 0; i < 1000; ++i) {
        Box* item = m.box(0, Hold::strong, i % 40 == 0 ? 20'000 : 1000);
        m.put(all.get(), i, item);
    }
    for (std::size_t i = 0; i < 1000; ++i) REQUIRE(m.get(all.get(), i)->id == i + 2);
}

TEST_CASE("roots of any size are visited as places") {
    Rig rig;
    Wide root{rig.m.box(), 1};
    const Heap::RootSource source(rig.m, [&](Heap::RootVisitor& visit) {
        visit.places([&](tc::Places& places) { places.strong<WideValues>(root); });
    });
    rig.m.collect_young();
    rig.m.collect();
    CHECK(root.box->id == 1);
    CHECK(rig.ledger.alive() == 1);
}

TEST_CASE("a mutator may go from thread to thread") {
    Ledger ledger;
    Heap heap({.max_bytes = 8 * mib}, {&ledger});
    std::optional<BoxMutator> m;
    on_threads(1, [&](unsigned) { m.emplace(heap).allow_any_thread(); });
    const Root kept(*m, m->box());
    on_threads(1, [&](unsigned) { m->churn(9 * mib); });
    m->collect();
    CHECK(kept.get()->id == 1);
}

TEST_CASE("misuse of owners is named" * doctest::skip(!Parts::checked)) {
    Rig rig;
    const Root box(rig.m, rig.m.box(1));
    CHECK_CONTAINS(abort_message([&] { rig.m.leave(); }), "leave was called without enter");
    CHECK_CONTAINS(abort_message([&] {
                       const Heap::NoCollection scope(rig.m);
                       tc::for_each_object(rig.m, [](void* /*object*/) {});
                   }),
                   "NoCollection");
    CHECK_CONTAINS(abort_message([&] { rig.m.register_disposal(box.get()); }), "twice");
    CHECK_CONTAINS(abort_message([&] { rig.m.register_disposal(&rig); }), "outside the heap");
    CHECK_CONTAINS(abort_message([&] { rig.m.open(rig.m.allocate<tc::Header>(32, 32)); }),
                   "does not call visit.places");
    CHECK_CONTAINS(abort_message([&] { (void)rig.m.allocate<Box>(1ULL << 40); }),
                   "upper half of a header");
    rig.m.collect();
    rig.m.collect_young();
    if (rig.heap.stats().collections_by_kind[tc::CollectionKind::young] == 0) return;
    CHECK_CONTAINS(abort_message([&] {
                       Box* young = rig.m.box();
                       box.get()->items[0] = {young, young->id};
                       rig.m.collect_young();
                       rig.m.collect();
                   }),
                   "owner was not open");
}

TEST_CASE("random programs of boxes lose nothing, and keep nothing") {
    soak(4, [](std::uint64_t run_seed) {
        return race_boxes(run_seed, 150, /*least_threads=*/1, on_threads);
    });
}

}  // namespace
}  // namespace test
