// Makes every atomic operation a point at which the schedule may switch threads. libstdc++ builds
// its atomics from these built-ins, so this has to come before any other header.
#pragma once

#include <version>
#ifndef __GLIBCXX__
#error "the schedules need libstdc++"
#endif

namespace test {
void switch_point();
}

// NOLINTBEGIN(clang-diagnostic-reserved-*)
#define __atomic_load(...) (test::switch_point(), __atomic_load(__VA_ARGS__))
#define __atomic_load_n(...) (test::switch_point(), __atomic_load_n(__VA_ARGS__))
#define __atomic_store(...) (test::switch_point(), __atomic_store(__VA_ARGS__))
#define __atomic_store_n(...) (test::switch_point(), __atomic_store_n(__VA_ARGS__))
#define __atomic_exchange(...) (test::switch_point(), __atomic_exchange(__VA_ARGS__))
#define __atomic_exchange_n(...) (test::switch_point(), __atomic_exchange_n(__VA_ARGS__))
#define __atomic_compare_exchange(...) \
    (test::switch_point(), __atomic_compare_exchange(__VA_ARGS__))
#define __atomic_compare_exchange_n(...) \
    (test::switch_point(), __atomic_compare_exchange_n(__VA_ARGS__))
#define __atomic_fetch_add(...) (test::switch_point(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_sub(...) (test::switch_point(), __atomic_fetch_sub(__VA_ARGS__))
#define __atomic_fetch_and(...) (test::switch_point(), __atomic_fetch_and(__VA_ARGS__))
#define __atomic_fetch_or(...) (test::switch_point(), __atomic_fetch_or(__VA_ARGS__))
#define __atomic_fetch_xor(...) (test::switch_point(), __atomic_fetch_xor(__VA_ARGS__))
#define __atomic_add_fetch(...) (test::switch_point(), __atomic_add_fetch(__VA_ARGS__))
#define __atomic_sub_fetch(...) (test::switch_point(), __atomic_sub_fetch(__VA_ARGS__))
#define __atomic_and_fetch(...) (test::switch_point(), __atomic_and_fetch(__VA_ARGS__))
#define __atomic_or_fetch(...) (test::switch_point(), __atomic_or_fetch(__VA_ARGS__))
// NOLINTEND(clang-diagnostic-reserved-*)
