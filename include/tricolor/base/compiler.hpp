// All that standard C++ cannot say, for g++, clang and MSVC. The macros are private to the toolkit.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#if defined(min) || defined(max)
#error "min and max are macros here, which breaks standard C++: define NOMINMAX before <windows.h>"
#endif

// Attributes. HIDDEN is for a constant that is bound to a reference: g++ would export it as a
// unique symbol, and then `dlclose` never unloads the plug-in.
#if __has_cpp_attribute(gnu::always_inline)
#define TRICOLOR_INLINE gnu::always_inline
#define TRICOLOR_NOINLINE gnu::noinline
#define TRICOLOR_FLATTEN gnu::flatten
#define TRICOLOR_COLD gnu::cold
#define TRICOLOR_ALIASES gnu::may_alias
#define TRICOLOR_UNSANITIZED __attribute__((no_sanitize("address", "thread")))
#else
#define TRICOLOR_INLINE msvc::forceinline
#define TRICOLOR_NOINLINE msvc::noinline
#define TRICOLOR_FLATTEN msvc::flatten
#define TRICOLOR_COLD
#define TRICOLOR_ALIASES
#define TRICOLOR_UNSANITIZED __declspec(no_sanitize_address)
#endif

#if __has_cpp_attribute(msvc::no_unique_address)
#define TRICOLOR_OVERLAPS msvc::no_unique_address
#else
#define TRICOLOR_OVERLAPS no_unique_address
#endif

#if defined(__GNUC__) && defined(__ELF__)
#define TRICOLOR_HIDDEN gnu::visibility("hidden")
#define TRICOLOR_PRINTS(at) gnu::format(printf, at, (at) + 1)
#else
#define TRICOLOR_HIDDEN
#define TRICOLOR_PRINTS(at)
#endif

#if defined(__GNUC__) && !defined(__OPTIMIZE__)
#define TRICOLOR_INLINE_IF_OPTIMIZED
#else
#define TRICOLOR_INLINE_IF_OPTIMIZED TRICOLOR_INLINE
#endif

// Between these, flexible arrays may be members of members, and what is deprecated may be used.
#ifdef __clang__
#define TRICOLOR_BEGIN_LENIENCE \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Weverything\"")
#define TRICOLOR_END_LENIENCE _Pragma("clang diagnostic pop")
#elif defined(__GNUC__)
#define TRICOLOR_BEGIN_LENIENCE \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpedantic\"")
#define TRICOLOR_END_LENIENCE _Pragma("GCC diagnostic pop")
#else
#define TRICOLOR_BEGIN_LENIENCE __pragma(warning(push)) __pragma(warning(disable : 4996))
#define TRICOLOR_END_LENIENCE __pragma(warning(pop))
#endif

#ifdef _MSC_VER

#include <intrin.h>

#define TRICOLOR_FRAME() _AddressOfReturnAddress()
#define TRICOLOR_IS_CONSTANT(value) false
#define TRICOLOR_SIGNATURE __FUNCSIG__

namespace tricolor::detail {

inline constexpr std::array<const char*, 2> around_type_name{"name_of_type<", ">("};

[[TRICOLOR_INLINE]] inline void have_effect() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
}
[[TRICOLOR_INLINE]] inline void keep_contents(const void* /*object*/) {
    have_effect();
}
template <bool ForWriting>
[[TRICOLOR_INLINE]] inline void prefetch(const void* address) {
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
}
inline void relax_processor() {
    _mm_pause();
}

}  // namespace tricolor::detail

#else

/// An address in the calling function's frame.
#define TRICOLOR_FRAME() __builtin_frame_address(0)
#define TRICOLOR_IS_CONSTANT(value) (__builtin_constant_p(value) != 0)
#define TRICOLOR_SIGNATURE __PRETTY_FUNCTION__
/// Puts the registers that callers may rely on into that frame.
#define TRICOLOR_SPILL_REGISTERS() __builtin_unwind_init()

namespace tricolor::detail {

/// In the signature of `name_of_type<T>`.
[[TRICOLOR_HIDDEN]] inline constexpr std::array<const char*, 2> around_type_name{"T = ", "]"};

/// So that the compiler neither drops nor merges calls of the function that this is in.
[[TRICOLOR_INLINE]] inline void have_effect() {
    __asm__ __volatile__("");
}

/// Keeps the compiler from taking the members that a constructor skipped for indeterminate.
[[TRICOLOR_INLINE]] inline void keep_contents(const void* object) {
    __asm__ __volatile__("" : : "r"(object) : "memory");
}

/// g++ takes a function that only prefetches for one without effect.
template <bool ForWriting>
[[TRICOLOR_INLINE]] inline void prefetch(const void* address) {
    __builtin_prefetch(address, ForWriting ? 1 : 0);
    have_effect();
}

inline void relax_processor() {
#if defined(__x86_64__) || defined(__i386__)
    __asm__ __volatile__("pause");
#elif defined(__aarch64__)
    __asm__ __volatile__("yield");
#endif
}

}  // namespace tricolor::detail

#endif
