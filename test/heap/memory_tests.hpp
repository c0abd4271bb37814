// The heap is full only when its pages are: around what cannot move, and whatever the sizes.
#pragma once

#include <deque>

#include "random_phases.hpp"

namespace test {

/// Where a page is as large as a test's region, no part of a region can be given back.
inline bool regions_have_pages() {
    OsControl control;
    return TestOs(control).page_bytes() < Parts::region_bytes;
}

inline Value immovable_node(Thread& m, std::uint64_t id) {
    auto* made =
        m.allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node), {.immovable = true});
    made->id = id;
    return Model::reference(made);
}

TEST_CASE("the room around pins is used again, and they keep what they refer to") {
    Stepped rig(mib / 4);
    std::deque<Heap::Pin> pins;  // more than the heap has pages, or addresses for regions
    while (pins.size() < 150) {
        const Value pinned = pins.emplace_back(rig.m, rig.m.node(pins.size() + 1)).get();
        const Value child = rig.m.node(1000 + pins.size());
        rig.m.store(left(pinned), child);
        rig.m.churn(Parts::region_bytes);
    }
    for (std::size_t i = 0; i < pins.size(); ++i) {
        REQUIRE(id_of(pins[i].get()) == i + 1);
        REQUIRE(id_of(rig.m.load(left(pins[i].get()))) == 1001 + i);
    }
}

TEST_CASE("dead immovable objects make room for others, around those that live") {
    Stepped rig(mib / 4);
    const Root kept(rig.m, rig.m.array(100));
    std::vector<Object*> addresses;
    for (std::size_t i = 0; i < 100; ++i) {
        const Value survivor = immovable_node(rig.m, i + 1);
        rig.m.store(items(kept)[i], survivor);
        addresses.push_back(as(survivor));
        for (int dead = 0; dead < 100; ++dead) immovable_node(rig.m, 0);
    }
    rig.m.collect();
    CHECK(rig.m.are_nodes(kept.get()));
    for (std::size_t i = 0; i < 100; ++i) REQUIRE(as(rig.m.load(items(kept)[i])) == addresses[i]);
}

TEST_CASE("pinned objects that lie all over the heap cost only their pages" *
          doctest::skip(!regions_have_pages())) {
    Stepped rig;
    std::deque<Heap::Pin> pins;
    const Root movable(rig.m, rig.m.array(100));
    {
        Ballast ballast(rig.m);
        for (std::size_t i = 0; i < 100; ++i) {
            pins.emplace_back(rig.m, rig.m.node(i + 1));
            const Value neighbour = rig.m.node(i + 1);
            rig.m.store(items(movable)[i], neighbour);
            for (std::size_t piece = 0; piece < 4; ++piece) REQUIRE(ballast.add(3900));
        }
    }
    CHECK(items<char>(rig.m.bytes(2 * mib - 120 * 4096UL)).back() == 0);
    CHECK(rig.heap.stats().committed_bytes <= 2 * mib);
    CHECK(rig.m.are_nodes(movable.get()));
    for (std::size_t i = 0; i < 100; ++i) REQUIRE(id_of(pins[i].get()) == i + 1);
}

TEST_CASE("a pin does not keep its neighbours from moving" * doctest::skip(!Heap::moves_objects)) {
    Stepped rig;
    rig.m.churn(1000);
    const Heap::Pin pin(rig.m, rig.m.node(1));
    const Root neighbour(rig.m, rig.m.node(2));
    const Value before = neighbour.get();
    rig.m.collect();
    CHECK(neighbour.get() != before);
    CHECK(id_of(neighbour.get()) + id_of(pin.get()) == 3);
}

TEST_CASE("objects just over a region, or half of one, cost only their pages" *
          doctest::skip(!regions_have_pages())) {
    for (const std::size_t regions_in_halves : {1UL, 2UL, 4UL}) {
        Stepped rig(mib);
        Ballast ballast(rig.m);
        while (ballast.add(regions_in_halves * Parts::region_bytes / 2 + 4000)) {
        }
        CHECK(ballast.bytes >= mib / 100 * 85);
    }
}

TEST_CASE("allocation inside short NoCollection scopes is paced at the next safepoint") {
    const std::vector<std::function<void(Thread&)>> safepoints{[](Thread& m) { m.poll(); },
                                                               [](Thread& m) { m.node(1); },
                                                               [](Thread& m) { m.blocked([] {}); }};
    for (const auto& reach_safepoint : safepoints) {
        Stepped rig(mib / 2);
        for (int scope = 0; scope < 2000; ++scope, reach_safepoint(rig.m)) {
            const Heap::NoCollection no_collection(rig.m);
            rig.m.churn(600);
        }
        CHECK(rig.heap.stats().collections > 1);
    }
}

TEST_CASE("a NoCollection scope finds as much room as the last one took") {
    Stepped rig(mib);
    Ballast live(rig.m);
    while (live.bytes < mib * 3 / 8) REQUIRE(live.add(4000));
    for (int scope = 0; scope < 30; ++scope, rig.m.poll()) {
        const Heap::NoCollection no_collection(rig.m);
        CHECK_NOTHROW(rig.m.churn(mib / 10));
    }
}

TEST_CASE("small objects get the room that was kept for large ones, when nothing else is left") {
    for (std::size_t tail = 1; tail < 4; ++tail) {
        Stepped rig(mib);
        Ballast live(rig.m);
        REQUIRE(live.add(8 * Parts::region_bytes + tail * 4000));
        rig.m.collect();
        while (live.add(4096 - prefix_bytes)) {
        }
        CHECK(live.bytes >= mib / 100 * 94);
    }
}

TEST_CASE("threads that allocate little take little, and leave the rest to the next") {
    Rig rig(with_workers(mib, 1, 0));
    const Heap::Blocked blocked(rig.m);
    for (int i = 0; i < 500; ++i) Thread(rig.heap).node(1);
    CHECK(rig.heap.stats().allocated_bytes < node_bytes * 500 * 2);
}

TEST_CASE("collect gives back what a spike has left") {
    Rig rig(with_workers(0, 1, 0));
    {
        Ballast spike(rig.m);
        while (spike.bytes < 24 * mib) REQUIRE(spike.add(4 * mib));
    }
    rig.m.collect();
    CHECK(rig.heap.stats().committed_bytes <= 10 * mib);
}

TEST_CASE("objects that slide in a full collection go around those that are pinned") {
    Stepped rig(8 * mib);
    Thread& m = rig.m;
    const Root all(m, m.nodes(20'000));
    m.collect();
    std::vector<Heap::Pin> pins;
    for (std::size_t i = 0; i < 20'000; ++i) {
        if (i % 200 == 100) pins.emplace_back(m, m.load(items(all)[i]));
        if (i % 2 == 1) m.store(items(all)[i], null);
    }
    m.collect();
    for (std::size_t i = 0; i < pins.size(); ++i) CHECK(id_of(pins[i].get()) == 200 * i + 101);
    for (std::size_t i = 0; i < 20'000; i += 2) REQUIRE(id_of(m.load(items(all)[i])) == i + 1);
}

}  // namespace test
