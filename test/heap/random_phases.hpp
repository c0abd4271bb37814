// Loads that run beside the random programs, and the bounds on memory that the shadow can check.
#pragma once

#include <random>

#include "random_program.hpp"

namespace test {

/// Objects that the shadow does not know, in a list.
class Ballast {
public:
    explicit Ballast(Thread& m) : m_(m), head_(m, null) {}

    /// Returns false if the heap is full.
    bool add(std::size_t object_bytes) {
        object_bytes = rounded(std::max<std::size_t>(object_bytes, 64));
        auto* link = m_.try_allocate<Array<Model::Entry>>(static_cast<std::uint64_t>(Kind::ballast),
                                                          object_bytes);
        if (link == nullptr) return false;
        link->id = object_bytes;
        link->length = 1;
        m_.init(link->items()[0].key, head_.get());
        head_.set(Model::reference(link));
        bytes += static_cast<std::size_t>(link->id);
        return true;
    }

    /// Keeps one in every `interval`.
    void thin(std::size_t interval) {
        bytes = 0;
        for (Value kept = head_.get(); kept != null; kept = m_.load(next(kept))) {
            bytes += static_cast<std::size_t>(id_of(kept));
            Value after = m_.load(next(kept));
            for (std::size_t i = 1; i < interval && after != null; ++i)
                after = m_.load(next(after));
            m_.store(next(kept), after);
        }
    }

    std::size_t bytes = 0;

private:
    static Slot& next(Value link) { return items<Model::Entry>(link)[0].key; }

    Thread& m_;
    Root head_;
};

enum class Load { none, spike, shifting_sizes, idle, many_threads, count };

/// It takes at most a quarter of the heap.
inline void run_load(Load load, Rig& rig, Thread& m, const std::function<void(unsigned)>& program) {
    const std::size_t most = rig.heap.stats().max_bytes / 4;
    Ballast ballast(m);
    if (load == Load::spike) {
        while (ballast.bytes < most) REQUIRE(ballast.add(most / 40));
    } else if (load == Load::shifting_sizes) {
        for (std::size_t bytes = 500; bytes < 50'000; bytes *= 9, ballast.thin(8)) {
            while (ballast.bytes < std::min(most / 4, mib)) REQUIRE(ballast.add(bytes));
        }
    } else if (load == Load::idle) {
        for (int check = 0; check < 6; ++check) rig.os.advance_clock(6s), m.finish_cycle();
    } else if (load == Load::many_threads) {
        m.blocked([&] { on_threads(24, program); });
    }
}

/// Right after a collection, with nothing live but what the shadow knows.
inline void check_committed(const Rig& rig, const tc::HeapOptions& options, const Footprint& live) {
    const std::size_t committed = rig.heap.stats().committed_bytes;
    CHECK(committed <= options.max_bytes);
    CHECK(committed <= std::max(options.min_bytes, 3 * live.bytes + live.waste + 10 * mib));
}

/// `OutOfMemory` means full. A test's regions are only a few pages, so sizes near theirs are left
/// out.
inline void check_filling(Rig& rig, const Footprint& live, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    Ballast ballast(rig.m);
    while (ballast.add(static_cast<std::size_t>(random() % 16 == 0 ? 60'000 + random() % 60'000
                                                                   : random() % 1000))) {
    }
    CHECK(ballast.bytes + live.bytes + live.waste >= rig.heap.stats().max_bytes / 100 * 85);
}

}  // namespace test
