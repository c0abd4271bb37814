// What a model's `trace` is given, and the ways in which it can name fields.
#pragma once

#include <algorithm>
#include <span>

#include <tricolor/base/contract.hpp>
#include <tricolor/model/places.hpp>
#include <tricolor/model/slot.hpp>

namespace tricolor {

/// Fields at equal distances, such as the keys in an array of entries.
template <class Field>
class Strided {
public:
    Strided(Field* first, std::size_t count, std::size_t stride_bytes)
        : first_(engine::to_address(first)), count_(count), stride_(stride_bytes) {}

    template <class Entry>
    Strided(std::span<Entry> entries, Field Entry::*member)
        : Strided(entries.empty() ? nullptr : &(entries.front().*member), entries.size(),
                  sizeof(Entry)) {}

    [[nodiscard]] std::size_t size() const { return count_; }
    Field& operator[](std::size_t index) const {
        return *reinterpret_cast<Field*>(first_ + index * stride_);
    }

private:
    friend detail::Access;

    [[nodiscard]] Strided clipped(AddressRange window) const {
        const std::size_t from = count_before(window.begin);
        return {reinterpret_cast<Field*>(first_ + from * stride_), count_before(window.end) - from,
                stride_};
    }

    [[nodiscard]] std::size_t count_before(Address bound) const {
        if (count_ == 0 || bound <= first_) return 0;
        return std::min(count_, engine::divide_up(engine::offset_from(first_, bound), stride_));
    }

    Address first_;
    std::size_t count_;
    std::size_t stride_;
};

namespace engine {

/// Those fields that start inside `window`.
template <class Field>
Strided<Field> clipped(const Strided<Field>& fields, AddressRange window) {
    return detail::Access::clipped(fields, window);
}

/// For those who move objects, when they meet `visit.immovable`.
inline void require_unmoved(const void* named, const void* now) {
    require(named == now,
            "visit.immovable names an object that has moved; allocate it `immovable`");
}

/// A field handler has these functions, the last only for a model with owners, which
/// `Objects::trace` calls. `field` gets a `Slot`, a `WeakSlot` or an `Ephemeron`, and `fields` a
/// `Strided` of one of those.
struct IgnoreFields {
    static void field(auto& /*field*/) {}
    static void fields(auto /*fields*/) {}
    static void immovable(Address /*object*/) {}
    static void owned(Address /*owner*/) {}
    static void places(const auto& /*scan*/) {}
};

}  // namespace engine

namespace detail {

template <class Field, class Encoding>
inline constexpr bool is_field_of = false;
template <class Encoding>
inline constexpr bool is_field_of<Slot<Encoding>, Encoding> = true;
template <class Encoding, Strength S, OnClear C>
inline constexpr bool is_field_of<WeakSlot<Encoding, S, C>, Encoding> = true;
template <class Encoding>
inline constexpr bool is_field_of<Ephemeron<Encoding>, Encoding> = true;

/// Outside `Visitor`, so that a mistake is reported once and not for each handler.
template <class Field, class Encoding>
void refuse_field() {
    static_assert(is_field_of<Field, Encoding>,
                  "trace() may visit only a Slot, WeakSlot or Ephemeron of the model's "
                  "Encoding, or a std::span or Strided of them, and none may be const");
}

/// Reduces the forms that `trace` may use to a handler's `field`, `fields` and `immovable`.
template <class Encoding, class Handler>
class Visitor {
public:
    explicit Visitor(Handler& handler) : handler_(handler) {}

    template <class Field>
    void operator()(Field&& field) {
        using Plain = std::remove_reference_t<Field>;
        if constexpr (is_field_of<Plain, Encoding>) {
            handler_.field(field);
        } else {
            refuse_field<Plain, Encoding>();
        }
    }

    template <class Field, std::size_t Extent>
    void operator()(std::span<Field, Extent> fields) {
        (*this)(Strided<Field>(fields.data(), fields.size(), sizeof(Field)));
    }

    template <class Field>
    void operator()(Strided<Field> fields) {
        if constexpr (is_field_of<Field, Encoding>) {
            handler_.fields(fields);
        } else {
            refuse_field<Field, Encoding>();
        }
    }

    /// Keeps alive an immovable object named by the header or by a field that never changes.
    void immovable(const void* object) { handler_.immovable(to_address(object)); }

    /// Makes the object an owner, once at most. `scan(Places&)` names the references that it holds
    /// outside slots: in its own bytes, or in storage outside the heap.
    void places(const auto& scan) { handler_.places(scan); }

private:
    Handler& handler_;
};

}  // namespace detail
}  // namespace tricolor
