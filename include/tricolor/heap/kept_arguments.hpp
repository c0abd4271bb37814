// Carries the arguments of `construct` across the safepoint that comes before the constructor.
#pragma once

#include <type_traits>
#include <utility>

#include <tricolor/model/construction.hpp>
#include <tricolor/threads/root_stack.hpp>

namespace tricolor::detail {

template <class T>
concept PointsToObject = std::is_pointer_v<T> && StartsWithHeader<std::remove_pointer_t<T>>;

/// An object of a class, or an array, stays where it is.
template <class Value, class Argument, class Plain = std::remove_cvref_t<Argument>>
class KeptArgument {
public:
    KeptArgument(RootStack& /*roots*/, Argument&& argument)
        : argument_(std::forward<Argument>(argument)) {}
    [[nodiscard]] decltype(auto) get() { return static_cast<Kept&&>(argument_); }

private:
    /// A number is copied, since it may be a field of an object that moves.
    using Kept = std::conditional_t<std::is_scalar_v<Plain>, Plain, Argument&&>;
    Kept argument_;
};

template <class Value, class Argument, class Plain>
requires std::is_same_v<Plain, Value> || PointsToObject<Plain>
class KeptArgument<Value, Argument, Plain> {
    static_assert(!std::is_integral_v<Plain>,
                  "construct cannot tell a reference from a number when both have the type of a "
                  "Value; pass a Root, or give the number another type");
    static_assert(std::is_same_v<Plain, Value> || std::is_pointer_v<Value>,
                  "construct is a safepoint, and cannot keep the address of an object across it; "
                  "pass its Value, or a Root");

public:
    KeptArgument(RootStack& roots, Plain argument) : root_(roots, convert<Value>(argument)) {}
    [[nodiscard]] Plain get() const { return convert<Plain>(root_.value()); }

private:
    /// The classes of one object all start at its header.
    template <class To, class From>
    static To convert(From from) {
        if constexpr (std::is_pointer_v<From>) {
            return static_cast<To>(static_cast<void*>(to_address(from)));
        } else {
            return from;
        }
    }

    ScopedRoot<Value> root_;
};

}  // namespace tricolor::detail
