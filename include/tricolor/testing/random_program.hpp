// A thread that changes a heap and its shadow at random, and the check that the two agree.
#pragma once

#include <random>

#include <tricolor/testing/holders.hpp>

namespace tricolor::detail::kit {

/// One thread's random program. It works on a few registers, and shares through the `board`.
template <class Heap>
class RandomProgram {
    using S = Subject<Heap>;
    using Value = typename S::Value;
    using Slot = typename S::Slot;
    using Node = typename S::Node;
    using Holder = typename S::Holder;

public:
    RandomProgram(Heap& heap, TestMutator<Heap>& thread, Shadow<Heap>& shadow,
                  const typename Heap::GlobalRoot& board, std::uint64_t seed)
        : heap_(heap),
          m_(thread),
          shadow_(shadow),
          board_(board),
          random_(seed),
          source_(thread,
                  [this](typename Heap::RootVisitor& visit) { visit(std::span(registers_)); }) {}

    /// It stops at the first failure.
    void run(std::size_t operations) {
        for (; operations != 0 && shadow_.report.passed(); --operations) {
            const std::size_t choice = below(100);
            if (choice < 25) {
                allocate();
            } else if (choice < 29) {
                strong_.trade(below(StrongHolders<Heap>::kinds), any_register());
            } else if (choice < 30) {
                if (extra) extra(random_(), any_register());
            } else if (choice < 35) {
                use_weak_holders();
            } else if (choice < 99) {
                access(choice);
            } else if (below(12) == 0) {
                disturb();
            } else if (below(concurrent ? 3 : 20) == 0) {
                m_.start_collection();
            } else {
                m_.step(std::chrono::microseconds(20));
            }
        }
    }

    /// The ids of the objects in its registers.
    [[nodiscard]] std::array<Id, 12> ids() const {
        std::array<Id, 12> held{};
        std::transform(registers_.begin(), registers_.end(), held.begin(), S::id_of);
        return held;
    }

    /// A further kind of operation, which gets a random number and a register.
    std::function<void(std::uint64_t, Value&)> extra;

private:
    static constexpr bool concurrent = S::Parts::concurrent_marking && S::Barrier::keeps_snapshot;

    std::size_t below(std::size_t bound) { return static_cast<std::size_t>(random_() % bound); }
    Value& any_register() { return registers_.at(below(registers_.size())); }

    void allocate() {
        m_.churn(below(600));
        const std::size_t choice = below(200);
        const std::size_t length =
            choice == 0 ? below(S::Parts::region_bytes / 2) + 1 : below(40) + 1;
        if (choice >= 196) return allocate_without_collection();
        const bool is_immovable = below(16) == 0;
        const AllocationOptions options{.immovable = is_immovable};
        const Value made =
            choice < 20
                ? m_.array(length, choice % 2 == 0 && below(2) == 0 ? Kind::fields : Kind::slots,
                           options)
            : choice < 28  ? m_.pointer_free(below(S::Parts::region_bytes))
            : choice < 32  ? instance()
            : choice < 114 ? m_.node(0)
                           : m_.new_holder();
        shadow_.adopt(made);
        if (choice < 20 && is_immovable) shadow_[S::id_of(made)].address = S::as(made);
        any_register() = made;
    }

    Value instance() {
        const std::size_t bytes = S::rounded(sizeof(typename S::Model::Instance) + below(300));
        auto* shape = m_.template allocate<Node>(static_cast<std::uint64_t>(Kind::node),
                                                 sizeof(Node), {.immovable = true});
        shape->id = bytes;
        const typename Heap::Root kept(m_, S::Model::reference(shape));
        auto* made = m_.template allocate<typename S::Model::Instance>(
            static_cast<std::uint64_t>(Kind::instance), bytes);
        made->shape = shape;
        return S::Model::reference(made);
    }

    /// Two nodes that refer to each other, and need no root. The heap may have no room to spare.
    void allocate_without_collection() {
        const typename Heap::NoCollection scope(m_);
        std::array<Node*, 2> pair{};
        for (Node*& node : pair) {
            node = m_.template try_allocate<Node>(static_cast<std::uint64_t>(Kind::node),
                                                  sizeof(Node), {.immovable = below(4) == 0});
            if (node == nullptr) return;
            shadow_.adopt(S::Model::reference(node));
        }
        for (std::size_t i = 0; i < 2; ++i) {
            m_.init(pair.at(i)->strong[0], S::Model::reference(pair.at(1 - i)));
            shadow_[pair.at(i)->id].strong[0] = pair.at(1 - i)->id;
        }
        any_register() = S::Model::reference(pair[0]);
    }

    void use_weak_holders() {
        const Value key = any_register();
        if (key == Value{}) return;
        const auto [value, expected, guardian] = weak_.use(random_(), key, any_register());
        receive_weak(value, expected, guardian);
    }

    /// What a program does seldom.
    void disturb() {
        constexpr std::ptrdiff_t external = 40 * mib;
        switch (below(4)) {
        case 0: return m_.collect_young();
        case 1:
            // The last resort clears every soft slot, which a shadow that keeps them does not know.
            if (shadow_.keeps_soft()) return;
            expect(m_.template try_allocate<Object>(static_cast<std::uint64_t>(Kind::ballast),
                                                    heap_.stats().max_bytes - 64) == nullptr,
                   "an object was allocated for which the heap has no room");
            return;
        default:
            m_.add_external_bytes(external);
            allocate();
            m_.add_external_bytes(-external);
        }
    }

