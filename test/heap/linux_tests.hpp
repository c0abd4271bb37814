// What a heap makes of Linux's limits and system calls.
#pragma once

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "fixture.hpp"

namespace test {

TEST_CASE("with an affinity of one processor a heap starts no thread") {
    on_threads(1, [](unsigned /*index*/) {
        cpu_set_t one{};
        CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
        REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
        Rig rig({.max_bytes = 4 * mib});
        rig.m.churn(8 * mib);
        rig.m.collect();
        CHECK(rig.os.threads == 0);
    });
}

// QEMU ignores the limit.
TEST_CASE("under a limit on addresses the default fits, and too much is refused by name" *
          doctest::skip(sanitized || emulated)) {
    CHECK(has_succeeded(fork_child([] {
        const rlimit limit{process_status("VmSize") + 1024 * mib, RLIM_INFINITY};
        setrlimit(RLIMIT_AS, &limit);
        try {
            const Rig too_large(with_workers(1200 * mib, 1, 0));
            return false;
        } catch (const tc::OutOfMemory& error) {
            if (std::string(error.what()).find("ulimit") == std::string::npos) return false;
        }
        Rig rig{tc::HeapOptions{}};
        const Root kept(rig.m, rig.m.list(100));
        rig.m.churn(20 * mib);
        const std::size_t most = rig.heap.stats().max_bytes;
        return most > 128 * mib && most < 512 * mib && rig.m.is_list(kept.get(), 100);
    })));
}

TEST_CASE("a queue of Roots takes the memory of those that it holds" *
          doctest::skip(sanitized || emulated)) {
    CHECK(has_succeeded(fork_child([] {
        Stepped rig;
        std::list<Root> queue;
        const std::size_t before = process_status("VmData");
        for (int i = 0; i < 500'000; ++i) {
            queue.emplace_back(rig.m, null);
            if (queue.size() > 300) queue.pop_front();
        }
        return process_status("VmData") < before + mib;
    })));
}

TEST_CASE_FIXTURE(Rig,
                  "collections go on while threads sleep, read a pipe or join inside Blocked") {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    std::atomic<int> ready = 0;
    std::atomic<bool> collected = false;
    on_mutators(3, [&](Thread& thread, unsigned index) {
        const Root kept(thread, thread.list(100));
        ++ready;
        if (index == 0) {
            char byte = 0;
            thread.blocked([&] { CHECK(read(ends[0], &byte, 1) == 1); });
        } else if (index == 1) {
            thread.blocked([&] {
                while (!collected) CHECK(usleep(2000) == 0);
            });
        } else {
            thread.blocked([&] { spin_until([&] { return ready == 3; }); });
            thread.churn(10 * mib);
            thread.collect();
            CHECK(heap.stats().live_bytes == 300 * node_bytes);
            collected = true;
            CHECK(write(ends[1], "x", 1) == 1);
        }
        CHECK(thread.is_list(kept.get(), 100));
    });
    close(ends[0]);
    close(ends[1]);
}

// QEMU resumes a `memset` at the wrong place after a fault.
TEST_CASE("zeroing a huge object does not hold up a pause" * doctest::skip(emulated)) {
    constexpr std::size_t length = std::max(1024 * mib / shrink, 32 * mib);
    tc::HeapOptions options = with_workers(length + length / 4, 1, 0);
    options.min_bytes = options.max_bytes;  // so that the second object lands where the first was
    Rig rig(options);
    Value dirty = rig.m.bytes(length);
    char* const begin = items<char>(dirty).data();
    char* const last = &items<char>(dirty).back();
    *last = 1;
    rig.m.collect();

    // The zeroing faults on a page that is protected, and there it waits for a whole collection.
    static std::atomic<int> stage;
    static void* page;
    stage = 0;
    page = tc::detail::align_down(tc::detail::to_address(begin + length / 2),
                                  tc::SystemOs::page_bytes());
    struct sigaction wait_there {};
    struct sigaction before {};
    wait_there.sa_handler = [](int /*signal*/) {
        stage = 1;
        spin_until([] { return stage == 2; });
    };
    sigaction(SIGSEGV, &wait_there, &before);
    mprotect(page, 1, PROT_READ);
    rig.on_mutators(2, [&](Thread& m, unsigned index) {
        if (index == 0) {
            CHECK(items<char>(m.bytes(length)).back() == 0);
            return;
        }
        m.blocked([] { spin_until([] { return stage == 1; }); });
        m.collect();
        mprotect(page, 1, PROT_READ | PROT_WRITE);
        stage = 2;
    });
    sigaction(SIGSEGV, &before, nullptr);
}

}  // namespace test
