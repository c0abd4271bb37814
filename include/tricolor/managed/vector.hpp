// A growable array whose elements lie in the heap, and are traced.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <tuple>

#include <tricolor/managed/make.hpp>

namespace tricolor::managed {
namespace detail {

template <class T>
inline constexpr bool is_tuple = false;
template <class First, class Second>
inline constexpr bool is_tuple<std::pair<First, Second>> = true;
template <class... Parts>
inline constexpr bool is_tuple<std::tuple<Parts...>> = true;

template <class T>
constexpr void require_element() {
    using Pointee = std::remove_pointer_t<T>;
    if constexpr (std::is_class_v<Pointee> && requires { sizeof(Pointee); }) {
        static_assert(!IsCollected<Pointee>,
                      "a gc container must hold a collected class through a Member");
    }
    if constexpr (is_tuple<T>) {
        []<std::size_t... I>(std::index_sequence<I...>) {
            (require_element<std::tuple_element_t<I, T>>(), ...);
        }
        (std::make_index_sequence<std::tuple_size_v<T>>());
    }
}

/// A marker traces all of the capacity, beside the mutator. So that never changes, and an unused
/// element has null `Member`s.
template <class T>
struct alignas(std::max(alignof(T), alignof(Collected))) Elements : Collected {
    static constexpr Tracing tracing = is_traced<T> ? Tracing::members : Tracing::none;

    explicit Elements(std::size_t count) : capacity(count) { require_element<T>(); }

    [[nodiscard]] T* data() const { return reinterpret_cast<T*>(const_cast<Elements*>(this) + 1); }

    void trace([[maybe_unused]] Visitor& visit) const {
        if constexpr (is_traced<T>) visit(std::span(data(), capacity));
    }

    const std::size_t capacity;
    std::size_t size = 0;
};

template <class T>
struct OwnedElements : Elements<T> {
    using Elements<T>::Elements;
    ~OwnedElements() { std::destroy_n(this->data(), this->size); }
};

template <class T>
void destroy_element(T& element) {
    if constexpr (is_member<T>) {
        element = nullptr;
    } else if constexpr (is_traced<T>) {
        const auto list_and_destroy = [&](Visitor& visit) {
            visit(element), std::destroy_at(&element);
        };
        Internals::for_each_slot(list_and_destroy,
                                 [](auto& slot) { context().mutator.store(slot, 0); });
    } else {
        std::destroy_at(&element);
    }
}

}  // namespace detail

/// As `std::vector`, for a field that `trace` visits or for a stack. What grows it may collect and
/// run destructors, and an iterator keeps the elements that it points to in place.
template <class T>
class Vector {
public:
    using value_type = T;
    using size_type = std::size_t;
    using difference_type = std::ptrdiff_t;
    using reference = T&;
    using const_reference = const T&;
    using iterator = T*;
    using const_iterator = const T*;

    Vector() = default;
    explicit Vector(std::size_t count) { resize(count); }
    Vector(std::size_t count, const T& value) { resize(count, value); }
    template <std::input_iterator Iterator>
    Vector(Iterator first, Iterator last) {
        insert(end(), first, last);
    }
    Vector(std::initializer_list<T> values) : Vector(values.begin(), values.end()) {}
    Vector(const Vector& other) : Vector(other.begin(), other.end()) {}
    Vector(Vector&& other) noexcept : elements_(other.elements_) { other.elements_ = nullptr; }
    ~Vector() = default;

    Vector& operator=(Vector other) noexcept {
        swap(other);
        return *this;
    }

    void trace(Visitor& visit) const { visit(elements_); }

    [[nodiscard]] std::size_t size() const {
        const Elements* all = elements();
        return all != nullptr ? all->size : 0;
    }
    [[nodiscard]] std::size_t capacity() const {
        const Elements* all = elements();
        return all != nullptr ? all->capacity : 0;
    }
    [[nodiscard]] bool empty() const { return size() == 0; }

    T* data() {
        Elements* all = elements();
        return all != nullptr ? all->data() : nullptr;
    }
    const T* data() const { return const_cast<Vector*>(this)->data(); }
    T* begin() { return data(); }
    const T* begin() const { return data(); }
    T* end() { return data() + size(); }
    const T* end() const { return data() + size(); }
    const T* cbegin() const { return begin(); }
    const T* cend() const { return end(); }
    auto rbegin() { return std::reverse_iterator(end()); }
    auto rbegin() const { return std::reverse_iterator(end()); }
    auto rend() { return std::reverse_iterator(begin()); }
    auto rend() const { return std::reverse_iterator(begin()); }

    T& operator[](std::size_t index) { return *element(index); }
    const T& operator[](std::size_t index) const { return *element(index); }
    T& at(std::size_t index) { return *element(checked_index(index)); }
    const T& at(std::size_t index) const { return *element(checked_index(index)); }
    T& front() { return *element(0); }
    const T& front() const { return *element(0); }
    T& back() { return *element(size() - 1); }
    const T& back() const { return *element(size() - 1); }

    void push_back(const T& value) { emplace_back(value); }
    void push_back(T&& value) { emplace_back(std::move(value)); }

