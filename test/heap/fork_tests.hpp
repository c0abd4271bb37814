// A process that forks through the hooks has a working heap on both sides.
#pragma once

#include <memory>

#include "fixture.hpp"

namespace test {

/// Runs `check` on both sides of a fork. The child then destroys its heap.
template <class AnyRig>
void check_both_sides(std::unique_ptr<AnyRig>& rig, const std::function<bool()>& check) {
    rig->m.before_fork();
    // One that was starting could hold a lock of the allocator, and hang the child.
    CHECK(rig->os.threads == 0);
    const int child = fork_child([&] {
        rig->m.after_fork_in_child();
        // Neither ThreadSanitizer nor QEMU supports new threads here.
        if (tc::detail::thread_sanitizer || emulated) rig->os.threads_left = 0;
        const bool passed = check();
        rig.reset();
        return passed;
    });
    rig->m.after_fork_in_parent();
    CHECK(check());
    rig->m.blocked([&] { CHECK(has_succeeded(child)); });
}

inline bool collects_and_keeps(Rig& rig, const Heap::GlobalRoot& list, std::size_t length) {
    rig.m.start_collection();
    rig.m.churn(3 * mib);
    rig.m.collect();
    return rig.m.is_list(list.get(rig.m), length);
}

TEST_CASE("both sides of a fork collect, whether the heap was idle or marking") {
    for (const bool marking : {false, true}) {
        auto rig = std::make_unique<Rig>(with_workers(2 * mib, 3, 2));
        const Heap::GlobalRoot kept(rig->m, rig->m.list(3000));
        rig->m.collect();
        if (marking) rig->m.start_collection();
        check_both_sides(rig, [&] {
            return collects_and_keeps(*rig, kept, 3000) &&
                   rig->heap.stats().live_bytes == 3000 * node_bytes;
        });
    }
}

TEST_CASE("a child has none of the other threads' roots and locks") {
    auto rig = std::make_unique<Rig>(with_workers(4 * mib, 2, 1));
    const Heap::GlobalRoot kept(rig->m, rig->m.list(100));
    const pid_t parent = getpid();
    std::atomic<bool> done = false;
    std::atomic<int> ready = 0;
    std::vector<std::jthread> threads;
    threads.emplace_back([&] {
        Thread m(rig->heap);
        const Root scoped(m, m.list(50));
        Value value = m.list(50);
        const Heap::RootSource source(m, [&](auto& visit) { visit(value); });
        const Heap::StableRootSource stable(m, [](auto& /*visit*/) {});
        const auto fiber = std::make_unique<Heap::ParkedRootSource>(m, [](auto& /*visit*/) {});
        fiber->enter(m);
        for (++ready; !done;) m.churn(1000);
        fiber->park(m);
        CHECK(m.is_list(value, 50));
    });
    threads.emplace_back([&] {
        for (++ready; !done; (void)rig->heap.stats()) {
            // Attaching calls `malloc`, whose locks clang 14's AddressSanitizer does not take for a
            // fork.
            if (tc::detail::address_sanitizer) continue;
            Heap::GlobalRoot outlives_its_mutator;
            Thread m(rig->heap);
            outlives_its_mutator.set(m, null);
        }
    });
    rig->m.blocked([&] { spin_until([&] { return ready == 2; }); });
    for (int round = 0; round < 5; ++round) {
        check_both_sides(rig, [&] {
            const bool is_child = getpid() != parent;
            return collects_and_keeps(*rig, kept, 100) &&
                   rig->heap.stats().live_bytes >= (is_child ? 100 : 200) * node_bytes &&
                   (!is_child || rig->heap.stats().live_bytes == 100 * node_bytes);
        });
    }
    done = true;
    rig->m.blocked([&] { threads.clear(); });
}

}  // namespace test
