// The conformance kit's objects in each encoding, and some that break the rules.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include <tricolor/testing/objects.hpp>
#include <tricolor/tricolor.hpp>

namespace test {

namespace tc = tricolor;

using tc::detail::kit::Array;
using tc::detail::kit::Kind;
using tc::detail::kit::Object;

inline constexpr Kind overreaching_kind{40};  ///< slots, of which `trace` visits one beyond the end
inline constexpr Kind throwing_kind{44};      ///< a node whose `trace` throws
inline constexpr Kind borrower_kind{48};      ///< its `trace` visits slots that lie elsewhere

inline std::atomic<std::size_t> traces_of_fields = 0;

template <class Encoding, std::size_t Alignment = 8, std::uint64_t HashMask = 0>
struct ObjectsIn : tc::detail::kit::ObjectsIn<Encoding, Alignment, HashMask> {
    using Base = tc::detail::kit::ObjectsIn<Encoding, Alignment, HashMask>;
    using Slot = tc::Slot<Encoding>;

    struct Borrower : Object {
        explicit Borrower(std::span<Slot> lent) : slots(lent) {}
        std::span<Slot> slots;
    };

    static std::size_t size(const void* object, std::uint64_t header) {
        const Kind kind{header & 0xff};
        if (kind == borrower_kind) return sizeof(Borrower);
        if (kind == throwing_kind) return sizeof(typename Base::Node);
        return Base::size(
            object, kind == overreaching_kind ? static_cast<std::uint64_t>(Kind::slots) : header);
    }

    template <class Visitor>
    static void trace(void* object, std::uint64_t header, Visitor& visit) {
        const Kind kind{header & 0xff};
        if (kind == overreaching_kind)
            return visit(*(&Base::template items<Slot>(object).back() + 4));
        if (kind == throwing_kind) tc::engine::raise(std::runtime_error("from the model"));
        if (kind == borrower_kind) return visit(static_cast<Borrower*>(object)->slots);
        if (kind == Kind::fields) traces_of_fields.fetch_add(1, std::memory_order_relaxed);
        Base::trace(object, header, visit);
    }
};

// Each model adds how to make a reference, and a value that is none.

template <class Word>
struct TaggedIn : ObjectsIn<tc::LowBitTags<Word, 3, 0, 5>> {
    static Word reference(void* object) { return reinterpret_cast<std::uintptr_t>(object) | 5; }
    static Word immediate(int number) { return static_cast<Word>(number) << 3 | 1; }
};
struct TaggedModel : TaggedIn<std::uintptr_t> {};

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
