// Making collected objects, pointing to them, and their destructors.
#pragma once

#include <sstream>

#include <tricolor/managed/tools.hpp>

#include "random_classes.hpp"

namespace test {

/// A leftover word on a stack may keep so many of the objects that a test has dropped.
inline constexpr std::size_t strays = 2;

struct Rig {
    /// Each heap lies where the last one did, so words of earlier tests would point into it.
    Rig() { gc::detail::wipe_stack(); }

    Census census;
    gc::Heap heap{{.max_bytes = 256 * mib, .pause_workers = 1, .concurrent_workers = 0}};
};

struct Plain : gc::Collected {
    void trace(gc::Visitor& visit) const { visit(next); }

    gc::Member<Plain> next;
    long number = 0;
    static constexpr int tracing = 1;  // a name that this layer has too
};

static_assert(sizeof(Plain) == 16 && std::is_trivially_destructible_v<Plain>);
static_assert(std::is_trivially_destructible_v<gc::Vector<std::string>>);

TEST_CASE_FIXTURE(Rig, "a class with no vtable and no destructor costs a header") {
    Plain* list = nullptr;
    for (long i = 0; i < 1000; ++i) {
        Plain* head = gc::make<Plain>();
        head->next = std::exchange(list, head);
        head->number = i * Plain::tracing;
    }
    heap.collect();
    CHECK(heap.stats().live_bytes == 1000 * (8 + sizeof(Plain)));
    CHECK(list->next->number == 998);
}

TEST_CASE_FIXTURE(Rig, "any base, alignment and trailing size keeps its object") {
    struct Shared : virtual Item {};
    struct Diamond : Shared, virtual Holder {
        Item* self() override { return this; }
        void trace(gc::Visitor& visit) const { Item::trace(visit), Holder::trace(visit); }
    };
    gc::Vector<gc::Member<Holder>> holders;
    gc::Persistent<Item> large;
    aside([&] {
        for (int i = 0; i < 50; ++i) {
            holders.push_back(i % 2 == 0 ? static_cast<Holder*>(gc::make<Widget>())
                                         : gc::make<Diamond>());
            holders.back()->held = gc::make<Aligned>(gc::make<Widget>());
        }
        large = gc::make<Item>(gc::Trailing{9 * mib + 3});
        CHECK(std::ranges::count(std::span(reinterpret_cast<char*>(large + 1), 9 * mib + 3), 0) ==
              9 * mib + 3);
        std::memset(static_cast<void*>(large + 1), 1, 9 * mib + 3);
    });
    heap.collect();
    CHECK(census.alive() == 151);
    for (Holder* holder : holders) {
        CHECK((holder->self()->is_intact() && holder->held->next->is_intact()));
        CHECK(reinterpret_cast<std::uintptr_t>(holder->held.get()) % 64 == 0);
    }
    CHECK_THROWS_AS(gc::make<Item>(gc::Trailing{SIZE_MAX - 9}), tricolor::OutOfMemory);
}

TEST_CASE_FIXTURE(Rig, "a base may lie at any word of its object") {
    struct First : virtual gc::Mixin {};
    struct Second : virtual gc::Mixin {};
    struct Both : First, Second, virtual Item {};
    gc::Vector<gc::Member<Second>> seconds;
    aside([&] {
        for (int i = 0; i < 50; ++i) seconds.push_back(gc::make<Both>());
    });
    heap.collect();
    CHECK(census.alive() == 50);
}

TEST_CASE_FIXTURE(Rig, "a closure tells its weak captures from the pointers beside them") {
    gc::Vector<gc::Function<bool()>> checks;
    aside([&] {
        for (int i = 0; i < 50; ++i) {
            checks.push_back([one = gc::make<Item>(), two = gc::make<Item>(),
                              weak = gc::WeakMember<Item>(gc::make<Item>())] {
                return one->is_intact() && two->is_intact() && (!weak || weak->is_intact());
            });
        }
    });
    heap.collect();
    CHECK(census.alive() <= 100 + strays);
    for (const auto& check : checks) CHECK(check());
}

TEST_CASE_FIXTURE(Rig, "a constructor may allocate, collect, publish itself and throw") {
    struct Builder : gc::Collected {
        Builder(gc::Heap& heap, gc::Persistent<Builder>& published, bool throws) {
            published = this;
            for (gc::Member<Item>& item : items) {
                aside([&] { item = gc::make<Item>(); });
                &item == &items[2] ? heap.collect() : heap.collect_young();
            }
            std::construct_at(&last, gc::make<Item>());
            if (throws) throw std::runtime_error("late");
        }
        void trace(gc::Visitor& visit) const { visit(items, last); }

        Ticket ticket;
        std::array<gc::Member<Item>, 5> items;
        gc::Member<Item> last;
    };
    gc::Persistent<Builder> published;
    aside([&] { gc::make<Builder>(heap, published, false); });
    heap.collect_young();
    heap.collect();
    CHECK(census.alive() == 7);
    CHECK_THROWS_WITH(gc::make<Builder>(heap, published, true), "late");
    heap.collect();
    CHECK(census.is_gone(7));
}

TEST_CASE_FIXTURE(Rig, "weak pointers become null, and cycles die in one collection") {
    const gc::Persistent<Item> watcher = gc::make<Item>();
    std::vector<gc::WeakPersistent<Item>> watched;
    aside([&] {
        for (int i = 0; i < 100; ++i) {
            Item* item = gc::make<Item>(gc::make<Item>());
            item->next->next = item;
            watched.emplace_back(item);
        }
        watcher->weak = watched[50];
        CHECK(watcher->weak == watched[50]);
    });
    heap.collect();
    CHECK(census.alive() <= 1 + 2 * strays);
    CHECK(std::ranges::count(watched, nullptr) >= 100 - strays);
    CHECK(watcher->weak == watched[50]);
}

TEST_CASE("destructors run with no polling, and a Persistent may outlast its heap") {
    static gc::Persistent<Item> kept;
    for (int round = 0; round < 2; ++round) {
        const Census census;
        const gc::Heap heap;
        kept = gc::make<Item>();
        const gc::Persistent<Item> copy = kept;
        for (int i = 0; i < 100'000; ++i) gc::make<Item>(gc::Trailing{1000});
        CHECK(census.alive() < 30'000);
        CHECK(copy->is_intact());
    }
    CHECK_CONTAINS(abort_message([] {
                       const gc::Heap heap;
                       (void)kept.get();
                   }),
                   "whose heap has ended");
}

TEST_CASE_FIXTURE(Rig,
                  "a destructor waits for the last Mutex, and may lock, allocate and collect") {
    static gc::Mutex mutex;
    struct Busy : Item {
        explicit Busy(gc::Heap& own) : heap(own) {}
        ~Busy() {  // NOLINT(bugprone-exception-escape)

            const std::lock_guard lock(mutex);
            gc::make<Item>();
            if (ticket.id % 25 == 0) heap.collect();
        }
        gc::Heap& heap;
    };
    {
        const std::lock_guard lock(mutex);
        for (int i = 0; i < 50; ++i) gc::make<Busy>(heap);
        heap.collect();
        churn(mib);
        CHECK(census.destroyed.load() == 0);
    }
    CHECK(census.destroyed.load() >= 50 - strays);
    gc::make<Busy>(heap);
}

TEST_CASE_FIXTURE(Rig,
                  "a destructor runs on the thread that made the object, unless that has left") {
    static std::atomic<int> elsewhere;
    struct Homely : Item {
        ~Homely() { elsewhere += maker != std::this_thread::get_id() ? 1 : 0; }
        std::thread::id maker = std::this_thread::get_id();
    };
    gc::Mutex mutex;
    gc::ConditionVariable changed;
    int stage = 0;
    const auto pass_turn = [&](int next, int awaited) {
        std::unique_lock lock(mutex);
        stage = std::max(stage, next);
        changed.notify_all();
        CHECK(changed.wait_for(lock, std::chrono::hours(1), [&] { return stage >= awaited; }));
    };
    std::thread other([&] {
        const gc::Attached attached(heap);
        aside([] {
            for (int i = 0; i < 40; ++i) gc::make<Homely>();
        });
        pass_turn(1, 2);
        CHECK(census.destroyed.load() >= 40 - strays);
        CHECK(elsewhere == 0);
        for (int i = 0; i < 40; ++i) gc::make<Homely>();
    });
    pass_turn(0, 1);
    heap.collect();
    CHECK(census.destroyed.load() == 0);
    pass_turn(2, 2);
    {
        const gc::Blocked blocked;
        other.join();
    }
    heap.collect();
    CHECK(census.alive() == 0);
}

TEST_CASE_FIXTURE(Rig, "garbage with destructors does not fill the heap") {
    // Four fit, which leaves room beside those that stale words of the stack keep.
    for (int i = 0; i < 12; ++i) aside([] { gc::make<Item>(gc::Trailing{56 * mib}); });
    CHECK(census.destroyed.load() >= 8);
}

TEST_CASE_FIXTURE(Rig, "a thread may detach while it holds a Mutex") {
    gc::Mutex mutex;
    {
        const gc::Blocked blocked;
        on_threads(1, [&](unsigned) {
            std::unique_lock lock(mutex, std::defer_lock);
            const gc::Attached attached(heap);
            lock.lock();
            for (int i = 0; i < 9; ++i) gc::make<Item>();
            heap.collect();
        });
    }
    heap.collect();
    CHECK(census.alive() == 0);
}

TEST_CASE("at the heap's end, a Persistent gives no destroyed object") {
    static gc::Persistent<Item> registry;
    struct Registered : Item {
        ~Registered() { CHECK((!registry || registry->is_intact())); }
    };
    Rig rig;
    for (int i = 0; i < 9; ++i) {
        gc::make<Registered>();
        if (i == 4) registry = gc::make<Item>();
    }
}

TEST_CASE_FIXTURE(Rig, "the tools name classes") {
    gc::Persistent<Item> root = gc::make<Item>(gc::make<Widget>(gc::make<Aligned>()));
    const auto path = gc::why_alive(root->next->next.get());
    REQUIRE(path.value().steps.size() == 3);
    CHECK(path->root == tricolor::RootKind::global);
    CHECK(path->steps[1].type_name == "test::Widget");
    std::ostringstream snapshot;
    gc::write_heap_snapshot(snapshot);
    CHECK_CONTAINS(snapshot.str(), "test::Aligned");
}

TEST_CASE("mistakes stop the program, and are named") {
    const auto message = [](const std::function<void(gc::Heap&)>& mistake) {
        return abort_message([&] {
            Rig rig;
            mistake(rig.heap);
        });
    };
    struct Outer : Item {
        Plain part;
    };
    CHECK_CONTAINS(abort_message([] { gc::make<Plain>(); }), "not attached");
    CHECK_CONTAINS(message([](auto&) { const Plain local; }), "on the stack");
    CHECK_CONTAINS(message([](auto&) { gc::make<Outer>(); }), "as a field");
    CHECK_CONTAINS(message([](auto&) { delete gc::make<Plain>(); }), "was deleted");
    CHECK_CONTAINS(message([](auto&) { const gc::Heap second; }), "attached to one");
    CHECK_CONTAINS(message([](auto&) {
                       const gc::Blocked blocked;
                       gc::make<Plain>();
                   }),
                   "inside Blocked");
    if (!gc::detail::checked) return;

    struct Forgetful : Item {
        explicit Forgetful(Item* item) : forgotten(item) {}
        gc::Member<Item> forgotten;
    };
    struct Nosy : Item {
        using Item::Item;
        ~Nosy() { (void)next->text; }
    };
    CHECK_CONTAINS(message([](auto&) { gc::make<Forgetful>(gc::make<Item>()); }),
                   "Forgetful does not visit");
    CHECK_CONTAINS(
        message([](auto&) { gc::make<Forgetful>(nullptr)->forgotten = gc::make<Item>(); }),
        "Forgetful does not visit");
    CHECK_CONTAINS(
        message([](auto&) { std::vector<gc::Member<Item>>().emplace_back(gc::make<Item>()); }),
        "not traced");
    CHECK_CONTAINS(message([](auto&) { gc::make<Nosy>(gc::make<Item>()); }),
                   "a destructor followed a Member");
}

TEST_CASE("random programs of classes lose no object, and run each destructor once") {
    soak(3, [](std::uint64_t run_seed) { return race_classes(run_seed, 4000, on_threads); });
}

}  // namespace test
