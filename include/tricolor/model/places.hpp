// References that are no slots: plain variables, in any encoding, which a callback names.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <tricolor/base/address.hpp>
#include <tricolor/base/function_ref.hpp>

namespace tricolor {

namespace engine {

/// For a range-for.
struct IndexRange {
    struct Iterator {
        std::size_t operator*() const { return index; }
        void operator++() { ++index; }
        bool operator==(const Iterator&) const = default;

        std::size_t index;
    };

    [[nodiscard]] Iterator begin() const { return {first}; }
    [[nodiscard]] Iterator end() const { return {limit}; }

    std::size_t first;
    std::size_t limit;
};

/// What one pass over places does with them, and what it finds.
struct PlacePass {
    KeepAlive strong;
    /// Null has the place cleared. Without this function, weak places are strong.
    FunctionRef<void*(void* object, bool is_late)> weak{};
    /// With `weak`: whether an ephemeron with this key keeps its value.
    FunctionRef<bool(void* key)> is_alive{};
    std::size_t first = 0;  ///< of the indices that it takes
    std::size_t end = SIZE_MAX;
    std::size_t indices = 0;  ///< that the callback has named so far
    bool wants_revisit = false;
};

}  // namespace engine

/// Each function takes a pointer, or with an `Encoding` a value of any size, for which that has
/// `address_of` and `with_address`. It rewrites the place if the object has moved.
class Places {
public:
    using Indices = engine::IndexRange;

    explicit Places(engine::PlacePass& pass) : pass_(pass) {}

    template <class Encoding = void, class Place>
    void strong(Place& place) {
        (void)relocate<Encoding>(place, pass_.strong);
    }

    /// False if the referent is dead, and the caller then has to clear the place. That comes before
    /// finalizers revive anything.
    template <class Encoding = void, class Place>
    [[nodiscard]] bool weak(Place& place) {
        return relocate_weak<Encoding>(place, /*is_late=*/false);
    }

    /// The same after them, so that the entry outlasts its referent's finalizer.
    template <class Encoding = void, class Place>
    [[nodiscard]] bool late_weak(Place& place) {
        return relocate_weak<Encoding>(place, /*is_late=*/true);
    }

    /// The key is `late_weak`, and keeps the value alive. On false, clear both.
    template <class KeyEncoding = void, class ValueEncoding = KeyEncoding, class Key, class Value>
    [[nodiscard]] bool ephemeron(Key& key, Value& value) {
        if (!late_weak<KeyEncoding>(key)) return false;
        void* object = address_in<KeyEncoding>(key);
        if (object == nullptr || !pass_.weak || pass_.is_alive(object))
            strong<ValueEncoding>(value);
        return true;
    }

    /// Which of `count` elements to visit in this call. A marking can then take a long array in
    /// parts.
    [[nodiscard]] Indices indices(std::size_t count) {
        const std::size_t before = std::exchange(pass_.indices, pass_.indices + count);
        const auto own = [&](std::size_t index) {
            return std::clamp(index, before, before + count) - before;
        };
        return {own(pass_.first), own(pass_.end)};
    }

    /// Has the callback run again in the pause that ends the marking: for places that others write
    /// without opening this owner.
    void revisit() { pass_.wants_revisit = true; }

private:
    template <class Encoding, class Place>
    static void* address_in(const Place& place) {
        if constexpr (std::is_void_v<Encoding>) {
            static_assert(std::is_pointer_v<Place>,
                          "a place that is no pointer needs its Encoding as a template argument");
            return engine::to_address(place);
        } else {
            return Encoding::address_of(place);
        }
    }

    template <class Encoding, class Place>
    static bool relocate(Place& place, const auto& locate) {
        void* object = address_in<Encoding>(place);
        if (object == nullptr) return true;
        void* current = locate(object);
        if (current == object || current == nullptr) return current != nullptr;
        if constexpr (std::is_void_v<Encoding>) {
            place = static_cast<Place>(current);
        } else {
            place = Encoding::with_address(place, current);
        }
        return true;
    }

    template <class Encoding, class Place>
    bool relocate_weak(Place& place, bool is_late) {
        return relocate<Encoding>(place, [&](void* object) {
            return pass_.weak ? pass_.weak(object, is_late) : pass_.strong(object);
        });
    }

    engine::PlacePass& pass_;
};

}  // namespace tricolor
