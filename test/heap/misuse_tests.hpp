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

TEST_CASE("a wrong request is named") {
    CHECK_STOPS("two low bits", { (void)m.allocate<Node>(1); });
    CHECK_STOPS("as large as its header", { (void)m.allocate<void>(0, 0); });
    CHECK_STOPS("fewer bytes than its type", { (void)m.allocate<Holder>(0, sizeof(Node)); });
    CHECK_STOPS("fewer bytes than its type", { (void)m.construct<Holder>({0, sizeof(Node)}); });
    CHECK_STOPS("needs pointer_free", { (void)m.allocate<Node>(0, 32, {.uninitialized = true}); });
    CHECK_STOPS("a second mutator", { const Thread second(rig.heap); });
    CHECK_STOPS("another heap's mutator", {
        const Heap::GlobalRoot root(m, null);
        Stepped other;
        (void)root.get(other.m);
    });
}

TEST_CASE("a wrong store is named" * needs_checks) {
    CHECK_STOPS("two low bits",
                { m.update_header(as(m.node(1)), [](std::uint64_t old) { return old | 2; }); });
    CHECK_STOPS("different lengths", { m.copy(items(m.array(2)), {}); });
    CHECK_STOPS("into the middle of an object", {
        const Value list = m.list(2);
        m.store(right(list), Model::reference(&left(list)));
    });
    CHECK_STOPS("into the middle of an object", {
        const Root large(m, m.bytes(5 * Parts::region_bytes));
        m.store(left(m.node(1)),
                Model::reference(&items<char>(large)[3 * Parts::region_bytes + 8]));
    });
    CHECK_STOPS("trace() does not visit", {
        const Value untraced = m.bytes(64);
        m.store(items(untraced)[1], untraced);
    });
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

TEST_CASE("a write to a dead object is caught" *
          doctest::skip(!Parts::checked || tc::detail::address_sanitizer)) {
    CHECK_STOPS("a dead object was written to", {
        Object* stale = as(m.node(1));
        m.collect();
        stale->id = 2;
        m.collect();
    });
    CHECK_STOPS("a dead object was written to", {
        const std::span stale = items<char>(m.bytes(3 * Parts::region_bytes));
        m.collect();
        stale.back() = 1;
        m.churn(4 * mib);
    });
}

TEST_CASE("a mutator on the wrong thread, in the wrong scope or with the wrong source is named" *
          needs_checks) {
    CHECK_STOPS("another thread than its own", { on_threads(1, [&](unsigned) { m.node(1); }); });
    CHECK_STOPS("another thread than its own", {
        const Value object = m.node(1);
        on_threads(1, [&](unsigned) { m.store(left(object), null); });
    });
    CHECK_STOPS("inside Blocked", { m.blocked([&] { m.node(1); }); });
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
    CHECK_STOPS("entered twice", {
        Heap::ParkedRootSource fiber(m, [](auto&) {});
        fiber.enter(m);
        fiber.enter(m);
    });
    CHECK_STOPS("had not entered it", { Heap::ParkedRootSource(m, [](auto&) {}).park(m); });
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
}

TEST_CASE("fields that lie outside their object are named") {
    CHECK_STOPS("outside its object", {
        std::vector<Slot> elsewhere(2000);
        const Root made(m, Model::reference(m.construct<Model::Borrower>(
                               static_cast<std::uint64_t>(borrower_kind), std::span(elsewhere))));
        m.collect();
    });
    CHECK_STOPS("outside its object", {
        const Root made(m, m.array(4));
        const Root neighbour(m, m.bytes(100));
        m.poll();
        m.update_header(
            as(made), [](std::uint64_t) { return static_cast<std::uint64_t>(overreaching_kind); });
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
