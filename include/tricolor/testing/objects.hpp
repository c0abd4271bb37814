// A small runtime's objects, in any encoding, with every kind of field that a model can have.
#pragma once

#include <tricolor/heap/weak_map.hpp>
#include <tricolor/model/encodings.hpp>

namespace tricolor::detail::kit {

/// Header bits 2 to 7. Bits 8 to 15 are free for flags.
enum class Kind : std::uint64_t {
    node = 4,
    holder = 8,
    slots = 12,
    weak_slots = 16,
    ephemerons = 20,
    bytes = 24,
    entries = 28,
    instance = 32,
    weak_map = 36,
    ballast = 52,  ///< one entry, and as many bytes as its id says
    fields = 56    ///< slots that are visited one by one
};

struct Object {
    Header header;
    std::uint64_t id;

    [[nodiscard]] Kind kind() const { return Kind{header.get() & 0xff}; }
};

template <class Element>
struct alignas(8) Array : Object {
    std::size_t length;

    std::span<Element> items() { return {reinterpret_cast<Element*>(this + 1), length}; }
    static std::size_t bytes_for(std::size_t count) {
        return sizeof(Array) + count * sizeof(Element);
    }
};

template <class UsedEncoding, std::size_t Alignment = 8, std::uint64_t HashMask = 0>
struct ObjectsIn {
    using Encoding = UsedEncoding;
    using Slot = tricolor::Slot<Encoding>;
    static constexpr std::size_t alignment = Alignment;
    static constexpr std::uint64_t hash_mask = HashMask;

    struct Node : Object {
        std::array<Slot, 2> strong;
    };

    struct Holder : Node {
        WeakSlot<Encoding, Strength::soft> soft;
        WeakSlot<Encoding> weak;
        WeakSlot<Encoding, Strength::weak, OnClear::notify> notifying;
        WeakSlot<Encoding, Strength::phantom> phantom;
        Ephemeron<Encoding> ephemeron;
    };

    struct Entry {
        std::uint64_t hash;
        Slot key;
    };

    /// Its size is the id of its shape, which it names in a plain field.
    struct Instance : Object {
        const Object* shape;
    };

    static std::size_t size(const void* object, std::uint64_t header) {
        const auto length = [object] { return static_cast<const Array<char>*>(object)->length; };
        switch (Kind{header & 0xff}) {
        case Kind::node: return sizeof(Node);
        case Kind::holder: return sizeof(Holder);
        case Kind::ballast: return static_cast<std::size_t>(static_cast<const Object*>(object)->id);
        case Kind::fields:
        case Kind::slots: return Array<Slot>::bytes_for(length());
        case Kind::weak_slots: return Array<WeakSlot<Encoding>>::bytes_for(length());
        case Kind::ephemerons: return Array<Ephemeron<Encoding>>::bytes_for(length());
        case Kind::bytes: return Array<char>::bytes_for(length());
        case Kind::entries: return Array<Entry>::bytes_for(length());
        case Kind::instance:
            return static_cast<std::size_t>(static_cast<const Instance*>(object)->shape->id);

        case Kind::weak_map: return WeakMap<Encoding>::size(object);
        }
        fail("size() was called on a dead object");
    }

    template <class Visitor>
    static void trace(void* object, std::uint64_t header, Visitor& visit) {
        auto* holder = static_cast<Holder*>(object);
        switch (Kind{header & 0xff}) {
        case Kind::holder:
            visit(holder->soft);
            visit(holder->weak);
            visit(holder->notifying);
            visit(holder->phantom);
            visit(holder->ephemeron);
            [[fallthrough]];
        case Kind::node: return visit(std::span(static_cast<Node*>(object)->strong));
        case Kind::slots: return visit(items<Slot>(object));
        case Kind::weak_slots: return visit(items<WeakSlot<Encoding>>(object));
        case Kind::ephemerons: return visit(items<Ephemeron<Encoding>>(object));
        case Kind::bytes: return;
        case Kind::fields:

            for (Slot& slot : items<Slot>(object)) visit(slot);
            return;
        case Kind::ballast:
        case Kind::entries: return visit(Strided(items<Entry>(object), &Entry::key));
        case Kind::instance: return visit.immovable(static_cast<Instance*>(object)->shape);

        case Kind::weak_map: return WeakMap<Encoding>::trace(object, visit);
        }
        fail("trace() was called on a dead object");
    }

    template <class Element>
    static std::span<Element> items(void* array) {
        return static_cast<Array<Element>*>(array)->items();
    }
};

/// A model adds how to make a reference.

struct TaggedModel : ObjectsIn<LowBitTags<std::uintptr_t, 3, 0, 5>> {
    static std::uintptr_t reference(void* object) {
        return reinterpret_cast<std::uintptr_t>(object) | 5;
    }
};

}  // namespace tricolor::detail::kit
