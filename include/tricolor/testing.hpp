// The conformance kit: checks of a composition and of its parts, for any test framework.
#pragma once

#include <tricolor/testing/check_heap.hpp>
#include <tricolor/testing/check_marking.hpp>
#include <tricolor/testing/check_queues.hpp>
#include <tricolor/testing/check_references.hpp>
#include <tricolor/tricolor.hpp>

namespace tricolor::testing {

/// Each of the four classes that `Parts` names, on its own.
template <class Parts, class Os = typename Parts::Os>
Report check_parts(const Os& os = {}) {
    Report all;
    for (const Report& one :
         {check_mark_bitmap<typename Parts::template MarkBitmap<8, Os>, 8>(os),
          check_task_queue_set<typename Parts::template TaskQueueSet<std::uint64_t, Os>>(os),
          check_satb_queue_set<typename Parts::template SATBQueueSet<Os>>(os),
          check_ref_processor<typename Parts::template RefProcessor<Encoding, Os>>(os)}) {
        all.expect(one.passed(), one.failure());
    }
    return all;
}

}  // namespace tricolor::testing
