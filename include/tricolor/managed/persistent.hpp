// The pointers to collected objects that lie outside the heap and the stacks.
#pragma once

#include <tricolor/managed/member.hpp>

namespace tricolor::managed {
namespace detail {

/// `Persistent` and `WeakPersistent`. One may be moved, reset and destroyed on any thread, also
/// after its heap. All else needs an attached thread, unless it is null.
template <class T, bool IsWeak>
class BasicPersistent {
public:
    BasicPersistent() = default;
    BasicPersistent(std::nullptr_t) {}
    BasicPersistent(T* pointer) { set(pointer); }
    BasicPersistent(const PointsTo<T> auto& other) { set(other); }
    BasicPersistent(const BasicPersistent& other) { set_bits(other.bits()); }
    BasicPersistent(BasicPersistent&& other) noexcept
        : root_(std::move(other.root_)), heap_id_(std::exchange(other.heap_id_, 0)) {}
    ~BasicPersistent() = default;

    BasicPersistent& operator=(std::same_as<std::nullptr_t> auto) {
        reset();
        return *this;
    }
    BasicPersistent& operator=(T* pointer) {
        set(pointer);
        return *this;
    }
    BasicPersistent& operator=(const PointsTo<T> auto& other) {
        set(other);
        return *this;
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it is read first
    BasicPersistent& operator=(const BasicPersistent& other) {
        set_bits(other.bits());
        return *this;
    }
    BasicPersistent& operator=(BasicPersistent&& other) noexcept {
        if (this == &other) return *this;
        root_ = std::move(other.root_);
        heap_id_ = std::exchange(other.heap_id_, 0);
        return *this;
    }

    void reset() {
        root_ = Root();
        heap_id_ = 0;
    }

    [[nodiscard]] T* get() const { return static_cast<T*>(Encoding::pointer_in(bits())); }
    operator T*() const { return get(); }
    T* operator->() const { return std::addressof(**this); }
    T& operator*() const {
        T* object = get();
        require(
            object != nullptr,
            "a Persistent was followed that is null, or whose object the heap's end has destroyed");
        return *object;
    }
    explicit operator bool() const {
        const Context* self = context_if_attached();
        return IsWeak || (self != nullptr && self->is_ending) ? bits() != 0 : heap_id_ != 0;
    }

private:
    using Root = std::conditional_t<IsWeak, CoreHeap::WeakRoot, CoreHeap::GlobalRoot>;

    [[nodiscard]] Bits bits() const {
        if (heap_id_ == 0) return 0;
        require(context().heap_id == heap_id_,
                "a Persistent was read whose heap has ended, or is not this thread's");
        const Bits held = root_.get(context().mutator);
        const bool is_destroyed =
            context().is_ending && held != 0 &&
            (Layout::header_of(Encoding::address_of(held)) & Layout::whole) == 0;
        return is_destroyed ? 0 : held;
    }

    void set(T* pointer) { set_bits(reference_to(pointer)); }

    void set_bits(Bits held) {
        if (held == 0 || heap_id_ != context().heap_id) reset();
        if (held == 0) return;
        root_.set(context().mutator, held);
        heap_id_ = context().heap_id;
    }

    Root root_;
    std::uint64_t heap_id_ = 0;  // or 0, if it has been given null
};

}  // namespace detail

/// Keeps its object alive from any memory. A collected object should hold `Member`s instead, since
/// a cycle through one of these is never freed.
template <class T>
using Persistent = detail::BasicPersistent<T, false>;

/// Becomes null when its object dies.
template <class T>
using WeakPersistent = detail::BasicPersistent<T, true>;

}  // namespace tricolor::managed

template <class T>
struct std::hash<tricolor::managed::Persistent<T>> : std::hash<T*> {};
