// The pointers that collected objects hold.
#pragma once

#include <concepts>

#include <tricolor/managed/checks.hpp>

namespace tricolor::managed {
namespace detail {

/// Until some object has its `Collected` elsewhere than right after the header, a pointer to one is
/// a reference as it is. Whoever has a pointer to such an object has seen this set.
inline constinit std::atomic<bool> has_inner_bases = false;

[[TRICOLOR_NOINLINE]] inline Bits locate(const void* pointer) {
    if (pointer == nullptr) return 0;
    // In Microsoft's layout an empty base may lie just past the end.
    const void* object = context().mutator.start_of(to_address(pointer) - 1);
    require(object != nullptr,
            "a Member or Persistent was given an object that is not in this thread's heap");
    return Encoding::of(pointer, object);
}

template <class T>
[[TRICOLOR_INLINE]] inline Bits reference_to(T* pointer) {
    require_collected<T>();
    static_assert(sizeof(T) != 0, "the class must be complete where a pointer to it is stored");
    if constexpr (std::is_base_of_v<Collected, T> && !checked) {
        if (!has_inner_bases.load(relaxed)) [[likely]] {
            return to_integer(pointer);
        }
    }
    return locate(pointer);
}

/// A pointer, or one of this layer's that converts to one.
template <class Pointer, class T>
concept PointsTo = std::is_class_v<Pointer> && std::convertible_to<const Pointer&, T*>;

/// `Member` and `WeakMember`. Threads may race on one, as on an atomic pointer. On a stack, either
/// is a root.
template <class T, bool IsWeak>
class BasicMember {
public:
    [[TRICOLOR_INLINE]] BasicMember() { initialize(0); }
    [[TRICOLOR_INLINE]] BasicMember(std::nullptr_t) { initialize(0); }
    [[TRICOLOR_INLINE]] BasicMember(T* pointer) { initialize(reference_to(pointer)); }
    [[TRICOLOR_INLINE]] BasicMember(const BasicMember& other) { initialize(other.bits()); }
    BasicMember(const PointsTo<T> auto& other) : BasicMember(static_cast<T*>(other)) {}
    ~BasicMember() = default;

    [[TRICOLOR_INLINE]] BasicMember& operator=(std::same_as<std::nullptr_t> auto) {
        assign(0);
        return *this;
    }
    [[TRICOLOR_INLINE]] BasicMember& operator=(T* pointer) {
        assign(reference_to(pointer));
        return *this;
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it is one word
    [[TRICOLOR_INLINE]] BasicMember& operator=(const BasicMember& other) {
        assign(other.bits());
        return *this;
    }
    BasicMember& operator=(const PointsTo<T> auto& other) {
        assign(reference_to(static_cast<T*>(other)));
        return *this;
    }

    [[nodiscard]] T* get() const { return static_cast<T*>(Encoding::pointer_in(bits())); }
    operator T*() const { return get(); }
    T* operator->() const { return get(); }
    T& operator*() const { return *get(); }
    explicit operator bool() const {
        return (IsWeak ? bits() : cell_of(field_).load(relaxed)) != 0;
    }

private:
    friend Internals;

    [[nodiscard, TRICOLOR_INLINE]] Bits bits() const {
        if constexpr (IsWeak) {
            if (this_thread->heap.contains(this))
                return static_cast<Context*>(this_thread)->mutator.load(field_);
            (void)context();
        }
        const Bits held = cell_of(field_).load(acquire);
        require(!checked || held != dead_member,
                "a destructor followed a Member, whose object may be gone");
        return held;
    }

    [[TRICOLOR_INLINE]] void initialize(Bits held) {
        require_collected<T>();
        const ThreadState& thread = *this_thread;
        if (IsWeak && thread.captures != nullptr && thread.captures->words.contains(this))
            [[unlikely]] {
            thread.captures
                ->is_weak[(to_integer(this) - thread.captures->words.begin) / sizeof(void*)] = true;
        }

        if (!checked && thread.fresh.contains(this)) [[likely]] {
            return cell_of(field_).initialize(held);
        }
        initialize_with_barrier(held);
    }

    [[TRICOLOR_NOINLINE]] void initialize_with_barrier(Bits held) {
        cell_of(field_).store(0, relaxed);
        if (held != 0) assign(held);
    }

    [[TRICOLOR_INLINE]] void assign(Bits held) {
        ThreadState& thread = *this_thread;
        if (thread.heap.contains(this)) [[likely]] {
            static_cast<Context&>(thread).mutator.store(field_, held);
        } else {
            (void)context();
            cell_of(field_).store(held);
        }
        if (checked && held != 0) check_member(this);
    }

    alignas(8) std::conditional_t<IsWeak, WeakSlot<Encoding>, Slot<Encoding>> field_;
};

}  // namespace detail

/// A field that keeps its object alive.
template <class T>
using Member = detail::BasicMember<T, false>;

/// A field that becomes null when its object dies.
template <class T>
using WeakMember = detail::BasicMember<T, true>;

}  // namespace tricolor::managed

template <class T, bool IsWeak>
struct std::hash<tricolor::managed::detail::BasicMember<T, IsWeak>> : std::hash<T*> {};

// Each converts to the other, so `std::ranges::find` has to be told how to compare them.
template <class T, bool IsWeak, class U, template <class> class Left, template <class> class Right>
struct std::basic_common_reference<tricolor::managed::detail::BasicMember<T, IsWeak>, U*, Left,
                                   Right> : std::common_type<T*, U*> {};
template <class T, bool IsWeak, class U, template <class> class Left, template <class> class Right>
struct std::basic_common_reference<U*, tricolor::managed::detail::BasicMember<T, IsWeak>, Left,
                                   Right> : std::common_type<T*, U*> {};
