// What the callback of a root source is given.
#pragma once

#include <optional>
#include <span>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/inside.hpp>
#include <tricolor/model/slot.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// Values are taken by reference, because a heap that moves objects rewrites them. Each is visited
/// once, by one source; only the base of a derived pointer may come again.
template <class Encoding>
class RootVisitor {
public:
    using Value = typename Encoding::Value;

    void operator()(Value& value) { visit_(std::span(&value, 1)); }
    void operator()(std::span<Value> values) { visit_(values); }

    /// `pointer` points into, or just past, the object `base`, and keeps its distance from it.
    /// While a collection runs it may hold that distance instead, so a callback must not follow it.
    template <class T>
    void derived(Value& base, T*& pointer) {
        if (!visit_derived_) return (*this)(base);
        Address address = detail::to_address(pointer);
        (*visit_derived_)(base, address);
        pointer = static_cast<T*>(static_cast<void*>(address));
    }

    /// Needs `ambiguous_roots`. Each aligned word that points into an object pins it.
    void ambiguous(const void* begin, std::size_t bytes) {
        Address first = detail::to_address(begin);
        if (visit_ambiguous_) (*visit_ambiguous_)({first, first + bytes});
    }

private:
    friend detail::Inside<RootVisitor>;
    using VisitValues = detail::FunctionRef<void(std::span<Value>)>;
    using VisitDerived = detail::FunctionRef<void(Value& base, Address& pointer)>;
    using VisitAmbiguous = detail::FunctionRef<void(AddressRange)>;

    explicit RootVisitor(VisitValues visit,
                         std::optional<VisitDerived> visit_derived = std::nullopt,
                         std::optional<VisitAmbiguous> visit_ambiguous = std::nullopt)
        : visit_(visit), visit_derived_(visit_derived), visit_ambiguous_(visit_ambiguous) {}

    VisitValues visit_;
    std::optional<VisitDerived> visit_derived_;
    std::optional<VisitAmbiguous> visit_ambiguous_;
};

namespace detail {

using CandidateOf = FunctionRef<std::optional<RegionIndex>(const void* object)>;

/// What lets a `WeakTable` give a mixed pause only the entries of the regions that it evacuates.
struct CandidateScope {
    const CandidateOf* lister = nullptr;  // for the visit in which to list them
    std::span<const RegionIndex> evacuated{};
};

}  // namespace detail

template <class Encoding>
class WeakRootVisitor {
public:
    using Value = typename Encoding::Value;

    /// Clears the cell if its referent is dead, and then returns false.
    bool operator()(WeakCell<Encoding>& cell) { return visit_(detail::Access::cell(cell)); }

    /// If true, the callback may leave out each cell that has not been stored into since such a
    /// visit found that it no longer `is_recent`. That keeps young pauses short.
    [[nodiscard]] bool needs_only_recent() const {
        return is_recent_.has_value() && candidates_.evacuated.empty();
    }

    /// For a cell that has just been visited.
    [[nodiscard]] bool is_recent(const WeakCell<Encoding>& cell) const {
        return !is_recent_ || (*is_recent_)(detail::Access::cell(cell));
    }

private:
    friend detail::Access;
    friend detail::Inside<WeakRootVisitor>;
    using Visit = detail::FunctionRef<bool(detail::Cell<Value>&)>;
    using IsRecent = detail::FunctionRef<bool(const detail::Cell<Value>&)>;

    explicit WeakRootVisitor(Visit visit, std::optional<IsRecent> is_recent = std::nullopt)
        : visit_(visit), is_recent_(is_recent) {}

    Visit visit_;
    std::optional<IsRecent> is_recent_;
    detail::CandidateScope candidates_;
};

// Only the collector makes visitors. They refer to its functions, which have to outlive them.

template <class Encoding>
struct detail::Inside<RootVisitor<Encoding>> : RootVisitor<Encoding> {
    explicit Inside(auto&&... functions) : RootVisitor<Encoding>(functions...) {}
    Inside(auto&& visit, std::nullopt_t /*derived*/, auto&& visit_ambiguous)
        : RootVisitor<Encoding>(visit, {}, visit_ambiguous) {}
};

template <class Encoding>
struct detail::Inside<WeakRootVisitor<Encoding>> : WeakRootVisitor<Encoding> {
    explicit Inside(auto&&... functions) : WeakRootVisitor<Encoding>(functions...) {}
    void set_candidates(CandidateScope scope) { this->candidates_ = scope; }
};

}  // namespace tricolor
