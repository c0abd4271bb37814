// What a value is: the concept that an encoding meets, and the toolkit's way to use one.
#pragma once

#include <concepts>
#include <type_traits>

#include <tricolor/model/cell.hpp>

namespace tricolor {

/// `address_of` gives null for an immediate, and for all-zero bits. `with_address` keeps the tag.
template <class E>
concept ValueEncoding = std::is_trivially_copyable_v<typename E::Value> &&
                            sizeof(typename E::Value) <= 8 &&
                        requires(typename E::Value value, void* address) {
    { E::address_of(value) } -> std::same_as<void*>;
    { E::with_address(value, address) } -> std::same_as<typename E::Value>;
};

/// An encoding whose slots are narrower than its values. No object lies at `base` itself.
/// `max_heap_bytes` says how far from `base` a slot can point.
template <class E>
concept NarrowEncoding = ValueEncoding<E> &&
    requires(typename E::Value value, typename E::Stored stored, void* base) {
    { E::decode(stored, base) } -> std::same_as<typename E::Value>;
    { E::encode(value, base) } -> std::same_as<typename E::Stored>;
    { E::max_heap_bytes } -> std::convertible_to<std::size_t>;
};

namespace engine {

/// A codec converts between the values that users hold and what a cell stores. This is that of
/// slots.
template <class Encoding>
class Codec {
    template <class E>
    struct StoredOf {
        using Type = typename E::Value;
    };
    template <NarrowEncoding E>
    struct StoredOf<E> {
        using Type = typename E::Stored;
    };

public:
    using Value = typename Encoding::Value;
    using Stored = typename StoredOf<Encoding>::Type;

    explicit Codec([[maybe_unused]] AddressRange heap) {
        if constexpr (is_narrow) base_ = from_integer(to_integer(heap.begin) - base_gap);
    }

    [[nodiscard]] Value decode(Stored stored) const {
        if constexpr (is_narrow) {
            return Encoding::decode(stored, base_);
        } else {
            return stored;
        }
    }
    [[nodiscard]] Stored encode(Value value) const {
        if constexpr (is_narrow) {
            return Encoding::encode(value, base_);
        } else {
            return value;
        }
    }
    /// Null for an immediate.
    [[nodiscard]] Address referent(Stored stored) const {
        return to_address(Encoding::address_of(decode(stored)));
    }
    /// The same reference, with its tag, to an object that has moved.
    [[nodiscard]] Stored retarget(Stored stored, void* address) const {
        return encode(Encoding::with_address(decode(stored), address));
    }

private:
    struct NoBase {};
    static constexpr bool is_narrow = NarrowEncoding<Encoding>;
    static constexpr std::size_t base_gap = 16;  // keeps offset zero free for null

    [[TRICOLOR_OVERLAPS]] std::conditional_t<is_narrow, void*, NoBase> base_{};
};

/// The codec of a `RootCell`, which holds a whole value whatever slots store.
template <class Encoding>
struct RootCodec {
    using Value = typename Encoding::Value;

    static Value decode(ValueBits bits) { return from_bits<Value>(bits); }
    static ValueBits encode(Value value) { return to_bits(value); }
    static Address referent(ValueBits bits) {
        return to_address(Encoding::address_of(decode(bits)));
    }
    static ValueBits retarget(ValueBits bits, void* address) {
        return encode(Encoding::with_address(decode(bits), address));
    }
};

template <class Encoding>
using StoredCell = Cell<typename Codec<Encoding>::Stored>;

template <class Encoding>
Address address_of(typename Encoding::Value value) {
    return to_address(Encoding::address_of(value));
}

}  // namespace engine
}  // namespace tricolor
