// Reading and rewriting the object that a weakly held cell refers to.
#pragma once

#include <tricolor/base/function_ref.hpp>
#include <tricolor/model/encoding.hpp>

namespace tricolor::detail {

/// Gives an object's current address, or null if it is dead.
using Survivor = FunctionRef<void*(void*)>;
/// Makes an object live, and gives its current address.
using KeepAlive = FunctionRef<void*(void*)>;

/// For cells outside the heap, which hold whole values whatever slots store.
template <class Encoding>
struct WholeValues {
    using Value = typename Encoding::Value;

    static Value decode(Value value) { return value; }
    static Value encode(Value value) { return value; }
};

template <class Encoding, class AnyCodec, class Stored>
void* referent_of(const AnyCodec& codec, const Cell<Stored>& cell,
                  std::memory_order order = dependent) {
    return Encoding::address_of(codec.decode(cell.load(order)));
}

/// Stores back the address that `survivor` gives, and returns true if that cleared the cell.
/// A mutator only ever stores live values, so the collector gives way if one got there first. But a
/// load may have healed the cell to the new copy of a dead object, so a failed clear looks again.
template <class Encoding, class AnyCodec, class Stored>
bool update_or_clear(const AnyCodec& codec, Cell<Stored>& cell, Survivor survivor) {
    for (Stored seen = cell.load();;) {
        const auto value = codec.decode(seen);
        void* object = Encoding::address_of(value);
        if (object == nullptr) return false;
        if (void* current = survivor(object)) {
            if (current != object) {
                cell.compare_exchange(seen, codec.encode(Encoding::with_address(value, current)));
            }
            return false;
        }
        if (cell.compare_exchange(seen, Cell<Stored>::zero())) return true;
    }
}

}  // namespace tricolor::detail
