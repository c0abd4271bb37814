// Resident memory follows what is live, and a heap is full only when it is.
#pragma once

#include <unistd.h>

#include <cstring>
#include <deque>
#include <fstream>
#include <random>
#include <thread>

#include "runtime.hpp"

namespace process {

inline std::size_t status_bytes(const std::string& name) {
    std::ifstream status("/proc/self/status");
    std::size_t kibibytes = 0;
    for (std::string word; status >> word && word != name;) {
    }
    status >> kibibytes;
    return kibibytes * kib;
}

inline bool has_kept_within_bound(std::size_t live_bytes, std::size_t threads = 1) {
    return status_bytes("VmHWM:") <= 3 * live_bytes + (32 + threads) * mib;
}

inline Link* make(Mutator& m, std::size_t bytes, tc::AllocationOptions options = {}) {
    return m.allocate<Link>(bytes, bytes, options);
}

inline void push(Mutator& m, Root& head, std::size_t bytes, tc::AllocationOptions options = {}) {
    Link* link = make(m, bytes, options);
    m.store(link->next, head.get());
    head.set(link);
}

CASE(any_mix_of_sizes_fills_the_heap) {
    for (const std::size_t largest : {400UL, 100'000UL, 150'000UL, 270'000UL, 2 * mib}) {
        Heap heap({.max_bytes = 32 * mib});
        Mutator m(heap);
        Root kept(m, nullptr);
        std::mt19937_64 random(largest);
        const auto any_size = [&] { return (largest - random() % (largest / 4)) / 8 * 8; };
        for (std::size_t live = 0, bytes = 0; (live += bytes = any_size()) < 32 * mib / 100 * 85;) {
            if (Heap::moves_objects) make(m, any_size());
            push(m, kept, bytes);
        }
    }
}

CASE(scattered_survivors_leave_room_for_a_large_object) {
    Heap heap({.max_bytes = 64 * mib});
    Mutator m(heap);
    Root kept(m, nullptr);
    Root dropped(m, nullptr);
    for (std::size_t i = 0; i < 48 * mib / 64; ++i) push(m, i % 1000 == 0 ? kept : dropped, 64);
    dropped.set(nullptr);
    std::memset(static_cast<void*>(make(m, 56 * mib) + 1), 1, 55 * mib);
    EXPECT(status_bytes("VmHWM:") <= 80 * mib);
}

CASE(immovable_survivors_and_pins_hold_no_room) {
    Heap heap;
    Mutator m(heap);
    Root kept(m, nullptr);
    std::deque<Heap::Pin> pins;
    while (pins.size() < 1500) {
        push(m, kept, 64, {.immovable = true});
        for (int dead = 0; dead < 500; ++dead) make(m, 64, {.immovable = true});
        pins.emplace_back(m, make(m, 64));
        churn(m, 256 * kib);
    }
    EXPECT(has_kept_within_bound(0));
}

CASE(scopes_without_collection_do_not_grow_the_heap) {
    Heap heap;
    Mutator m(heap);
    for (std::size_t i = 0; i < 200 * mib / 64; ++i, m.poll()) {
        const Heap::NoCollection scope(m);
        make(m, 64);
    }
    EXPECT(has_kept_within_bound(0));
}

CASE(weak_map_of_dying_keys_does_not_grow_the_heap) {
    Heap heap;
    Mutator m(heap);
    const Root map(m, reinterpret_cast<Link*>(m.allocate<Map>(map_header)));
    for (std::size_t i = 0; i < 3'000'000; ++i) {
        Link* key = make(m, sizeof(Link));
        Map::set(m, map.get(), key, nullptr);
    }
    // The table counts as live, and so do the hashes of the keys that are in it.
    EXPECT(has_kept_within_bound(12 * mib));
}

CASE(what_finalizable_objects_own_does_not_grow_the_heap) {
    Heap heap;
    Mutator m(heap);
    for (std::size_t i = 0; i < 300'000; ++i) {
        Root owner(m, make(m, 2 * kib));
        push(m, owner, 32);
        m.register_finalizer(owner.get());
        while (m.next_finalizable()) {
        }
    }
    EXPECT(has_kept_within_bound(0));
}

CASE(many_threads_take_little_each) {
    for (const bool sleep : {false, true}) {
        Heap heap;
        std::vector<std::jthread> threads;
        while (threads.size() < 100) {
            threads.emplace_back([&] {
                Mutator m(heap);
                for (int round = 0; round < 500; ++round) {
                    churn(m, sleep ? kib : 16 * kib);
                    const Heap::Blocked blocked(m);
                    if (sleep) usleep(200);
                }
            });
        }
        threads.clear();
        EXPECT(!sleep || heap.stats().collections <= 50);  // one for each MiB
    }
    EXPECT(has_kept_within_bound(0, 100));
}

CASE(live_data_that_is_replaced_stays_within_the_bound) {
    Heap heap;
    Mutator m(heap);
    std::vector<Heap::GlobalRoot> lists(4096);
    std::mt19937_64 random(1);
    for (std::size_t i = 0; i < 8 * lists.size(); ++i) {
        lists[i < lists.size() ? i : random() % lists.size()].set(m,
                                                                  list(m, 16 * kib / sizeof(Link)));
    }
    EXPECT(has_kept_within_bound(64 * mib));
}

CASE(threads_that_outrun_the_marking_stay_within_the_bound) {
    Heap heap;
    std::vector<std::jthread> threads;
    while (threads.size() < 8) {
        threads.emplace_back([&heap, seed = threads.size()] {
            Mutator m(heap);
            std::mt19937_64 random(seed);
            std::vector<Heap::GlobalRoot> kept(2048);
            for (int i = 0; i < 100'000; ++i) kept[random() % kept.size()].set(m, make(m, 2 * kib));
        });
    }
    threads.clear();
    EXPECT(has_kept_within_bound(32 * mib, 8));
}

CASE(a_spike_is_given_back_by_collect_and_under_a_light_load) {
    for (const bool collects : {true, false}) {
        Heap heap({.idle_delay = std::chrono::milliseconds(collects ? 5000 : 20)});
        Mutator m(heap);
        Root spike(m, nullptr);
        for (std::size_t i = 0; i < 512 * mib / kib; ++i) push(m, spike, kib);
        spike.set(nullptr);
        if (collects) m.collect();
        // Too much to be idle. If it never shrinks, the runner's time limit ends it.
        while (!collects && status_bytes("VmRSS:") > 33 * mib) {
            churn(m, 512 * kib);
            const Heap::Blocked blocked(m);
            usleep(500);
        }
        EXPECT(status_bytes("VmRSS:") <= 33 * mib);
    }
}

CASE(small_heaps_are_cheap_on_any_machine) {
    const std::size_t before = status_bytes("VmRSS:");
    std::deque<Heap> heaps;
    while (heaps.size() < 100) {
        Mutator m(
            heaps.emplace_back(tc::HeapOptions{.pause_workers = 16, .concurrent_workers = 4}));
        make(m, 32);
        m.collect();
    }
    EXPECT(status_bytes("VmRSS:") - before <= 100 * mib / 2);
    EXPECT(status_bytes("Threads:") == kib);
}

}  // namespace process
