// A word that holds any small value, and that threads may race on.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tricolor/base/atomic.hpp>

namespace tricolor::engine {

/// A value of any encoding, for code that does not know which.
using ValueBits = std::uint64_t;

template <class Value>
ValueBits to_bits(Value value) {
    ValueBits bits = 0;
    std::memcpy(&bits, &value, sizeof(Value));
    return bits;
}

template <class Value>
Value from_bits(ValueBits bits) {
    std::array<std::byte, sizeof(Value)> bytes{};
    std::memcpy(bytes.data(), &bits, sizeof(Value));
    return std::bit_cast<Value>(bytes);
}

/// Values compare by their bits, so that NaNs and types without `==` work.
template <class T>
class Cell {
public:
    using Bits = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

    static Bits to_bits(T value) {
        Bits bits = 0;
        std::memcpy(&bits, &value, sizeof(T));
        return bits;
    }

    static T from_bits(Bits bits) {
        std::array<std::byte, sizeof(T)> bytes{};
        std::memcpy(bytes.data(), &bits, sizeof(T));
        return std::bit_cast<T>(bytes);
    }

    static T zero() { return from_bits(0); }

    [[nodiscard]] T load(std::memory_order order = dependent) const {
        return from_bits(as_atomic(bits_).load(order));
    }

    /// The release publishes the object that `value` refers to; see `dependent`.
    void store(T value, std::memory_order order = release) {
        as_atomic(bits_).store(to_bits(value), order);
    }

    /// For a cell that no other thread can see yet.
    void initialize(T value) { bits_ = to_bits(value); }

    T exchange(T value, std::memory_order order) {
        return from_bits(as_atomic(bits_).exchange(to_bits(value), order));
    }

    bool compare_exchange(T& expected, T desired, std::memory_order order = acq_rel) {
        Bits seen = to_bits(expected);
        const bool swapped =
            as_atomic(bits_).compare_exchange_strong(seen, to_bits(desired), order);
        expected = from_bits(seen);
        return swapped;
    }

private:
    alignas(sizeof(Bits)) Bits bits_;
};

/// Holds a value outside the heap: that of a handle, or a `WeakCell`.
using RootCell = Cell<ValueBits>;

}  // namespace tricolor::engine
