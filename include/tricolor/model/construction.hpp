// Which types can be heap objects, and how their constructors run without harm to the header.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <tricolor/base/contract.hpp>
#include <tricolor/model/header.hpp>

namespace tricolor::detail {

// `T` may end in a flexible array. And unlike the standard's trait, the built-in one also holds for
// a default constructor that is trivial but deleted or private.
TRICOLOR_BEGIN_LENIENCE

/// Two subobjects of one type cannot share an address, so this is larger than a `T` that starts
/// with a `Header`, and no larger than any other.
template <class T>
struct AfterHeaderBase : HeaderBase {
    T object;
};

template <class T>
concept HasNothingToInitialize = std::is_void_v<T> || __has_trivial_constructor(T);

TRICOLOR_END_LENIENCE

template <class T>
concept IsClass = (std::is_class_v<T> || std::is_union_v<T>)&&sizeof(T) != 0;

/// In Microsoft's layout the two do share an address, and then nothing tells.
inline constexpr bool can_find_header = sizeof(AfterHeaderBase<Header>) > sizeof(Header);

template <class T>
concept StartsWithHeader = can_find_header && IsClass<T> && !std::is_polymorphic_v<T> &&
                           sizeof(AfterHeaderBase<T>) > sizeof(T);

/// `void`, a scalar, and a class with no room for fields all stand for bytes of unstated layout.
template <class T, std::size_t Alignment>
constexpr void check_object_type() {
    if constexpr (IsClass<T>) {
        static_assert(!std::is_polymorphic_v<T>,
                      "a heap object cannot have virtual functions, because the pointer to its "
                      "vtable would lie where the tricolor::Header must; dispatch on the header");
        static_assert(std::is_polymorphic_v<T> || !can_find_header || StartsWithHeader<T> ||
                          sizeof(T) <= sizeof(Header),
                      "a heap object must start with a tricolor::Header, before any other member "
                      "or base, and can have no virtual base");
        static_assert(std::is_polymorphic_v<T> || std::is_trivially_destructible_v<T>,
                      "no destructor is run on a heap object; use register_finalizer");
    }
    if constexpr (!std::is_void_v<T>) {
        static_assert(alignof(T) <= Alignment, "the type needs more than the model's alignment");
    }
}

/// Volatile, or g++ drops the store when a constructor runs on the object next.
[[TRICOLOR_INLINE]] inline void write_header(void* object, std::uint64_t header) {
    *static_cast<volatile std::uint64_t*>(object) = header;
}

/// An initializer such as `header{}` or `Base()` zeroes the header. After a placement `new` that
/// cannot be mended, since the same expression may have used the object already.
class HeaderWatch {
public:
    void* watch(void* object) {
        verify();
        object_ = object != nullptr && header_word(object) != 0 ? object : nullptr;
        return object;
    }

    /// At the end of that expression, or at a safepoint before that.
    void verify() {
        if (object_ == nullptr) return;
        keep_contents(object_);
        require(as_atomic(header_word(std::exchange(object_, nullptr))).load(relaxed) != 0,
                "a constructor that was run by placement new has zeroed the object's header; use "
                "construct<T>(header, arguments...)");
    }

private:
    void* object_ = nullptr;
};

/// A temporary of the placement `new`'s expression.
struct PlacementEnd {
    HeaderWatch* header = nullptr;
    ~PlacementEnd() {
        if (header != nullptr) header->verify();
    }
};

/// What `allocate<T>` gives for a `T` that cannot be made without arguments: only good for
/// placement `new`. Compilers quote the name.
template <class T>
struct NotConstructedYetUseMutatorConstruct {
    void* memory;
    HeaderWatch* header;

    operator void*() const { return memory; }  // NOLINT(google-explicit-constructor)
    operator T*() const { return refuse(); }   // NOLINT(google-explicit-constructor)
    T* operator->() const { return refuse(); }

private:
    static T* refuse() {
        static_assert(std::is_void_v<T>,
                      "allocate<T> cannot run this type's constructor, which needs arguments; use "
                      "construct<T>(header, arguments...)");
        return nullptr;
    }
};

template <class T>
using Allocated =
    std::conditional_t<HasNothingToInitialize<T> || std::is_default_constructible_v<T>, T*,
                       NotConstructedYetUseMutatorConstruct<T>>;

}  // namespace tricolor::detail

// `new (mutator.allocate<T>(header)) T(arguments)` finds one of these.
// NOLINTBEGIN(misc-new-delete-overloads): there is nothing to give back
template <class T>
void* operator new (std::size_t /*bytes*/,
                    tricolor::detail::NotConstructedYetUseMutatorConstruct<T> object,
                    tricolor::detail::PlacementEnd&& end = {}) noexcept {
    end.header = object.header;
    return object.header->watch(object.memory);
}

template <tricolor::detail::StartsWithHeader T>
void* operator new(std::size_t /*bytes*/, T* object) noexcept {
    static_assert(std::is_void_v<T>,
                  "placement new on a heap object that allocate<T> has made already can wipe its "
                  "header; use construct<T>(header, arguments...)");
    return object;
}
// NOLINTEND(misc-new-delete-overloads)
