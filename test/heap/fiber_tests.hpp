// Fibers and coroutines keep their objects, and cost a pause nothing while they are parked.
#pragma once

#include <coroutine>
#include <deque>
#include <functional>
#include <vector>

#include "fiber.hpp"

namespace test {

/// With `ambiguous_roots` a plain variable will do.
struct Local {
    Local(Thread& /*m*/, Value given) : value(given) {}
    [[nodiscard]] Value get() const { return value; }
    Value value;
};
using Kept = std::conditional_t<Parts::ambiguous_roots, Local, Root>;

// The sanitizers would have to be told of each switch of stacks.
TEST_CASE("the only references are on running, waiting and parked fibers" *
          doctest::skip(sanitized)) {
    Rig rig(with_workers(4 * mib, 2, 1));
    Thread& m = rig.m;
    const Kept outermost(m, m.list(30));
    int finished = 0;
    const auto work = [&](Fiber& self, std::size_t length) {
        const Kept mine(m, m.list(length));
        for (int turn = 0; turn < 6; ++turn) {
            const Kept fresh(m, m.list(3));
            turn % 3 == 0 ? (void)m.start_collection() : m.churn(300'000);
            self.yield();
            CHECK(m.is_list(fresh.get(), 3));
        }
        m.collect();
        CHECK(m.is_list(mine.get(), length));
        ++finished;
    };
    Fiber inner(m, [&](Fiber& self) { work(self, 7); });
    std::deque<Fiber> fibers;
    for (std::size_t i = 1; i <= 4; ++i)
        fibers.emplace_back(m, [&, i](Fiber& self) { work(self, 10 * i); });
    fibers.emplace_back(m, [&](Fiber& self) {
        const Kept waiting(m, m.list(9));
        for (int turn = 0; turn < 6; ++turn) inner.resume(m), self.yield();
        inner.resume(m);
        CHECK(m.is_list(waiting.get(), 9));
    });
    for (int turn = 0; turn <= 6; ++turn) {
        for (Fiber& fiber : fibers) fiber.resume(m);
    }
    CHECK(finished == 5);
    CHECK(m.is_list(outermost.get(), 30));
}

TEST_CASE("a parked source follows its object, and is entered at any moment" *
          doctest::skip(!relocates || Parts::ambiguous_roots)) {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        Value value = m.node(5);
        const Value before = value;
        std::uint64_t* id = &as(value)->id;
        const Heap::GlobalRoot alias(m, value);
        Heap::ParkedRootSource source(m,
                                      [&](Heap::RootVisitor& visit) { visit.derived(value, id); });
        m.churn(Parts::region_bytes / 2);
        wait();
        source.enter(m);
        CHECK(value == alias.get(m));
        ++*id;
        source.park(m);
        m.finish_cycle();
        source.enter(m);
        CHECK(value != before);
        CHECK(value == alias.get(m));
        CHECK(id == &as(value)->id);
        CHECK(*id == 6);
        source.park(m);
    });
}

struct Coroutine {
    // NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)
    struct promise_type {
        Coroutine get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    // NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)
    std::coroutine_handle<> handle;
};

#ifdef __clang__
// Version 14 cannot compile a coroutine that has this check.
__attribute__((no_sanitize("function")))
#endif
inline Coroutine
keep_lists(Thread& m, bool& intact) {
    const Root scoped(m, m.list(11));
    const Heap::GlobalRoot global(m, m.list(12));
    co_await std::suspend_always();
    m.finish_cycle();
    m.churn(100'000);
    intact = m.is_list(scoped.get(), 11) && m.is_list(global.get(m), 12);
}

TEST_CASE("the only references are in a coroutine's frame, which is resumed at any moment") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        bool intact = false;
        const Coroutine coroutine = keep_lists(rig.m, intact);
        Heap::ParkedRootSource frame(rig.m, [](auto& /*visit*/) {});
        const auto resume = [&] {
            frame.enter(rig.m);
            coroutine.handle.resume();
            frame.park(rig.m);
        };
        resume();
        const Root made_in_between(rig.m, rig.m.list(5));
        rig.m.churn(50'000);
        wait();
        resume();
        CHECK(intact);
        CHECK(rig.m.is_list(made_in_between.get(), 5));
    });
}

}  // namespace test
