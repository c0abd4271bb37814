// The one part of marking that needs the user's model.
#pragma once

#include <tricolor/base/stationary.hpp>
#include <tricolor/model/field_window.hpp>
#include <tricolor/space/bitmap_view.hpp>

namespace tricolor::engine {

template <class Config>
class MarkState;

/// A marker calls it once for each quantum of work. `ScanLoop` implements it.
template <class Config>
class MarkLoop : Stationary {
public:
    explicit MarkLoop(bool forwards_references) : forwards(forwards_references) {}
    virtual ~MarkLoop() = default;

    /// Works off the stack of that worker.
    virtual void run(MarkState<Config>& state, unsigned worker, Sharing sharing) const = 0;
    /// Greys what these fields of old objects refer to. See `trace_windows`.
    virtual Address scan_old(MarkState<Config>& state, unsigned worker,
                             std::span<const FieldWindow> windows) const = 0;

    /// Where an object is now. Takes any address.
    [[nodiscard]] virtual Address resolve(Address object) const = 0;

    /// It replaces references to stale copies as it goes. Otherwise `resolve` changes nothing.
    const bool forwards;
};

/// For a marking that can meet no stale copy. `Forwarding` is the other kind.
struct NoForwarding {
    static Address resolve(Address object) { return object; }
    /// What `cell` refers to.
    static Address update(const auto& codec, auto& cell) { return codec.referent(cell.load()); }
};

}  // namespace tricolor::engine
