// Heaps that move objects while the program runs: the load barrier, its races, and the fallbacks.
#pragma once

#include "container_tests.hpp"
#include "log_tests.hpp"
#include "moving_tests.hpp"

namespace test {

/// So that the regions in use now are worth evacuating in the next cycle that is asked for.
inline Value amid_garbage(Thread& m, Value object) {
    const Root kept(m, object);
    m.churn(Parts::region_bytes / 2);
    return kept.get();
}

/// Runs `body` on that many mutators for as long as another keeps starting cycles, each of which
/// moves what is sparse. That ends when `body` has returned true on all.
inline void under_constant_evacuation(Rig& rig, unsigned count,
                                      const std::function<bool(Thread&, unsigned)>& body) {
    std::atomic<unsigned> running = count;
    rig.on_mutators(count + 1, [&](Thread& m, unsigned index) {
        if (index == count) {
            while (running != 0) m.start_collection(), m.step(100us);
            return;
        }
        while (!body(m, index)) m.poll();
        --running;
    });
    CHECK(rig.count_of(tc::CollectionKind::full) == 0);
}

/// Counts how often a value is seen at a new address.
struct Moves {
    Value last = null;
    int count = -1;

    bool reach(int goal, Value now) {
        count += std::exchange(last, now) != now ? 1 : 0;
        return count >= goal;
    }
};

TEST_CASE("every way to obtain a value gives the one new copy, at any moment") {
    struct Places {
        Holder& fields;
        Slot& spare;
        Heap::GlobalRoot& global;
        Heap::WeakRoot& weak;
        Table& table;
    };
    using Obtain = Value (*)(Thread&, Places);
    const std::initializer_list<Obtain> ways{
        [](Thread& m, Places in) { return m.load(in.fields.strong[0]); },
        [](Thread& m, Places in) { return m.exchange(in.fields.strong[0], null); },
        [](Thread& m, Places in) {
            Value seen = null;
            return m.compare_exchange(in.fields.strong[0], seen, null), seen;
        },
        [](Thread& m, Places in) {
            m.copy({&in.spare, 1}, {in.fields.strong.data(), 1});
            return null;
        },
        [](Thread& m, Places in) { return m.load(in.fields.soft); },
        [](Thread& m, Places in) { return m.load(in.fields.weak); },
        [](Thread& m, Places in) { return m.key(in.fields.ephemeron); },
        [](Thread& m, Places in) { return m.value(in.fields.ephemeron); },
        [](Thread& m, Places in) { return in.global.get(m); },
        [](Thread& m, Places in) { return in.weak.get(m); },
        [](Thread& m, Places in) { return intern(m, in.table, 7); }};
    for (const Obtain obtain : ways) {
        at_every_moment([&](Stepped& rig, const auto& wait) {
            Thread& m = rig.m;
            const Root object(m, m.new_holder());
            Table table(m);
            const Value before = amid_garbage(m, intern(m, table, 7));
            Heap::GlobalRoot global(m, before);
            Heap::WeakRoot weak(m, before);
            m.store(left(object), before);
            m.store(holder(object).soft, before);
            m.store(holder(object).weak, before);
            m.store(holder(object).phantom, before);
            m.store(holder(object).ephemeron, before, before);
            const std::uint64_t hash = m.identity_hash(before);
            wait();
            const Root fresh(m, m.node(1));  // which no update goes through, once copying has begun
            if (const Value got = obtain(m, {holder(object), left(fresh), global, weak, table});
                got != null) {
                m.store(left(fresh), got);
            }
            as(m.load(left(fresh)))->id = 8;
            m.finish_cycle();
            const Value after = global.get(m);
            CHECK(after != before);
            CHECK(id_of(after) == 8);
            CHECK(m.load(left(fresh)) == after);
            CHECK(m.refers_to(holder(object).phantom, after));
            CHECK(m.identity_hash(after) == hash);
        });
    }
}

TEST_CASE("what is queued or registered follows its object, and is taken out at any moment") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        m.register_finalizer(m.list(3));
        Root object(m, m.new_holder(5));
        const Value dying = m.node(1);
        m.store(holder(object).notifying, dying);
        m.collect();
        m.register_finalizer(object.get());
        const Value before = object.get();
        object.set(null);
        wait();
        const Root finalizable(m, m.next_finalizable().value());
        object.set(Model::reference(m.next_cleared().value()));
        const Root fresh(m, m.node(1));
        m.store(left(fresh), finalizable.get());
        m.store(right(fresh), object.get());
        m.finish_cycle();
        CHECK(object.get() != before);
        CHECK(m.is_list(finalizable.get(), 3));
        m.queue_all_finalizers();
        CHECK(m.next_finalizable() == object.get());
    });
}

