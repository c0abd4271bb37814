// Addresses, ranges of them, prefetching, and the arithmetic of alignment.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <tricolor/base/compiler.hpp>

namespace tricolor {

/// A pointer, so that the compiler keeps addresses apart from byte counts.
using Address = std::byte*;

/// The bytes from `begin` up to, but without, `end`.
struct AddressRange {
    Address begin = nullptr;
    Address end = nullptr;

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end - begin); }
    [[nodiscard]] bool empty() const { return begin >= end; }
    [[nodiscard]] bool contains(const void* address) const {
        const auto bits = [](const void* pointer) {
            return reinterpret_cast<std::uintptr_t>(pointer);
        };
        return bits(begin) <= bits(address) && bits(address) < bits(end);
    }
    friend bool operator==(const AddressRange&, const AddressRange&) = default;
};

/// What plans, barriers and other policies are made of.
namespace engine {}

/// Private to the toolkit.
namespace detail {
using namespace engine;  // NOLINT(google-build-using-namespace)

inline constexpr std::size_t no_limit = SIZE_MAX;
}  // namespace detail

namespace engine {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = kib * kib;
inline constexpr std::size_t cache_line_bytes = 64;

inline Address to_address(const void* pointer) {
    return static_cast<Address>(const_cast<void*>(pointer));
}

inline std::uintptr_t to_integer(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

inline Address from_integer(std::uintptr_t bits) {
    return reinterpret_cast<Address>(bits);
}

template <class T>
AddressRange bytes_of(const T& object) {
    return {to_address(&object), to_address(&object + 1)};
}

/// Wraps around for a pointer below `base`, so one comparison tests both ends of a range.
inline std::size_t offset_from(const void* base, const void* pointer) {
    return to_integer(pointer) - to_integer(base);
}

/// A span's own conversion uses `std::ranges::data`, which is a unique symbol too.
auto span_of(const auto& elements) {
    return std::span(elements.data(), elements.size());
}

inline bool any_contains(std::span<const AddressRange> ranges, const void* address) {
    return std::any_of(ranges.begin(), ranges.end(),
                       [address](AddressRange range) { return range.contains(address); });
}

/// Starts to bring any address into the cache.
[[TRICOLOR_INLINE]] inline void fetch(const void* address) {
    detail::prefetch<false>(address);
}

[[TRICOLOR_INLINE]] inline void fetch_for_writing(const void* address) {
    detail::prefetch<true>(address);
}

/// `SIZE_MAX` if it is more than that.
constexpr std::size_t saturated_size(std::uint64_t bytes) {
    return static_cast<std::size_t>(std::min<std::uint64_t>(bytes, SIZE_MAX));
}

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) {
    return (value + unit - 1) / unit;
}

constexpr std::size_t align_down(std::size_t value, std::size_t power_of_two) {
    return value & ~(power_of_two - 1);
}

constexpr std::size_t align_up(std::size_t value, std::size_t power_of_two) {
    return align_down(value + power_of_two - 1, power_of_two);
}

inline Address align_down(Address address, std::size_t power_of_two) {
    return from_integer(align_down(to_integer(address), power_of_two));
}

inline Address align_up(Address address, std::size_t power_of_two) {
    return from_integer(align_up(to_integer(address), power_of_two));
}

/// A bijection that spreads each input bit over the result (the SplitMix64 finaliser).
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

}  // namespace engine
}  // namespace tricolor
