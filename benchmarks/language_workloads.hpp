// The reference workloads shaped like programs in a high-level language. See docs/benchmarks.md.
#pragma once

#include "workloads.hpp"

namespace workloads {

// Copies the path to `key`, so that older versions stay as they were.
template <class R>
Object* with_leaf(R& r, Object* node, int depth, std::uint32_t key, std::uint64_t value) {
    if (depth == 0) {
        Object* leaf = r.make(0, 14);
        r.word(leaf, 0, 0) = value;
        return leaf;
    }
    const typename R::Root old(r, node);
    const typename R::Root child(r, with_leaf(r, node != nullptr ? r.load(node, key & 15) : nullptr,
                                              depth - 1, key >> 4, value));
    Object* copy = r.make(16, 0);
    for (std::uint32_t i = 0; i < 16; ++i) {
        r.init(copy, i,
               i == (key & 15)        ? child.get()
               : old.get() != nullptr ? r.load(old.get(), i)
                                      : nullptr);
    }
    return copy;
}

// A persistent trie updated by path copying, whose last 4,096 versions are kept.
template <class R>
std::uint64_t persistent(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    typename R::Root versions(r, r.make(4096, 0));
    typename R::Root root(r, nullptr);
    for (std::uint32_t key = 0; key < 1 << 20; ++key) {
        root.set(with_leaf(r, root.get(), 5, key, key));
    }
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 2'500'000 * size.live; ++i) {
        root.set(with_leaf(r, root.get(), 5, random.below(1 << 20), i));
        r.store(versions.get(), i % 4096, root.get());
        Object* node = root.get();
        for (std::uint32_t key = random.below(1 << 20), d = 0; d < 5; ++d, key >>= 4) {
            node = r.load(node, key & 15);
        }
        sum += r.word(node, 0, 0);
        if (i % 16 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

// Vectors of boxes that grow by doubling and then replace an older one.
template <class R>
std::uint64_t vectors(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t count = 160 * size.live;
    typename R::Root table(r, r.make(count, 0));
    std::uint64_t sum = 0;
    const auto replace = [&](std::uint32_t slot) {
        const std::uint32_t length = 1 + random.below(64'000);
        std::uint32_t capacity = 4;
        typename R::Root items(r, r.make(capacity, 0));
        for (std::uint32_t i = 0; i < length; ++i) {
            if (i == capacity) {
                Object* larger = r.make(capacity *= 2, 0);
                for (std::uint32_t j = 0; j < i; ++j) r.init(larger, j, r.load(items.get(), j));
                items.set(larger);
            }
            Object* box = r.make(0, 1);
            r.word(box, 0, 0) = i + length;
            r.store(items.get(), i, box);
            if (i % 256 == 0) stalls.tick();
        }
        if (Object* old = r.load(table.get(), slot)) sum += r.word(r.load(old, 0), 0, 0);
        r.store(table.get(), slot, items.get());
    };
    for (std::uint32_t i = 0; i < count; ++i) replace(i);
    stalls = {};
    stalls.start();
    for (std::uint32_t i = 0; i < 2500 * size.live; ++i) replace(random.below(count));
    stalls.tick();
    return sum;
}

// An ordinary script: 6 MiB live, and nearly everything dies young.
template <class R>
std::uint64_t script(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    typename R::Root table(r, r.make(16'384, 0));
    std::uint64_t sum = 0;
    stalls.start();
    for (std::uint32_t i = 0; i < 12'000'000 * size.live; ++i) {
        sum += temporaries(r, i, 20);
        if (i % 16 == 0) {
            Object* tree = build_tree(r, 3, stalls);
            r.store(table.get(), random.below(16'384), tree);
            stalls.tick();
        }
    }
    stalls.tick();
    return sum;
}

}  // namespace workloads
