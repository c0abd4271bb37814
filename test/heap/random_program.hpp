// A thread that changes a heap and its shadow at random, and the check that the two agree.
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
            } else if (choice < 29) {
                hold();
            } else if (choice < 99) {
                access(choice);
            } else if (below(8) == 0) {
                m_.pause_now();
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
                           : choice < 28  ? m_.pointer_free(below(Parts::region_bytes))
                           : choice < 114 ? m_.node(0)
                                          : m_.new_holder();
        shadow_.adopt(made);
        any_register() = made;
    }

    /// Swaps a register with what another kind of root holds.
    void hold() {
        Value& place = any_register();
        const std::size_t kind = below(3);
        const Value held = kind == 0 ? global_.get(m_) : kind == 1 ? pin_.get() : constant_;
        CHECK(id_of(held) == std::exchange(held_.at(kind), id_of(place)));
        if (kind == 0) global_ = Heap::GlobalRoot(m_, place);
        if (kind == 1) pin_ = Heap::Pin(m_, place);
        if (kind == 2) stable_.will_change(m_), constant_ = place;
        place = held;
    }

    void access(std::size_t choice) {
        const Value real = below(4) == 0 ? board_.get(m_) : any_register();
        if (real == null) return;
        ShadowObject& object = shadow_[id_of(real)];
        const std::lock_guard lock(object.mutex);
        if (choice == 98) {
            m_.register_finalizer(real);
            ++object.registrations;
        } else if (choice >= 94 || object.strong.empty()) {
            access_header(real, object);
        } else if (choice >= 91) {
            shift(strong_slots(real), object.strong);
        } else if (choice >= 60 && as(real)->kind() == Kind::holder) {
            access_weak(holder(real), object);
        } else {
            const std::size_t index = below(object.strong.size());
            access_strong(strong_slots(real)[index], object.strong[index]);
        }
    }

    void access_header(Value real, ShadowObject& object) {
        constexpr std::uint64_t flags = 0xff00;
        const std::uint64_t hash = m_.identity_hash(real);
        CHECK(hash == object.hash.value_or(hash));
        object.hash = hash;
        CHECK((as(real)->header.get() & flags) == object.flags);
        object.flags = random_() & flags;
        m_.update_header(as(real),
                         [&](std::uint64_t old) { return (old & ~flags) | object.flags; });
    }

    void shift(std::span<Slot> slots, std::vector<Id>& expected) {
        const std::size_t count = below(std::min<std::size_t>(slots.size(), 8));
        m_.copy(slots.first(count), slots.subspan(1, count));
        for (std::size_t i = 0; i < count; ++i) expected[i] = expected[i + 1];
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
    Heap::GlobalRoot global_;
    Heap::Pin pin_;
    Value constant_{};
    Heap::StableRootSource stable_{m_, [this](Heap::RootVisitor& visit) { visit(constant_); }};
    std::array<Id, 3> held_{};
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

}  // namespace test
