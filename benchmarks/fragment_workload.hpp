// Object sizes that shift from phase to phase, while a few objects of each phase survive.
#pragma once

#include "workloads.hpp"

namespace workloads {

/// Each phase tops the live data up to 64 MiB, and then drops seven in eight of its objects. The
/// next phase's objects are nine times as large, so they fit in none of the gaps.
template <class R>
std::uint64_t fragment(R& r, Size size, Stalls& stalls) {
    constexpr std::uint32_t phases = 5;
    const std::uint64_t peak_bytes = std::uint64_t{64} * size.live << 20;
    typename R::Root lists(r, r.make(phases, 0));
    std::uint64_t live_bytes = 0;
    std::uint64_t sum = 0;
    stalls.start();
    for (std::uint32_t phase = 0, bytes = 16; phase < phases; ++phase, bytes *= 9) {
        const std::uint32_t words = bytes / 8 - 2;
        for (std::uint64_t id = size.seed; live_bytes + bytes <= peak_bytes; live_bytes += bytes) {
            Object* object = r.make(1, words);
            if (words != 0) r.word(object, 1, words - 1) = id;
            r.init(object, 0, r.load(lists.get(), phase));
            r.store(lists.get(), phase, object);
            if (++id % 64 == 0) stalls.tick();
        }
        for (Object* kept = r.load(lists.get(), phase); kept != nullptr; kept = r.load(kept, 0)) {
            Object* next = r.load(kept, 0);
            for (int dropped = 0; dropped < 7 && next != nullptr; ++dropped, live_bytes -= bytes) {
                next = r.load(next, 0);
            }
            r.store(kept, 0, next);
            stalls.tick();
        }
    }
    for (std::uint32_t phase = 0, bytes = 16; phase < phases; ++phase, bytes *= 9) {
        for (Object* kept = r.load(lists.get(), phase); kept != nullptr; kept = r.load(kept, 0)) {
            sum += bytes == 16 ? 1 : r.word(kept, 1, bytes / 8 - 3);
        }
    }
    return sum;
}

}  // namespace workloads
