// Views of an object's fields for those who move it: within a window, or as bare cells.
#pragma once

#include <functional>

#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

/// Which of the fields that `trace` visits one by one, and not as arrays, are wanted.
enum class Singles { in_window, all, none };

/// With more fields or arrays than this, looking through them for one card costs more than the
/// card.
inline constexpr std::size_t many_visits = 256;

/// Passes to `handler.field` the fields that start inside `window`.
template <class Handler, Singles Wanted = Singles::in_window>
struct FieldsIn : IgnoreFields {
    AddressRange window;
    Handler& handler;
    // How many of each it has looked at.
    std::size_t singles = 0;
    std::size_t arrays = 0;

    void field(auto& one) {
        if constexpr (Wanted == Singles::in_window) ++singles;
        if (Wanted == Singles::all || (Wanted == Singles::in_window && window.contains(&one))) {
            handler.field(one);
        }
    }
    void fields(auto array) {
        if (array.size() <= few) {
            for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
            return;
        }
        ++arrays;
        const auto inside = Access::clipped(array, window);
        for (std::size_t i = 0; i < inside.size(); ++i) handler.field(inside[i]);
    }

    static constexpr std::size_t few = 8;
};

/// For a large object that is gone through in pieces, each of them once. The first takes all the
/// single fields, so that the compiler can drop the loops over them from the others.
template <class Handler>
void trace_piece(const auto& objects, Address object, AddressRange piece, Handler& handler) {
    if (piece.begin == object) {
        FieldsIn<Handler, Singles::all> first{{}, piece, handler};
        return objects.trace(object, load_header(object), first);
    }
    FieldsIn<Handler, Singles::none> later{{}, piece, handler};
    objects.trace(object, load_header(object), later);
}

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
