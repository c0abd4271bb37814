// Rewriting roots when their objects move.
#pragma once

#include <vector>

#include <tricolor/base/contract.hpp>
#include <tricolor/model/root_tracer.hpp>

namespace tricolor::engine {

/// The most that a heap spans. `relocate_roots` needs as many again, and some to spare around both.
[[TRICOLOR_HIDDEN]] inline constexpr std::size_t max_addresses = (SIZE_MAX / 8 + 1) * 3;

/// Goes over some roots, as often as it is called.
using RootScan = FunctionRef<void(RootTracer&)>;

inline void require_written_back(bool is_so) {
    require(is_so,
            "a root source visits copies of its values, so it misses that their objects move; pass "
            "`visit` the variables themselves");
}

/// For a tracer: whether `variable` is a temporary of the callback that was called from `frame`.
[[TRICOLOR_INLINE]] inline bool is_temporary(const void* variable, Address frame) {
    return AddressRange{to_address(TRICOLOR_FRAME()), frame}.contains(variable) ||
           !side_frame(side_stack(), to_address(variable)).empty();
}

/// Gives `visit` the bases of derived pointers, and what each variable holds that `scan` comes to
/// more than once; or every root, if there is no memory to find those.
inline void for_each_repeated_root(RootScan scan, FunctionRef<void(Address)> visit) {
    Address frame = to_address(TRICOLOR_FRAME());
    std::vector<std::uintptr_t> variables;
    bool are_listed = true;
    RootTracer tracer;
    const auto list = [&](void* object) {
        if (are_listed && !is_temporary(tracer.variable, frame)) {
            are_listed = try_allocating([&] { variables.push_back(to_integer(tracer.variable)); });
        }
        return object;
    };
    const auto visit_base = [&](void* base, Address& /*pointer*/) { visit(to_address(base)); };
    scan(tracer = {list, visit_base});

    std::uintptr_t* const begin = variables.data();
    std::uintptr_t* const end = begin + variables.size();
    std::sort(begin, end);
    if (are_listed && std::adjacent_find(begin, end) == end) return;
    const auto visit_repeated = [&](void* object) {
        const std::uintptr_t* first = std::lower_bound(begin, end, to_integer(tracer.variable));
        const bool is_repeated = end - first > 1 && first[1] == to_integer(tracer.variable);
        if (!are_listed || is_repeated) visit(to_address(object));
        return object;
    };
    scan(tracer = {visit_repeated});
}

/// Gives each root of `scan` the address that `locate` returns for it. `locate` must leave alone an
/// address that it has already returned. Returns the number of roots.
///
/// A base may be visited before its derived pointers, so a first pass turns those into offsets.
/// Sources may overlap, so an offset is kept in the half of all addresses that is far from `heap`.
inline std::uint64_t relocate_roots(AddressRange heap, RootScan scan, KeepAlive locate,
                                    FunctionRef<void(AddressRange)> visit_ambiguous = {}) {
    constexpr std::uintptr_t half = ~(UINTPTR_MAX >> 1);
    const std::uintptr_t zero_offset = to_integer(heap.begin) + half;
    const auto is_offset = [&](Address pointer) {
        return to_integer(pointer) - zero_offset + (half - heap.size()) / 2 < half;
    };
    const auto to_offset = [&](void* base, Address& pointer) {
        if (!heap.contains(base) || is_offset(pointer)) return;
        pointer = from_integer(zero_offset + offset_from(base, pointer));
    };
    RootTracer first{.derived = to_offset};
    scan(first);

    const auto from_offset = [&](void* base, Address& pointer) {
        if (!heap.contains(base) || !is_offset(pointer)) return;
        pointer = from_integer(to_integer(base) + to_integer(pointer) - zero_offset);
    };
    Address frame = to_address(TRICOLOR_FRAME());
    bool changed_temporary = false;
    const auto note = [&](const void* variable) {
        changed_temporary |= is_temporary(variable, frame);
    };
    RootTracer second{locate, from_offset, visit_ambiguous, note};
    scan(second);

    if (changed_temporary) {
        const auto check = [&](void* object) {
            return require_written_back(locate(object) == object), object;
        };
        RootTracer third{check};
        scan(third);
    }
    return second.roots;
}

}  // namespace tricolor::engine