    template <class... Arguments>
    T& emplace_back(Arguments&&... arguments) {
        Elements* all = elements();
        if (all != nullptr && all->size != all->capacity) [[likely]] {
            return append(*all, std::forward<Arguments>(arguments)...);
        }
        T value(std::forward<Arguments>(arguments)...);  // they may be elements
        detail::attend();
        make_room(1);
        return append(*elements(), std::move(value));
    }

    void pop_back() {
        detail::require(!empty(), "pop_back was called on an empty gc::Vector");
        truncate(size() - 1);
    }

    T* insert(const T* position, T value) { return emplace(position, std::move(value)); }

    template <class... Arguments>
    T* emplace(const T* position, Arguments&&... arguments) {
        const std::ptrdiff_t index = position - cbegin();
        emplace_back(std::forward<Arguments>(arguments)...);
        std::rotate(begin() + index, end() - 1, end());
        return begin() + index;
    }

    template <std::input_iterator Iterator>
    T* insert(const T* position, Iterator first, Iterator last) {
        const std::ptrdiff_t index = position - cbegin();
        const std::size_t before = size();
        if constexpr (std::forward_iterator<Iterator>)
            make_room(static_cast<std::size_t>(std::distance(first, last)));
        for (; first != last; ++first) emplace_back(*first);
        std::rotate(begin() + index, begin() + before, end());
        return begin() + index;
    }

    T* erase(const T* position) { return erase(position, position + 1); }
    T* erase(const T* first, const T* last) {
        T* gap = const_cast<T*>(first);
        if (first != last) {
            truncate(
                static_cast<std::size_t>(std::move(const_cast<T*>(last), end(), gap) - begin()));
        }
        return gap;
    }

    void assign(std::size_t count, const T& value) { *this = Vector(count, value); }
    template <std::input_iterator Iterator>
    void assign(Iterator first, Iterator last) {
        *this = Vector(first, last);
    }

    void clear() { truncate(0); }
    void resize(std::size_t count) { resize_with(count); }
    void resize(std::size_t count, const T& value) { resize_with(count, T(value)); }

    void reserve(std::size_t count) {
        if (count > capacity()) detail::attend();
        if (count > capacity()) move_to(count);
    }

    void shrink_to_fit() {
        if (empty()) elements_ = nullptr;
        if (size() != capacity()) move_to(size());
    }

    void swap(Vector& other) noexcept { std::swap(elements_, other.elements_); }

    friend bool operator==(const Vector& a, const Vector& b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }

private:
    using Elements = detail::Elements<T>;

    [[nodiscard]] Elements* elements() const { return static_cast<Elements*>(elements_.get()); }

    [[nodiscard]] T* element(std::size_t index) const {
        detail::require(!detail::checked || index < size(),
                        "an index is beyond the end of a gc::Vector");
        return elements()->data() + index;
    }

    [[nodiscard]] std::size_t checked_index(std::size_t index) const {
        if (index >= size())
            engine::raise(std::out_of_range("an index is beyond the end of a gc::Vector"));
        return index;
    }

    template <class... Arguments>
    static T& append(Elements& all, Arguments&&... arguments) {
        T* made = ::new (static_cast<void*>(all.data() + all.size))
            T(std::forward<Arguments>(arguments)...);
        ++all.size;
        return *made;
    }

    void truncate(std::size_t count) {
        for (Elements* all = elements(); all != nullptr && all->size > count;)
            detail::destroy_element(all->data()[--all->size]);
    }

    void resize_with(std::size_t count, const auto&... value) {
        if (count > capacity()) detail::attend();
        truncate(count);
        make_room(count - size());
        for (Elements* all = elements(); all != nullptr && all->size < count;)
            append(*all, value...);
    }

    void make_room(std::size_t more) {
        detail::require_element<T>();  // here, the error has few notes
        if (more > capacity() - size())
            move_to(std::max({size() + more, 2 * capacity(), std::size_t{2}}));
    }

    [[TRICOLOR_NOINLINE]] void move_to(std::size_t count) {
        using Made = std::conditional_t<std::is_trivially_destructible_v<T>, Elements,
                                        detail::OwnedElements<T>>;
        (void)detail::context();
        Elements* next =
            detail::construct<Made>(std::min(count, SIZE_MAX / 2 / sizeof(T)) * sizeof(T), count);
        detail::require(size() <= count,
                        "a destructor has added to a gc::Vector while that was growing");
        for (T& value : *this) append(*next, std::move_if_noexcept(value));
        if (!std::is_trivially_destructible_v<T>) clear();
        elements_ = next;
    }

    Member<Collected> elements_;  // named by its base, so that a class can hold a vector of itself
};

template <class T>
std::size_t erase_if(Vector<T>& vector, auto matches) {
    const std::size_t before = vector.size();
    vector.erase(std::remove_if(vector.begin(), vector.end(), matches), vector.end());
    return before - vector.size();
}

template <class T>
std::size_t erase(Vector<T>& vector, const auto& value) {
    return managed::erase_if(vector, [&](const T& element) { return element == value; });
}

}  // namespace tricolor::managed
