// The toolkit, without its tools.
#pragma once

#if !defined(__cpp_concepts) || __cpp_concepts < 201907L
#error "tricolor needs C++20 or later: compile with -std=c++20"
#endif

#include <tricolor/heap/finalizer_queue.hpp>
#include <tricolor/heap/heap.hpp>
#include <tricolor/heap/precompiled.hpp>
#include <tricolor/heap/weak_map.hpp>
#include <tricolor/heap/weak_table.hpp>
#include <tricolor/model/encodings.hpp>
#include <tricolor/plan/copying_plan.hpp>
#include <tricolor/reclaim/paused/queued_refinement.hpp>
