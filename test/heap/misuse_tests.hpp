// Misuse stops the program with a message that names it.
#pragma once

#include <memory>

#include "fixture.hpp"

namespace test {

inline const doctest::skip needs_checks(!Parts::checked);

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

TEST_CASE("a wrong request is named" * needs_checks) {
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

TEST_CASE("a value that was kept across a safepoint outside any root is caught" * needs_checks) {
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

TEST_CASE("guards and heaps that end in the wrong order are named" * needs_checks) {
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

TEST_CASE("a mutator on the wrong thread, in the wrong scope or with the wrong source is named" *
          needs_checks) {
    CHECK_STOPS("another thread than its own", { on_threads(1, [&](unsigned) { m.node(1); }); });
    CHECK_STOPS("another thread than its own", {
        const Value object = m.node(1);
        on_threads(1, [&](unsigned) { m.store(left(object), null); });
    });
    CHECK_STOPS("inside NoCollection", {
        const Heap::NoCollection scope(m);
        m.collect();
    });
    CHECK_STOPS("outside Blocked", { const Heap::Unblocked scope(m); });
    CHECK_STOPS("without before_fork", { m.after_fork_in_child(); });
    CHECK_STOPS("ambiguous_roots is off", {
        const Heap::RootSource source(m, [&](auto& visit) { visit.ambiguous(&m, 8); });
        m.collect();
    });
    CHECK_STOPS("one variable twice", {
        Value value = m.node(1);
        const Heap::RootSource source(m, [&](auto& visit) { visit(value), visit(value); });
        m.collect();
    });
    CHECK_STOPS("entered twice", {
        Heap::ParkedRootSource fiber(m, [](auto&) {});
        fiber.enter(m);
        fiber.enter(m);
    });
    CHECK_STOPS("had not entered it", { Heap::ParkedRootSource(m, [](auto&) {}).park(m); });
    CHECK_STOPS("while it was entered", { Heap::ParkedRootSource(m, [](auto&) {}).enter(m); });
}

TEST_CASE("a wrong init, size or trace is named" * needs_checks) {
    CHECK_STOPS("on a published object", {
        const Root shared(m, m.node(1));
        const Value made = m.node(2);
        m.store(left(shared), made);
        m.init(left(made), made);
    });
    CHECK_STOPS("init was used after a safepoint", {
        const Root made(m, m.node(1));
        m.poll();
        m.init(left(made), made.get());
    });
    CHECK_STOPS("size() disagrees", {
        (void)m.allocate<Node>(static_cast<std::uint64_t>(Kind::holder));
        m.poll();
    });
    CHECK_STOPS("outside its object", {
        const Root made(m, m.array(4));
        const Root neighbour(m, m.bytes(100));
        m.poll();
        m.update_header(
            as(made), [](std::uint64_t) { return static_cast<std::uint64_t>(Kind::overreaching); });
        m.collect();
    });
}

inline bool is_forbidden([[maybe_unused]] const void* address) {
#ifdef ASAN_POISON_MEMORY_REGION
    return __asan_address_is_poisoned(address) != 0;
#else
    return false;
#endif
}

TEST_CASE("AddressSanitizer knows which objects are dead" *
          doctest::skip(!tc::detail::address_sanitizer)) {
    Stepped rig;
    const Heap::Pin neighbour(rig.m, rig.m.node(1));
    const Value dead = rig.m.node(2);
    rig.m.collect();
    CHECK(is_forbidden(&as(dead)->id));
    CHECK_FALSE(is_forbidden(&as(neighbour.get())->id));
}

TEST_CASE("the verifier catches a write that has no barrier" *
          doctest::skip(!concurrent || !Parts::checked)) {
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