    void expect(bool holds, const char* otherwise) { shadow_.report.expect(holds, otherwise); }

    void access(std::size_t choice) {
        const Value real = below(4) == 0 ? board_.get(m_) : any_register();
        if (real == Value{}) return;
        ShadowObject& object = shadow_[S::id_of(real)];
        const std::lock_guard lock(object.mutex);
        if (choice == 98) {
            m_.register_finalizer(real);
            ++object.registrations;
        } else if (choice >= 94 || object.strong.empty()) {
            access_header(real, object);
        } else if (choice >= 91) {
            shift(S::strong_slots(real), object.strong);
        } else if (choice >= 60 && S::as(real)->kind() == Kind::holder) {
            access_weak(*S::template as<Holder>(real), object);
        } else {
            const std::size_t index = below(object.strong.size());
            access_strong(S::strong_slots(real)[index], object.strong[index]);
        }
    }

    void access_header(Value real, ShadowObject& object) {
        constexpr std::uint64_t flags = 0xff00;
        const std::uint64_t hash = m_.identity_hash(real);
        expect(hash == object.hash.value_or(hash), "an identity hash has changed");
        object.hash = hash;
        expect((S::as(real)->header.get() & flags) == object.flags, "a write to a header was lost");
        object.flags = random_() & flags;
        m_.update_header(S::as(real),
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
        case 2:
            expect(m_.compare_exchange(slot, old, value),
                   "compare_exchange failed with what load had given");
            break;
        default: return receive(old, expected);
        }
        receive(old, std::exchange(expected, S::id_of(value)));
    }

    void access_weak(Holder& fields, ShadowObject& object) {
        const Value value = any_register();
        const Value key = any_register();
        switch (below(8)) {
        case 0: return m_.store(fields.soft, value), void(object.soft = S::id_of(value));
        case 1: return m_.store(fields.notifying, value), void(object.weak = S::id_of(value));
        case 2: return m_.store(fields.phantom, value), void(object.phantom = S::id_of(value));
        case 3:
            m_.store(fields.ephemeron, key, value);
            object.key = S::id_of(key);
            object.value = S::id_of(value);
            return;
        case 4: return receive_weak(m_.load(fields.soft), object.soft, object.soft);
        case 5: return receive_weak(m_.load(fields.notifying), object.weak, object.weak);
        case 6: return receive_weak(m_.key(fields.ephemeron), object.key, object.key);
        default: return receive_weak(m_.value(fields.ephemeron), object.value, object.key);
        }
    }

    /// Zero is right only if `guardian` has died.
    void receive_weak(Value value, Id expected, Id guardian) {
        if (value != Value{} || expected == 0 || guardian == 0) return receive(value, expected);
        shadow_[guardian].seen_dead = true;
    }

    void receive(Value value, Id expected) {
        expect(S::id_of(value) == expected, "a read gave another object than was stored");
        if (value == Value{} || !shadow_.report.passed()) return;
        expect(!shadow_[expected].seen_dead,
               "an object was read after a weak read had found it dead");
        any_register() = value;
    }

    Heap& heap_;
    TestMutator<Heap>& m_;
    Shadow<Heap>& shadow_;
    const typename Heap::GlobalRoot& board_;
    std::mt19937_64 random_;
    std::array<Value, 12> registers_{};
    typename Heap::RootSource source_;
    StrongHolders<Heap> strong_{m_, shadow_.report};
    WeakHolders<Heap> weak_{m_, shadow_.report};
};

/// Collects until the queues stay empty, reviving some of what they give. Then the heap must hold
/// exactly what the shadow can reach.
template <class Heap>
Footprint collect_to_fixpoint(Heap& heap, TestMutator<Heap>& m, Shadow<Heap>& shadow,
                              const typename Heap::GlobalRoot& board) {
    using S = Subject<Heap>;
    using Value = typename S::Value;
    testing::Report& report = shadow.report;
    Footprint footprint;
    for (bool is_quiet = false; !is_quiet && report.passed();) {
        m.collect();
        const Value root = board.get(m);
        const std::set<Id> alive = shadow.reachable_from({root});
        shadow.check_sightings(alive);
        std::vector<Value> finalized;
        while (const auto object = m.next_finalizable()) {
            report.expect(!alive.contains(S::id_of(*object)),
                          "a live object was queued for its finalizer");
            report.expect(shadow[S::id_of(*object)].registrations-- > 0,
                          "an object was queued more often than it was registered");
            finalized.push_back(*object);
        }
        std::vector<Value> held = finalized;
        while (const auto notified = m.next_cleared())
            held.push_back(S::Model::reference(*notified));
        is_quiet = held.empty();
        held.push_back(root);
        // A stale word on a stack may keep anything, and so does a plan that never collects.
        const bool is_exact =
            is_quiet && heap.stats().collections != 0 && !S::Parts::ambiguous_roots;
        footprint = shadow.compare(m, held, alive, is_exact);
        if (is_exact) {
            report.expect(heap.stats().live_bytes == shadow.account_for(alive),
                          "live_bytes is not the size of what is reachable");
        }
        for (const Value object : finalized) {
            if (S::id_of(object) % 4 != 0) continue;
            const std::size_t place =
                static_cast<std::size_t>(S::id_of(object) % S::strong_slots(root).size());
            m.store(S::strong_slots(root)[place], object);
            shadow[S::id_of(root)].strong[place] = S::id_of(object);
        }
    }
    return footprint;
}

}  // namespace tricolor::detail::kit
