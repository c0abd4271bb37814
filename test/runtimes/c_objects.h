// The objects of the tests in C. A value is a pointer with the tag 1, or else a number.
#pragma once

#include <tricolor/tricolor.h>

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C

enum { PAIR = 4, HOLDER = 8, STACK = 12, BYTES = 16, KIND_MASK = 255, SIZE_SHIFT = 8 };

struct pair {
    tc_header header;
    tc_slot slots[2];
    uintptr_t id;
};

struct holder {
    tc_header header;
    tc_weak_slot weak;
    tc_weak_slot phantom;
    tc_soft_slot soft;
    tc_ephemeron ephemeron;
};

/// An owner.
struct stack {
    tc_header header;
    struct pair* top;
    int* disposals;
};

#ifdef __cplusplus
extern "C" {
#endif
/// Each returns the text of the first check that has failed, or null.
const char* test_interface(void);
const char* test_description(void);
#ifdef __cplusplus
}
#endif

#define EXPECT(condition) \
    if (!(condition)) return #condition

// NOLINTEND(modernize-*, readability-identifier-naming)
