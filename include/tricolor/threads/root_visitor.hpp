// What the callback of a root source is given.
#pragma once

#include <optional>

#include <tricolor/model/places.hpp>
#include <tricolor/model/root_tracer.hpp>
#include <tricolor/model/slot.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// Values are taken by reference, because a heap that moves objects rewrites them. Each is visited
/// once, by one source; only the base of a derived pointer may come again.
template <class Encoding>
class RootVisitor {
public:
    using Value = typename Encoding::Value;

    explicit RootVisitor(engine::RootTracer& tracer) : tracer_(tracer) {}

    void operator()(Value& value) { (*this)(std::span(&value, 1)); }
    void operator()(std::span<Value> values) {
        engine::trace_values<Encoding>(tracer_, values.data(), values.size(), sizeof(Value));
    }

    /// `pointer` points into, or just past, the object `base`, and keeps its distance from it.
    /// While a collection runs it may hold that distance instead, so a callback must not follow it.
    template <class T>
    void derived(Value& base, T*& pointer) {
        (*this)(base);
        if (!tracer_.derived) return;
        Address address = engine::to_address(pointer);
        tracer_.derived(Encoding::address_of(base), address);
        pointer = static_cast<T*>(static_cast<void*>(address));
    }

    /// `scan(Places&)` names roots of other encodings, or of any size. All of them are strong.
    void places(const auto& scan) {
        if (!tracer_.locate) return;
        const auto locate = [this](void* object) { return tracer_.locate_address(object); };
        engine::PlacePass pass{locate};
        Places visitor(pass);
        scan(visitor);
    }

    /// Needs `ambiguous_roots`. Each aligned word that points into an object pins it.
    void ambiguous(const void* begin, std::size_t bytes) {
        Address first = engine::to_address(begin);
        if (tracer_.ambiguous) tracer_.ambiguous({first, first + bytes});
    }

private:
    engine::RootTracer& tracer_;
};

namespace engine {

/// What a pass over weak root sources does with their cells.
struct WeakTracer {
    /// Returns false if it has cleared the cell.
    FunctionRef<bool(RootCell&)> visit;
    /// For a young collection: whether later ones will have to see the cell again.
    FunctionRef<bool(const RootCell&)> is_recent{};

    // These let a `WeakTable` give a mixed collection only the entries of the regions that it
    // evacuates. The first is for the pass in which the table is to list them.
    FunctionRef<std::optional<RegionIndex>(const void* object)> candidate_of{};
    std::span<const RegionIndex> evacuated{};
};

}  // namespace engine

template <class Encoding>
class WeakRootVisitor {
public:
    using Value = typename Encoding::Value;

    explicit WeakRootVisitor(const engine::WeakTracer& tracer) : tracer_(tracer) {}

    /// Clears the cell if its referent is dead, and then returns false.
    bool operator()(WeakCell<Encoding>& cell) { return tracer_.visit(engine::cell_of(cell)); }

    /// If true, the callback may leave out each cell that has not been stored into since such a
    /// visit found that it no longer `is_recent`. That keeps young pauses short.
    [[nodiscard]] bool needs_only_recent() const {
        return tracer_.is_recent && tracer_.evacuated.empty();
    }
    /// For a cell that has just been visited.
    [[nodiscard]] bool is_recent(const WeakCell<Encoding>& cell) const {
        return !tracer_.is_recent || tracer_.is_recent(engine::cell_of(cell));
    }

private:
    friend detail::Access;

    const engine::WeakTracer& tracer_;
};

}  // namespace tricolor
