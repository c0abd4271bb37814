// Heaps that move objects in pauses: generations, cards and remembered sets.
#pragma once

#include "container_tests.hpp"
#include "log_tests.hpp"
#include "moving_tests.hpp"

namespace test {

/// Allocates garbage until one more young or mixed pause has run.
inline void evacuate(Rig& rig, Thread& m) {
    const auto pauses = [&] {
        return rig.count_of(tc::CollectionKind::young) + rig.count_of(tc::CollectionKind::mixed);
    };
    for (const std::uint64_t before = pauses(); pauses() == before;) m.churn(4000);
}
inline void evacuate(Rig& rig) {
    evacuate(rig, rig.m);
}

inline std::uint64_t items_in_last_pause(Rig& rig, tc::Activity activity) {
    return rig.heap.observer().phase_times().summary(tc::Phase::evacuation_pause, activity).items;
}

TEST_CASE_FIXTURE(Stepped, "a young pause moves objects, but not pinned or immovable ones") {
    const Root moving(m, m.list(50));
    const Heap::Pin pinned(m, m.list(50));
    auto* fixed =
        m.allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node), {.immovable = true});
    m.init(fixed->strong[0], moving.get());
    const Root immovable(m, Model::reference(fixed));
    const Value first_address = moving.get();
    const Value pinned_address = pinned.get();
    const std::uint64_t hash = m.identity_hash(moving.get());

    for (int pause = 0; pause < 6; ++pause) {
        evacuate(*this);
        if (pause == 0) CHECK(moving.get() != first_address);
        CHECK(m.load(fixed->strong[0]) == moving.get());
    }
    m.collect();
    CHECK(m.identity_hash(moving.get()) == hash);
    CHECK(pinned.get() == pinned_address);
    CHECK(as(immovable) == fixed);
    CHECK(m.is_list(moving.get(), 50));
    CHECK(m.is_list(pinned.get(), 50));
}

