// Tracing only those of an object's fields that lie in a range of addresses.
#pragma once

#include <utility>

#include <tricolor/model/header.hpp>
#include <tricolor/model/visitor.hpp>

namespace tricolor::engine {

/// Passes to `handler.field` the fields that start inside `window`.
template <class Handler>
struct FieldsIn : IgnoreFields {
    AddressRange window;
    Handler& handler;
    /// The single fields and arrays that it has had to look at, wherever they lie.
    std::size_t visits = 0;

    void field(auto& one) {
        ++visits;
        if (window.contains(&one)) handler.field(one);
    }
    void fields(auto array) {
        if (array.size() <= few) {
            for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
            return;
        }
        ++visits;
        const auto inside = clipped(array, window);
        for (std::size_t i = 0; i < inside.size(); ++i) handler.field(inside[i]);
    }

    /// An owner's places go with its header.
    void owned(Address owner) {
        if (window.contains(owner)) handler.owned(owner);
    }

    static constexpr std::size_t few = 8;
};

/// More visits than this cost more than the cards that they are made for.
inline constexpr std::size_t many_visits = 256;

/// Returns the visits that it took.
template <class Handler>
std::size_t trace_window(const auto& objects, Address object, AddressRange window,
                         Handler& handler) {
    FieldsIn<Handler> fields{{}, window, handler};
    objects.trace(object, load_header(object), fields);
    return fields.visits;
}

/// The fields of `object` that start inside `fields`.
struct FieldWindow {
    Address object;
    AddressRange fields;
};

/// Those of one object follow each other. An object that visits many fields one by one would do so
/// again for each, so it is traced whole instead. Returns the last such object, or null.
template <class Handler>
Address trace_windows(const auto& objects, std::span<const FieldWindow> windows, AddressRange heap,
                      Handler& handler) {
    Address traced_whole = nullptr;
    for (FieldWindow window : windows) {
        while (window.object != traced_whole &&
               trace_window(objects, window.object, window.fields, handler) > many_visits) {
            if (std::exchange(window.fields, heap).size() == heap.size())
                traced_whole = window.object;
        }
    }
    return traced_whole;
}

}  // namespace tricolor::engine
