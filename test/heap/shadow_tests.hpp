// Threads change one heap and its shadow at random, and the two must keep agreeing.
#pragma once

#include <random>

#include "shadow.hpp"

namespace test {

/// One thread's random program. It works on a few registers, and shares through the `board`.
class RandomProgram {
public:
    RandomProgram(Thread& thread, Shadow& shadow, const Heap::GlobalRoot& board, std::uint64_t seed)
        : m_(thread),
          shadow_(shadow),
          board_(board),
          random_(seed),
          source_(thread, [this](Heap::RootVisitor& visit) { visit(std::span(registers_)); }) {}

    void run(std::size_t operations) {
        for (; operations != 0; --operations) {
            const std::size_t choice = below(100);
            if (choice < 25) {
                allocate();
            } else if (choice < 99) {
                access(choice);
            } else {
                below(concurrent ? 3 : 20) == 0 ? m_.start_collection() : (void)m_.step(20us);
            }
        }
    }

private:
    std::size_t below(std::size_t bound) { return random_() % bound; }
    Value& any_register() { return registers_.at(below(registers_.size())); }

    void allocate() {
        m_.churn(below(600));
        const std::size_t choice = below(200);
        const std::size_t length = choice == 0 ? below(Parts::region_bytes / 2) + 1 : below(40) + 1;
        const Value made = choice < 20    ? m_.array(length)
                           : choice < 110 ? m_.node(0)
                                          : m_.new_holder();
        shadow_.adopt(made);
        any_register() = made;
    }

    void access(std::size_t choice) {
        const Value real = below(4) == 0 ? board_.get(m_) : any_register();
        if (real == null) return;
        ShadowObject& object = shadow_[id_of(real)];
        const std::lock_guard lock(object.mutex);
        if (choice == 98) {
            m_.register_finalizer(real);
            ++object.registrations;
        } else if (choice >= 60 && as(real)->kind() == Kind::holder) {
            access_weak(holder(real), object);
        } else {
            const std::size_t index = below(object.strong.size());
            access_strong(strong_slots(real)[index], object.strong[index]);
        }
    }

    void access_strong(Slot& slot, Id& expected) {
        Value old = m_.load(slot);
        const Value value = any_register();
        switch (below(5)) {
        case 0: m_.store(slot, value); break;
        case 1: old = m_.exchange(slot, value); break;
        case 2: CHECK(m_.compare_exchange(slot, old, value)); break;
        default: return receive(old, expected);
        }
        receive(old, std::exchange(expected, id_of(value)));
    }

    void access_weak(Holder& fields, ShadowObject& object) {
        const Value value = any_register();
        const Value key = any_register();
        switch (below(8)) {
        case 0: return m_.store(fields.soft, value), void(object.soft = id_of(value));
        case 1: return m_.store(fields.notifying, value), void(object.weak = id_of(value));
        case 2: return m_.store(fields.phantom, value), void(object.phantom = id_of(value));
        case 3:
            m_.store(fields.ephemeron, key, value);
            object.key = id_of(key);
            object.value = id_of(value);
            return;
        case 4: return receive_weak(m_.load(fields.soft), object.soft, object.soft);
        case 5: return receive_weak(m_.load(fields.notifying), object.weak, object.weak);
        case 6: return receive_weak(m_.key(fields.ephemeron), object.key, object.key);
        default: return receive_weak(m_.value(fields.ephemeron), object.value, object.key);
        }
    }

    /// Zero is right only if `guardian` has died.
    void receive_weak(Value value, Id expected, Id guardian) {
        if (value != null || expected == 0 || guardian == 0) return receive(value, expected);
        shadow_[guardian].seen_dead = true;
    }

    void receive(Value value, Id expected) {
        CHECK(id_of(value) == expected);
        if (value == null) return;
        CHECK_FALSE(shadow_[expected].seen_dead);
        any_register() = value;
    }

    Thread& m_;
    Shadow& shadow_;
    const Heap::GlobalRoot& board_;
    std::mt19937_64 random_;
    std::array<Value, 12> registers_{};
    Heap::RootSource source_;
};

/// Collects until the queues stay empty, reviving some of what they give. Then the heap must hold
/// exactly what the shadow can reach.
inline void settle(Rig& rig, Shadow& shadow, const Heap::GlobalRoot& board) {
    Thread& m = rig.m;
    for (bool settled = false; !settled;) {
        m.collect();
        const Value root = board.get(m);
        const std::set<Id> alive = shadow.reachable_from({root});
        shadow.check_sightings(alive);
        std::vector<Value> finalized;
        while (const auto object = m.next_finalizable()) {
            REQUIRE_FALSE(alive.contains(id_of(*object)));
            REQUIRE(shadow[id_of(*object)].registrations-- > 0);
            finalized.push_back(*object);
        }
        std::vector<Value> held = finalized;
        while (const auto notified = m.next_cleared()) held.push_back(Model::reference(*notified));
        settled = held.empty();
        held.push_back(root);
        shadow.compare(m, held, alive, settled);
        if (settled) REQUIRE(rig.heap.stats().live_bytes == shadow.account_for(alive));
        for (const Value object : finalized) {
            if (id_of(object) % 4 != 0) continue;
            const std::size_t place = id_of(object) % items(root).size();
            m.store(items(root)[place], object);
            shadow[id_of(root)].strong[place] = id_of(object);
        }
    }
}

TEST_CASE("random programs on several threads agree with a shadow of the heap") {
    const std::uint64_t run_seed = seed();
    CAPTURE(run_seed);
    constexpr unsigned threads = 4;
    constexpr std::size_t rounds = 3;
    constexpr std::size_t operations = 6000;
    for (unsigned setting = 0; setting < 3; ++setting) {
        tc::HeapOptions options = with_workers(6 * mib, 1 + setting, setting * setting);
        const bool keeps_soft = setting == 1;
        options.soft_policy =
            keeps_soft ? tc::SoftPolicy::until_out_of_memory : tc::SoftPolicy::always_clear;
        Rig rig(options);
        Shadow shadow(threads * rounds * operations / 3, keeps_soft);
        const Heap::GlobalRoot board(rig.m, rig.m.array(600));
        shadow.adopt(board.get(rig.m));
        for (std::size_t round = 0; round < rounds; ++round) {
            rig.on_mutators(threads, [&](Thread& m, unsigned index) {
                CAPTURE(run_seed);
                RandomProgram(m, shadow, board,
                              run_seed + (setting * rounds + round) * threads + index)
                    .run(operations);
            });
            settle(rig, shadow, board);
        }
        const tc::HeapStats stats = rig.heap.stats();
        for (const auto kind : {tc::ReferenceKind::weak, tc::ReferenceKind::ephemeron,
                                tc::ReferenceKind::final, tc::ReferenceKind::phantom}) {
            CHECK(stats.references[kind].cleared > 0);
        }
    }
}

}  // namespace test
