// Rewriting roots when their objects move.
#pragma once

#include <vector>

#include <tricolor/base/contract.hpp>
#include <tricolor/model/root_tracer.hpp>

namespace tricolor::engine {

/// Goes over some roots, as often as it is called.
using RootScan = FunctionRef<void(RootTracer&)>;

inline void require_written_back(bool is_so) {
    require(is_so,
            "a root source visits copies of its values, so it misses that their objects move; pass "
            "`visit` the variables themselves");
}

/// For a tracer: whether `variable` is a temporary of the callback that was called from `frame`.
[[gnu::always_inline]] inline bool is_temporary(const void* variable, Address frame) {
    return AddressRange{to_address(__builtin_frame_address(0)), frame}.contains(variable) ||
           !side_frame(side_stack(), to_address(variable)).empty();
}

/// Gives `visit` the bases of derived pointers, and what each variable holds that `scan` comes to
/// more than once; or every root, if there is no memory to find those.
inline void for_each_repeated_root(RootScan scan, FunctionRef<void(Address)> visit) {
    Address frame = to_address(__builtin_frame_address(0));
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
/// The top bit marks an offset, because sources may overlap.
inline std::uint64_t relocate_roots(RootScan scan, KeepAlive locate,
                                    FunctionRef<void(AddressRange)> visit_ambiguous = {}) {
    constexpr std::uintptr_t is_offset = ~(~std::uintptr_t{0} >> 1);
    const auto to_offset = [](void* base, Address& pointer) {
        if (base == nullptr || (to_integer(pointer) & is_offset) != 0) return;
        pointer = from_integer(offset_from(base, pointer) | is_offset);
    };
    RootTracer first{.derived = to_offset};
    scan(first);

    const auto from_offset = [](void* base, Address& pointer) {
        if (base == nullptr || (to_integer(pointer) & is_offset) == 0) return;
        pointer = from_integer((to_integer(base) + to_integer(pointer)) & ~is_offset);
    };
    Address frame = to_address(__builtin_frame_address(0));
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
