// A heap that chooses its own size, within the limits of the program and of the system.
#pragma once

#include <deque>
#include <optional>

#include "fixture.hpp"

namespace test {

/// The verifier goes through the whole heap in each pause, so these tests want few of them.
inline tc::HeapOptions self_sizing(unsigned pause, unsigned background) {
    tc::HeapOptions options = with_workers(0, pause, background);
    options.pause_goal = 10s;
    return options;
}

TEST_CASE("a heap starts small, and grows with what is live and not with garbage") {
    Rig rig(self_sizing(2, 1));
    CHECK(rig.heap.stats().committed_bytes == 0);
    CHECK(rig.os.threads == 0);
    const Root small(rig.m, rig.m.list(1000));
    rig.m.churn(40 * mib);
    CHECK(rig.heap.stats().committed_bytes <= 16 * mib);

    const Root large(rig.m, rig.m.array(240));
    for (std::size_t i = 0; i < 240; ++i) {
        const Value piece = rig.m.bytes(100'000);
        rig.m.store(items(large)[i], piece);
    }
    for (int i = 0; i < 1000; ++i) rig.m.bytes(100'000);
    const std::size_t live = rig.live_after_collect();
    CHECK(live > 24'000'000);
    CHECK(rig.heap.stats().committed_bytes < 5 * live);
    CHECK(rig.m.is_list(small.get(), 1000));
}

TEST_CASE("a heap that keeps growing does not collect for each region that it gains") {
    Rig rig(self_sizing(1, 0));
    Root survivors(rig.m, null);
    const std::size_t count = rig.m.scatter_survivors(survivors, 16 * mib, 700'000);
    CHECK(rig.heap.stats().collections_by_kind[tc::CollectionKind::young] < 100);
    CHECK(rig.m.is_list(survivors.get(), count));
}

TEST_CASE("an idle heap gives memory back, and never a survivor's page") {
    for (const std::size_t page : {4UL << 10, 16UL << 10, 64UL << 10}) {
        CAPTURE(page);
        OsControl os{.page_bytes = page};
        Heap heap(self_sizing(1, 0), {}, TestOs(os));
        Thread m(heap);
        Root survivors(m, null);
        const std::size_t count = m.scatter_survivors(survivors, 40 * mib, 700'000);
        const std::size_t peak = heap.stats().committed_bytes;
        stay_idle(os, m);
        CHECK(heap.stats().collections_by_cause[tc::CollectionCause::idle] == 1);
        CHECK(heap.stats().committed_bytes < peak / 4);
        m.churn(mib);
        CHECK(m.is_list(survivors.get(), count));
    }
}

TEST_CASE("an idle heap finds what was dropped after its first idle collection") {
    Rig rig(self_sizing(1, 0));
    Root kept(rig.m, rig.m.bytes(30 * mib));
    const auto idle_for = [&](int seconds) {
        for (; seconds != 0; --seconds) rig.os.advance_clock(1s), rig.m.finish_cycle();
    };
    idle_for(15);
    REQUIRE(rig.heap.stats().collections_by_cause[tc::CollectionCause::idle] == 1);
    kept.set(null);
    idle_for(60);
    CHECK(rig.heap.stats().committed_bytes < 10 * mib);
}

TEST_CASE("a heap that has just allocated is not idle, and shrinks by a periodic collection") {
    Rig rig(self_sizing(1, 0));
    Root kept(rig.m, rig.m.bytes(30 * mib));
    rig.m.collect();
    rig.m.churn(2 * mib);
    kept.set(null);
    for (int check = 0; check < 4; ++check) rig.os.advance_clock(60s), rig.m.finish_cycle();
    const tc::HeapStats stats = rig.heap.stats();
    CHECK(stats.collections_by_cause[tc::CollectionCause::periodic] == 1);
    CHECK(stats.committed_bytes <= 8 * mib);
    CHECK(stats.collections_by_cause[tc::CollectionCause::idle] == 0);  // nothing is left for it
}

/// A periodic one comes first if the last allocation was just before a check.
inline std::uint64_t unasked_collections(const Heap& heap) {
    const tc::HeapStats stats = heap.stats();
    return stats.collections_by_cause[tc::CollectionCause::idle] +
           stats.collections_by_cause[tc::CollectionCause::periodic];
}

TEST_CASE("a background thread finds the heap idle by itself" * doctest::skip(!concurrent)) {
    tc::HeapOptions options = self_sizing(1, 1);
    options.idle_delay = 20ms;
    Rig rig(options);
    Root survivors(rig.m, null);
    rig.m.scatter_survivors(survivors, 30 * mib, mib);
    const std::size_t peak = rig.heap.stats().committed_bytes;

    rig.m.blocked([&] {
        spin_until([&] {
            return unasked_collections(rig.heap) > 0 && rig.heap.stats().committed_bytes < peak / 3;
        });
    });
    CHECK(rig.m.is_list(survivors.get(), 30));
}

TEST_CASE("a heap that has grown without a cycle is found idle too" * doctest::skip(!concurrent)) {
    tc::HeapOptions options = self_sizing(1, 1);
    options.idle_delay = 20ms;
    Rig rig(options);
    SUBCASE("inside NoCollection") {
        Root kept(rig.m, null);
        {
            const Heap::NoCollection scope(rig.m);
            kept.set(rig.m.bytes(30 * mib));
        }
        rig.m.poll();
    }
    SUBCASE("by collections on request") {
        std::deque<Heap::GlobalRoot> ballast;
        while (ballast.size() < 64) {
            ballast.emplace_back(rig.m, rig.m.bytes(mib / 4));
            rig.m.collect();
        }
    }
    REQUIRE(rig.os.threads == 1);
    const auto has_found_it_dead = [&] {
        const tc::HeapStats stats = rig.heap.stats();
        return stats.live_bytes == 0 && stats.committed_bytes < 10 * mib;
    };
    rig.m.blocked([&] { spin_until(has_found_it_dead); });
    CHECK(unasked_collections(rig.heap) > 0);
}

TEST_CASE("worker counts follow the processors") {
    const auto workers_on = [](unsigned processors) {
        const tc::HeapOptions options =
            tc::detail::resolve({.max_bytes = mib}, {mib, mib, true, false, 1}, processors);
        return std::pair(options.pause_workers.value(), options.concurrent_workers.value());
    };
    CHECK(workers_on(1) == std::pair(1U, 0U));
    CHECK(workers_on(2) == std::pair(2U, 1U));
    CHECK(workers_on(12) == std::pair(12U, 3U));
    CHECK(workers_on(64) == std::pair(16U, 8U));
}

TEST_CASE("the default limit follows the memory that the process may use") {
    OsControl os{.memory_limit = 64 * mib};
    const Heap heap({}, {}, TestOs(os));
    CHECK(heap.stats().max_bytes == 48 * mib);
}

TEST_CASE("small objects that own much outside the heap start collections") {
    constexpr std::ptrdiff_t owned = 10'000'000;
    for (const unsigned background : {0U, 1U}) {
        Rig rig(with_workers(8 * mib, 2, background));
        std::size_t most = 0;
        for (int i = 0; i < 1000; ++i) {
            rig.m.register_finalizer(rig.m.node(1));
            rig.m.add_external_bytes(owned);
            while (rig.m.next_finalizable()) rig.m.add_external_bytes(-owned);
            most = std::max(most, rig.heap.stats().external_bytes);
        }
        CHECK(rig.heap.stats().collections_by_cause[tc::CollectionCause::external_bytes] > 0);
        CHECK(most < 30 * owned);
    }
}

TEST_CASE("a soft limit holds until its callback raises it, and never past max_bytes") {
    tc::HeapOptions options = with_workers(4 * mib, 2, 1);
    std::size_t granted = 0;
    int calls = 0;
    options.soft_limit_bytes = mib;
    options.on_soft_limit = [&](const tc::OutOfMemory& /*error*/) { return ++calls, granted; };
    Rig rig(options);
    rig.m.churn(5 * mib);
    CHECK(calls == 0);
    CHECK_THROWS_AS(rig.m.bytes(2 * mib), tc::OutOfMemory);
    CHECK(calls == 1);
    granted = 100 * mib;
    const Root kept(rig.m, rig.m.bytes(3 * mib));
    CHECK_THROWS_AS(rig.m.bytes(2 * mib), tc::OutOfMemory);
    CHECK(calls == 2);
}

TEST_CASE_FIXTURE(
    Rig, "inside NoCollection values need no root, though another thread wants to collect") {
    std::optional<std::jthread> collector;
    {
        const Heap::NoCollection scope(m);
        const Value unrooted = m.list(100);
        collector.emplace([this] { Thread(heap).collect(); });
        spin_until([this] { return heap.phase() != tc::Phase::idle; });
        m.churn(5 * mib);
        m.poll();
        CHECK(m.try_allocate<Node>(static_cast<std::uint64_t>(Kind::bytes), 5 * mib) == nullptr);
        CHECK(heap.stats().collections == 0);
        CHECK(m.is_list(unrooted, 100));
    }
    m.blocked([&] { collector.reset(); });
    CHECK(heap.stats().collections_by_cause[tc::CollectionCause::requested] == 1);
}

TEST_CASE_FIXTURE(Stepped,
                  "inside NoCollection, init works on an earlier object that was born old") {
    Root all(m, null);
    {
        const Heap::NoCollection scope(m);
        const Value large = m.array(Parts::region_bytes / 4);
        std::uint64_t id = 0;
        for (Slot& slot : items(large)) m.init(slot, m.node(++id));
        all.set(large);
        const Value first = m.node(1);
        const Value second = m.node(2);
        m.init(left(first), second);
        m.init(left(second), first);
    }
    m.churn(4 * mib);
    CHECK(m.are_nodes(all.get()));
}

TEST_CASE(
    "after memory has been given back, a collection needs no commit and allocation no cycle") {
    Rig rig(self_sizing(1, 0));
    Root survivors(rig.m, null);
    const std::size_t count = rig.m.scatter_survivors(survivors, 40 * mib, 700'000);
    stay_idle(rig.os, rig.m);
    const std::uint64_t markings = rig.markings();
    rig.m.node(1);
    CHECK(rig.markings() == markings);
    rig.os.commits_left = 0;
    rig.m.collect();
    rig.m.churn(2 * mib);
    CHECK(rig.m.is_list(survivors.get(), count));
}

TEST_CASE_FIXTURE(Rig, "a callback uses the heap from inside Blocked") {
    const Root outer(m, m.list(10));
    m.blocked([&] {
        const Heap::Unblocked callback(m);
        const Root inner(m, m.list(20));
        on_mutators(1, [](Thread& other, unsigned /*index*/) { other.collect(); });
        CHECK(m.is_list(inner.get(), 20));
    });
    CHECK(heap.stats().live_bytes == 30 * node_bytes);
    CHECK(m.is_list(outer.get(), 10));
}

TEST_CASE("room_factor trades memory for time") {
    const auto run = [](double factor) {
        tc::HeapOptions options = with_workers(256 * mib, 1, 0);
        options.room_factor = factor;
        Rig rig(options);
        const Root all(rig.m, rig.m.array(3000));
        for (std::size_t i = 0; i < 6000; ++i) {
            const Value made = rig.m.bytes(4000);
            rig.m.store(items(all)[i % 3000], made);
        }
        rig.m.collect();
        const tc::HeapStats stats = rig.heap.stats();
        return static_cast<double>(stats.capacity_bytes) / static_cast<double>(stats.live_bytes);
    };
    CHECK(run(0.2) < 1.5);
    CHECK(run(4) >= 3);
    for (const double wrong : {0.0, -1.0, 1e9, std::numeric_limits<double>::quiet_NaN()})
        CHECK_THROWS_WITH_AS(run(wrong), doctest::Contains("room_factor"), std::invalid_argument);
}

}  // namespace test
