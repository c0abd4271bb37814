// A small old table that is rewritten all the time with references to old objects.
#pragma once

#include "workloads.hpp"

namespace workloads {

/// Each record is made together with three objects that die in middle age, so old regions keep
/// becoming candidates for evacuation. The table's few cards point into those, and so need refining
/// again and again.
template <class R>
std::uint64_t hot_cards(R& r, Size size, Stalls& stalls) {
    constexpr std::uint32_t words = 15;
    constexpr std::uint32_t table_slots = 14'000;
    const std::uint32_t kept = 600'000 * size.live;
    Random random(size.seed);
    typename R::Root table(r, r.make(table_slots, 0));
    typename R::Root records(r, r.make(kept, 0));
    typename R::Root companions(r, r.make(kept, 0));
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < 6 * kept; ++i) {
        if (i == kept) stalls.start();
        Object* record = r.make(0, words);
        r.word(record, 0, 0) = i;
        r.store(records.get(), i % kept, record);
        for (std::uint32_t companion = 0; companion < 3; ++companion) {
            Object* made = r.make(0, words);
            r.store(companions.get(), (3 * i + companion) % kept, made);
        }
        if (i < kept) continue;
        // A run of records whose companions have died.
        const std::uint32_t first = i + 1 + random.below(kept / 2);
        for (std::uint32_t store = 0; store < 32; ++store) {
            r.store(table.get(), random.below(table_slots),
                    r.load(records.get(), (first + store) % kept));
        }
        if (Object* seen = r.load(table.get(), i % table_slots)) sum += r.word(seen, 0, 0);
        if (i % 16 == 0) stalls.tick();
    }
    return sum;
}

}  // namespace workloads
