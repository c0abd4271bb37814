// Workloads that are each shaped to defeat one of the collectors' heuristics. See
// docs/benchmarks.md.
#pragma once

#include "workloads.hpp"

namespace workloads {

/// Against whatever is learned from the last few collections: stretches in which nothing survives
/// take turns with stretches in which everything does.
template <class R>
std::uint64_t phases(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t trees = 50'000 * size.live;
    typename R::Root kept(r, r.make(trees, 0));
    std::uint32_t next = 0;
    const auto replace = [&](std::uint32_t count) {
        for (std::uint32_t i = 0; i < count; ++i, ++next) {
            Object* tree = build_tree(r, 6, stalls);
            r.store(kept.get(), next % trees, tree);
            stalls.tick();
        }
    };
    replace(trees);
    stalls = {};
    stalls.start();
    std::uint64_t sum = 0;
    for (int round = 0; round < 12; ++round) {
        for (std::uint32_t i = random.below(1'500'000) * size.live; i != 0; --i) {
            sum += temporaries(r, i, 20);
            if (i % 32 == 0) stalls.tick();
        }
        replace(random.below(2 * std::uint64_t{trees}));
        sum += count_tree(r, r.load(kept.get(), random.below(trees)), 6, stalls);
    }
    return sum;
}

/// Against young collections: a queue whose dead cells still point to their successors. One old
/// cell then keeps all the young ones alive, and a list gives a second worker nothing to do.
template <class R>
std::uint64_t queue(R& r, Size size, Stalls& stalls) {
    typename R::Root head(r, r.make(2, 1));
    typename R::Root tail(r, head.get());
    const auto push = [&](std::uint64_t value) {
        const typename R::Root payload(r, r.make(0, 11));
        r.word(payload.get(), 0, 0) = value;
        Object* cell = r.make(2, 1);
        r.init(cell, 1, payload.get());
        r.store(tail.get(), 0, cell);
        tail.set(cell);
    };
    std::uint64_t value = size.seed;
    for (std::uint32_t i = 0; i < 1'250'000 * size.live; ++i) push(value++);
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 25'000'000 * size.live; ++i) {
        push(value++);
        head.set(r.load(head.get(), 0));
        sum += r.word(r.load(head.get(), 1), 0, 0);
        if (i % 256 == 0) stalls.tick();
    }
    return sum;
}

/// Against cards and remembered sets: nodes are replaced at random, and each is pointed to from all
/// over the heap. Every region is partly dead, and every card points into many.
template <class R>
std::uint64_t mesh(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t count = 500'000 * size.live;
    typename R::Root nodes(r, r.make(count, 0));
    typename R::Root values(r, r.make(count, 0));
    const auto replace_value = [&](std::uint32_t at) {
        Object* value = r.make(0, 7);
        r.word(value, 0, 0) = at;
        r.store(values.get(), at, value);
    };
    const auto replace_node = [&](std::uint32_t at) {
        Object* node = r.make(6, 0);
        for (std::uint32_t edge = 0; edge < 6; ++edge)
            r.init(node, edge, r.load(values.get(), random.below(count)));
        r.store(nodes.get(), at, node);
    };
    for (std::uint32_t i = 0; i < count; ++i) replace_value(i);
    for (std::uint32_t i = 0; i < count; ++i) replace_node(i);
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 8'000'000 * size.live; ++i) {
        replace_value(random.below(count));
        replace_node(random.below(count));
        sum += temporaries(r, r.word(r.load(r.load(nodes.get(), random.below(count)), i % 6), 0, 0),
                           4);
        if (i % 32 == 0) stalls.tick();
    }
    return sum;
}

/// Against holes and whole regions: buffers from 256 bytes to a MiB that die at random, with small
/// objects between them that last longer.
template <class R>
std::uint64_t buffers(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    const std::uint32_t count = 1000 * size.live;
    const std::uint32_t notes = 400'000 * size.live;
    typename R::Root held(r, r.make(count, 0));
    typename R::Root noted(r, r.make(notes, 0));
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 80 * count; ++i) {
        if (i == count) stalls.start();
        const std::uint32_t least = 32U << random.below(12);
        const std::uint32_t words = least + random.below(least);
        Object* buffer = r.make(0, words);
        for (std::uint32_t word = 0; word < words; word += 8) r.word(buffer, 0, word) = i;
        const std::uint32_t slot = i < count ? i : random.below(count);
        if (Object* old = r.load(held.get(), slot)) sum += r.word(old, 0, 0);
        r.store(held.get(), slot, buffer);
        for (int note = 0; note < 20; ++note) {
            Object* made = r.make(0, 5);
            r.store(noted.get(), random.below(notes), made);
        }
        if (i >= count) stalls.tick();
    }
    return sum;
}

/// One frame of `stack`. On the way back it may go down again.
template <class R>
std::uint64_t descend(R& r, std::uint32_t depth, Random& random, Stalls& stalls) {
    if (depth == 0) return 0;
    const typename R::Root first(r, r.make(0, 1));
    r.word(first.get(), 0, 0) = depth;
    const std::array<typename R::Root, 3> others{
        {{r, build_tree(r, 1, stalls)}, {r, first.get()}, {r, r.make(0, 2)}}};
    if (depth % 32 == 0) stalls.tick();
    std::uint64_t sum = temporaries(r, depth, 8) + descend(r, depth - 1, random, stalls);
    if (depth % 32 == 0) stalls.tick();
    if (depth > 2000 && random.below(1000) == 0) sum += descend(r, 2000, random, stalls);
    return sum + r.word(first.get(), 0, 0) + count_tree(r, others[0].get(), 1, stalls);
}

/// Against frozen stacks: up to 120,000 roots, and a depth that keeps rising and falling.
template <class R>
std::uint64_t stack(R& r, Size size, Stalls& stalls) {
    Random random(size.seed);
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 300 * size.live; ++i)
        sum += descend(r, random.below(30'000), random, stalls);
    return sum;
}

}  // namespace workloads
