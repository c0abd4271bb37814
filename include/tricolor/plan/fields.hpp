// Views of an object's fields for those who move it: within a window, or as bare cells.
#pragma once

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

/// For a large object that is gone through a region at a time, once after each marking. If that
/// would be quadratic, because it visits its fields one by one, one worker takes all of it.
template <class Handler>
[[gnu::noinline, gnu::flatten]] void trace_large(const auto& world, const auto& objects,
                                                 Address object, AddressRange segment,
                                                 Handler& handler) {
    const auto is_taken = as_atomic(world.memory.regions.around(object).is_traced_whole);
    if (is_taken.load(relaxed)) return;
    const std::size_t visits = trace_window(objects, object, segment, handler);
    if (visits > world.memory.layout.region_bytes / 8 && !is_taken.exchange(true, relaxed)) {
        trace_window(objects, object, world.memory.layout.heap(), handler);
    }
}

/// Calls `visit(cell, field)` for each cell of any strength. Cards go by where the field starts.
template <class Encoding, class Visit, class Locate>
struct EveryCell {
    Visit visit;
    Locate locate;

    void immovable(Address object) { require_unmoved(object, locate(object)); }

    void field(auto& slot) { visit(cell_of(slot), to_address(&slot)); }
    void field(Ephemeron<Encoding>& ephemeron) {
        visit(key_of(ephemeron), to_address(&ephemeron));
        visit(value_of(ephemeron), to_address(&ephemeron));
    }
    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }
};

struct Unmoved {
    Address operator()(Address object) const { return object; }
};

/// `locate(object)` says where an object has gone, if any can have moved.
template <class Encoding, class Visit, class Locate = Unmoved>
EveryCell<Encoding, Visit, Locate> every_cell(Visit visit, Locate locate = {}) {
    return {visit, locate};
}

}  // namespace tricolor::engine
