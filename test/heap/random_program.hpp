// A thread that changes a heap and its shadow at random, and the check that the two agree.
#pragma once

#include <unistd.h>

#include <random>

#include "random_holders.hpp"

namespace test {

/// One thread's random program. It works on a few registers, and shares through the `board`.
class RandomProgram {
public:
    RandomProgram(Rig& rig, Thread& thread, Shadow& shadow, const Heap::GlobalRoot& board,
                  std::uint64_t seed)
        : rig_(rig),
          m_(thread),
          shadow_(shadow),
          board_(board),
          random_(seed),
          source_(thread, [this](Heap::RootVisitor& visit) { visit(std::span(registers_)); }) {}

    void run(std::size_t operations) {
        for (; operations != 0; --operations) {
            const std::size_t choice = below(100);
            if (choice < 25) {
                allocate();
            } else if (choice < 30) {
                strong_.trade(below(StrongHolders::kinds), any_register());
            } else if (choice < 35) {
                use_weak_holders();
            } else if (choice < 99) {
                access(choice);
            } else if (below(12) == 0) {
                disturb();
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
        if (choice >= 196) return allocate_without_collection();
        const bool is_immovable = below(16) == 0;
        const tc::AllocationOptions options{.immovable = is_immovable};
        const Value made =
            choice < 20
                ? m_.array(length, choice % 2 == 0 && below(2) == 0 ? Kind::fields : Kind::slots,
                           options)
            : choice < 28  ? m_.pointer_free(below(Parts::region_bytes))
            : choice < 32  ? instance()
            : choice < 114 ? m_.node(0)
                           : m_.new_holder();
        shadow_.adopt(made);
        if (choice < 20 && is_immovable) shadow_[id_of(made)].address = as(made);
        any_register() = made;
    }

    Value instance() {
        const std::size_t bytes = rounded(sizeof(Model::Instance) + below(300));
        auto* shape = m_.allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node),
                                        {.immovable = true});
        shape->id = bytes;
        const Root kept(m_, Model::reference(shape));
        auto* made =
            m_.allocate<Model::Instance>(static_cast<std::uint64_t>(Kind::instance), bytes);
        made->shape = shape;
        return Model::reference(made);
    }

    /// Two nodes that refer to each other, and need no root. The heap may have no room to spare.
    void allocate_without_collection() {
        const Heap::NoCollection scope(m_);
        std::array<Node*, 2> pair{};
        for (Node*& node : pair) {
            node = m_.try_allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node),
                                         {.immovable = below(4) == 0});
            if (node == nullptr) return;
            shadow_.adopt(Model::reference(node));
        }
        for (std::size_t i = 0; i < 2; ++i) {
            m_.init(pair.at(i)->strong[0], Model::reference(pair.at(1 - i)));
            shadow_[pair.at(i)->id].strong[0] = pair.at(1 - i)->id;
        }
        any_register() = Model::reference(pair[0]);
    }

    void use_weak_holders() {
        const Value key = any_register();
        if (key == null) return;
        const auto [value, expected, guardian] = weak_.use(random_(), key, any_register());
        receive_weak(value, expected, guardian);
    }

    /// What a program does seldom.
    void disturb() {
        constexpr std::ptrdiff_t external = 40 * mib;
        switch (below(4)) {
        case 0: return fork_and_check();
        case 1:
            // The last resort clears every soft slot, which a shadow that keeps them does not know.
            if (shadow_.keeps_soft()) return;
            CHECK_THROWS_AS(m_.bytes(rig_.heap.stats().max_bytes - 100), tc::OutOfMemory);
            return;
        default:
            m_.add_external_bytes(external);
            allocate();
            m_.add_external_bytes(-external);
        }
    }

    void fork_and_check() {
        std::array<Id, 12> ids{};
        std::ranges::transform(registers_, ids.begin(), id_of);
        m_.before_fork();
        // Other threads call `malloc`, whose locks the sanitizers do not take for a fork.
        const pid_t child = sanitized || emulated || is_scheduled ? -1 : fork();
        if (child == 0) {
            m_.after_fork_in_child();
            m_.collect();
            m_.churn(100'000);
            _exit(std::ranges::equal(registers_, ids, {}, id_of) ? 0 : 1);
        }
        m_.after_fork_in_parent();
        if (child != -1) m_.blocked([&] { CHECK(has_succeeded(child)); });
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
        const std::size_t to = below(2);
        m_.copy(slots.subspan(to, count), slots.subspan(1 - to, count));
        std::memmove(expected.data() + to, expected.data() + 1 - to, count * sizeof(Id));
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

    Rig& rig_;
    Thread& m_;
    Shadow& shadow_;
    const Heap::GlobalRoot& board_;
    std::mt19937_64 random_;
    std::array<Value, 12> registers_{};
    Heap::RootSource source_;
    StrongHolders strong_{m_};
    WeakHolders weak_{m_};
};

/// Collects until the queues stay empty, reviving some of what they give. Then the heap must hold
/// exactly what the shadow can reach.
inline Footprint settle(Rig& rig, Shadow& shadow, const Heap::GlobalRoot& board) {
    Thread& m = rig.m;
    Footprint footprint;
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
        // A stale word on a stack may keep anything.
        const bool is_exact = settled && !Parts::ambiguous_roots;
        footprint = shadow.compare(m, held, alive, is_exact);
        if (is_exact) REQUIRE(rig.heap.stats().live_bytes == shadow.account_for(alive));
        for (const Value object : finalized) {
            if (id_of(object) % 4 != 0) continue;
            const std::size_t place = id_of(object) % items(root).size();
            m.store(items(root)[place], object);
            shadow[id_of(root)].strong[place] = id_of(object);
        }
    }
    return footprint;
}

}  // namespace test
