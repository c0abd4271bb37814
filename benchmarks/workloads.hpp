// Workloads, written once over a small runtime interface. See docs/benchmarks.md.
// Five of the eight reference workloads are here, and three in language_workloads.hpp.
#pragma once

#include <algorithm>
#include <array>

#include <cstddef>
#include <cstdint>

#include "stalls.hpp"

namespace workloads {

// Every object: this header, then `refs` reference slots, then `words` data words.
struct Object {
    std::uint32_t refs;
    std::uint32_t words;
};

// A runtime R, one per mutator thread, offers:
//   Object* make(refs, words)        slots are null; may collect, so only Roots survive it
//   Object* load(object, slot)
//   void store(object, slot, value)
//   void init(object, slot, value)   first store into the object that make() has just returned
//   uint64_t& word(object, refs, i)  data word i of an object with `refs` slots
//   void collect()                   one full collection
//   R::Root(runtime, object)         scoped root, with get() and set()

class Random {  // SplitMix64
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}
    std::uint64_t next() {
        std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }
    std::uint32_t below(std::uint64_t bound) {
        return static_cast<std::uint32_t>(((next() >> 32) * bound) >> 32);
    }

private:
    std::uint64_t state_;
};

struct Size {
    std::uint32_t live = 1;  // multiplies live data and work
    std::uint64_t seed = 1;
};

template <class R>
Object* build_tree(R& r, int depth, Stalls& stalls) {
    if (depth == 0) return r.make(2, 0);
    if (depth == 8) stalls.tick();
    typename R::Root left(r, build_tree(r, depth - 1, stalls));
    typename R::Root right(r, build_tree(r, depth - 1, stalls));
    Object* node = r.make(2, 0);
    r.init(node, 0, left.get());
    r.init(node, 1, right.get());
    return node;
}

template <class R>
std::uint64_t count_tree(R& r, Object* node, int depth, Stalls& stalls) {
    if (depth == 8) stalls.tick();
    Object* left = r.load(node, 0);
    if (left == nullptr) return 1;
    return 1 + count_tree(r, left, depth - 1, stalls) +
           count_tree(r, r.load(node, 1), depth - 1, stalls);
}

template <class R>
std::uint64_t trees(R& r, Size size, Stalls& stalls) {
    typename R::Root kept(r, r.make(size.live, 0));
    for (std::uint32_t i = 0; i < size.live; ++i) {
        Object* tree = build_tree(r, 21, stalls);
        r.store(kept.get(), i, tree);
    }
    stalls = {};
    stalls.start();
    std::uint64_t sum = 0;
    for (int depth = 4; depth <= 20; depth += 4) {
        for (std::uint64_t i = 0; i < std::uint64_t{size.live} << (25 - depth); ++i) {
            sum += count_tree(r, build_tree(r, depth, stalls), depth, stalls);
            if (i % 16 == 0) stalls.tick();
        }
    }
    stalls.tick();
    Stalls untimed;
    for (std::uint32_t i = 0; i < size.live; ++i) {
        sum += count_tree(r, r.load(kept.get(), i), 21, untimed);
    }
    return sum;
}

// Top-down splay of `key` to the root. Nodes: left, right, payload; key. Allocates nothing.
template <class R>
Object* splay_to(R& r, Object* node, Object* scratch, std::uint64_t key) {
    std::array<Object*, 2> tail{scratch, scratch};
    r.store(scratch, 0, nullptr);
    r.store(scratch, 1, nullptr);
    while (r.word(node, 3, 0) != key) {
        const std::uint32_t side = key > r.word(node, 3, 0) ? 1 : 0;
        Object* child = r.load(node, side);
        if (child == nullptr) break;
        if (r.word(child, 3, 0) != key && (key > r.word(child, 3, 0) ? 1U : 0U) == side) {
            r.store(node, side, r.load(child, 1 - side));
            r.store(child, 1 - side, node);
            node = child;
            child = r.load(node, side);
            if (child == nullptr) break;
        }
        r.store(tail[side], side, node);
        tail[side] = node;
        node = child;
    }
    r.store(tail[1], 1, r.load(node, 0));
    r.store(tail[0], 0, r.load(node, 1));
    r.store(node, 0, r.load(scratch, 1));
    r.store(node, 1, r.load(scratch, 0));
    return node;
}

