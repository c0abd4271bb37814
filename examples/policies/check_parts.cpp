// The four example parts and policies under the conformance kit: each alone, and all in one heap.
#include <cstdio>

#include <tricolor/testing.hpp>

#include "block_traversal.hpp"
#include "byte_mark_table.hpp"
#include "every_n_bytes.hpp"
#include "fifo_queue_set.hpp"

namespace tc = tricolor;

using Parts = example::WithByteMarks<
    example::WithFifoQueues<example::CollectingEvery<4 << 20, tc::CheckedParts>>>;
using Heap = tc::HeapT<tc::testing::Model, tc::CardLiveness<>, example::BlockTraversal<>,
                       tc::PausedEvacuation<>, Parts>;

int main() {
    for (const tc::testing::Report& report :
         {tc::testing::check_parts<Parts>(),
          tc::testing::check_traversal<example::BlockTraversal<>>(),
          tc::testing::check_heap<Heap>({.rounds = 2})}) {
        if (report.passed()) continue;
        std::printf("%s\n", report.failure().c_str());
        return 1;
    }
}
