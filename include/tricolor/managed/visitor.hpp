// What a class's `trace` is given.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>

#include <tricolor/managed/layout.hpp>

namespace tricolor::managed {

class Collected;
class Mixin;

namespace detail {

template <class T, bool IsWeak>
class BasicMember;
struct Internals;

template <class T>
concept HasTrace = requires(const T& object, Visitor& visit) {
    object.trace(visit);
};

template <class T>
inline constexpr bool is_member = false;
template <class T, bool IsWeak>
inline constexpr bool is_member<BasicMember<T, IsWeak>> = true;

/// Whether a field of this type holds `Member`s that a visitor can find.
template <class T>
inline constexpr bool is_traced = is_member<T> || HasTrace<T>;
template <class T>
inline constexpr bool is_traced<const T> = is_traced<T>;
template <class First, class Second>
inline constexpr bool is_traced<std::pair<First, Second>> = is_traced<First> || is_traced<Second>;
template <class T, std::size_t N>
inline constexpr bool is_traced<std::array<T, N>> = is_traced<T>;

template <class T>
concept IsCollected = std::is_base_of_v<Collected, T> || std::is_base_of_v<Mixin, T>;

/// A class that is only declared is checked where a pointer to it is stored.
template <class T>
constexpr void require_collected() {
    if constexpr (requires { sizeof(T); }) {
        constexpr bool is_collected = IsCollected<T>;  // or compilers spell the concept out
        static_assert(is_collected,
                      "a Member or Persistent must point to a class that derives from "
                      "gc::Collected or gc::Mixin");
    }
}

enum class FieldKind : std::uintptr_t { strong, weak, ephemeron };

}  // namespace detail

/// `visit(fields...)` takes `Member`s, `WeakMember`s, anything with a `trace` of its own, and
/// pairs, arrays and spans of those.
///
/// It only lists their addresses. So `trace` is no template, and the marking loop calls nothing
/// else.
class Visitor {
public:
    Visitor(const Visitor&) = delete;
    Visitor& operator=(const Visitor&) = delete;
    ~Visitor() = default;

    template <class... Fields>
    void operator()(const Fields&... fields) {
        (add(fields), ...);
    }

private:
    friend detail::Internals;
    using FieldKind = detail::FieldKind;

    /// An entry is an address with its kind. That of an array is followed by a count and a stride.
    static constexpr std::uintptr_t array_flag = 4;

    Visitor() = default;

    template <class T, bool IsWeak>
    void add(const detail::BasicMember<T, IsWeak>& member) {
        detail::require_collected<T>();
        push(detail::to_integer(&member) + (IsWeak ? 1 : 0));
    }

    template <class First, class Second>
    void add(const std::pair<First, Second>& pair) {
        if constexpr (detail::is_traced<First> || !detail::is_traced<Second>) add(pair.first);
        if constexpr (detail::is_traced<Second>) add(pair.second);
    }

    template <class T, bool IsWeak>
    void add_all(const detail::BasicMember<T, IsWeak>* members, std::size_t count) {
        detail::require_collected<T>();
        add_array(IsWeak ? FieldKind::weak : FieldKind::strong, members, count, sizeof *members);
    }

    template <class T>
    void add_all(const T* elements, std::size_t count) {
        for (const T& element : std::span(elements, count)) add(element);
    }

    template <class T, std::size_t N>
    void add(const std::span<T, N>& elements) {
        std::span<const T> all = elements;
        if (sought_ != nullptr && engine::offset_from(all.data(), sought_) < all.size_bytes())
            all = all.subspan(engine::offset_from(all.data(), sought_) / sizeof(T), 1);
        add_all(all.data(), all.size());
    }
    template <class T, std::size_t N>
    void add(const std::array<T, N>& elements) {
        add_all(elements.data(), N);
    }
    template <class T, std::size_t N>
    void add(const T (&elements)[N]) {  // NOLINT(modernize-avoid-c-arrays)
        add_all(&elements[0], N);
    }

