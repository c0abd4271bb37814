// Lets a model's `trace` visit the fields of structs that were declared in C.
#pragma once

#include <span>

#include <tricolor/tricolor.h>
#include <tricolor/model/slot.hpp>

namespace tricolor {

template <class Encoding>
Slot<Encoding>& from_c(tc_slot& slot) {
    return reinterpret_cast<Slot<Encoding>&>(slot);
}

template <class Encoding>
std::span<Slot<Encoding>> from_c(tc_slot* slots, std::size_t count) {
    return {reinterpret_cast<Slot<Encoding>*>(slots), count};
}

template <class Encoding, Strength S = Strength::weak, OnClear C = OnClear::nothing>
WeakSlot<Encoding, S, C>& from_c(tc_weak_slot& slot) {
    static_assert(S != Strength::soft, "a soft slot is a tc_soft_slot");
    return reinterpret_cast<WeakSlot<Encoding, S, C>&>(slot);
}

template <class Encoding, OnClear C = OnClear::nothing>
WeakSlot<Encoding, Strength::soft, C>& from_c(tc_soft_slot& slot) {
    static_assert(sizeof(WeakSlot<Encoding, Strength::soft, C>) == sizeof slot);
    return reinterpret_cast<WeakSlot<Encoding, Strength::soft, C>&>(slot);
}

template <class Encoding>
Ephemeron<Encoding>& from_c(tc_ephemeron& ephemeron) {
    return reinterpret_cast<Ephemeron<Encoding>&>(ephemeron);
}

}  // namespace tricolor
