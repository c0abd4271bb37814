// Random programs of collected classes, on several threads, against a shadow of what they store.
#pragma once

#include <map>
#include <random>

#include "counted.hpp"

namespace test {

/// One of each way to hold an item. `shadow` has the ids of those that are strongly held.
struct Shelf : gc::Collected {
    enum Way { member, mixin, element, mapped, captured, ephemeron, weak_element, ways };
    static constexpr std::size_t places = 6;

    /// It allocates while its fields are its only references.
    explicit Shelf(std::size_t garbage) {
        for (std::size_t i = 0; i < places; ++i) {
            keys[i] = gc::make<Item>();
            churn(garbage);
        }
    }

    void trace(gc::Visitor& visit) const {
        visit(keys, members, mixins, elements, map, closures, by_key, weak_set);
    }

    void put(Way way, std::size_t i, Item* item) {
        shadow.erase({way, i});
        if (item != nullptr && way != weak_element) shadow[{way, i}] = item->ticket.id;
        if (way == member) members[i] = item;
        if (way == mixin) mixins[i] = gc::make<Widget>(), mixins[i]->held = item;
        if (way == element)
            elements.resize(std::max(elements.size(), 40 * i + 1)), elements[40 * i] = item;
        if (way == mapped) {
            item != nullptr ? void(map[std::to_string(i)] = item)
                            : void(map.erase(std::to_string(i)));
        }
        if (way == captured) {
            closures[i] = [item, text = std::to_string(i)] {
                return text.empty() ? nullptr : item;
            };
        }
        if (way == ephemeron) by_key[keys[i]] = {item, item};
        if (way == weak_element && item != nullptr) weak_set.insert(item);
    }

    Item* get(Way way, std::size_t i) {
        if (way == weak_element) {
            return weak_set.empty() || weak_set.begin() == weak_set.end() ? nullptr
                                                                          : first_of(weak_set);
        }
        const auto expected = shadow.find({way, i});
        if (expected == shadow.end()) return nullptr;
        Item* item = way == member     ? members[i].get()
                     : way == mixin    ? mixins[i]->held.get()
                     : way == element  ? elements[40 * i].get()
                     : way == mapped   ? map.at(std::to_string(i)).get()
                     : way == captured ? closures[i]()
                                       : by_key.at(keys[i]).back().get();
        require(item->ticket.id == expected->second,
                "a field holds another object than it was given");
        return item;
    }

    static Item* first_of(const auto& set) {
        for (Item* item : set) return item;
        return nullptr;
    }

    gc::Mutex mutex;
    std::map<std::pair<Way, std::size_t>, std::size_t> shadow;
    std::array<gc::Member<Item>, places> keys, members;
    std::array<gc::Member<Holder>, places> mixins;
    gc::Vector<gc::Member<Item>> elements;
    gc::HashMap<std::string, gc::Member<Item>> map;
    std::array<gc::Function<Item*()>, places> closures;
    gc::HashMap<gc::WeakMember<Item>, gc::Vector<gc::Member<Item>>> by_key;
    gc::HashSet<gc::WeakMember<Item>> weak_set;
};

struct Shelves : gc::Collected {
    Shelves() {
        for (auto& shelf : all) shelf = gc::make<Shelf>(0U);
    }
    void trace(gc::Visitor& visit) const { visit(all); }

    std::array<gc::Member<Shelf>, 5> all;
};

struct Thrower : Item {
    explicit Thrower(Item* first) : Item(first) { throw std::runtime_error("from a constructor"); }
};

inline void run_random_classes(gc::Heap& heap, const gc::Persistent<Shelves>& shelves,
                               std::uint64_t seed, std::size_t operations) {
    const gc::Attached attached(heap);
    std::mt19937_64 random(seed);
    const auto below = [&](std::size_t bound) {
        return static_cast<std::size_t>(random() % bound);
    };
    const auto with_any_place = [&](const auto& action) {
        Shelf* shelf = shelves->all[below(5)];
        const std::lock_guard lock(shelf->mutex);
        action(*shelf, static_cast<Shelf::Way>(below(Shelf::ways)), below(Shelf::places));
    };
    gc::WeakPersistent<Item> watched;
    while (operations-- != 0) {
        Item* item = nullptr;
        with_any_place([&](Shelf& shelf, Shelf::Way way, std::size_t i) {
            item = shelf.get(way, i);
            if (below(2) == 0) shelf.put(way, i, nullptr);
        });
        if (below(8) == 0) item = std::exchange(watched, item);
        churn(below(2000));
        for (const Item* one = item; one != nullptr; one = one->next)
            require(one->is_intact(), "an object was lost");
        switch (below(12)) {
        case 0: item = gc::make<Widget>(item); break;
        case 1: item = gc::make<Aligned>(item); break;
        case 2:
        case 3:
            item = gc::make<Item>(gc::Trailing{below(20) == 0 ? 70'000 : below(300)}, item);
            break;
        case 4: item = gc::make<Item>(); break;
        case 5:
            require(
                !tricolor::engine::completes<std::runtime_error>([&] { gc::make<Thrower>(item); }),
                "it did not throw");
            break;
        case 6:
            if (below(8) == 0) shelves->all[below(5)] = gc::make<Shelf>(below(9000));
            break;
        case 7:
            if (below(8) == 0) below(2) == 0 ? heap.collect_young() : void(heap.start_collection());
            break;
        default: heap.step(std::chrono::microseconds(below(50)));
        }
        with_any_place(
            [&](Shelf& shelf, Shelf::Way way, std::size_t i) { shelf.put(way, i, item); });
    }
}

/// `on_threads(count, body)` runs the programs. Returns how many collections there were.
inline std::uint64_t race_classes(std::uint64_t seed, std::size_t operations,
                                  const auto& on_threads) {
    std::mt19937_64 random(seed);
    const Census census;
    gc::Heap heap(
        {.max_bytes = 64 * mib,
         .soft_limit_bytes = mib << random() % 2,
         .on_soft_limit =
             [](const tricolor::OutOfMemory& error) { return error.limit_bytes() + mib / 2; },
         .pause_workers = 1 + random() % 3,
         .concurrent_workers = random() % 3});
    gc::Persistent<Shelves> shelves;
    aside([&] { shelves = gc::make<Shelves>(); });
    {
        const gc::Blocked blocked;
        on_threads(2 + static_cast<unsigned>(random() % 2), [&](unsigned index) {
            run_random_classes(heap, shelves, seed * 4 + index, operations);
        });
    }
    shelves = nullptr;
    heap.collect();
    return heap.stats().collections;
}

}  // namespace test
