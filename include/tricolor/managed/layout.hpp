// How an object of a collected class lies in the heap, and how a reference to it is encoded.
//
// The header comes before the object, since a vtable pointer has to be first in that. Then there is
// padding if the class is over-aligned, the object, its trailing storage, and a link if it has a
// destructor.
#pragma once

#include <string_view>

#include <tricolor/tricolor.hpp>

namespace tricolor::managed {

class Visitor;

namespace detail {

using engine::acq_rel;
using engine::acquire;
using engine::cell_of;
using engine::fail;
using engine::relaxed;
using engine::release;
using engine::require;
using engine::to_address;
using engine::to_integer;

#ifdef TRICOLOR_MANAGED_CHECKED
inline constexpr bool checked = true;
#else
inline constexpr bool checked = false;
#endif

using Bits = std::uint64_t;

inline constexpr unsigned address_bits = 48;
inline constexpr Bits address_mask = (Bits{1} << address_bits) - 1;

/// A pointer, which may be to any base. The bits above it say how far that is from the header, so a
/// pointer to the first byte after the header is a reference as it is.
struct Encoding {
    using Value = Bits;
    static constexpr Bits address_mask = detail::address_mask;

    static void* pointer_in(Bits bits) {
        return engine::from_integer(static_cast<std::uintptr_t>(bits & address_mask));
    }

    static void* address_of(Bits bits) {
        const Bits distance = sizeof(Header) + (bits >> address_bits) * 8;
        constexpr Bits half_word = 8 - alignof(void*);  // with 32 bits, a base may start at one
        return bits != 0 ? pointer_in((bits - distance) & ~half_word) : nullptr;
    }

    static Bits with_address(Bits bits, void* address) {
        const Bits upper = bits & ~address_mask;
        return upper + to_integer(address) + sizeof(Header) + (upper >> address_bits) * 8;
    }

    static Bits of(const void* pointer, const void* object) {
        const Bits words = (engine::offset_from(object, pointer) - sizeof(Header)) / 8;
        require(words >> (64 - address_bits) == 0, "a Member points over 512 KiB into its object");
        return words << address_bits | to_integer(pointer);
    }
};

/// Its address is part of a header, whose low bits it leaves free.
struct alignas(64) Type {
    void (*trace)(void* object, Visitor& visit);
    void (*destroy)(void* object);  ///< null if that is trivial
    std::string_view name;
    /// If not, its `Member`s are found some other way.
    bool traces_members;
};

/// A header has a `Type`, a size, and whether the object is whole: constructed, and not yet dead.
/// Only then is it traced. The size has 16 bits and a scale, so a large one is rounded up.
struct Layout {
    static constexpr Bits whole = 4;
    static constexpr unsigned scale_shift = 3;
    static constexpr Bits max_bytes = std::min<Bits>(Bits{1} << 46, SIZE_MAX / 2);

    static constexpr Bits size_bits(Bits bytes) {
        unsigned scale = 0;
        while ((bytes - 1) >> unit_shift(scale) >= 0xffff) ++scale;
        return (((bytes - 1) >> unit_shift(scale)) + 1) << address_bits | scale << scale_shift;
    }

    static constexpr std::size_t bytes_in(Bits header) {
        return static_cast<std::size_t>(header >> address_bits
                                                      << unit_shift(header >> scale_shift & 7));
    }

    static const Type& type_in(Bits header) {
        return *static_cast<const Type*>(Encoding::pointer_in(header & ~Bits{alignof(Type) - 1}));
    }

    /// Whoever sees that an object is whole sees its fields.
    static Bits header_of(void* object) {
        return engine::as_atomic(engine::header_word(object)).load(acquire);
    }
    static void set_header(void* object, Bits header) {
        engine::as_atomic(engine::header_word(object)).store(header, release);
    }

    /// It names the thread that is to run the destructor, and later links that thread's queue.
    static Slot<Encoding>& link_of(void* object, Bits header) {
        return reinterpret_cast<Slot<Encoding>*>(to_address(object) + bytes_in(header))[-1];
    }

    template <class T>
    static T* place_in(void* object) {
        Address place = to_address(object) + sizeof(Header);
        if constexpr (alignof(T) > sizeof(Header)) place = engine::align_up(place, alignof(T));
        return reinterpret_cast<T*>(place);
    }

private:
    static constexpr Bits unit_shift(Bits scale) { return 3 + 4 * scale; }
};

/// As the compiler spells it, which takes no RTTI.
template <class T>
constexpr auto name_of_type() {
    const auto [before, after] = tricolor::detail::around_type_name;
    std::string_view name = TRICOLOR_SIGNATURE;
    name.remove_prefix(name.find(before) + std::string_view(before).size());
    name.remove_suffix(name.size() - name.rfind(after));
    for (const std::string_view key : {"struct ", "class "}) {
        if (name.starts_with(key)) name.remove_prefix(key.size());
    }
    return name;
}

}  // namespace detail
}  // namespace tricolor::managed
