// The fields through which objects refer to each other. Only a `Mutator` reads or writes them.
#pragma once

#include <cstdint>
#include <type_traits>

#include <tricolor/base/access.hpp>
#include <tricolor/model/encoding.hpp>

namespace tricolor {

enum class Strength {
    soft,    ///< kept while the heap's soft policy says so, and otherwise weak
    weak,    ///< cleared before finalizers can revive the referent
    phantom  ///< cleared only when no finalizer can revive the referent; cannot be loaded
};

enum class OnClear {
    nothing,
    notify  ///< the object that holds the slot is queued for `Mutator::next_cleared`
};

namespace detail {

struct Nothing {};

/// A copy would be a read and a write without their barriers. Compilers quote the two comments.
template <class Field>
struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable&) = delete;             // use a Mutator's load and store
    Uncopyable& operator=(const Uncopyable&) = delete;  // use a Mutator's load and store
    ~Uncopyable() = default;
};

}  // namespace detail

/// Keeps its referent alive.
template <class Encoding>
class Slot : detail::Uncopyable<Slot<Encoding>> {
    friend detail::Access;

    engine::StoredCell<Encoding> cell_;
};

/// Becomes zero when its referent dies.
template <class Encoding, Strength S = Strength::weak, OnClear C = OnClear::nothing>
class WeakSlot : detail::Uncopyable<WeakSlot<Encoding, S, C>> {
    friend detail::Access;
    using LastUse =
        std::conditional_t<S == Strength::soft, engine::Cell<std::uint32_t>, detail::Nothing>;

    engine::StoredCell<Encoding> cell_;
    [[TRICOLOR_OVERLAPS]] LastUse last_use_;
};

/// Keeps its value alive for as long as something else keeps its key alive.
template <class Encoding>
class Ephemeron : detail::Uncopyable<Ephemeron<Encoding>> {
    friend detail::Access;

    engine::StoredCell<Encoding> key_;
    engine::StoredCell<Encoding> value_;
};

/// A weakly held value outside the heap, in the care of a `WeakRootSource`. It starts as zero.
template <class Encoding>
class WeakCell : detail::Uncopyable<WeakCell<Encoding>> {
public:
    /// Takes over the value of `other` without keeping it alive, as a table does when it grows.
    /// The source's callback must not be running over either cell.
    void move_from(WeakCell& other) {
        cell_.store(other.cell_.load());
        other.cell_.store(0);
    }

private:
    friend detail::Access;
    engine::RootCell cell_{};
};

namespace engine {

// A collector reads and writes fields through these, with no barrier.
auto& cell_of(auto& slot) {
    return detail::Access::cell(slot);
}
auto& key_of(auto& ephemeron) {
    return detail::Access::key(ephemeron);
}
auto& value_of(auto& ephemeron) {
    return detail::Access::value(ephemeron);
}
/// Of a soft slot: when a mutator last used it.
auto& last_use_of(auto& slot) {
    return detail::Access::last_use(slot);
}

}  // namespace engine

}  // namespace tricolor
