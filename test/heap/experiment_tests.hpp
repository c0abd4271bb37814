// What experiments need: no pacer, young collections on request, tickets, and numbered events.
#pragma once

#include "log_tests.hpp"

namespace test {

inline tc::HeapOptions unpaced(tc::HeapOptions options) {
    options.pacer = false;
    return options;
}

TEST_CASE("with the pacer off, nothing but a request starts a collection") {
    Rig rig(unpaced(with_workers(48 * mib, 2, 1)));
    Thread& m = rig.m;
    const Root kept(m, m.list(1000));
    m.add_external_bytes(200 * mib);
    m.churn(30 * mib);
    {
        const Heap::NoCollection scope(m);
        m.churn(mib);
    }
    for (int check = 0; check < 4; ++check) rig.os.advance_clock(60s), m.poll(), m.step(1ms);
    CHECK_THROWS_AS(m.churn(48 * mib), tc::OutOfMemory);
    CHECK(rig.heap.stats().collections == 0);

    m.collect();
    m.churn(30 * mib);
    CHECK(rig.heap.stats().collections == 1);
    CHECK(m.is_list(kept.get(), 1000));
}

TEST_CASE("with the pacer off and one thread, a run repeats exactly, whatever the clock does" *
          doctest::skip(Parts::ambiguous_roots)) {
    const auto run = [](bool is_slow) {
        Rig rig(unpaced(with_workers(32 * mib, 1, 0)), /*ticking=*/is_slow);
        Thread& m = rig.m;
        const Root all(m, m.array(3000));
        const auto first = reinterpret_cast<std::uintptr_t>(as(all));
        std::vector<std::uint64_t> history;
        for (std::size_t i = 0; i < 40'000; ++i) {
            const Value made = m.bytes(i % 150);
            // So many survive that their cost could be learned.
            m.store(items(all)[i * 7 % 3000], made);
            if (i % 10'000 == 5500) m.wait_for(m.start_collection());
            if (i % 4000 != 3999) continue;
            m.collect_young();
            const tc::HeapStats stats = rig.heap.stats();
            history.insert(history.end(),
                           {stats.collections, stats.used_bytes, stats.capacity_bytes});
            for (Slot& slot : items(all)) {
                if (as(m.load(slot)) != nullptr)
                    history.push_back(reinterpret_cast<std::uintptr_t>(as(m.load(slot))) - first);
            }
        }
        return history;
    };
    CHECK(run(false) == run(true));
}

TEST_CASE("collect_young frees what is young and leaves the old, or else collects all") {
    Stepped rig(8 * mib);
    Thread& m = rig.m;
    Root sparse(m, null);
    m.scatter_survivors(sparse, 2 * mib, 10'000);
    const Heap::WeakRoot old(m, m.node(1));
    m.let_die_old(old.get(m));
    const Heap::WeakRoot young(m, m.node(2));
    const std::uint64_t before = rig.heap.stats().collections;
    m.collect_young();
    CHECK(rig.heap.stats().collections == before + 1);
    CHECK(young.get(m) == null);
    CHECK(id_of(old.get(m)) == (generational || has_young_cycles ? 1 : 0));
}

TEST_CASE("collect_young takes no old regions, even when some are waiting" *
          doctest::skip(!generational || !concurrent)) {
    Rig rig(unpaced(with_workers(8 * mib, 1, 0)));
    Thread& m = rig.m;
    const Root all(m, m.nodes(50'000));
    m.collect();
    for (std::size_t i = 0; i < 50'000; ++i) {
        if (i % 16 != 0) m.store(items(all)[i], null);
    }
    m.wait_for(m.start_collection());
    m.collect_young();
    CHECK(rig.count_of(tc::CollectionKind::mixed) == 0);
    m.pause_now();
    CHECK(rig.count_of(tc::CollectionKind::mixed) == 1);
}

TEST_CASE("a ticket stands for one collection, which any mutator can wait for") {
    Stepped rig;
    const Root kept(rig.m, rig.m.list(5000));
    const tc::CollectionTicket first = rig.m.start_collection();
    CHECK(rig.heap.has_ended(first) == !concurrent);
    if (concurrent) CHECK(rig.m.start_collection().number == first.number);
    rig.on_mutators(3, [&](Thread& m, unsigned /*index*/) {
        m.wait_for(first);
        CHECK(rig.heap.has_ended(first));
    });
    CHECK(rig.markings() == 1);

    const tc::CollectionTicket second = rig.m.start_collection();
    CHECK(second.number > first.number);
    rig.m.wait_for(first);
    CHECK(rig.heap.has_ended(second) == !concurrent);
    rig.m.wait_for(second);
    CHECK(rig.markings() == 2);
}

TEST_CASE("a ticket of another heap stops the program, which would otherwise wait for ever") {
    const std::string message = abort_message([] { Stepped().m.wait_for({3}); });
    CHECK_CONTAINS(message, "a ticket that is not of this heap");
}

}  // namespace test
