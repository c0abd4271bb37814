// The objects of the tests in C. A value is a pointer with the tag 1, or else a number.
#pragma once

#include <tricolor/tricolor.h>

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C

enum { PAIR = 4, HOLDER = 8, STACK = 12, BYTES = 16, KIND_MASK = 255, SIZE_SHIFT = 8, POSTS = 16 };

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

/// Where the threads of a random program hang their pairs.
struct board {
    tc_handle* posts[POSTS];
};

#ifdef __cplusplus
extern "C" {
#else
static inline tc_value value_of(const void* object) {
    return (tc_value)object + 1;
}
static inline void* object_of(tc_value value) {
    return (void*)(value - 1);
}
static inline struct pair* pair(tc_value value) {
    return object_of(value);
}
#endif

/// Each returns the text of the first check that has failed, or null.
const char* test_interface(void);
const char* test_description(void);
const char* set_up_board(tc_mutator* m, struct board* board);
const char* run_random_program(tc_mutator* m, const struct board* board, uint64_t seed,
                               size_t operations);
/// With no other mutator.
const char* take_down_board(tc_heap* heap, tc_mutator* m, const struct board* board);
#ifdef __cplusplus
}
#endif

#define EXPECT(condition) \
    if (!(condition)) return #condition

// NOLINTEND(modernize-*, readability-identifier-naming)