TEST_CASE("roots with no barrier get the new copies, and pins and immovable objects stay") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Heap::Pin early(m, amid_garbage(m, m.list(2)));
        const Value pinned_at = early.get();
        m.churn(Parts::region_bytes);
        auto* fixed = m.allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node),
                                       {.immovable = true});
        const Root immovable(m, Model::reference(fixed));
        Value base = m.bytes(100);
        char* inside = &items<char>(base)[60];
        const Heap::RootSource stack(
            m, [&](Heap::RootVisitor& visit) { visit.derived(base, inside); });
        Value constant = base;
        const Heap::StableRootSource code(m, [&](Heap::RootVisitor& visit) { visit(constant); });
        m.store(fixed->strong[0], base);
        m.churn(2 * Parts::region_bytes);
        const Heap::GlobalRoot later(m, m.list(2));
        const Value first_base = base;
        wait();
        const Heap::Pin late(m, later.get(m));
        const Value late_at = late.get();
        for (int cycle = 0; cycle < 2; ++cycle) {
            m.finish_cycle();
            if (cycle == 0) CHECK(base != first_base);
            CHECK(inside == &items<char>(base)[60]);
            CHECK(constant == base);
            CHECK(m.load(fixed->strong[0]) == base);
            m.start_collection();
        }
        CHECK(as(immovable) == fixed);
        CHECK(early.get() == pinned_at);
        CHECK(later.get(m) == late_at);
        CHECK(m.is_list(pinned_at, 2));
        CHECK(m.is_list(late_at, 2));
    });
}

TEST_CASE("a weak root that is healed while it is being cleared ends up cleared") {
    Rig rig(with_workers(8 * mib, 1, 1));
    Thread& m = rig.m;
    for (int round = 0; round < 30; ++round) {
        m.collect();
        std::vector<Heap::WeakRoot> weak;
        Root all(m, m.array(1000));
        for (std::size_t i = 0; i < 1000; ++i) {
            m.churn(200);
            const Value made = m.node(1);
            m.store(items(all)[i], made);
            weak.emplace_back(m, made);
        }
        m.start_collection();
        m.finish_cycle();
        all.set(null);
        m.start_collection();
        while (rig.heap.phase() == tc::Phase::marking || rig.heap.phase() == tc::Phase::closing)
            m.poll();
        const auto is_cleared = [&](const Heap::WeakRoot& root) { return root.get(m) == null; };
        while (rig.heap.phase() != tc::Phase::idle) {
            CHECK(std::ranges::all_of(weak, is_cleared));
            m.poll();
        }
        CHECK(std::ranges::all_of(weak, is_cleared));
    }
}

TEST_CASE("one writer's compare_exchange never fails under constant evacuation") {
    Rig rig(with_workers(4 * mib, 2, 1));
    const Heap::GlobalRoot all(rig.m, rig.m.nodes(64));
    const Heap::GlobalRoot cells(rig.m, rig.m.array(64));
    rig.m.copy(items(cells.get(rig.m)), items(all.get(rig.m)));
    Moves moves;
    std::size_t turn = 0;
    std::size_t failures = 0;
    under_constant_evacuation(rig, 1, [&](Thread& m, unsigned /*index*/) {
        const std::size_t i = turn % 64;
        const std::size_t shift = turn++ / 64;
        // From elsewhere, so that the slot may still hold the stale copy.
        Value expected = m.load(items(all.get(m))[(i + shift) % 64]);
        const Value next = m.load(items(all.get(m))[(i + shift + 1) % 64]);
        failures += m.compare_exchange(items(cells.get(m))[i], expected, next) ? 0 : 1;
        return moves.reach(60, m.load(items(all.get(m))[0]));
    });
    CHECK(failures == 0);
}

