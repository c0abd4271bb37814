// A random program that makes, fills, resizes, enters and drops boxes, beside others like it.
#pragma once

#include <array>
#include <random>
#include <set>

#include "boxes.hpp"

namespace test {

/// What the threads share. A box's places are plain variables, so each has a lock.
struct Board {
    explicit Board(BoxMutator& m) : root(m, m.box(24)) {}

    Heap::GlobalRoot root;
    std::array<std::atomic<bool>, 64> locks{};
};

class RandomBoxes {
public:
    RandomBoxes(BoxMutator& mutator, Board& board, std::uint64_t seed)
        : m_(mutator), board_(board), random_(seed) {}

    void run(std::size_t operations) {
        while (operations-- != 0) {
            switch (below(16)) {
            case 0: resize(); break;
            case 1: run_coroutine(); break;
            case 2: relink(); break;
            case 3: m_.churn(below(4000)); break;
            case 4:
            case 5:
            case 6:
            case 7: put(pick(), take(pick(), /*clears=*/below(4) != 0)); break;
            default: {
                Box* made = make();
                if (below(2) == 0) put(made, pick());
                put(pick(), made);
            }
            }
            m_.poll();
        }
    }

private:
    std::size_t below(std::size_t bound) { return static_cast<std::size_t>(random_() % bound); }
    std::size_t any_count() { return 2 * (below(100) == 0 ? 1500 : 1 + below(4)); }

    /// Does nothing if another thread has the box.
    void with(Box* box, const auto& action) {
        std::atomic<bool>& lock =
            board_.locks[static_cast<std::size_t>(box->id % board_.locks.size())];
        if (lock.exchange(true, std::memory_order_acquire)) return;
        action();
        lock.store(false, std::memory_order_release);
    }

    /// The ends of a long array lie in different parts of its scan.
    std::size_t any_index(const Box* box) {
        return below(2) == 0 ? below(std::min<std::size_t>(box->count, 24)) : box->count - 1;
    }

    Box* make() {
        return m_.box(any_count(), below(3) == 0 ? Hold{below(4)} : Hold::strong,
                      below(100) == 0 ? 20'000 : sizeof(Box) + 8 * below(40), below(10) == 0);
    }

    Box* take(Box* from, bool clears) {
        Box* item = nullptr;
        with(from, [&] {
            const std::size_t index = any_index(from);
            item = m_.get(from, index);
            if (clears) m_.put(from, index, nullptr);
        });
        return item;
    }

    void put(Box* into, Box* item) {
        with(into, [&] { m_.put(into, any_index(into), item); });
    }

    Box* pick() {
        Box* box = board_.root.get(m_);
        for (std::size_t depth = below(7); depth != 0; --depth) {
            Box* next = below(5) == 0 ? m_.load(box->slot) : take(box, /*clears=*/false);
            if (next != nullptr) box = next;
        }
        return box;
    }

    void resize() {
        Box* box = pick();
        if (box->id != 1) with(box, [&] { m_.open(box), m_.resize(box, any_count()); });
    }

    /// Between a slot and a raw pointer.
    void relink() {
        Box* box = pick();
        Box* other = pick();
        with(box, [&] {
            m_.open(box);
            m_.store(box->slot, std::exchange(box->raw, other));
        });
    }

    /// Its stack is written across safepoints with no barrier, and nothing else may keep it alive.
    void run_coroutine() {
        Box* coroutine = m_.box(8);
        Wide* stack = coroutine->items;
        m_.enter(coroutine);
        for (std::size_t turn = 0; turn < 12; ++turn) {
            Box* value = below(2) == 0 ? make() : take(pick(), /*clears=*/true);
            stack[below(8)] = {value, value != nullptr ? value->id : 0};
            m_.churn(below(1000));
            for (const Wide& held : std::span(stack, 8)) {
                tc::engine::require(held.id == 0 || held.box->id == held.id,
                                    "a stack has lost its object");
            }
        }
        put(pick(), static_cast<Box*>(m_.leave()));
    }

    BoxMutator& m_;
    Board& board_;
    std::mt19937_64 random_;
};

inline void add_held(BoxMutator& m, Box* box, std::set<Box*>& reached) {
    m.open(box);
    for (Box* next : {box->raw, m.load(box->slot)}) reached.insert(next != nullptr ? next : box);
    for (std::size_t i = 0; i < box->count; ++i) {
        if (box->items[i].id == 0) continue;
        Box* key = box->items[i & ~std::size_t{1}].box;
        const bool has_live_key = i % 2 == 1 && (key == nullptr || reached.contains(key));
        Box* item = m.get(box, i);
        if (box->hold == Hold::strong || (box->hold == Hold::pairs && has_live_key))
            reached.insert(item);
    }
}

/// With no other mutator: exactly those boxes are left that the board leads to without a weak
/// place.
inline void check_survivors(Rig& rig, Board& board) {
    rig.m.collect();
    std::set<Box*> reached{board.root.get(rig.m)};
    for (std::size_t before = 0; std::exchange(before, reached.size()) != reached.size();) {
        for (Box* box : reached) add_held(rig.m, box, reached);
    }
    REQUIRE(rig.ledger.alive() == reached.size());
    std::size_t bytes = 0;
    for (const Box* box : reached) bytes += box->count * sizeof(Wide);
    REQUIRE(rig.heap.stats().external_bytes == bytes);
}

inline tc::HeapOptions any_options(std::mt19937_64& random) {
    return {
        .max_bytes = 32 * mib,
        .soft_limit_bytes = mib / 4 << random() % 3,
        .on_soft_limit = [](const tc::OutOfMemory& error) { return error.limit_bytes() + mib / 8; },
        .pause_workers = 1 + random() % 3,
        .concurrent_workers = has_background ? random() % 3 : 0,
        .pause_goal = std::chrono::microseconds(100 << random() % 8)};
}

/// One thread's share of a race: its program, with collections of each kind in between.
inline void race(Rig& rig, Board& board, std::uint64_t seed, std::size_t turns) {
    BoxMutator m(rig.heap);
    RandomBoxes program(m, board, seed);
    for (std::mt19937_64 random(~seed); turns != 0; --turns) {
        program.run(10);
        if (random() % 12 == 0) m.start_collection();
        if (random() % 16 == 0) m.collect_young();
        if (random() % 2 == 0) m.step(std::chrono::microseconds(random() % 200));
    }
}

}  // namespace test
