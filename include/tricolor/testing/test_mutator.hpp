// A mutator with short ways to make and inspect the kit's objects.
#pragma once

#include <tricolor/heap/heap.hpp>
#include <tricolor/testing/objects.hpp>

namespace tricolor::detail::kit {

/// The names that go with a heap of the kit's objects.
template <class Heap>
struct Subject;

template <class UsedModel, class Liveness, class Traversal, class Reclamation, class UsedParts>
struct Subject<HeapT<UsedModel, Liveness, Traversal, Reclamation, UsedParts>> {
    using Model = UsedModel;
    using Parts = UsedParts;
    using Barrier = typename Reclamation::Barrier;
    using Encoding = typename Model::Encoding;
    using Value = typename Encoding::Value;
    using Slot = typename Model::Slot;
    using Node = typename Model::Node;
    using Holder = typename Model::Holder;

    template <class T = Object>
    static T* as(Value value) {
        return static_cast<T*>(Encoding::address_of(value));
    }
    /// 0 for anything that is no reference.
    static std::uint64_t id_of(Value value) { return as(value) != nullptr ? as(value)->id : 0; }
    static constexpr std::size_t rounded(std::size_t bytes) {
        return align_up(bytes, Model::alignment);
    }

    static std::span<Slot> strong_slots(Value object) {
        const Kind kind = as(object)->kind();
        if (kind == Kind::bytes || kind == Kind::instance) return {};
        return kind == Kind::slots || kind == Kind::fields ? as<Array<Slot>>(object)->items()
                                                           : as<Node>(object)->strong;
    }
};

/// Each function that returns a new object is a safepoint.
template <class Heap>
class TestMutator : public Heap::Mutator {
    using S = Subject<Heap>;

public:
    using Value = typename S::Value;
    using Heap::Mutator::Mutator;

    Value node(std::uint64_t id) { return make<typename S::Node>(Kind::node, id); }
    Value new_holder(std::uint64_t id = 1) { return make<typename S::Holder>(Kind::holder, id); }

    template <class Element = typename S::Slot>
    Value array(std::size_t length, Kind kind = Kind::slots, AllocationOptions options = {}) {
        const Value made =
            make<Array<Element>>(kind, length, Array<Element>::bytes_for(length), options);
        S::template as<Array<Element>>(made)->length = length;
        return made;
    }
    Value bytes(std::size_t length) { return array<char>(length, Kind::bytes); }
    Value pointer_free(std::size_t length) {
        return array<char>(length, Kind::bytes, {.pointer_free = true});
    }

    /// Garbage that is not zero, so that it shows if it is ever taken for something else.
    void churn(std::size_t total_bytes) {
        for (std::size_t done = 0; done < total_bytes; done += 200) {
            std::memset(S::template as<Array<char>>(bytes(176))->items().data(), 0x55, 176);
        }
    }

private:
    template <class T>
    Value make(Kind kind, std::uint64_t id, std::size_t size = sizeof(T),
               AllocationOptions options = {}) {
        T* object = this->template allocate<T>(static_cast<std::uint64_t>(kind), size, options);
        object->id = id;
        return S::Model::reference(object);
    }
};

}  // namespace tricolor::detail::kit