TEST_CASE("plain writes, header updates, hashes and copied spans survive racing copiers") {
    Rig rig(with_workers(4 * mib, 2, 2));
    constexpr std::size_t length = 100;
    constexpr unsigned threads = 3;
    const Heap::GlobalRoot all(rig.m, rig.m.array(length));
    std::vector<std::uint64_t> hashes;
    for (std::size_t i = 0; i < length; ++i) {
        const Value counters = rig.m.bytes(threads);
        rig.m.store(items(all.get(rig.m))[i], counters);
        hashes.push_back(i % 2 == 0 ? rig.m.identity_hash(counters) : 0);
    }
    std::array<Heap::GlobalRoot, threads> copies;
    for (Heap::GlobalRoot& copied : copies) copied.set(rig.m, rig.m.array(length));
    std::array<Moves, threads> moves;
    std::array<unsigned char, threads> rounds{};
    std::atomic<int> faults = 0;
    under_constant_evacuation(rig, threads, [&](Thread& m, unsigned index) {
        const Value copied = copies.at(index).get(m);
        m.copy(items(copied), items(all.get(m)));
        const std::uint64_t flag = 0x100U << index;
        const unsigned char round = rounds.at(index)++;
        for (std::size_t i = 0; i < length; ++i) {
            const Value object = m.load(items(copied)[i]);
            const std::uint64_t header =
                m.update_header(as(object), [&](std::uint64_t old) { return old ^ flag; });
            const bool right = items<unsigned char>(object)[index]++ == round &&
                               ((header & flag) != 0) == (round % 2 == 0) &&
                               (i % 2 != 0 || m.identity_hash(object) == hashes[i]);
            if (!right) ++faults;
        }
        return moves.at(index).reach(30, m.load(items(copied)[0]));
    });
    CHECK(faults == 0);
}

TEST_CASE("an object with no room to go to stays, at any moment, and can move later") {
    at_every_moment(
        [](Stepped& rig, const auto& wait) {
            Thread& m = rig.m;
            // These two fill what is committed, and nothing beyond that will be.
            const Root filling(m, m.bytes(2 * mib - Parts::region_bytes - 100));
            const Heap::GlobalRoot list(m, m.list(10));
            const Value before = list.get(m);
            rig.os.commits_left = 0;
            wait();
            CHECK(list.get(m) == before);
            CHECK((m.update_header(as(before), [](std::uint64_t old) { return old | 0x100; }) &
                   0x1ff) == (0x100 | static_cast<std::uint64_t>(Kind::node)));
            m.finish_cycle();
            CHECK(rig.os.refusals > 0);
            CHECK(list.get(m) == before);
            rig.os.commits_left = OsControl::unlimited;
            m.start_collection();
            m.finish_cycle();
            CHECK(list.get(m) != before);
            CHECK(m.is_list(list.get(m), 10));
        },
        16 * mib);
}

