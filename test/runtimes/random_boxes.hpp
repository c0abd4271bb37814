// A random program that makes, fills, resizes, enters, walks, finalizes and drops boxes.
#pragma once

#include <array>
#include <random>
#include <set>

#include <tricolor/tools/object_walk.hpp>

#include "boxes.hpp"

namespace test {

/// What the threads share. A box's places are plain variables, so each has a lock.
struct Board {
    explicit Board(BoxMutator& m) : root(m, m.box(24)) {}

    Heap::GlobalRoot root;
    std::array<std::atomic<bool>, 64> locks{};
    std::atomic<bool> finalizer_lock = false;
    tc::FinalizerQueue<Heap> finalizers{
        [](Box* box) { return static_cast<std::int64_t>(box->id); }};
    std::atomic<std::size_t> unfinalized = 0;
};

/// The next dead box, or null.
inline Box* finalize_next(BoxMutator& m, Board& board) {
    Box* box = board.finalizers.next(m).value_or(nullptr);
    if (box == nullptr) return nullptr;
    m.require_whole({box, box->id});
    tc::engine::require(std::exchange(box->awaits_finalizer, false), "finalized twice");
    board.unfinalized.fetch_sub(1, std::memory_order_relaxed);
    return box;
}

/// The ids of the live boxes. The visitor allocates, so those that it has yet to see may move.
inline std::set<std::uint64_t> walk(BoxMutator& m) {
    std::set<std::uint64_t> ids;
    tc::for_each_object(m, [&](void* object) {
        Box* box = static_cast<Box*>(object);
        m.require_whole({box, box->id});
        tc::engine::require(ids.insert(box->id).second, "a walk has given a box twice");
        m.churn(box->id % 16 == 0 ? 2000 : 0);
    });
    return ids;
}

class RandomBoxes {
public:
    RandomBoxes(BoxMutator& mutator, Board& board, std::uint64_t seed)
        : m_(mutator), board_(board), random_(seed) {}

    void run(std::size_t operations) {
        while (operations-- != 0) {
            switch (below(17)) {
            case 0: resize(); break;
            case 1: run_coroutine(); break;
            case 2: relink(); break;
            case 3: m_.churn(below(4000)); break;
            case 16: below(8) == 0 ? walk_with_a_new_box() : finalize_some(); break;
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
        try_holding(board_.locks[static_cast<std::size_t>(box->id % board_.locks.size())], action);
    }

    static void try_holding(std::atomic<bool>& lock, const auto& action) {
        if (lock.exchange(true, std::memory_order_acquire)) return;
        action();
        lock.store(false, std::memory_order_release);
    }

    /// The ends of a long array lie in different parts of its scan.
    std::size_t any_index(const Box* box) {
        return below(2) == 0 ? below(std::min<std::size_t>(box->count, 24)) : box->count - 1;
    }

    Box* make() {
        Box* made = m_.box(any_count(), below(3) == 0 ? Hold{below(4)} : Hold::strong,
                           below(100) == 0 ? 20'000 : sizeof(Box) + 8 * below(40), below(10) == 0);
        if (below(8) != 0) return made;
        made->awaits_finalizer = true;
        board_.unfinalized.fetch_add(1, std::memory_order_relaxed);
        m_.register_finalizer(made);
        return made;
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

    /// Some come back to life, and others only hand over what they hold.
    void finalize_some() {
        try_holding(board_.finalizer_lock, [&] {
            for (std::size_t count = below(6); count != 0; --count) {
                Box* dead = finalize_next(m_, board_);
                if (dead != nullptr)
                    put(pick(), below(2) == 0 ? dead : take(dead, /*clears=*/false));
            }
        });
    }

    void walk_with_a_new_box() {
        const Root kept(m_, make());
        const std::set<std::uint64_t> ids = walk(m_);
        tc::engine::require(ids.contains(1) && ids.contains(kept.get()->id),
                            "a walk has missed a box");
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

/// With no other mutator. Each collection's boxes come by rank.
inline void finalize_all(BoxMutator& m, Board& board) {
    for (bool has_found = true; std::exchange(has_found, false);) {
        m.collect();
        std::uint64_t last = UINT64_MAX;
        while (const Box* dead = finalize_next(m, board)) {
            REQUIRE(dead->id < last);
            last = dead->id;
            has_found = true;
        }
    }
}

/// With no other mutator: exactly those boxes are left that the board leads to without a weak
/// place.
inline void check_survivors(Rig& rig, Board& board) {
    finalize_all(rig.m, board);
    std::set<Box*> reached{board.root.get(rig.m)};
    for (std::size_t before = 0; std::exchange(before, reached.size()) != reached.size();) {
        for (Box* box : reached) add_held(rig.m, box, reached);
    }
    REQUIRE(rig.ledger.alive() == reached.size());
    std::size_t bytes = 0;
    std::size_t unfinalized = 0;
    std::set<std::uint64_t> ids;
    for (const Box* box : reached) {
        bytes += box->count * sizeof(Wide);
        unfinalized += box->awaits_finalizer ? 1 : 0;
        ids.insert(box->id);
    }
    REQUIRE(rig.heap.stats().external_bytes == bytes);
    REQUIRE(board.unfinalized.load() == unfinalized);
    REQUIRE(walk(rig.m) == ids);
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
        const bool stops = random() % 8 == 0;
        if (stops) m.stop_collecting();
        program.run(10);
        if (stops) m.restart_collecting();
        if (random() % 12 == 0) m.start_collection();
        if (random() % 16 == 0) m.collect_young();
        if (random() % 2 == 0) m.step(std::chrono::microseconds(random() % 200));
    }
}

/// Returns how many collections there were.
inline std::uint64_t race_boxes(std::uint64_t seed, std::size_t turns, unsigned least_threads,
                                const auto& on_threads) {
    std::mt19937_64 random(seed);
    Rig rig(any_options(random));
    Board board(rig.m);
    rig.m.stop_collecting();
    RandomBoxes(rig.m, board, random()).run(100);
    REQUIRE(rig.heap.stats().collections == 0);
    rig.m.restart_collecting();
    {
        const Heap::Blocked blocked(rig.m);
        on_threads(std::max(least_threads, 1 + static_cast<unsigned>(random() % 4)),
                   [&](unsigned index) { race(rig, board, seed * 4 + index, turns); });
    }
    check_survivors(rig, board);
    return rig.heap.stats().collections;
}

}  // namespace test
