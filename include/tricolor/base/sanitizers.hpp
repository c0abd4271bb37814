// What the toolkit tells the sanitizers, and asks of them, in the builds that have them.
#pragma once

#include <cstdint>

#include <tricolor/base/address.hpp>

#ifdef __SANITIZE_THREAD__
#define TRICOLOR_DETAIL_TSAN
#endif
#ifdef __SANITIZE_ADDRESS__
#define TRICOLOR_DETAIL_ASAN
#endif
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define TRICOLOR_DETAIL_TSAN
#endif
#if __has_feature(address_sanitizer)
#define TRICOLOR_DETAIL_ASAN
#endif
#endif

#ifdef TRICOLOR_DETAIL_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace tricolor::engine {

#ifdef TRICOLOR_DETAIL_TSAN
inline constexpr bool thread_sanitizer = true;
#else
inline constexpr bool thread_sanitizer = false;
#endif

#ifdef TRICOLOR_DETAIL_ASAN

inline constexpr bool address_sanitizer = true;

inline void forbid_access(AddressRange range) {
    if (!range.empty()) __asan_poison_memory_region(range.begin, range.size());
}
inline void allow_access(AddressRange range) {
    if (!range.empty()) __asan_unpoison_memory_region(range.begin, range.size());
}

/// To detect use after return, locals are kept in frames on the side, which the stack points to.
inline void* side_stack() {
    return __asan_get_current_fake_stack();
}
inline AddressRange side_frame(void* stack, Address pointer) {
    void* begin = nullptr;
    void* end = nullptr;
    if (__asan_addr_is_in_fake_stack(stack, pointer, &begin, &end) == nullptr) return {};
    return {to_address(begin), to_address(end)};
}

#else

inline constexpr bool address_sanitizer = false;

inline void forbid_access(AddressRange /*range*/) {}
inline void allow_access(AddressRange /*range*/) {}
inline void* side_stack() {
    return nullptr;
}
inline AddressRange side_frame(void* /*stack*/, Address /*pointer*/) {
    return {};
}

#endif

/// Reads an aligned word that may be poisoned, of any type, or being written by another thread.
template <class Word>
TRICOLOR_UNSANITIZED Word peek(const void* address) {
    using AnyWord [[TRICOLOR_ALIASES]] = Word;
    return *static_cast<const volatile AnyWord*>(address);
}

}  // namespace tricolor::engine

#undef TRICOLOR_DETAIL_ASAN
#undef TRICOLOR_DETAIL_TSAN
