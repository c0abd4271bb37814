// The containers and closures of collected classes.
#pragma once

#include <numeric>
#include <unordered_map>

#include "class_tests.hpp"

namespace test {

static_assert(std::contiguous_iterator<gc::Vector<gc::Member<Item>>::iterator>);
static_assert(std::forward_iterator<gc::HashMap<gc::WeakMember<Item>, int>::iterator>);
static_assert(std::forward_iterator<gc::HashSet<int>::const_iterator>);

TEST_CASE_FIXTURE(Rig, "a Vector does what a std::vector does, at any moment of a cycle") {
    struct Row {
        void trace(gc::Visitor& visit) const { visit(item, rest); }

        std::string name;
        gc::Member<Item> item;
        gc::Vector<gc::Member<Item>> rest;
    };
    struct Table : gc::Collected {
        void trace(gc::Visitor& visit) const { visit(rows); }
        gc::Vector<Row> rows;
    };
    const gc::Persistent<Table> table = gc::make<Table>();
    gc::Vector<Row>& rows = table->rows;
    std::vector<std::string> names;
    std::mt19937_64 random(1);
    aside([&] {
        for (int turn = 0; turn < 3000; ++turn) {
            const auto at = static_cast<std::ptrdiff_t>(random() % (names.size() + 1));
            if (random() % 5 < 3) {
                Item* item = gc::make<Item>();
                names.insert(names.begin() + at, item->text);
                rows.insert(rows.begin() + at, {item->text, item, {gc::make<Item>(), item}});
            } else if (at != std::ssize(names)) {
                names.erase(names.begin() + at);
                rows.erase(rows.begin() + at);
            }
            if (turn % 500 == 0) {
                std::ranges::sort(names), std::ranges::sort(rows, {}, &Row::name),
                    rows.shrink_to_fit();
            }
            if (turn % 70 == 0)
                turn % 140 == 0 ? heap.collect_young() : void(heap.start_collection());
            heap.step({});
        }
    });

    heap.collect();
    CHECK(std::ranges::equal(names, rows, {}, {},
                             [](const Row& row) { return row.rest.back()->text; }));
    CHECK(std::ranges::all_of(rows, [](const Row& row) {
        return row.item->is_intact() && row.rest.front()->is_intact();
    }));
    CHECK(census.alive() <= 2 * (rows.size() + strays));
    rows.clear();
    heap.collect();
    CHECK(census.alive() <= 2 * strays);
}

TEST_CASE_FIXTURE(Rig, "a Vector copies, compares, and destroys its elements") {
    gc::Vector<int> numbers(5, 7);
    std::iota(numbers.rbegin(), numbers.rend(), 0);
    numbers.push_back(numbers[0]);
    gc::Vector<int> copy = numbers;
    CHECK(gc::erase(copy, 4) == 2);
    copy.pop_back();
    CHECK(copy == gc::Vector<int>{3, 2, 1});
    copy.swap(numbers);
    CHECK(copy.at(5) == 4);
    CHECK_THROWS_AS(copy.at(6), std::out_of_range);
    CHECK_THROWS_AS(copy.reserve(SIZE_MAX / 2), tricolor::OutOfMemory);
    CHECK(copy.size() == 6);

    gc::Vector<Ticket> tickets(9);
    tickets.resize(100);
    tickets.resize(30);
    CHECK(census.alive() == 30);
}

TEST_CASE_FIXTURE(Rig, "a HashMap does what a std::unordered_map does") {
    gc::HashMap<int, gc::Member<Item>> map;
    std::unordered_map<int, std::size_t> ids;
    std::mt19937_64 random(1);
    for (int turn = 0; turn < 20'000; ++turn) {
        const int key = static_cast<int>(random() % 900) << 16;
        if (random() % 3 == 0) REQUIRE(map.erase(key) == ids.erase(key));
        Item* item = gc::make<Item>();
        REQUIRE(map.insert_or_assign(key + turn % 2, item).second ==
                ids.insert_or_assign(key + turn % 2, item->ticket.id).second);
        if (turn % 3000 == 0) heap.collect_young();
    }
    for (auto entry = map.begin(); entry != map.end();)
        entry = entry->first % 2 == 0 ? std::next(entry) : map.erase(entry);
    std::erase_if(ids, [](const auto& entry) { return entry.first % 2 != 0; });
    const gc::HashMap<int, gc::Member<Item>> copy = std::exchange(map, {});
    heap.collect();
    CHECK(copy.size() == ids.size());
    CHECK(std::ranges::distance(decltype(map)(copy)) == std::ssize(ids));
    for (const auto& [key, item] : copy)
        REQUIRE((item->is_intact() && item->ticket.id == ids.at(key)));
    CHECK_THROWS_AS(copy.at(1), std::out_of_range);
}

TEST_CASE_FIXTURE(Rig, "containers of Members work with the algorithms") {
    Item* item = gc::make<Item>();
    gc::Vector<gc::Member<Item>> items;
    items.assign(3, gc::make<Widget>());
    items[1] = item;
    CHECK(std::ranges::find(items, item) == items.begin() + 1);
    std::ranges::sort(items);
    CHECK(std::is_sorted(items.begin(), items.end()));
    gc::HashSet<gc::Member<Item>> set;
    set.insert(items.begin(), items.end());
    CHECK(gc::erase_if(set, [&](Item* one) { return one != item; }) == 1);
    CHECK(set == gc::HashSet<gc::Member<Item>>{item});
    CHECK(set != gc::HashSet<gc::Member<Item>>());
}

TEST_CASE_FIXTURE(Rig, "a large table is copied, and drained from its beginning") {
    gc::HashSet<int> all;
    for (int i = 0; i < 300'000; ++i) all.insert(i);
    gc::HashSet<int> work = all;
    long sum = 0;
    for (; !work.empty(); work.erase(work.begin())) sum += *work.begin() % 2;
    CHECK(sum == 150'000);

    gc::HashMap<int, std::unique_ptr<int>> owners;
    CHECK(*owners.insert({1, std::make_unique<int>(7)}).first->second == 7);
    gc::Member<Item> member = gc::make<Item>();
    member = {};
    CHECK_FALSE(member);
}

TEST_CASE_FIXTURE(Rig, "weak keys are ephemerons") {
    gc::HashMap<gc::WeakMember<Item>, gc::Member<Item>> chain;
    gc::HashSet<gc::WeakMember<Holder>> seen;
    gc::Persistent<Item> first;
    aside([&] {
        Item* key = first = gc::make<Item>();
        for (int i = 0; i < 300; ++i) {
            chain[key] = gc::make<Item>(key);  // which refers back to its key
            key = chain.at(key);
            Widget* unrelated = gc::make<Widget>();
            chain.emplace(unrelated, gc::make<Item>(unrelated));
            seen.insert(unrelated);
        }
    });
    heap.collect();
    aside([&] {
        CHECK(chain.size() >= 300);
        CHECK(chain.size() <= 300 + strays);
        CHECK(seen.size() <= strays);
        CHECK(chain.contains(first));
        for (const auto& [key, value] : chain) REQUIRE((value->next == key && value->is_intact()));
    });
    CHECK(census.alive() <= 301 + 2 * strays);
}

TEST_CASE_FIXTURE(Rig, "a Function traces what it captures, as that changes") {
    gc::Vector<gc::Function<Item*(Item*)>> closures;
    aside([&] {
        for (int i = 0; i < 20; ++i) {
            Holder* holder = gc::make<Widget>();
            closures.push_back([holder, ticket = Ticket()](Item*) { return holder->self(); });
            closures.push_back([items = gc::Vector<gc::Member<Item>>{gc::make<Item>()}](Item*) {
                return items[0].get();
            });
            closures.push_back([this, held = gc::make<Item>()](Item* next) mutable {
                std::swap(held, next);
                heap.collect_young();
                return next;
            });
            closures.push_back(
                [weak = gc::WeakMember<Item>(gc::make<Item>())](Item*) { return weak.get(); });
        }
    });
    for (int round = 0; round < 3; ++round) {
        heap.collect();
        std::size_t results = 0;
        for (const auto& closure : closures) {
            const Item* result = closure(gc::make<Item>());
            results += result != nullptr && result->is_intact() ? 1U : 0U;
        }
        CHECK((results >= 60 && results <= 60 + strays));
    }
    closures.clear();
    heap.collect();
    CHECK(census.alive() <= 2 * strays);
    CHECK_THROWS_AS(gc::Function<void()>()(), std::bad_function_call);
}

}  // namespace test
