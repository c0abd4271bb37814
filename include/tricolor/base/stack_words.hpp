// Reads and wipes the words of stacks, with no complaint from Valgrind or a sanitizer.
#pragma once

#include <array>
#include <cstdint>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// Calls `visit(at, words)` with copies of the aligned words, a few at a time, although they may
/// never have been written, or lie below their thread's stack pointer by now.
inline void peek_words(AddressRange range,
                       FunctionRef<void(Address, std::span<std::uintptr_t>)> visit) {
    constexpr std::uintptr_t change_error_disablement = 0x1801;
    constexpr std::uintptr_t make_defined = 0x4d43'0002;
    constexpr std::size_t step = sizeof(std::uintptr_t);
    std::array<std::uintptr_t, 32> words{};
    for (Address at = align_up(range.begin, step); at < align_down(range.end, step);) {
        const std::size_t count = std::min(words.size(), offset_from(at, range.end) / step);
        tell_valgrind({change_error_disablement, 1});
        for (std::size_t i = 0; i < count; ++i) words[i] = peek<std::uintptr_t>(at + i * step);
        tell_valgrind({change_error_disablement, ~std::uintptr_t{0}});
        tell_valgrind({make_defined, to_integer(words.data()), sizeof words});
        visit(at, {words.data(), count});
        at += count * step;
    }
}

/// Later frames will lie where deeper calls have left their pointers, and need not overwrite them.
template <std::size_t Bytes = 8 * kib>
[[TRICOLOR_NOINLINE]] void wipe_stack() {
    std::array<volatile std::uintptr_t, Bytes / sizeof(void*)> words;
    for (volatile std::uintptr_t& word : words) word = 0;
}

}  // namespace tricolor::detail
