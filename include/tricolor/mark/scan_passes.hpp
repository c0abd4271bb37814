// The ways in which the marking loop goes over an object's fields.
#pragma once

#include <tricolor/mark/mark_task.hpp>
#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

/// An object this close to its holder has its mark in the cache.
inline constexpr std::size_t nearby = 4 * kib;
/// How many fields cost as much as one object.
inline constexpr std::size_t elements_per_unit = 4;

inline bool is_within(std::size_t bytes, Address one, Address other) {
    return offset_from(other, one) + bytes <= 2 * bytes;
}

/// Handles an object's fields, but only counts its long arrays.
template <class Scanner>
struct FirstPass {
    Scanner& scanner;
    Address holder;
    typename Scanner::Edges& edges;
    std::size_t long_arrays = 0;
    std::size_t single_fields = 0;
    bool is_owner = false;

    void owned(Address /*owner*/) { is_owner = true; }

    void field(auto& one) {
        ++single_fields;
        scanner.follow(one, holder, edges);
    }

    void immovable(Address object) {
        require_unmoved(object, scanner.forwarding_.resolve(object));
        scanner.grey(object);
    }

    void fields(auto array) {
        if (array.size() > long_array) [[unlikely]] {
            ++long_arrays;
            return;
        }
        scanner.count_elements(array.size());
        for (std::size_t i = 0; i < array.size(); ++i) scanner.follow(array[i], holder, edges);
    }
};

/// Handles the elements of the long arrays that lie in a window.
template <class Scanner>
struct SlicePass : IgnoreFields {
    Scanner& scanner;
    Address holder;
    typename Scanner::Edges& edges;
    AddressRange window;
    bool follows_runs;

    void fields(auto array) {
        if (array.size() <= long_array) return;
        array = clipped(array, window);
        scanner.count_elements(array.size());
        Address previous = nullptr;
        for (std::size_t i = 0; i < array.size(); ++i) {
            if (follows_runs) scanner.follow_run(array[i], previous, edges);
            scanner.follow(array[i], holder, edges);
        }
    }
};

/// Handles the fields of an old object. It may be dead, so it is never queued for a notice.
template <class Scanner>
struct OldPass {
    Scanner& scanner;
    typename Scanner::Edges& edges;
    Address previous = nullptr;

    void field(auto& one) {
        scanner.follow_run(one, previous, edges);
        scanner.follow(one, to_address(&one), edges);
    }

    /// Its neighbours' cards say nothing about it.
    void owned(Address owner) {
        if (OwnerStamp::of(owner).is_dirty()) scanner.follow_places(owner, 0);
    }

    template <class Encoding, Strength Weakness>
    void field(WeakSlot<Encoding, Weakness, OnClear::notify>& slot) {
        scanner.follow(cell_of(slot));
    }
};

}  // namespace tricolor::detail
