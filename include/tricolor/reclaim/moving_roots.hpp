// Rewriting roots when their objects move.
#pragma once

#include <tricolor/base/contract.hpp>
#include <tricolor/base/sanitizers.hpp>
#include <tricolor/refs/referent.hpp>
#include <tricolor/threads/root_visitor.hpp>

namespace tricolor::detail {

inline void require_written_back(bool is_so) {
    require(is_so,
            "a root source visits copies of its values, so it misses that their objects move; pass "
            "`visit` the variables themselves");
}

/// Lets `scan(visitor)` go over roots, and gives each the address that `locate` returns for it.
/// `locate` must leave alone an address that it has already returned. Returns the number of roots.
///
/// A base may be visited before its derived pointers, so a first pass turns those into offsets.
template <class Encoding>
std::uint64_t relocate_roots(
    FunctionRef<void(RootVisitor<Encoding>&)> scan, KeepAlive locate,
    std::optional<FunctionRef<void(AddressRange)>> visit_ambiguous = std::nullopt) {
    using Value = typename Encoding::Value;
    const auto skip = [](std::span<Value> /*values*/) {};
    const auto to_offset = [](Value& base, Address& pointer) {
        pointer = from_integer(offset_from(Encoding::address_of(base), pointer));
    };
    Inside<RootVisitor<Encoding>> first(skip, to_offset);
    scan(first);

    std::uint64_t roots = 0;
    Address outer_frame = to_address(__builtin_frame_address(0));
    bool changed_temporary = false;
    const auto relocate = [&](std::span<Value> values) {
        roots += values.size();
        for (Value& value : values) {
            void* object = Encoding::address_of(value);
            if (object == nullptr) continue;
            if (void* current = locate(object); current != object) {
                value = Encoding::with_address(value, current);
                changed_temporary |=
                    AddressRange{to_address(__builtin_frame_address(0)), outer_frame}.contains(
                        &value) ||
                    !side_frame(side_stack(), to_address(&value)).empty();
            }
        }
    };
    const auto from_offset = [&](Value& base, Address& pointer) {
        relocate({&base, 1});
        pointer = from_integer(to_integer(Encoding::address_of(base)) + to_integer(pointer));
    };
    Inside<RootVisitor<Encoding>> second(relocate, from_offset, visit_ambiguous);
    scan(second);
    if (changed_temporary) {
        const auto check = [&](std::span<Value> values) {
            for (const Value value : values) {
                void* object = Encoding::address_of(value);
                require_written_back(object == nullptr || locate(object) == object);
            }
        };
        Inside<RootVisitor<Encoding>> third(check);
        scan(third);
    }
    return roots;
}

}  // namespace tricolor::detail