TEST_CASE("a young pause costs what was dirtied, whatever is old") {
    Stepped rig(16 * mib);
    Thread& m = rig.m;
    const Root old(m, m.nodes(30'000));
    std::vector<Heap::GlobalRoot> globals;
    std::vector<Value> constants(1000);
    Heap::StableRootSource source(m,
                                  [&](Heap::RootVisitor& visit) { visit(std::span(constants)); });
    for (std::size_t i = 0; i < 1000; ++i) {
        globals.emplace_back(m, constants[i] = m.load(items(old)[i]));
    }
    m.collect();
    evacuate(rig);
    evacuate(rig);
    for (const auto activity :
         {tc::Activity::remset_scan, tc::Activity::shared_roots, tc::Activity::code_roots}) {
        CHECK(items_in_last_pause(rig, activity) == 0);
    }

    const Value young = m.list(3);
    for (int again = 0; again < 100; ++again) m.store(left(m.load(items(old)[20'000])), young);
    globals[500].set(m, young);
    source.will_change(m);
    constants[0] = young;
    evacuate(rig);
    CHECK(items_in_last_pause(rig, tc::Activity::remset_scan) == 1);
    CHECK(items_in_last_pause(rig, tc::Activity::shared_roots) == 64);
    CHECK(items_in_last_pause(rig, tc::Activity::code_roots) == 1000);
    for (int pause = 0; pause < 5; ++pause) evacuate(rig);
    CHECK(m.is_list(constants[0], 3));
    CHECK(globals[500].get(m) == constants[0]);
    CHECK(m.load(left(m.load(items(old)[20'000]))) == constants[0]);
}

TEST_CASE("a young pause visits only the recent entries of a weak table") {
    Stepped rig(16 * mib);
    Thread& m = rig.m;
    Table table(m);

    const Root old(m, m.array(5000));
    for (std::size_t name = 1; name <= 5000; ++name) {
        const Value symbol = intern(m, table, name);
        m.store(items(old)[name - 1], symbol);
    }
    for (int pause = 0; pause < 5; ++pause) evacuate(rig);
    const Root young(m, intern(m, table, 6000));
    for (std::uint64_t name = 6001; name < 6500; ++name) intern(m, table, name);
    for (int pause = 0; pause < 5; ++pause) evacuate(rig);
    CHECK(table.count(m) == 5001);
    CHECK(intern(m, table, 6000) == young.get());
    for (std::size_t name = 1; name <= 5000; ++name) {
        REQUIRE(intern(m, table, name) == m.load(items(old)[name - 1]));
    }
    intern(m, table, 7000);
    evacuate(rig);
    CHECK(items_in_last_pause(rig, tc::Activity::weak_tables) == 1);
}

TEST_CASE("a young pause at any moment of a cycle loses nothing, old or new") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Root old(m, m.new_holder());
        const Value list = m.list(20);
        m.store(left(old), list);
        m.register_finalizer(m.list(4));
        wait();
        Root young(m, m.node(1));
        m.store(left(young), m.exchange(left(old), null));
        m.store(right(old), young.get());
        m.store(holder(old).weak, young.get());
        young.set(null);
        m.pause_now();
        evacuate(rig);
        m.finish_cycle();
        evacuate(rig);
        CHECK(m.load(holder(old).weak) == m.load(right(old)));
        CHECK(m.is_list(m.load(left(m.load(right(old)))), 20));
        CHECK(m.is_list(m.next_finalizable().value(), 4));
    });
}

TEST_CASE("a pause at any moment of a cycle spares a large object that a finalizer revives") {
    for (const bool by_ephemeron : {false, true}) {
        CAPTURE(by_ephemeron);
        at_every_moment([&](Stepped& rig, const auto& wait) {
            Thread& m = rig.m;
            {
                const Root owner(m, m.new_holder());
                m.register_finalizer(owner.get());
                m.collect();
                const Root buffer(m, m.pointer_free(40'000));
                const Value held = by_ephemeron ? m.node(1) : buffer.get();
                m.store(left(owner), held);
                if (by_ephemeron) m.store(holder(owner).ephemeron, held, buffer.get());
            }
            wait();
            m.pause_now();
            m.finish_cycle();
            m.pause_now();
            m.churn(4 * mib);
            const Value owner = m.next_finalizable().value();
            CHECK(id_of(by_ephemeron ? m.value(holder(owner).ephemeron) : m.load(left(owner))) ==
                  40'000);
        });
    }
}

TEST_CASE_FIXTURE(Stepped, "young pauses settle their own references") {
    tc::WeakTable<Heap> table(m);
    const Root old(m, m.new_holder());
    m.collect();
    const Root young(m, m.new_holder());
    const Root key(m, m.node(1));
    const Root value(m, m.list(3));
    const Value dead = table.intern(
        m, 1, [](Value /*other*/) { return false; }, [&] { return m.list(5); });
    const Heap::WeakRoot watcher(m, dead);
    const Heap::WeakRoot faithful(m, key.get());
    m.store(holder(old).weak, dead);
    m.store(holder(old).ephemeron, key.get(), m.load(left(value)));
    m.store(left(value), null);
    m.store(holder(young).notifying, dead);
    m.store(holder(young).ephemeron, dead, dead);
    m.register_finalizer(dead);
    evacuate(*this);

    CHECK(count_of(tc::CollectionKind::young) == 1);
    for (const Value gone :
         {watcher.get(m), m.load(holder(old).weak), m.value(holder(young).ephemeron)})
        CHECK(gone == null);
    CHECK(table.count(m) == 0);
    for (int pause = 0; pause < 5; ++pause) evacuate(*this);
    CHECK(faithful.get(m) == key.get());
    CHECK(m.is_list(m.value(holder(old).ephemeron), 2));
    CHECK(m.next_cleared() == as(young));
    CHECK(m.is_list(m.next_finalizable().value(), 5));
}

TEST_CASE("mixed pauses free old regions that are mostly garbage, while threads rewire them" *
          doctest::skip(!concurrent)) {
    Lines lines;
    tc::HeapOptions options = lines.options("remset");
    options.max_bytes = 8 * mib;
    Rig rig(options);
    constexpr std::size_t length = 4000;
    const Heap::GlobalRoot all(rig.m, scattered_old_nodes(rig.m, length));
    const auto node = [&](Thread& m, std::size_t i) {
        return m.load(items(all.get(m))[i % length]);
    };
    const Value address = node(rig.m, length / 2);
    const Heap::GlobalRoot global(rig.m, address);
    const Heap::WeakRoot weak(rig.m, address);
    const std::uint64_t hash = rig.m.identity_hash(address);
    rig.m.register_finalizer(address);
    rig.m.start_collection();
    rig.on_mutators(2, [&](Thread& m, unsigned index) {
        for (std::size_t i = index; global.get(m) == address || i < 3 * length; i += 2) {
            m.store(left(node(m, i)), node(m, i * 7));
            m.churn(400);
        }
    });
    CHECK(rig.count_of(tc::CollectionKind::mixed) >= 1);
    CHECK(rig.count_of(tc::CollectionKind::full) == 1);
    CHECK_CONTAINS(lines.text(), " old regions");
    CHECK_CONTAINS(lines.text(), "cards refined");
    CHECK(weak.get(rig.m) == node(rig.m, length / 2));
    CHECK(rig.m.identity_hash(global.get(rig.m)) == hash);
    CHECK(rig.m.are_nodes(all.get(rig.m)));
    for (std::size_t i = 0; i < length; ++i) {
        REQUIRE(rig.m.load(left(node(rig.m, i))) == node(rig.m, i * 7));
    }
}

TEST_CASE_FIXTURE(Stepped, "a mixed pause keeps a region of dead objects for the sake of a pin" *
                               doctest::skip(!concurrent)) {
    const Root all(m, m.nodes(20'000));
    m.collect();
    for (std::size_t i = 0; i < 20'000; ++i) {
        if (i % 50 != 49) m.store(items(all)[i], null);
    }
    std::vector<Heap::Pin> pins;
    for (std::size_t i = 49; i < 20'000; i += 1000) pins.emplace_back(m, m.load(items(all)[i]));
    m.start_collection();
    m.finish_cycle();
    m.churn(4 * mib);
    CHECK(count_of(tc::CollectionKind::mixed) > 0);
    for (std::size_t i = 49; i < 20'000; i += 50) CHECK(id_of(m.load(items(all)[i])) == i + 1);
}

TEST_CASE_FIXTURE(Stepped, "young pauses free the large objects that nothing refers to") {
    const Root old(m, m.node(1));
    m.collect();
    const Heap::GlobalRoot rooted(m, m.bytes(40'000));
    for (int round = 0; round < 200; ++round) {
        const Value large = m.bytes(60'000);
        m.store(left(old), large);
    }
    CHECK(heap.stats().collections == 1 + count_of(tc::CollectionKind::young));
    CHECK(id_of(m.load(left(old))) == 60'000);
    CHECK(id_of(rooted.get(m)) == 40'000);
}

TEST_CASE("a flood of cards does not keep a pause from freeing large objects") {
    Stepped rig(32 * mib);
    Thread& m = rig.m;
    const Root old(m, m.array(4 * mib / sizeof(Slot)));
    m.collect();
    const std::uint64_t before =
        rig.heap.stats().collections - rig.count_of(tc::CollectionKind::young);
    for (int round = 0; round < 30; ++round) {
        const Value large = m.bytes(2 * mib);
        for (std::size_t i = 0; i < items(old).size(); i += 16) {
            m.store(items(old)[i], large);
            m.store(items(old)[i], null);
        }
    }
    CHECK(rig.heap.stats().collections == before + rig.count_of(tc::CollectionKind::young));
}

TEST_CASE("large objects that die young call for no full collection" * doctest::skip(concurrent)) {
    Rig rig({.max_bytes = 16 * mib, .min_bytes = 16 * mib, .pause_workers = 1});
    const Root kept(rig.m, rig.m.bytes(8 * mib));
    rig.m.collect();
    for (int i = 0; i < 20; ++i) rig.m.bytes(5 * mib);
    CHECK(rig.heap.stats().collections_by_kind[tc::CollectionKind::full] == 1);
}

TEST_CASE("eden is promoted in place while nearly all of it survives, and the log's parts add up") {
    Lines lines;
    tc::HeapOptions options = lines.options("phases");
    options.max_bytes = 16 * mib;
    options.pause_workers = 1;
    options.pause_goal = 1ms;
    Rig rig(options);
    const Root list(rig.m, rig.m.list(100'000));
    CHECK_CONTAINS(lines.text(), " in place, tenuring age 0");
    CHECK(rig.m.is_list(list.get(), 100'000));

    evacuate(rig);
    const tc::PhaseTimes times = rig.heap.observer().phase_times();
    tc::Duration parts{};
    for (const auto activity : tc::detail::all_of<tc::Activity>()) {
        if (activity != tc::Activity::safepoint) {
            parts += times.work(tc::Phase::evacuation_pause, activity, 0).time;
        }
    }
    CHECK(parts == times.elapsed(tc::Phase::evacuation_pause));
}

TEST_CASE("a flood of stores without allocation is met by promoting all, not by scanning") {
    Stepped rig(64 * mib);
    Thread& m = rig.m;
    constexpr std::size_t per_card = tc::detail::card_bytes / sizeof(Slot);
    constexpr std::size_t cards = 60'000;
    const Root lowest(m, m.node(1));
    m.collect();
    const Root old(m, m.array(cards * per_card));
    m.collect();
    const Value large = m.bytes(60'000);
    m.store(items(old)[1], large);
    const Value young = m.list(3);
    m.store(left(lowest), young);
    for (std::size_t card = 0; card < cards; ++card) m.store(items(old)[card * per_card], young);

    evacuate(rig);
    CHECK(items_in_last_pause(rig, tc::Activity::remset_scan) == 0);
    CHECK(m.load(items(old)[0]) == young);

    const Value later = m.list(4);
    m.store(items(old)[per_card], later);
    evacuate(rig);
    CHECK(items_in_last_pause(rig, tc::Activity::remset_scan) == 1);
    CHECK(m.load(items(old)[per_card]) != later);
    CHECK(m.is_list(m.load(items(old)[per_card]), 4));
    CHECK(m.is_list(m.load(items(old)[(cards - 1) * per_card]), 3));
    CHECK(id_of(m.load(items(old)[1])) == 60'000);
}

TEST_CASE("a young array is scanned whole when the copy queues are refused memory") {
    Rig rig(with_workers(8 * mib, 1, 0));
    constexpr std::size_t length = Parts::region_bytes / 2 / sizeof(Slot) - 8;
    std::vector<Value> arrays;
    const Heap::RootSource source(rig.m,
                                  [&](Heap::RootVisitor& visit) { visit(std::span(arrays)); });
    rig.os.records_left = 0;
    while (arrays.size() < 20) {
        const Value made = rig.m.nodes(length);
        arrays.push_back(made);
    }
    evacuate(rig);
    for (const Value array : arrays) CHECK(rig.m.are_nodes(array));
}

TEST_CASE("the verifier catches a store that sets no card" * needs_checks) {
    CHECK_STOPS("from old to young has no card", {
        const Root old(m, m.node(1));
        m.collect();
        const Value young = m.node(2);
        m.store(left(young), young);
        std::memcpy(static_cast<void*>(&left(old)), &left(young), sizeof(Slot));
        evacuate(rig);
    });
}

}  // namespace test
