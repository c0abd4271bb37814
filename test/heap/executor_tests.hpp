// Heaps whose workers run on threads that are not their own.
#pragma once

#include <deque>
#include <mutex>

#include "fixture.hpp"

namespace test {

inline tc::HeapOptions running_on(tc::Executor executor) {
    tc::HeapOptions options = with_workers(2 * mib, 3, 2);
    options.executor = std::move(executor);
    return options;
}

TEST_CASE("heaps that share a pool start no thread of their own, and outlive its handle") {
    OsControl pools_os;
    std::deque<Rig> rigs;
    {
        const tc::WorkerPool pool(2, TestOs(pools_os));
        while (rigs.size() < 3) rigs.emplace_back(running_on(pool));
    }
    for (Rig& rig : rigs) {
        const Root kept(rig.m, rig.m.list(4000));
        rig.m.start_collection();
        // Only the pool can take the cycle on.
        rig.m.blocked([&] { spin_until([&] { return rig.markings() != 0; }); });
        CHECK(rig.live_after_collect() == 4000 * node_bytes);
        CHECK(rig.os.threads == 0);
    }
    CHECK(pools_os.threads >= 1);
    CHECK(pools_os.threads <= 2);
    rigs.clear();
    CHECK(pools_os.threads == 0);
}

TEST_CASE("a heap does without the tasks that its host refuses") {
    Rig rig(running_on([](const std::function<void()>& /*task*/, tc::Duration /*delay*/) {
        throw std::runtime_error("no more threads");
    }));
    const Root kept(rig.m, rig.m.list(4000));
    rig.m.start_collection();
    CHECK(rig.live_after_collect() == 4000 * node_bytes);
}

TEST_CASE(
    "a heap does without the tasks that its host is late with, and they do nothing after it") {
    std::vector<std::function<void()>> tasks;
    {
        Rig rig(running_on([&](std::function<void()> task, tc::Duration /*delay*/) {
            tasks.push_back(std::move(task));
        }));
        const Root kept(rig.m, rig.m.list(4000));
        rig.m.churn(4 * mib);
        CHECK(rig.live_after_collect() == 4000 * node_bytes);
        CHECK(rig.os.threads == 0);
    }
    CHECK_FALSE(tasks.empty());
    CHECK(tasks.size() <= 5);
    for (const auto& task : tasks) task();
}

}  // namespace test
