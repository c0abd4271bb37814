// The ordinary ways in which threads and processes end, or fork.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <thread>

#include "runtime.hpp"

namespace process {

inline Heap& static_heap() {
    static Heap heap;
    return heap;
}

CASE(exit_while_attached) {
    Mutator m(static_heap());
    const Root kept(m, list(m, 10));
    work(m);
    std::exit(0);
}

/// Behind a pointer, since thread-local storage comes out of the stack of every thread.
inline Mutator& thread_local_mutator() {
    thread_local const auto mutator = std::make_unique<Mutator>(static_heap());
    return *mutator;
}

CASE(exit_inside_blocked_with_a_thread_local_mutator) {
    Mutator& m = thread_local_mutator();
    const Root kept(m, list(m, 10));
    work(m);
    const Heap::Blocked blocked(m);
    std::exit(0);
}

CASE(exit_while_other_threads_allocate) {
    Mutator m(static_heap());
    for (int i = 0; i < 2; ++i) {
        std::thread([] {
            for (Mutator own(static_heap());;) work(own);
        }).detach();
    }
    work(m);
    std::exit(0);
}

CASE(exit_from_another_thread_than_that_of_a_static_mutator) {
    static Mutator m(static_heap());
    work(m);
    const Heap::Blocked blocked(m);
    std::thread([] { std::exit(0); }).join();
}

CASE(exit_inside_a_fibers_turn) {
    static Mutator m(static_heap());
    static const Root outside(m, list(m, 10));
    Heap::ParkedRootSource fiber(m, [](auto& /*visit*/) {});
    fiber.enter(m);
    const Root inside(m, list(m, 10));
    work(m);
    std::exit(0);
}

CASE(static_handles_outlive_a_static_heap) {
    static Heap::GlobalRoot strong;
    static Heap::WeakRoot weak;
    static Heap::Pin pin;
    static std::optional<Heap::RootSource> source;
    Mutator m(static_heap());
    strong.set(m, list(m, 10));
    weak.set(m, strong.get(m));
    pin = Heap::Pin(m, strong.get(m));
    source.emplace(m, [](auto& /*visit*/) {});
    work(m);
}

CASE(main_thread_leaves) {
    {
        Mutator m(static_heap());
        work(m);
    }
    pthread_exit(nullptr);
}

CASE(main_thread_leaves_a_static_mutator_behind) {
    static Mutator m(static_heap());
    work(m);
    std::thread([] {
        Mutator own(static_heap());
        work(own);
    }).detach();
    pthread_exit(nullptr);
}

CASE(thread_is_cancelled_while_it_collects) {
    Heap heap;
    Mutator m(heap);
    const Root kept(m, list(m, 200'000));
    std::atomic<bool> has_collected = false;
    std::thread victim([&] {
        Mutator own(heap);
        pthread_cancel(pthread_self());
        own.collect();
        has_collected = true;
        const Heap::Blocked blocked(own);
        pause();
    });
    while (!has_collected) m.poll(), usleep(1000);
    victim.join();
    work(m);
    EXPECT(is_list(m, kept.get(), 200'000));
}

CASE(child_exits_after_a_failed_exec) {
    Mutator& m = thread_local_mutator();
    static const Heap::GlobalRoot kept(m, list(m, 10));
    for (int round = 0; round < 5; ++round) {
        work(m);
        const pid_t child = fork();
        if (child == 0) {
            execl("/no/such/program", "program", nullptr);
            std::exit(127);
        }
        const Heap::Blocked blocked(m);
        EXPECT(status_of(child) == 127 << 8);
    }
}

CASE(child_exits_although_the_heaps_only_thread_has_vanished) {
    static Heap heap({.pause_workers = 1, .concurrent_workers = 0});
    static Heap::GlobalRoot kept;
    std::atomic<bool> is_busy = false;
    const std::jthread user([&](const std::stop_token& stop) {
        Mutator m(heap);
        kept.set(m, nullptr);
        for (is_busy = true; !stop.stop_requested();) const Heap::GlobalRoot brief(m, nullptr);
    });
    while (!is_busy) std::this_thread::yield();
    for (int round = 0; round < 50; ++round) {
        const pid_t child = fork();
        if (child == 0) std::exit(0);
        EXPECT(status_of(child) == 0);
    }
}

CASE(child_of_a_process_without_threads_starts_its_own) {
    Heap heap({.pause_workers = 2});
    Mutator m(heap);
    const Root kept(m, list(m, 10));
    const pid_t child = fork();
    if (child != 0) return EXPECT(status_of(child) == 0);
    {
        const Heap::Blocked blocked(m);
        std::thread([&] {
            Mutator own(heap);
            work(own);
        }).join();
    }
    EXPECT(is_list(m, kept.get(), 10));
}

CASE(main_thread_of_a_child_leaves) {
    static Mutator m(static_heap());
    work(m);
    m.before_fork();
    const pid_t child = fork();
    child == 0 ? m.after_fork_in_child() : m.after_fork_in_parent();
    work(m);
    if (child == 0) pthread_exit(nullptr);
    EXPECT(status_of(child) == 0);
}

CASE(child_that_had_no_hooks_stops_rather_than_hang) {
    Heap heap({.pause_workers = 2});
    Mutator m(heap);
    work(m);
    const pid_t child = fork();
    if (child == 0) return work(m);
    const Heap::Blocked blocked(m);
    EXPECT(WTERMSIG(status_of(child)) == SIGABRT);
}

CASE(fork_through_an_inner_mutator) {
    Heap heap({.max_bytes = 16 * mib});
    Mutator outer(heap);
    const Root outer_list(outer, list(outer, 30));
    pid_t child = 0;
    {
        const Heap::Blocked outer_waits(outer);
        Mutator m(heap);
        Link* held = nullptr;
        const Heap::RootSource source(m, [&](auto& visit) { visit(held); });
        held = list(m, 40);
        m.before_fork();
        child = fork();
        child == 0 ? m.after_fork_in_child() : m.after_fork_in_parent();
        work(m);
        EXPECT(is_list(m, held, 40));
    }
    work(outer);
    EXPECT(is_list(outer, outer_list.get(), 30));
    if (child != 0) EXPECT(status_of(child) == 0);
}

}  // namespace process
