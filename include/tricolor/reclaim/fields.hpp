// Views of an object's fields for those who move it: within a window, or as bare cells.
#pragma once

#include <functional>

#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

/// Passes to `handler.field` the fields that start inside `window`.
template <class Handler>
struct FieldsIn : IgnoreFields {
    AddressRange window;
    Handler& handler;

    void field(auto& one) {
        if (window.contains(&one)) handler.field(one);
    }
    void fields(auto array) {
        if (array.size() <= few) {
            for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
            return;
        }
        const auto inside = Access::clipped(array, window);
        for (std::size_t i = 0; i < inside.size(); ++i) handler.field(inside[i]);
    }

    static constexpr std::size_t few = 8;
};

/// Calls `visit(cell, field)` for each cell of any strength. Cards go by where the field starts.
template <class Encoding, class Visit, class Locate>
struct EveryCell {
    Visit visit;
    Locate locate;

    void immovable(Address object) { require_unmoved(object, locate(object)); }

    void field(auto& slot) { visit(Access::cell(slot), to_address(&slot)); }
    void field(Ephemeron<Encoding>& ephemeron) {
        visit(Access::key(ephemeron), to_address(&ephemeron));
        visit(Access::value(ephemeron), to_address(&ephemeron));
    }
    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }
};

/// `locate(object)` says where an object has gone, if any can have moved.
template <class Encoding, class Visit, class Locate = std::identity>
EveryCell<Encoding, Visit, Locate> every_cell(Visit visit, Locate locate = {}) {
    return {visit, locate};
}

}  // namespace tricolor::detail
