// Misuse stops the program with a message that names it.
#pragma once

#include <memory>

#include "fixture.hpp"

namespace test {

inline std::string complaint_of(void (*misuse)(Stepped&, Thread&)) {
    return abort_message([&] {
        Stepped rig;
        misuse(rig, rig.m);
    });
}

#define CHECK_STOPS(words, ...)                                                                    \
    CHECK_CONTAINS(                                                                                \
        complaint_of([]([[maybe_unused]] Stepped & rig, [[maybe_unused]] Thread & m) __VA_ARGS__), \
        words)

TEST_CASE("a wrong request is named") {
    CHECK_STOPS("two low bits", { (void)m.allocate<Node>(1); });
    CHECK_STOPS("as large as its header", { (void)m.allocate<Node>(0, 0); });
    CHECK_STOPS("needs pointer_free", { (void)m.allocate<Node>(0, 32, {.uninitialized = true}); });
    CHECK_STOPS("two low bits",
                { m.update_header(as(m.node(1)), [](std::uint64_t old) { return old | 2; }); });
    CHECK_STOPS("different lengths", { m.copy(items(m.array(2)), {}); });
    CHECK_STOPS("already holds a value", {
        const Value list = m.list(2);
        m.init(left(list), list);
    });
    CHECK_STOPS("outside this mutator's heap", {
        Node outside{};
        m.store(outside.strong[0], null);
    });
}

TEST_CASE("a value that was kept across a safepoint outside any root is caught") {
    CHECK_STOPS("a dead object was stored", {
        const Root kept(m, m.node(1));
        const Value stale = m.node(2);
        m.collect();
        m.store(left(kept), stale);
    });
    CHECK_STOPS("a slot of a dead object", {
        Slot& stale = left(m.node(1));
        m.collect();
        m.store(stale, null);
    });
    CHECK_STOPS("refers to no live object", {
        Root too_late(m, null);
        const Value stale = m.node(1);
        m.collect();
        too_late.set(stale);
        m.collect();
    });
}

TEST_CASE("guards and heaps that end in the wrong order are named") {
    CHECK_STOPS("inside Blocked", { m.blocked([&] { m.node(1); }); });
    CHECK_STOPS("out of order", {
        auto first = std::make_unique<Root>(m, null);
        const Root second(m, null);
        first.reset();
    });
    CHECK_STOPS("with mutators attached", { rig.heap.~Heap(); });
    CHECK_CONTAINS(abort_message([] {
                       Heap::GlobalRoot outlives;
                       Stepped rig;
                       outlives.set(rig.m, null);
                   }),
                   "before its GlobalRoots");
}

TEST_CASE("the verifier catches a write that has no barrier" * doctest::skip(!concurrent)) {
    CHECK_STOPS("a reachable object is not marked", {
        const Root path(m, m.list(200));
        m.start_collection();
        const Root fresh(m, m.node(1));
        Value cut = path.get();
        while (id_of(cut) != 2) cut = m.load(left(cut));
        m.store(left(fresh), m.load(left(cut)));
        std::memset(static_cast<void*>(&left(cut)), 0, sizeof(Slot));
        m.finish_cycle();
    });
}

}  // namespace test
