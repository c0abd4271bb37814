// A cache of weakly held values, half of which are also held strongly.
#pragma once

#include "workloads.hpp"

namespace workloads {

// Beyond what workloads.hpp asks for, a runtime offers:
//   Object* make_weak(slots)                 an array of weak references, all null
//   Object* load_weak(array, slot)
//   void store_weak(array, slot, value)

/// Each insertion looks at the entry that it replaces. The checksum covers the strongly held ones;
/// how many of the others were found cleared depends on the collector, and goes into `cleared`.
template <class R>
std::uint64_t weak(R& r, Size size, Stalls& stalls, std::uint64_t& cleared) {
    Random random(size.seed);
    const std::uint32_t slots = 2'000'000 * size.live;
    typename R::Root cache(r, r.make_weak(slots));
    typename R::Root strong(r, r.make(slots / 2, 0));
    const auto insert = [&](std::uint32_t slot, std::uint64_t id) {
        Object* value = r.make(0, 8);
        for (std::uint32_t i = 0; i < 8; ++i) r.word(value, 0, i) = id + i;
        r.store_weak(cache.get(), slot, value);
        if (slot % 2 == 0) r.store(strong.get(), slot / 2, value);
    };
    for (std::uint32_t slot = 0; slot < slots; ++slot) insert(slot, slot);
    stalls.start();
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 20'000'000 * size.live; ++i) {
        const std::uint32_t slot = random.below(slots);
        Object* old = r.load_weak(cache.get(), slot);
        if (old == nullptr) {
            ++cleared;
        } else if (slot % 2 == 0) {
            sum += r.word(old, 0, 7);
        }
        insert(slot, i);
        if (i % 32 == 0) stalls.tick();
    }
    stalls.tick();
    return sum;
}

}  // namespace workloads
