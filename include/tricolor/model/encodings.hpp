// Ready-made encodings: plain pointers, low-bit tags, NaN-boxing and compressed pointers.
#pragma once

#include <bit>
#include <cstdint>

#include <tricolor/base/contract.hpp>
#include <tricolor/model/encoding.hpp>

namespace tricolor {

template <class T>
struct PlainPointers {
    using Value = T*;
    static constexpr std::uintptr_t address_mask = UINTPTR_MAX;

    static void* address_of(Value value) { return value; }
    static Value with_address(Value /*value*/, void* address) { return static_cast<T*>(address); }
};

/// A word whose low `TagBits` are a tag. It is a reference if the tag is one of `ReferenceTags`.
/// `Word` is an integer, an enum or a class, of 64 bits or the size of a pointer.
template <class Word, unsigned TagBits, unsigned... ReferenceTags>
struct LowBitTags {
    static_assert(sizeof(Word) >= sizeof(void*) && sizeof(Word) <= 8,
                  "a tagged word must be as wide as a pointer");
    static_assert(TagBits >= 1 && TagBits <= 4, "alignment leaves room for at most 4 tag bits");
    static_assert(sizeof...(ReferenceTags) > 0, "name at least one tag that marks a reference");
    static_assert(((ReferenceTags < (1U << TagBits)) && ...), "a tag does not fit in TagBits");

    using Value = Word;
    static constexpr std::size_t min_alignment = std::size_t{1} << TagBits;
    static constexpr std::uintptr_t address_mask = UINTPTR_MAX;

    static void* address_of(Value value) {
        const std::uintptr_t bits = low_bits(value);
        const bool is_reference = (((bits & tag_mask) == ReferenceTags) || ...);
        return is_reference ? engine::from_integer(bits & ~tag_mask) : nullptr;
    }

    static Value with_address(Value value, void* address) {
        const std::uintptr_t tag = low_bits(value) & tag_mask;
        return std::bit_cast<Value>(Bits{engine::to_integer(address) | tag});
    }

private:
    using Bits = typename engine::Cell<Word>::Bits;
    static constexpr std::uintptr_t tag_mask = min_alignment - 1;

    static std::uintptr_t low_bits(Value value) {
        return static_cast<std::uintptr_t>(std::bit_cast<Bits>(value));
    }
};

/// A double, or in the bits of a NaN a 32-bit integer, a constant or a pointer with a 2-bit tag.
/// All-zero bits are the double 0.0.
class NanBox {
public:
    NanBox() = default;

    /// Every NaN becomes the same one, so that none can pass for a pointer.
    static NanBox from_double(double number) {
        const auto bits = std::bit_cast<std::uint64_t>(number);
        const bool is_nan = (bits & ~sign_bit) > infinity;
        return NanBox(is_nan ? quiet_nan : bits);
    }
    static NanBox from_integer(std::int32_t number) {
        return boxed(integer_kind, static_cast<std::uint32_t>(number));
    }
    /// For the runtime's own immediates, such as booleans and nil.
    static NanBox from_constant(std::uint32_t code) { return boxed(constant_kind, code); }
    /// The address must fit in 48 bits, and the tag in 2.
    static NanBox from_pointer(void* address, unsigned tag = 0) {
        engine::require(tag < 4, "a NanBox has pointer tags from 0 to 3");
        engine::require(std::uint64_t{engine::to_integer(address)} >> payload_bits == 0,
                        "a NanBox holds addresses of up to 48 bits");
        return boxed(pointer_kind | tag, engine::to_integer(address));
    }

    [[nodiscard]] bool is_double() const { return kind() < integer_kind; }
    [[nodiscard]] bool is_integer() const { return kind() == integer_kind; }
    [[nodiscard]] bool is_constant() const { return kind() == constant_kind; }
    [[nodiscard]] bool is_pointer() const { return kind() >= pointer_kind; }

    [[nodiscard]] double as_double() const { return std::bit_cast<double>(bits_); }
    [[nodiscard]] std::int32_t as_integer() const { return static_cast<std::int32_t>(bits_); }
    [[nodiscard]] std::uint32_t as_constant() const { return static_cast<std::uint32_t>(bits_); }
    [[nodiscard]] void* as_pointer() const {
        return engine::from_integer(static_cast<std::uintptr_t>(bits_ & payload_mask));
    }
    [[nodiscard]] unsigned pointer_tag() const { return kind() - pointer_kind; }

    friend bool operator==(NanBox, NanBox) = default;

private:
    static constexpr unsigned payload_bits = 48;
    static constexpr std::uint64_t payload_mask = (std::uint64_t{1} << payload_bits) - 1;
    static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
    static constexpr std::uint64_t infinity = 0x7ff0'0000'0000'0000;
    static constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
    static constexpr unsigned integer_kind = 0xfffa;
    static constexpr unsigned constant_kind = 0xfffb;
    static constexpr unsigned pointer_kind = 0xfffc;

    explicit NanBox(std::uint64_t bits) : bits_(bits) {}
    static NanBox boxed(unsigned kind, std::uint64_t payload) {
        return NanBox((std::uint64_t{kind} << payload_bits) | payload);
    }
    [[nodiscard]] unsigned kind() const { return static_cast<unsigned>(bits_ >> payload_bits); }

    std::uint64_t bits_ = 0;
};

struct NanBoxing {
    using Value = NanBox;
    static constexpr std::uint64_t address_mask = (std::uint64_t{1} << 48) - 1;

    static void* address_of(Value value) {
        return value.is_pointer() ? value.as_pointer() : nullptr;
    }
    static Value with_address(Value value, void* address) {
        return NanBox::from_pointer(address, value.pointer_tag());
    }
};

/// Pointers that take 32 bits in a slot, as an offset in units of `Alignment`. They cannot point
/// outside the heap.
template <class T, std::size_t Alignment = 8>
struct CompressedPointers : PlainPointers<T> {
    static_assert(Alignment == 8 || Alignment == 16, "objects are aligned to 8 or 16 bytes");

    using Stored = std::uint32_t;
    static constexpr std::size_t min_alignment = Alignment;
    static constexpr std::size_t max_heap_bytes =
        engine::saturated_size((std::uint64_t{Alignment} << 32) - 2 * Alignment);

    static T* decode(Stored stored, void* base) {
        if (stored == 0) return nullptr;
        void* address = engine::from_integer(engine::to_integer(base) + stored * Alignment);
        return static_cast<T*>(address);
    }

    static Stored encode(T* value, void* base) {
        if (value == nullptr) return 0;
        return static_cast<Stored>(engine::offset_from(base, value) / Alignment);
    }
};

}  // namespace tricolor
