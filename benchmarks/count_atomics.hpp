// Counts every atomic read-modify-write. libstdc++ and libc++ build their atomics from these
// built-ins, so this has to come before any other header.
#pragma once

void count_atomic();

// NOLINTBEGIN(clang-diagnostic-reserved-*)
#define __atomic_exchange(...) (count_atomic(), __atomic_exchange(__VA_ARGS__))
#define __atomic_exchange_n(...) (count_atomic(), __atomic_exchange_n(__VA_ARGS__))
#define __atomic_compare_exchange(...) (count_atomic(), __atomic_compare_exchange(__VA_ARGS__))
#define __atomic_compare_exchange_n(...) (count_atomic(), __atomic_compare_exchange_n(__VA_ARGS__))
#define __atomic_fetch_add(...) (count_atomic(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_sub(...) (count_atomic(), __atomic_fetch_sub(__VA_ARGS__))
#define __atomic_fetch_and(...) (count_atomic(), __atomic_fetch_and(__VA_ARGS__))
#define __atomic_fetch_or(...) (count_atomic(), __atomic_fetch_or(__VA_ARGS__))
#define __c11_atomic_exchange(...) (count_atomic(), __c11_atomic_exchange(__VA_ARGS__))
#define __c11_atomic_compare_exchange_strong(...) \
    (count_atomic(), __c11_atomic_compare_exchange_strong(__VA_ARGS__))
#define __c11_atomic_compare_exchange_weak(...) \
    (count_atomic(), __c11_atomic_compare_exchange_weak(__VA_ARGS__))
#define __c11_atomic_fetch_add(...) (count_atomic(), __c11_atomic_fetch_add(__VA_ARGS__))
#define __c11_atomic_fetch_sub(...) (count_atomic(), __c11_atomic_fetch_sub(__VA_ARGS__))
#define __c11_atomic_fetch_and(...) (count_atomic(), __c11_atomic_fetch_and(__VA_ARGS__))
#define __c11_atomic_fetch_or(...) (count_atomic(), __c11_atomic_fetch_or(__VA_ARGS__))
// NOLINTEND(clang-diagnostic-reserved-*)
