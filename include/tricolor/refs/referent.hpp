// Rewriting or clearing a weakly held cell.
#pragma once

#include <tricolor/base/function_ref.hpp>
#include <tricolor/model/cell.hpp>

namespace tricolor::engine {

/// Stores back the address that `survivor` gives, and returns true if that cleared the cell.
/// A mutator only ever stores live values, so the collector gives way if one got there first. But a
/// load may have healed the cell to the new copy of a dead object, so a failed clear looks again.
template <class AnyCodec, class Stored>
bool update_or_clear(const AnyCodec& codec, Cell<Stored>& cell, Survivor survivor) {
    for (Stored seen = cell.load();;) {
        void* object = codec.referent(seen);
        if (object == nullptr) return false;
        if (void* current = survivor(object)) {
            if (current != object) cell.compare_exchange(seen, codec.retarget(seen, current));
            return false;
        }
        if (cell.compare_exchange(seen, Cell<Stored>::zero())) return true;
    }
}

}  // namespace tricolor::engine