TEST_CASE("a cycle evacuates sparse regions, unless enough are wholly dead") {
    Lines lines;
    tc::HeapOptions options = lines.options("phases");
    options.max_bytes = 16 * mib;
    Rig rig(options);
    Thread& m = rig.m;
    const Root kept(m, m.list(10));
    m.churn(2 * mib);
    const Value before = kept.get();
    m.start_collection();
    m.finish_cycle();
    CHECK(kept.get() == before);
    CHECK_CONTAINS(lines.text(), " dead regions, took");
    CHECK(rig.heap.stats().used_bytes == Parts::region_bytes);

    const Root all(m, scattered_old_nodes(m, 4000));
    m.start_collection();
    m.finish_cycle();
    CHECK(m.are_nodes(all.get()));
    CHECK_CONTAINS(lines.text(), ", copied 0.1M from ");
    CHECK_CONTAINS(lines.text(), "    object copy ");
    CHECK_CONTAINS(lines.text(),
                   folds_updating ? "left updating to the next" : "    field update ");
    if (folds_updating) {
        CHECK(rig.heap.stats().used_bytes > 40'000 * node_bytes);
        m.start_collection();
        m.finish_cycle();
    }
    CHECK(rig.heap.stats().used_bytes < 8'000 * node_bytes);
    CHECK(rig.count_of(tc::CollectionKind::full) == 1);
}

TEST_CASE("with no thread of its own, it compacts in steps and never stops the world for long") {
    // By the real clock, a busy machine makes a cycle late, and then it is finished in a pause.
    tc::HeapOptions options = with_workers(4 * mib, 1, 0);
    options.pause_goal = 1h;
    Rig rig(options);
    const Root all(rig.m, rig.m.array(2000));
    for (std::size_t i = 0; i < 10'000; ++i) {  // a few survivors in every region
        const Value survivor = rig.m.node(i % 2000 + 1);
        rig.m.store(items(all)[i % 2000], survivor);
        rig.m.churn(3000);
    }
    CHECK(rig.m.are_nodes(all.get()));
    CHECK(rig.count_of(tc::CollectionKind::full) == 0);
    CHECK(rig.count_of(tc::CollectionKind::concurrent) + rig.count_of(tc::CollectionKind::young) >=
          7);
    CHECK(rig.os.threads == 0);
}

TEST_CASE("a cycle that is too late is finished in a pause, from any moment, and the log says so") {
    std::set<tc::Phase> phases;
    for (int moment = 0;; ++moment) {
        Lines lines;
        tc::HeapOptions options = lines.options("gc");
        options.concurrent_workers = 0;
        options.pause_goal = 1ns;
        Rig rig(options, /*ticking=*/true);
        Thread& m = rig.m;
        const Root all(m, m.array(100));
        for (std::size_t i = 0; i < 100; ++i) {
            const Value survivor = m.node(i + 1);
            m.store(items(all)[i], survivor);
            m.churn(15'000);
        }
        const Heap::WeakRoot weak(m, all.get());
        m.start_collection();
        for (int i = 0; i < moment; ++i) m.step(0ns);
        const tc::Phase phase = rig.heap.phase();
        if (phase == tc::Phase::idle || phase == tc::Phase::recycling) break;

        m.bytes(3 * mib);
        phases.insert(phase);
        CHECK(rig.count_of(tc::CollectionKind::degenerate) >= 1);
        CHECK_CONTAINS(lines.text(), ", ran out of room in ");
        CHECK_CONTAINS(lines.text(), " finishing ");
        CHECK(m.are_nodes(weak.get(m)));
    }
    CHECK(phases.size() == (folds_updating ? 4 : 5));
}

TEST_CASE("a stale copy that was kept across a safepoint is caught" * needs_checks) {
    CHECK_STOPS("a stale copy was stored", {
        const Root kept(m, m.node(1));
        const Value stale = kept.get();
        m.start_collection();
        rig.step_to(tc::Phase::copying);
        m.store(left(kept), stale);
    });
    CHECK_STOPS("a slot of a stale copy", {
        const Root kept(m, m.node(1));
        Slot& stale = left(kept);
        m.start_collection();
        rig.step_to(tc::Phase::copying);
        m.store(stale, null);
    });
    CHECK_STOPS("a region that is to be recycled", {
        const Heap::GlobalRoot kept(m, m.list(2));
        const Value stale = kept.get(m);
        m.start_collection();
        rig.step_to(tc::Phase::copying);
        if (folds_updating) m.finish_cycle(), m.start_collection();
        Root too_late(m, null);
        too_late.set(stale);
        m.finish_cycle();
    });
}

}  // namespace test
