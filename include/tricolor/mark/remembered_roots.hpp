// The fields of old objects that a young cycle takes as roots.
#pragma once

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/stationary.hpp>
#include <tricolor/model/field_window.hpp>

namespace tricolor::engine {

/// Traces a batch as `trace_windows` does, and returns what that returns.
using TraceWindows = FunctionRef<Address(std::span<const FieldWindow>)>;

class RememberedRoots : Stationary {
public:
    /// A hint while workers are busy, and otherwise exact.
    [[nodiscard]] virtual bool has_work() const = 0;
    /// On any worker: claims some and passes them on. Returns false if none was left.
    virtual bool take(TraceWindows trace) = 0;

protected:
    ~RememberedRoots() = default;
};

}  // namespace tricolor::engine
