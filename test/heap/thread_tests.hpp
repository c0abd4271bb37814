// Threads that come, go and block, and heaps that are destroyed while busy.
#pragma once

#include "fixture.hpp"

namespace test {

TEST_CASE("a thread that overwrites a reference and exits hands over its log, at any moment") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        const Heap::GlobalRoot path(rig.m, rig.m.list(40));
        wait();
        Heap::GlobalRoot fresh;
        rig.on_mutators(1, [&](Thread& m, unsigned /*index*/) {
            fresh.set(m, m.node(1));
            Value cut = path.get(m);
            while (id_of(cut) != 5) cut = m.load(left(cut));
            m.store(left(fresh.get(m)), m.exchange(left(cut), null));
        });
        rig.m.finish_cycle();
        CHECK(rig.m.is_list(rig.m.load(left(fresh.get(rig.m))), 4));
    });
}

TEST_CASE("short-lived threads shuffle references through many cycles") {
    Rig rig(with_workers(4 * mib, 2, 1));
    const Heap::GlobalRoot all(rig.m, rig.m.nodes(600));
    rig.m.blocked([&] {
        on_threads(4, [&](unsigned lane) {
            for (std::size_t round = 0; rig.heap.stats().collections < 20; ++round) {
                on_threads(1, [&](unsigned /*index*/) {
                    Thread m(rig.heap);
                    const std::size_t place = lane * 150UL + round % 150;
                    const Root taken(m, m.exchange(items(all.get(m))[place], null));
                    round % 16 == 0 ? (void)m.start_collection() : m.churn(2000);
                    m.store(items(all.get(m))[place], taken.get());
                });
            }
        });
    });
    CHECK(rig.m.are_nodes(all.get(rig.m)));
}

TEST_CASE_FIXTURE(Rig, "back-to-back collections starve no thread that polls") {
    std::atomic<int> polling = 3;
    on_mutators(5, [&](Thread& thread, unsigned index) {
        if (index >= 3) {
            while (polling != 0) thread.collect();
            return;
        }
        const Root kept(thread, thread.list(10));
        for (const auto goal = heap.stats().collections + 10; heap.stats().collections < goal;) {
            thread.poll();
        }
        CHECK(thread.is_list(kept.get(), 10));
        --polling;
    });
}

TEST_CASE("threads that outnumber the workers fill a small heap without a false OutOfMemory") {
    Rig rig(with_workers(2 * mib, 2, 1));
    rig.on_mutators(12, [](Thread& m, unsigned index) {
        const Root kept(m, m.list(1000));
        for (int round = 0; round < 20; ++round) {
            m.churn(30'000);
            m.bytes(index * 700UL);
        }
        CHECK(m.is_list(kept.get(), 1000));
    });
}

TEST_CASE("a heap that is destroyed in any phase leaves no thread, mapping or record") {
    const auto destroy_after = [](const tc::HeapOptions& options, int steps) {
        OsControl os{.ticking = true};
        bool running = false;
        {
            Heap heap(options, {}, TestOs(os));
            Thread m(heap);
            const Root all(m, m.nodes(60));
            const Root object(m, m.new_holder());
            const Value dead = m.new_holder();
            m.store(holder(object).notifying, dead);
            m.store(holder(object).ephemeron, dead, dead);
            m.register_finalizer(dead);
            m.let_die_old(dead);
            m.start_collection();
            m.fill(items(all), null);
            for (running = concurrent; steps != 0 && running; --steps) running = m.step(0ns);
        }
        CHECK(os.outstanding() == 0);
        return running;
    };
    for (int steps = 0; destroy_after(with_workers(mib, 1, 0), steps); ++steps) {
        destroy_after(with_workers(mib, 3, 2), steps);
    }
}

TEST_CASE("two heaps in one process leave each other alone") {
    Rig first;
    const Root kept(first.m, first.m.list(100));
    first.m.blocked([&] {
        Rig second(with_workers(mib, 1, 1));
        second.m.churn(3 * mib);
        CHECK(second.live_after_collect() == 0);
        CHECK_FALSE(first.heap.contains(as(second.m.node(1))));
    });
    CHECK(first.heap.stats().collections == 0);
    CHECK(first.m.is_list(kept.get(), 100));
}

}  // namespace test
