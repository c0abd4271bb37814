// The weak table and the weak-keyed map.
#pragma once

#include "fixture.hpp"

namespace test {

using Table = tc::WeakTable<Heap>;
using Map = tc::WeakMap<Encoding>;

/// Nodes stand for symbols, and their ids for names. Every three share a hash.
inline Value intern(Thread& m, Table& table, std::uint64_t name) {
    return table.intern(
        m, name / 3, [&](Value symbol) { return id_of(symbol) == name; },
        [&] { return m.node(name); });
}

inline Value new_map(Thread& m) {
    return Model::reference(m.allocate<Map>(static_cast<std::uint64_t>(Kind::weak_map)));
}

TEST_CASE_FIXTURE(Rig, "a weak table keeps one object for each name, and shrinks when they die") {
    Table table(m);
    const Root kept(m, m.array(5000));
    for (std::size_t name = 1; name <= 5000; ++name) {
        const Value symbol = intern(m, table, name);
        m.store(items(kept)[name - 1], symbol);
    }
    const std::size_t full = tc::detail::Access::capacity(table);
    for (std::size_t i = 0; i < 5000; ++i) {
        if (i % 50 != 0) m.store(items(kept)[i], null);
    }
    m.collect();
    CHECK(table.count(m) == 100);
    CHECK(tc::detail::Access::capacity(table) < full / 4);
    for (std::size_t name = 1; name <= 5000; ++name) {
        const auto found =
            table.find(m, name / 3, [&](Value symbol) { return id_of(symbol) == name; });
        REQUIRE(found.value_or(null) == m.load(items(kept)[name - 1]));
    }
    m.fill(items(kept), null);
    m.collect();
    CHECK(tc::detail::Access::capacity(table) == 0);
}

TEST_CASE("a symbol that is interned again at any moment is the one that stays") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Table table(rig.m);
        rig.m.let_die_old(intern(rig.m, table, 7));
        wait();
        const Root symbol(rig.m, intern(rig.m, table, 7));
        rig.m.finish_cycle();
        CHECK(table.count(rig.m) == 1);
        const Value again = intern(rig.m, table, 7);
        CHECK(again == symbol.get());
    });
}

TEST_CASE("threads that intern the same names get the same objects, through many collections") {
    Rig rig(with_workers(2 * mib, 2, 2));
    Table table(rig.m);
    rig.on_mutators(4, [&](Thread& m, unsigned /*index*/) {
        bool same = true;
        for (std::uint64_t round = 0; rig.heap.stats().collections < 20; ++round) {
            const Root symbol(m, intern(m, table, round % 900 + 1));
            round % 128 == 0 ? (void)m.start_collection() : m.churn(200);
            const Value again = intern(m, table, round % 900 + 1);
            same &= again == symbol.get();
        }
        CHECK(same);
    });
    CHECK(rig.live_after_collect() == 0);
    CHECK(table.count(rig.m) == 0);
}

TEST_CASE_FIXTURE(Rig, "a weak map holds a value for as long as its key lives") {
    const Root map(m, new_map(m));
    const Root keys(m, m.nodes(1000));
    const auto key = [&](std::size_t i) { return m.load(items(keys)[i]); };
    CHECK_FALSE(Map::get(m, map.get(), key(0)));
    for (std::size_t i = 0; i < 1000; ++i) {
        const Value value = m.node(5000 + i);
        m.store(left(value), key(i));
        Map::set(m, map.get(), key(i), value);
        m.churn(10'000);
    }
    CHECK(Map::count(m, map.get()) == 1000);
    CHECK(Map::erase(m, map.get(), key(0)));
    CHECK_FALSE(Map::erase(m, map.get(), key(0)));
    Map::set(m, map.get(), key(1), key(2));
    m.fill(items(keys).subspan(10), null);
    m.collect();

    CHECK(Map::count(m, map.get()) == 9);
    CHECK_FALSE(Map::get(m, map.get(), key(0)));
    CHECK(Map::get(m, map.get(), key(1)) == key(2));
    CHECK(id_of(Map::get(m, map.get(), key(9)).value()) == 5009);
    std::uint64_t sum = 0;
    Map::for_each(m, map.get(), [&](Value each, Value /*value*/) { sum += id_of(each); });
    CHECK(sum == 54);

    CHECK_FALSE(Map::get(m, map.get(), null));  // although the dead keys read as zero
    Map::set(m, map.get(), null, key(3));
    m.collect();
    CHECK(Map::get(m, map.get(), null) == key(3));
}

TEST_CASE_FIXTURE(Rig, "a large weak map grows a small table at a time") {
    constexpr std::size_t count = 8000;
    const Root map(m, new_map(m));
    const Root keys(m, m.nodes(count));
    const auto key = [&](std::size_t i) { return m.load(items(keys)[i % count]); };
    std::uint64_t most = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t before = heap.stats().allocated_bytes;
        Map::set(m, map.get(), key(i), key(i + 1));
        most = std::max(most, heap.stats().allocated_bytes - before);
    }
    CHECK(most < 200'000);
    CHECK(Map::count(m, map.get()) == count);
    for (std::size_t i = 0; i < count; ++i) REQUIRE(Map::get(m, map.get(), key(i)) == key(i + 1));
}

TEST_CASE("a weak map whose keys keep dying stays small") {
    Rig rig(with_workers(2 * mib, 2, 1));
    const Root map(rig.m, new_map(rig.m));
    for (std::uint64_t id = 1; id <= 20'000; ++id) {
        const Value key = rig.m.node(id);
        Map::set(rig.m, map.get(), key, key);
        if (id % 500 == 0) rig.m.collect();
    }
    CHECK(rig.live_after_collect() < 100'000);
}

}  // namespace test
