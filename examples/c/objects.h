// The one kind of object, which both languages see.
#pragma once

#include <tricolor/tricolor.h>

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct node {
    tc_header header;
    tc_slot left, right;
    long key;
};
