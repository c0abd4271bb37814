// The layout of each heap object, and the model that describes them to the collector.
#pragma once

#include <array>

#include <tricolor/tricolor.hpp>

#include "front/bytecode.hpp"
#include "value.hpp"

namespace scheme {

enum class Type : std::uint8_t {
    pair,
    vector,
    record,
    box,
    closure,
    flonum,
    string,
    symbol,
    bytevector,
    port,
    weak_box,
    ephemeron,
    weak_table,
    watch
};

// A header has 2 bits for the collector, 6 of type, 32 of length and 24 for the identity hash.
inline constexpr std::size_t max_length = UINT32_MAX;

constexpr std::uint64_t header_for(Type type, std::size_t length = 0) {
    return length << 8 | std::uint64_t{static_cast<std::uint8_t>(type)} << 2;
}
constexpr Type type_in(std::uint64_t header) {
    return static_cast<Type>((header & 0xffU) >> 2);
}
constexpr std::size_t length_in(std::uint64_t header) {
    return (header >> 8) & max_length;
}

using Slot = tc::Slot<Encoding>;

struct Pair {
    tc::Header header;
    Slot car, cdr;
};

/// Followed by the captured values.
struct Closure {
    tc::Header header;
    const Function* function;
};

struct Flonum {
    tc::Header header;
    double real;
};

class SharedPort;

/// The port lies outside the heap.
struct PortHandle {
    tc::Header header;
    SharedPort* port;
};

struct WeakBox {
    tc::Header header;
    tc::WeakSlot<Encoding> content;
};

struct Ephemeron {
    tc::Header header;
    tc::Ephemeron<Encoding> entry;
    bool has_false_key;  // which would otherwise look cleared
};

using WeakHashTable = tc::WeakMap<Encoding>;

/// Knows an object without keeping it alive, up to the moment when nothing can revive it.
struct Watch {
    tc::Header header;
    tc::WeakSlot<Encoding, tc::Strength::phantom, tc::OnClear::notify> target;
    Slot owner;  // the number of a port, or the queue of a guardian
};

/// The `length` elements that follow the fixed part of an object.
template <class Element, class Fixed>
std::span<Element> trailing(Fixed* object, std::size_t length) {
    return {reinterpret_cast<Element*>(object + 1), length};
}

struct Model {
    using Encoding = scheme::Encoding;
    static constexpr std::uint64_t hash_mask = ~std::uint64_t{0} << 40;

    /// For every type but `weak_table`, the header says it all.
    static constexpr std::size_t size_for(Type type, std::size_t length) {
        switch (type) {
        case Type::pair: return sizeof(Pair);
        case Type::vector:
        case Type::record:
        case Type::box: return sizeof(tc::Header) + length * sizeof(Slot);
        case Type::closure: return sizeof(Closure) + length * sizeof(Slot);
        case Type::flonum: return sizeof(Flonum);
        case Type::string: return sizeof(tc::Header) + length * sizeof(char32_t);
        case Type::symbol:
        case Type::bytevector: return sizeof(tc::Header) + length;
        case Type::port: return sizeof(PortHandle);
        case Type::weak_box: return sizeof(WeakBox);
        case Type::ephemeron: return sizeof(Ephemeron);
        case Type::watch: return sizeof(Watch);
        case Type::weak_table: break;
        }
        return sizeof(WeakHashTable);
    }

    static std::size_t size(const void* object, std::uint64_t header) {
        if (type_in(header) == Type::weak_table) return WeakHashTable::size(object);
        return size_for(type_in(header), length_in(header));
    }

    /// For heap snapshots. A record's own name lies in another object, where this may not look.
    static std::string type_name(const void* object, std::uint64_t header) {
        static constexpr std::array names{
            "pair",   "vector",     "record", "box",      "procedure", "flonum",          "string",
            "symbol", "bytevector", "port",   "weak-box", "ephemeron", "weak-hash-table", "watch"};
        std::string name = names.at(static_cast<std::size_t>(type_in(header)));
        if (type_in(header) != Type::closure) return name;
        return name + " " + static_cast<const Closure*>(object)->function->name;
    }

    template <class Visitor>
    static void trace(void* object, std::uint64_t header, Visitor& visit) {
        const std::size_t length = length_in(header);
        switch (type_in(header)) {
        case Type::pair:
            visit(static_cast<Pair*>(object)->car);
            return visit(static_cast<Pair*>(object)->cdr);
        case Type::vector:
        case Type::record:
        case Type::box: return visit(trailing<Slot>(static_cast<tc::Header*>(object), length));
        case Type::closure: return visit(trailing<Slot>(static_cast<Closure*>(object), length));
        case Type::weak_box: return visit(static_cast<WeakBox*>(object)->content);
        case Type::ephemeron: return visit(static_cast<Ephemeron*>(object)->entry);
        case Type::weak_table: return WeakHashTable::trace(object, visit);
        case Type::watch:
            visit(static_cast<Watch*>(object)->target);
            return visit(static_cast<Watch*>(object)->owner);
        default: return;
        }
    }
};

// The pointers, spans and views below are valid only up to the next safepoint.

template <class Object>
Object* as(Value value) {
    const auto address = bits_of(value) - tag_of(value);
    return std::bit_cast<Object*>(static_cast<std::uintptr_t>(address));
}

inline Type type_of(Value object) {
    return type_in(as<tc::Header>(object)->get());
}
inline bool is(Value value, Type type) {
    if (type == Type::pair) return is_pair(value);
    return tag_of(value) == object_tag && type_of(value) == type;
}
inline std::size_t length_of(Value object) {
    return length_in(as<tc::Header>(object)->get());
}

/// Of a vector, a box, or a record, whose first slot holds its type.
inline std::span<Slot> slots_of(Value object) {
    return trailing<Slot>(as<tc::Header>(object), length_of(object));
}
inline std::span<Slot> captures_of(Value closure) {
    return trailing<Slot>(as<Closure>(closure), length_of(closure));
}
inline std::span<char32_t> characters_of(Value string) {
    return trailing<char32_t>(as<tc::Header>(string), length_of(string));
}
/// Of a bytevector, or of a symbol, whose name is in UTF-8.
inline std::span<char> bytes_of(Value object) {
    return trailing<char>(as<tc::Header>(object), length_of(object));
}
inline std::string_view byte_view(Value object) {
    return {bytes_of(object).data(), length_of(object)};
}
inline std::u32string_view text_view(Value string) {
    return {characters_of(string).data(), length_of(string)};
}

inline bool is_number(Value value) {
    return is_fixnum(value) || is(value, Type::flonum);
}
inline Number number_of(Value value) {
    return is_fixnum(value) ? exact(integer_of(value)) : inexact(as<Flonum>(value)->real);
}

inline bool is_eqv(Value a, Value b) {
    const auto bits = [](Value real) {
        return std::bit_cast<std::uint64_t>(as<Flonum>(real)->real);
    };
    return a == b || (is(a, Type::flonum) && is(b, Type::flonum) && bits(a) == bits(b));
}

}  // namespace scheme
