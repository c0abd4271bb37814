// The user's model, for the code that is compiled without it.
#pragma once

#include <tricolor/base/stationary.hpp>
#include <tricolor/model/header.hpp>
#include <tricolor/model/places.hpp>
#include <tricolor/model/root_tracer.hpp>

namespace tricolor::engine {

/// Each call is indirect, so a loop over many objects takes an `Objects<Model>` instead. It is also
/// the codec of a `RootCell`.
class ErasedModel : Stationary {
public:
    virtual ~ErasedModel() = default;

    /// Rounded up to the alignment.
    [[nodiscard]] virtual std::size_t size(Address object, std::uint64_t header) const noexcept = 0;
    [[nodiscard]] std::size_t size(Address object) const {
        return size(object, load_header(object));
    }

    /// Each range begins at an object. This moves its beginning to the end of that.
    virtual void skip_objects(std::span<AddressRange> ranges) const = 0;

    /// Null for an immediate.
    [[nodiscard]] virtual Address referent(ValueBits value) const = 0;
    /// The same reference, with its tag, to an object that has moved.
    [[nodiscard]] virtual ValueBits retarget(ValueBits value, void* address) const = 0;
    virtual void trace_roots(std::span<RootEntry> values, RootTracer& tracer) const = 0;

    /// For ambiguous roots: each address in `heap` that one of the `words` may stand for.
    virtual void for_each_address(std::span<const std::uintptr_t> words, AddressRange heap,
                                  FunctionRef<void(std::size_t index, Address)> visit) const = 0;
    /// For `checked`: each reference of any strength. `field` is empty for `visit.immovable`.
    virtual void for_each_reference(
        Address object, AddressRange heap,
        FunctionRef<void(AddressRange field, Address referent)> visit) const = 0;

    /// Returns whether the object is an owner.
    virtual bool scan_places(Address object, PlacePass& pass) const noexcept = 0;

    /// Rewrites all the places of an owner that no other thread uses.
    void relocate_places(Address owner, KeepAlive locate) const {
        PlacePass pass{locate};
        scan_places(owner, pass);
    }

    /// Returns the bytes outside the heap that the model has freed.
    [[nodiscard]] virtual std::size_t dispose(Address object) const noexcept = 0;

    bool has_owners = false;
    bool has_dispose = false;
    const void* model = nullptr;
    std::size_t slot_bytes = 0;
    std::size_t max_heap_bytes = SIZE_MAX;  ///< that a slot can point across
};

}  // namespace tricolor::engine
