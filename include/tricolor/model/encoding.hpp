// What a value is: the concept that an encoding meets, and the toolkit's way to use one.
#pragma once

#include <concepts>
#include <type_traits>

#include <tricolor/base/address.hpp>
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

namespace detail {

/// Converts between the values that users hold and what slots store.
template <class Encoding>
class Codec {
public:
    using Value = typename Encoding::Value;
    using Stored = Value;

    explicit Codec(AddressRange /*heap*/) {}
    [[nodiscard]] Value decode(Stored stored) const { return stored; }
    [[nodiscard]] Stored encode(Value value) const { return value; }
};

template <NarrowEncoding Encoding>
class Codec<Encoding> {
public:
    using Value = typename Encoding::Value;
    using Stored = typename Encoding::Stored;

    explicit Codec(AddressRange heap) : base_(from_integer(to_integer(heap.begin) - base_gap)) {}
    [[nodiscard]] Value decode(Stored stored) const { return Encoding::decode(stored, base_); }
    [[nodiscard]] Stored encode(Value value) const { return Encoding::encode(value, base_); }

private:
    static constexpr std::size_t base_gap = 16;  // keeps offset zero free for null

    void* base_;
};

template <class Encoding>
using StoredCell = Cell<typename Codec<Encoding>::Stored>;

template <class Encoding>
Address address_of(typename Encoding::Value value) {
    return to_address(Encoding::address_of(value));
}

}  // namespace detail
}  // namespace tricolor
