// Views of an object's fields for those who move it: a region at a time, or as bare cells.
#pragma once

#include <tricolor/model/field_window.hpp>

namespace tricolor::engine {

/// For a large object that is gone through a region at a time, once after each marking. If that
/// would be quadratic, because it visits its fields one by one, one worker takes all of it.
template <class Handler>
[[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void trace_large(const auto& world, const auto& objects,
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
template <class Encoding, class Visit, class Locate, class OnOwner>
struct EveryCell {
    Visit visit;
    Locate locate;
    OnOwner on_owner;

    void owned(auto owner) { on_owner(owner); }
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

/// With this, a model that has owners does not compile.
struct NoOwners {};

/// `locate(object)` says where an object has gone, if any can have moved. `on_owner(object)` has to
/// see to its places.
template <class Encoding, class Visit, class Locate = Unmoved, class OnOwner = NoOwners>
EveryCell<Encoding, Visit, Locate, OnOwner> every_cell(Visit visit, Locate locate = {},
                                                       OnOwner on_owner = {}) {
    return {visit, locate, on_owner};
}

}  // namespace tricolor::engine
