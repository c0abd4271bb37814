// The bases of collected classes, and the making of their objects.
#pragma once

#include <tricolor/managed/member.hpp>

namespace tricolor::managed {

/// The base, once and in public, of each class that `make` makes. That needs a
/// `void trace(gc::Visitor&) const` which visits all its `Member`s.
class alignas(8) Collected {
public:
    [[TRICOLOR_INLINE]] Collected() {
        const detail::Frame* frame = detail::this_thread->frame;
        detail::require(
            frame != nullptr && (frame->collected == this ||
                                 (frame->collected == nullptr && frame->object.has_base(this))),
            "an object of a collected class was made on the stack, or as a field or element; use "
            "gc::make");
    }
    Collected(const Collected& /*other*/) : Collected() {}
    Collected& operator=(const Collected&) = default;
    ~Collected() = default;

    static void* operator new(std::size_t) = delete;    // use gc::make
    static void* operator new[](std::size_t) = delete;  // use gc::make

    /// A virtual destructor needs one.
    static void operator delete(void* /*object*/) {
        detail::fail("a collected object was deleted");
    }
};

/// The base of an interface, or of any further base of a collected class, that `Member`s can point
/// to.
class alignas(8) Mixin {
public:
    Mixin() {
        const detail::Frame* frame = detail::this_thread->frame;
        detail::require(frame != nullptr && frame->object.has_base(this),
                        "a gc::Mixin was made outside a collected object; use gc::make");
    }
    Mixin(const Mixin& /*other*/) : Mixin() {}
    Mixin& operator=(const Mixin&) = default;
    ~Mixin() = default;
};

/// For `make`: so many zeroed bytes are to follow the object, from `object + 1` on.
struct Trailing {
    std::size_t bytes;
};

namespace detail {

/// This layer's own classes can say that they have no `Member`s, or find theirs by their words.
enum class Tracing { members, none, words };

template <class T>
concept HasOwnTracing = std::is_same_v<decltype(T::tracing), const Tracing>;

template <class T>
constexpr Type describe() {
    Tracing tracing = Tracing::members;
    if constexpr (HasOwnTracing<T>) tracing = T::tracing;
    // Not virtual, so a marker never reads a vtable pointer.
    const auto trace = [](void* object, Visitor& visit) {
        std::as_const(*Layout::place_in<T>(object)).T::trace(visit);
    };
    const auto destroy = [](void* object) { Layout::place_in<T>(object)->T::~T(); };
    return {tracing != Tracing::none ? +trace : nullptr,
            std::is_trivially_destructible_v<T> ? nullptr : +destroy, name_of_type<T>(),
            tracing != Tracing::words};
}

template <class T>
inline constexpr Type type_of = describe<T>();

/// Null if the base is virtual.
template <class T>
const void* place_of_collected(T* unconstructed) {
    if constexpr (requires(Collected * base) { static_cast<T*>(base); }) {
        return static_cast<Collected*>(unconstructed);
    } else {
        return nullptr;
    }
}

/// Dead objects keep their memory until their destructors have run, or while an earlier
/// collection's words lie on the stack.
[[TRICOLOR_NOINLINE]] inline void* allocate_after_destructors(Context& self, Bits header) {
    self.run_destructors();
    do {
        wipe_stack();
        if (void* object = self.mutator.try_allocate<Header>(header, Layout::bytes_in(header)))
            return object;
    } while (self.run_destructors());
    return self.mutator.allocate<Header>(header, Layout::bytes_in(header));
}

[[TRICOLOR_NOINLINE]] inline void register_destructor(Context& self, void* object) {
    if (engine::try_allocating(
            [&] { self.mutator.register_finalizer(Encoding::with_address(0, object)); }))
        return;
    Layout::type_in(Layout::header_of(object)).destroy(object);
    Layout::set_header(object, Layout::header_of(object) - Layout::whole);
    engine::raise(OutOfMemory(sizeof(Bits)));
}

/// On an attached thread. It runs destructors only if the heap is full. If an unoptimised build
/// inlined it, its locals would keep objects alive from the caller's frame.
template <class T, class... Arguments>
[[TRICOLOR_INLINE_IF_OPTIMIZED]] inline T* construct(std::size_t trailing_bytes,
                                                     Arguments&&... arguments) {
    constexpr bool has_destructor = !std::is_trivially_destructible_v<T>;
    constexpr std::size_t fixed_bytes =
        std::max(alignof(T), sizeof(Header)) + sizeof(T) + (has_destructor ? sizeof(Bits) : 0);
    const Bits size =
        Layout::size_bits(fixed_bytes + std::min<Bits>(trailing_bytes, Layout::max_bytes));
    const Bits header = to_integer(&type_of<T>) + size;

    Context& self = *static_cast<Context*>(this_thread);
    void* object = self.mutator.try_allocate<Header>(header, Layout::bytes_in(size));
    if (object == nullptr) [[unlikely]] {
        object = allocate_after_destructors(self, header);
    }
    T* place = Layout::place_in<T>(object);
    const Range bytes{to_integer(place), sizeof(T) + trailing_bytes};
    if (has_destructor) cell_of(Layout::link_of(object, size)).initialize(self.home());
    if (alignof(T) > sizeof(Header) || place_of_collected(place) != place) {
        if (!has_inner_bases.load(relaxed)) has_inner_bases.store(true);
    }
    const std::size_t first_unchecked = checked ? self.unchecked.size() : 0;
    {
        ThreadState& thread =
            *this_thread;  // read again, so that the constructor's tests fold away
        const FrameScope unfinished(thread, bytes, place_of_collected(place));
        thread.fresh = bytes;
        place = ::new (static_cast<void*>(place)) T(std::forward<Arguments>(arguments)...);
    }
    Layout::set_header(object, header + Layout::whole);
    if (has_destructor) register_destructor(self, object);
    if (checked) check_constructed(object, bytes, first_unchecked);
    return place;
}

}  // namespace detail

/// May collect, and may run destructors. Throws `OutOfMemory`, or what the constructor throws.
template <class T, class... Arguments>
[[TRICOLOR_INLINE_IF_OPTIMIZED]] inline T* make(Trailing trailing, Arguments&&... arguments) {
    constexpr bool is_collected = std::is_convertible_v<T*, Collected*>;
    static_assert(is_collected,
                  "gc::make needs a class that derives from gc::Collected, once and in public");
    static_assert(!is_collected || detail::HasTrace<T>,
                  "a collected class needs a public `void trace(gc::Visitor&) const`; if several "
                  "of its bases have one, its own must call them");
    if constexpr (is_collected && detail::HasTrace<T>) {
        detail::attend();
        return detail::construct<T>(trailing.bytes, std::forward<Arguments>(arguments)...);
    } else {
        return nullptr;
    }
}

template <class T, class... Arguments>
requires(!(std::is_same_v<std::remove_cvref_t<Arguments>, Trailing> || ...))
    [[TRICOLOR_INLINE_IF_OPTIMIZED]] inline T* make(Arguments&&... arguments) {
    return managed::make<T>(Trailing{0}, std::forward<Arguments>(arguments)...);
}

}  // namespace tricolor::managed
