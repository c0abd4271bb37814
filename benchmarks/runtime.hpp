// The workloads' runtime interface on a tricolor heap.
#pragma once

#include <span>

#include <tricolor/tricolor.hpp>

#include "workloads.hpp"

namespace workloads {

using Pointers = tricolor::PlainPointers<Object>;

/// The header holds the number of slots, the number of data words, and whether the slots are weak.
struct Model {
    using Encoding = Pointers;
    using Slot = tricolor::Slot<Pointers>;
    using WeakSlot = tricolor::WeakSlot<Pointers>;

    static constexpr std::uint64_t weak_flag = 4;

    static std::uint64_t header(std::uint32_t refs, std::uint32_t words) {
        return std::uint64_t{refs} << 32 | std::uint64_t{words} << 3;
    }

    static std::size_t size(const void* /*object*/, std::uint64_t header) {
        return sizeof(Object) + 8 * (header >> 32) + (header & 0xffff'fff8);
    }

    template <class Field>
    static Field* fields(void* object) {
        return reinterpret_cast<Field*>(static_cast<Object*>(object) + 1);
    }

    template <class Visitor>
    static void trace(void* object, std::uint64_t header, Visitor& visit) {
        if ((header & weak_flag) != 0) [[unlikely]] {
            visit(std::span(fields<WeakSlot>(object), header >> 32));
        } else {
            visit(std::span(fields<Model::Slot>(object), header >> 32));
        }
    }
};

template <class Heap>
class Runtime {
public:
    class Root : public Heap::Root {
    public:
        [[gnu::always_inline]] Root(Runtime& runtime, Object* object)
            : Heap::Root(runtime.mutator_, object) {}
        [[gnu::always_inline]] ~Root() = default;
    };

    explicit Runtime(Heap& heap) : mutator_(heap) {}

    [[gnu::always_inline]] Object* make(std::uint32_t refs, std::uint32_t words) {
        const std::uint64_t header = Model::header(refs, words);
        return mutator_.template allocate<Object>(
            header, Model::size(nullptr, header),
            {.pointer_free = refs == 0, .uninitialized = refs == 0});
    }
    [[gnu::always_inline]] Object* load(Object* object, std::uint32_t slot) {
        return mutator_.load(strong(object, slot));
    }
    [[gnu::always_inline]] void store(Object* object, std::uint32_t slot, Object* value) {
        mutator_.store(strong(object, slot), value);
    }
    void init(Object* object, std::uint32_t slot, Object* value) {
        mutator_.init(strong(object, slot), value);
    }
    static std::uint64_t& word(Object* object, std::uint32_t refs, std::uint32_t i) {
        return Model::fields<std::uint64_t>(object)[refs + i];
    }
    void collect() { mutator_.collect(); }
    void run_cycle() {
        mutator_.start_collection();
        while (mutator_.step(std::chrono::seconds(1))) {
        }
    }

    Object* make_weak(std::uint32_t slots) {
        const std::uint64_t header = Model::header(slots, 0) | Model::weak_flag;
        return mutator_.template allocate<Object>(header, Model::size(nullptr, header));
    }
    Object* load_weak(Object* array, std::uint32_t slot) {
        return mutator_.load(weak(array, slot));
    }
    void store_weak(Object* array, std::uint32_t slot, Object* value) {
        mutator_.store(weak(array, slot), value);
    }

private:
    static Model::Slot& strong(Object* object, std::uint32_t slot) {
        return Model::fields<Model::Slot>(object)[slot];
    }
    static Model::WeakSlot& weak(Object* object, std::uint32_t slot) {
        return Model::fields<Model::WeakSlot>(object)[slot];
    }

    typename Heap::Mutator mutator_;
};

}  // namespace workloads
