// Garbage-collected C++ classes, with no object model to write. See docs/managed.md.
#pragma once

#include <tricolor/managed/function.hpp>
#include <tricolor/managed/hash_table.hpp>
#include <tricolor/managed/heap.hpp>
#include <tricolor/managed/mutex.hpp>
#include <tricolor/managed/persistent.hpp>
#include <tricolor/managed/vector.hpp>
