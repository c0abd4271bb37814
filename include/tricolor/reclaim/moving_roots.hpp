// Rewriting roots when their objects move.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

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

/// For a visitor: whether `variable` is a temporary of the callback that was called from `frame`.
[[gnu::always_inline]] inline bool is_temporary(const void* variable, Address frame) {
    return AddressRange{to_address(__builtin_frame_address(0)), frame}.contains(variable) ||
           !side_frame(side_stack(), to_address(variable)).empty();
}

/// Gives `visit` the bases of derived pointers, and what each variable holds that `scan(visitor)`
/// comes to more than once; or every root, if there is no memory to find those.
template <class Encoding>
void for_each_repeated_root(FunctionRef<void(RootVisitor<Encoding>&)> scan,
                            FunctionRef<void(Address)> visit) {
    using Value = typename Encoding::Value;
    Address frame = to_address(__builtin_frame_address(0));
    std::vector<const Value*> places;
    bool are_listed = true;
    const auto list = [&](std::span<Value> values) {
        if (!are_listed || is_temporary(values.data(), frame)) return;
        are_listed = finds_memory([&] {
            for (const Value& value : values) places.push_back(&value);
        });
    };
    const auto visit_base = [&](Value& base, Address& /*pointer*/) {
        visit(address_of<Encoding>(base));
    };
    Inside<RootVisitor<Encoding>> first(list, visit_base);
    scan(first);

    const Value** const begin = places.data();
    const Value** const end = begin + places.size();
    std::sort(begin, end, std::less<const Value*>());
    if (are_listed && std::adjacent_find(begin, end) == end) return;
    const auto visit_repeated = [&](std::span<Value> values) {
        for (const Value& value : values) {
            const auto same = std::equal_range(begin, end, &value, std::less<const Value*>());
            if (!are_listed || same.second - same.first > 1) visit(address_of<Encoding>(value));
        }
    };
    Inside<RootVisitor<Encoding>> second(visit_repeated, visit_base);
    scan(second);
}

/// Lets `scan(visitor)` go over roots, and gives each the address that `locate` returns for it.
/// `locate` must leave alone an address that it has already returned. Returns the number of roots.
///
/// A base may be visited before its derived pointers, so a first pass turns those into offsets.
/// The top bit marks an offset, because sources may overlap.
template <class Encoding>
std::uint64_t relocate_roots(
    FunctionRef<void(RootVisitor<Encoding>&)> scan, KeepAlive locate,
    std::optional<FunctionRef<void(AddressRange)>> visit_ambiguous = std::nullopt) {
    using Value = typename Encoding::Value;
    constexpr std::uintptr_t is_offset = ~(~std::uintptr_t{0} >> 1);
    const auto skip = [](std::span<Value> /*values*/) {};
    const auto to_offset = [](Value& base, Address& pointer) {
        void* object = Encoding::address_of(base);
        if (object == nullptr || (to_integer(pointer) & is_offset) != 0) return;
        pointer = from_integer(offset_from(object, pointer) | is_offset);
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
                changed_temporary = changed_temporary || is_temporary(&value, outer_frame);
            }
        }
    };
    const auto from_offset = [&](Value& base, Address& pointer) {
        relocate({&base, 1});
        const std::uintptr_t object = to_integer(Encoding::address_of(base));
        if (object == 0 || (to_integer(pointer) & is_offset) == 0) return;
        pointer = from_integer((object + to_integer(pointer)) & ~is_offset);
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
