// A small runtime's objects, in any encoding, with every kind of field that a model can have.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include <tricolor/tricolor.hpp>

namespace test {

namespace tc = tricolor;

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
    ballast = 52,       ///< one entry, and as many bytes as its id says
    fields = 56,        ///< slots that are visited one by one
    throwing = 44,      ///< a node whose `trace` throws
    overreaching = 40,  ///< slots, of which `trace` visits one beyond the end
    borrower = 48       ///< its `trace` visits slots that lie elsewhere
};

inline std::atomic<std::size_t> traces_of_fields = 0;

struct Object {
    tc::Header header;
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
    using Slot = tc::Slot<Encoding>;
    static constexpr std::size_t alignment = Alignment;
    static constexpr std::uint64_t hash_mask = HashMask;

    struct Node : Object {
        std::array<Slot, 2> strong;
    };

    struct Holder : Node {
        tc::WeakSlot<Encoding, tc::Strength::soft> soft;
        tc::WeakSlot<Encoding> weak;
        tc::WeakSlot<Encoding, tc::Strength::weak, tc::OnClear::notify> notifying;
        tc::WeakSlot<Encoding, tc::Strength::phantom> phantom;
        tc::Ephemeron<Encoding> ephemeron;
    };

    struct Entry {
        std::uint64_t hash;
        Slot key;
    };

    /// Its size is the id of its shape, which it names in a plain field.
    struct Instance : Object {
        const Object* shape;
    };

    struct Borrower : Object {
        explicit Borrower(std::span<Slot> lent) : slots(lent) {}
        std::span<Slot> slots;
    };

    static std::size_t size(const void* object, std::uint64_t header) {
        const auto length = [object] { return static_cast<const Array<char>*>(object)->length; };
        switch (Kind{header & 0xff}) {
        case Kind::throwing:
        case Kind::node: return sizeof(Node);
        case Kind::holder: return sizeof(Holder);
        case Kind::ballast: return static_cast<const Object*>(object)->id;
        case Kind::fields:
        case Kind::overreaching:
        case Kind::slots: return Array<Slot>::bytes_for(length());
        case Kind::weak_slots: return Array<tc::WeakSlot<Encoding>>::bytes_for(length());
        case Kind::ephemerons: return Array<tc::Ephemeron<Encoding>>::bytes_for(length());
        case Kind::bytes: return Array<char>::bytes_for(length());
        case Kind::entries: return Array<Entry>::bytes_for(length());
        case Kind::instance: return static_cast<const Instance*>(object)->shape->id;
        case Kind::borrower: return sizeof(Borrower);
        case Kind::weak_map: return tc::WeakMap<Encoding>::size(object);
        }
        std::abort();  // size() was called on a dead object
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
        case Kind::weak_slots: return visit(items<tc::WeakSlot<Encoding>>(object));
        case Kind::ephemerons: return visit(items<tc::Ephemeron<Encoding>>(object));
        case Kind::overreaching: return visit(*(&items<Slot>(object).back() + 4));
        case Kind::throwing: tc::detail::raise(std::runtime_error("from the model"));
        case Kind::bytes: return;
        case Kind::fields:
            traces_of_fields.fetch_add(1, std::memory_order_relaxed);
            for (Slot& slot : items<Slot>(object)) visit(slot);
            return;
        case Kind::ballast:
        case Kind::entries: return visit(tc::Strided(items<Entry>(object), &Entry::key));
        case Kind::instance: return visit.immovable(static_cast<Instance*>(object)->shape);
        case Kind::borrower: return visit(static_cast<Borrower*>(object)->slots);
        case Kind::weak_map: return tc::WeakMap<Encoding>::trace(object, visit);
        }
        std::abort();  // trace() was called on a dead object
    }

    template <class Element>
    static std::span<Element> items(void* array) {
        return static_cast<Array<Element>*>(array)->items();
    }
};

// Each model adds how to make a reference, and a value that is none.

struct TaggedModel : ObjectsIn<tc::LowBitTags<std::uintptr_t, 3, 0, 5>> {
    static std::uintptr_t reference(void* object) {
        return reinterpret_cast<std::uintptr_t>(object) | 5;
    }
    static std::uintptr_t immediate(int number) {
        return static_cast<std::uintptr_t>(number) << 3 | 1;
    }
};

struct NanBoxedModel : ObjectsIn<tc::NanBoxing, 16, 0xffff'ffff'0000'0000> {
    static tc::NanBox reference(void* object) { return tc::NanBox::from_pointer(object, 2); }
    static tc::NanBox immediate(int number) { return tc::NanBox::from_double(number + 0.5); }
};

struct PlainModel : ObjectsIn<tc::PlainPointers<Object>> {
    static Object* reference(void* object) { return static_cast<Object*>(object); }
    static Object* immediate(int /*number*/) { return nullptr; }
};

struct CompressedModel : ObjectsIn<tc::CompressedPointers<Object>> {
    static Object* reference(void* object) { return static_cast<Object*>(object); }
    static Object* immediate(int /*number*/) { return nullptr; }  // the only one it has
};

}  // namespace test
