// What a generational pause visits does not grow with what it leaves alone.
#pragma once

#include <deque>

#include "container_tests.hpp"
#include "log_tests.hpp"

namespace test {

inline const doctest::skip needs_mixed_pauses(!concurrent);

/// Most of the old nodes die, so that all their regions become candidates.
struct SparseOldNodes : Rig {
    static constexpr std::size_t count = 48'000 / sizeof(void*);

    /// No pause can meet this goal, so each takes one candidate.
    SparseOldNodes()
        : Rig({.max_bytes = 2 * mib,
               .pause_workers = 2,
               .concurrent_workers = 0,
               .pause_goal = 1ns}) {}

    void mark_after(const std::function<void(std::size_t, Value)>& note) {
        for (std::size_t i = 0; i < count; ++i) note(i, m.load(items(all)[i]));
        m.collect();
        m.pause_now();  // it finds that none of them is young any more
        for (std::size_t i = 0; i < count; ++i) {
            if (i % 4 != 0) m.store(items(all)[i], null);
        }
        m.start_collection();
        m.finish_cycle();
    }

    /// The most items that one of the mixed pauses had in `activity`.
    std::uint64_t most_in_a_mixed_pause(tc::Activity activity) {
        std::uint64_t most = 0;
        for (std::uint64_t mixed = 0; m.pause_now(), count_of(tc::CollectionKind::mixed) > mixed;
             ++mixed) {
            most = std::max(
                most,
                heap.observer().phase_times().summary(tc::Phase::evacuation_pause, activity).items);
        }
        REQUIRE(count_of(tc::CollectionKind::mixed) > 4);
        return most;
    }

    Root all{m, m.nodes(count)};
    static constexpr std::size_t few = count / 4 / 3;
};

TEST_CASE_FIXTURE(SparseOldNodes, "a mixed pause visits only the weak entries of its regions" *
                                      needs_mixed_pauses) {
    Table table(m);
    const auto has = [](std::uint64_t id) {
        return [id](Value node) { return id_of(node) == id; };
    };
    mark_after([&](std::size_t i, Value node) {
        (void)table.intern(m, i, has(i + 1), [&] { return node; });
    });
    CHECK(most_in_a_mixed_pause(tc::Activity::weak_tables) < few);
    for (std::size_t i = 0; i < count; ++i) {
        REQUIRE(table.find(m, i, has(i + 1)).value_or(null) == m.load(items(all)[i]));
    }
}

TEST_CASE_FIXTURE(SparseOldNodes,
                  "a mixed pause visits only the weak roots of its regions" * needs_mixed_pauses) {
    std::vector<Heap::WeakRoot> roots(count);
    mark_after([&](std::size_t i, Value node) { roots[i].set(m, node); });
    CHECK(most_in_a_mixed_pause(tc::Activity::weak_roots) < few);
    for (std::size_t i = 0; i < count; ++i) REQUIRE(roots[i].get(m) == m.load(items(all)[i]));
}

TEST_CASE_FIXTURE(SparseOldNodes,
                  "a mixed pause visits only the finalizers of its regions" * needs_mixed_pauses) {
    mark_after([&](std::size_t i, Value node) {
        if (i % 4 == 0) m.register_finalizer(node);
    });
    m.register_finalizer(m.load(items(all)[count - 4]));  // on a candidate
    CHECK(most_in_a_mixed_pause(tc::Activity::shared_roots) < few);
    all.set(null);
    m.collect();
    std::uint64_t sum = 0;
    while (const auto dead = m.next_finalizable()) sum += id_of(*dead);
    CHECK(sum == count / 4 * (count / 2 - 1) + count - 3);
}

TEST_CASE_FIXTURE(Stepped, "a weak root follows its object after a pause that had no weak roots") {
    (void)Heap::WeakRoot(m, m.node(1));
    m.pause_now();
    const Root strong(m, m.node(2));
    const Heap::WeakRoot weak(m, strong.get());
    m.pause_now();
    CHECK(weak.get(m) == strong.get());
}

TEST_CASE("fibers that take turns bring on a pause before they are too many for one") {
    Stepped rig(8 * mib);
    std::size_t scans = 0;
    std::deque<Heap::ParkedRootSource> fibers;
    while (fibers.size() < 12'000) {
        fibers.emplace_back(rig.m, [&](auto& /*visit*/) { ++scans; });
        rig.m.poll();
    }
    std::size_t most = 0;
    for (Heap::ParkedRootSource& fiber : fibers) {
        fiber.enter(rig.m);
        fiber.park(rig.m);
        scans = 0;
        rig.m.poll();
        most = std::max(most, scans);
    }
    scans = 0;
    rig.m.pause_now();
    // A source is scanned twice, for derived pointers.
    CHECK(std::max(most, scans) / 2 < fibers.size() * 3 / 4);
}

TEST_CASE_FIXTURE(Stepped,
                  "a pause goes once through an object that visits its fields one by one") {
    const Root wide(m, m.array(20'000, Kind::fields));
    m.collect();
    for (std::size_t i = 0; i < 20'000; i += 40) {
        const Value young = m.node(i + 1);
        m.store(items(wide)[i], young);
    }
    traces_of_fields = 0;
    m.pause_now();
    CHECK(traces_of_fields <= 4);  // two windows, the whole, and the verifier's
    m.churn(2 * mib);
    for (std::size_t i = 0; i < 20'000; i += 40) REQUIRE(id_of(m.load(items(wide)[i])) == i + 1);
}

TEST_CASE("the copy queue is trimmed while code roots are scanned, and that counts as copying") {
    constexpr std::size_t sources = 200;
    constexpr std::size_t length = 100;
    Lines lines;
    tc::HeapOptions options = lines.options("queues,json");
    options.pause_workers = 1;
    options.pacer = false;
    Rig rig(options, /*ticking=*/true);
    Thread& m = rig.m;
    std::vector<Value> arrays(sources);
    std::deque<Heap::StableRootSource> stable;
    for (Value& array : arrays) {
        array = m.nodes(length);
        stable.emplace_back(m, [&](Heap::RootVisitor& visit) { visit(array); });
    }
    m.collect_young();
    for (const Value array : arrays) CHECK(m.are_nodes(array));
    // Untrimmed, 20,000 tasks would have filled the worker's queue, and spilled from there.
    const std::string log = lines.text();
    const std::size_t spills = log.find("\"spills\":") + 9;
    if (Parts::TaskQueueSet<int*, TestOs>::capacity >= 1024)
        CHECK(std::stoul(log.substr(spills)) == 0);

    // Each look at this clock takes a millisecond, and each trimming looks twice.
    const tc::PhaseTimes times = rig.heap.observer().phase_times();
    CHECK(times.work(tc::Phase::evacuation_pause, tc::Activity::object_copy, 0).time >=
          1ms * sources / 4);
}

}  // namespace test
