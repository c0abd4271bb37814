// The random program in C, with a switch point at each atomic operation of its fast paths. clang's
// <stdatomic.h> builds them from these built-ins.
void switch_point_in_c(void);

// NOLINTBEGIN(clang-diagnostic-reserved-*, bugprone-suspicious-include)
#define __c11_atomic_load(...) (switch_point_in_c(), __c11_atomic_load(__VA_ARGS__))
#define __c11_atomic_store(...) (switch_point_in_c(), __c11_atomic_store(__VA_ARGS__))

#include "../runtimes/c_random.c"
// NOLINTEND(clang-diagnostic-reserved-*, bugprone-suspicious-include)
