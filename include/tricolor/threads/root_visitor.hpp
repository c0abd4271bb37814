// What the callback of a root source is given.
#pragma once

#include <span>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/model/slot.hpp>

namespace tricolor {

/// Values are taken by reference, because a heap that moves objects rewrites them.
template <class Encoding>
class RootVisitor {
public:
    using Value = typename Encoding::Value;

    explicit RootVisitor(detail::FunctionRef<void(std::span<Value>)> visit) : visit_(visit) {}

    void operator()(Value& value) { visit_(std::span(&value, 1)); }
    void operator()(std::span<Value> values) { visit_(values); }

    /// `pointer` points into, or just past, the object `base`, and keeps its distance from it.
    template <class T>
    void derived(Value& base, T*& /*pointer*/) {
        (*this)(base);
    }

private:
    detail::FunctionRef<void(std::span<Value>)> visit_;
};

template <class Encoding>
class WeakRootVisitor {
public:
    using Value = typename Encoding::Value;

    explicit WeakRootVisitor(detail::FunctionRef<bool(detail::Cell<Value>&)> visit)
        : visit_(visit) {}

    /// Clears the cell if its referent is dead, and then returns false.
    bool operator()(WeakCell<Encoding>& cell) { return visit_(detail::Access::cell(cell)); }

private:
    detail::FunctionRef<bool(detail::Cell<Value>&)> visit_;
};

}  // namespace tricolor