template <class R>
std::uint64_t splay(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    typename R::Root scratch(r, r.make(3, 1));
    typename R::Root root(r, r.make(3, 1));
    r.word(root.get(), 3, 0) = 0;
    const auto insert = [&] {
        const std::uint64_t key = (random.next() >> 2) + 1;
        typename R::Root payload(r, build_tree(r, 5, stalls));
        Object* node = r.make(3, 1);
        r.word(node, 3, 0) = key;
        r.init(node, 2, payload.get());
        Object* top = splay_to(r, root.get(), scratch.get(), key);
        const std::uint32_t side = key > r.word(top, 3, 0) ? 1 : 0;
        r.store(node, 1 - side, top);
        r.store(node, side, r.load(top, side));
        r.store(top, side, nullptr);
        root.set(node);
    };
    for (std::uint32_t i = 0; i < 100'000 * size.live; ++i) insert();
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 1'500'000 * size.live; ++i) {
        insert();
        const std::uint64_t key = (random.next() >> 2) + 1;
        Object* victim = splay_to(r, root.get(), scratch.get(), key);
        sum += r.word(victim, 3, 0) + (r.load(victim, 2) != nullptr ? 1 : 0);
        Object* rest = r.load(victim, 1);
        if (Object* left = r.load(victim, 0)) {
            left = splay_to(r, left, scratch.get(), ~std::uint64_t{0} >> 1);
            r.store(left, 1, rest);
            rest = left;
        }
        root.set(rest);
        if (i % 4 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

template <class R>
std::uint64_t ring(R& r, Size size, Stalls& stalls) {
    const std::uint32_t slots = 160'000 * size.live;
    typename R::Root window(r, r.make(slots, 0));
    std::uint64_t sum = 0;
    const auto push = [&](std::uint64_t id) {
        Object* message = r.make(0, 128);
        for (std::uint32_t i = 0; i < 128; ++i) r.word(message, 0, i) = id + i;
        const auto slot = static_cast<std::uint32_t>(id % slots);
        if (Object* old = r.load(window.get(), slot)) sum += r.word(old, 0, 127);
        r.store(window.get(), slot, message);
    };
    std::uint64_t id = size.seed;
    for (std::uint32_t i = 0; i < slots; ++i) push(id++);
    stalls.start();
    for (std::uint32_t i = 0; i < 6'000'000 * size.live; ++i) {
        push(id++);
        if (i % 32 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

// Builds, sums and drops a short list, as the temporaries of one request would be.
template <class R>
std::uint64_t temporaries(R& r, std::uint64_t value, unsigned cells) {
    typename R::Root list(r, nullptr);
    for (unsigned i = 0; i < cells; ++i) {
        Object* cell = r.make(1, 1);
        r.word(cell, 1, 0) = value + i;
        r.init(cell, 0, list.get());
        list.set(cell);
    }
    std::uint64_t sum = 0;
    for (Object* cell = list.get(); cell != nullptr; cell = r.load(cell, 0)) {
        sum += r.word(cell, 1, 0);
    }
    return sum;
}

template <class R>
std::uint64_t cache(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t keys = 1'250'000 * size.live;
    const std::uint32_t buckets = 1'000'003 * size.live;
    typename R::Root table(r, r.make(buckets, 0));
    const auto find = [&](std::uint32_t key) {
        Object* entry = r.load(table.get(), key % buckets);
        while (r.word(entry, 2, 0) != key) entry = r.load(entry, 0);
        return entry;
    };
    const auto put = [&](std::uint32_t key) {
        const std::uint32_t words = 4 + random.below(13);
        Object* value = r.make(0, words);
        for (std::uint32_t i = 0; i < words; ++i) r.word(value, 0, i) = key + words;
        r.store(find(key), 1, value);
    };
    for (std::uint32_t key = 0; key < keys; ++key) {
        Object* entry = r.make(2, 1);  // next, value; key
        r.word(entry, 2, 0) = key;
        r.init(entry, 0, r.load(table.get(), key % buckets));
        r.store(table.get(), key % buckets, entry);
        put(key);
    }
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 12'000'000 * size.live; ++i) {
        const std::uint32_t key = random.below(i % 4 == 0 ? keys : keys / 100);
        if (random.below(5) == 0) put(key);
        sum += temporaries(r, r.word(r.load(find(key), 1), 0, 3), 16);
        if (i % 32 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

// Fills `index` with nodes of `refs` slots whose first four are random edges.
template <class R>
void build_graph(R& r, typename R::Root& index, std::uint32_t nodes, std::uint32_t refs,
                 Random& random) {
    for (std::uint32_t i = 0; i < nodes; ++i) {
        Object* node = r.make(refs, 1);
        r.word(node, refs, 0) = i;
        r.store(index.get(), i, node);
    }
    for (std::uint32_t i = 0; i < nodes; ++i) {
        for (std::uint32_t edge = 0; edge < 4; ++edge) {
            r.store(r.load(index.get(), i), edge, r.load(index.get(), random.below(nodes)));
        }
    }
}

template <class R>
std::uint64_t graph(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t nodes = 1'800'000 * size.live;
    typename R::Root index(r, r.make(nodes, 0));
    build_graph(r, index, nodes, 5, random);
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 5'000'000 * size.live; ++i) {
        Object* label = r.make(0, 2);
        r.word(label, 0, 0) = i;
        Object* node = r.load(index.get(), random.below(nodes));
        Object* other = r.load(index.get(), random.below(nodes));
        if (Object* old = r.load(node, 4)) sum += r.word(old, 0, 0);
        r.store(node, 4, label);
        const std::uint32_t edge = random.below(4);
        sum += r.word(r.load(node, edge), 5, 0);
        r.store(node, edge, other);
        sum += temporaries(r, i, 24);
        if (i % 16 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

// Times five full collections of a heap in which nothing dies.
template <class R>
void collect_five_times(R& r, Stalls& stalls) {
    r.collect();
    r.collect();
    stalls = {};
    stalls.start();
    for (int i = 0; i < 5; ++i) {
        r.collect();
        stalls.tick();
    }
}

template <class R>
std::uint64_t mark_tree(R& r, Size size, Stalls& stalls) {
    typename R::Root kept(r, r.make(size.live, 0));
    for (std::uint32_t i = 0; i < size.live; ++i) {
        Object* tree = build_tree(r, 23, stalls);
        r.store(kept.get(), i, tree);
    }
    collect_five_times(r, stalls);
    Stalls untimed;
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < size.live; ++i) {
        sum += count_tree(r, r.load(kept.get(), i), 23, untimed);
    }
    return sum;
}

template <class R>
std::uint64_t mark_graph(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t nodes = 8'000'000 * size.live;
    typename R::Root root(r, r.make(nodes, 0));
    build_graph(r, root, nodes, 4, random);
    root.set(r.load(root.get(), 0));  // drops the index: only the edges keep nodes alive
    collect_five_times(r, stalls);
    std::uint64_t sum = 0;
    Object* node = root.get();
    for (int i = 0; i < 1'000'000; ++i) {
        node = r.load(node, random.below(4));
        sum += r.word(node, 4, 0);
    }
    return sum;
}

}  // namespace workloads