    /// The call is not virtual, since a container's unused elements have no vtable pointer.
    template <class T>
    void add(const T& part) {
        static_assert(detail::HasTrace<T>,
                      "trace can visit only a Member, a WeakMember, a gc container, a class with a "
                      "trace of its own, or a pair, array or span of those");
        if constexpr (detail::HasTrace<T>) part.T::trace(*this);
    }

    void add_array(FieldKind kind, const void* first, std::size_t count, std::size_t stride) {
        push(detail::to_integer(first) + array_flag + static_cast<std::uintptr_t>(kind));
        push(count);
        push(stride);
    }

    void push(std::uintptr_t entry) {
        if (top_ == limit_) [[unlikely]] {
            grow();
        }
        *top_++ = entry;
    }

    [[TRICOLOR_NOINLINE]] void grow() {
        const auto count = static_cast<std::size_t>(top_ - entries_);
        Entries more(new std::uintptr_t[2 * count]);
        top_ = std::copy_n(entries_, count, more.get());
        entries_ = more.get();
        limit_ = top_ + count;
        more_ = std::move(more);
    }

    using Entries = std::unique_ptr<std::uintptr_t[]>;  // NOLINT(modernize-avoid-c-arrays)

    std::array<std::uintptr_t, 32> first_;
    std::uintptr_t* entries_ = first_.data();
    std::uintptr_t* top_ = entries_;
    std::uintptr_t* limit_ = entries_ + first_.size();
    Entries more_;
    const void* sought_ = nullptr;  // for a check of one field, which may skip other elements
};

namespace detail {

/// This layer's key to the private parts of its public types.
struct Internals {
    static auto& field(const auto& member) { return member.field_; }
    static void assign(auto& member, Bits bits) { member.assign(bits); }
    static void add_array(Visitor& visit, auto... arguments) { visit.add_array(arguments...); }

    /// Runs `trace(Visitor&)`, and then gives `visit` each field and each `Strided` that it has
    /// named.
    [[TRICOLOR_INLINE]] static void for_each_field(const auto& trace, auto&& visit,
                                                   const void* sought = nullptr) {
        Visitor visitor;
        visitor.sought_ = sought;
        trace(visitor);
        for (const std::uintptr_t *entry = visitor.entries_, *end = visitor.top_; entry != end;
             ++entry) {
            const std::uintptr_t tag = *entry % 8;
            void* first = engine::from_integer(*entry - tag);
            if (tag == 0) [[likely]] {
                visit(*static_cast<Slot<Encoding>*>(first));
            } else if (tag < Visitor::array_flag) {
                visit(*static_cast<WeakSlot<Encoding>*>(first));
            } else {
                visit_array(FieldKind{tag - Visitor::array_flag}, first, entry[1], entry[2], visit);
                entry += 2;
            }
        }
    }

    /// The same with arrays taken apart, and without ephemerons.
    static void for_each_slot(const auto& trace, const auto& visit, const void* sought = nullptr) {
        const auto visit_slot = [&](auto& field) {
            if constexpr (!std::is_same_v<decltype(field), Ephemeron<Encoding>&>) visit(field);
        };
        for_each_field(
            trace,
            [&](auto&& field) {
                if constexpr (requires { field.size(); }) {
                    for (std::size_t i = 0; i < field.size(); ++i) visit_slot(field[i]);
                } else {
                    visit_slot(field);
                }
            },
            sought);
    }

private:
    static void visit_array(FieldKind kind, void* first, std::size_t count, std::size_t stride,
                            auto& visit) {
        if (kind == FieldKind::strong)
            return visit(Strided(static_cast<Slot<Encoding>*>(first), count, stride));
        if (kind == FieldKind::weak)
            return visit(Strided(static_cast<WeakSlot<Encoding>*>(first), count, stride));
        visit(Strided(static_cast<Ephemeron<Encoding>*>(first), count, stride));
    }
};

}  // namespace detail
}  // namespace tricolor::managed
