// The conformance kit passes the toolkit's own parts, and names the fault in broken ones.
#include <tricolor/testing.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;
namespace kit = tc::testing;

TEST_CASE("the built-in parts and policies pass the kit") {
    for (const kit::Report& report :
         {kit::check_parts<tc::DefaultParts>(),
          kit::check_task_queue_set<tc::TaskQueueSetT<std::uint64_t, 4>>(),
          kit::check_liveness<tc::CardLiveness<>>(), kit::check_liveness<tc::TamsLiveness<2>>(),
          kit::check_traversal<tc::QueueTraversal<>>(),
          kit::check_traversal<tc::FingerTraversal<>>()}) {
        CHECK_MESSAGE(report.passed(), report.failure());
    }
}

struct EveryoneWins : tc::MarkBitmapT<> {
    using MarkBitmapT::MarkBitmapT;
    bool mark(const void* object) { return MarkBitmapT::mark(object), true; }
};

struct DropsTask : tc::TaskQueueSetT<std::uint64_t> {
    using TaskQueueSetT::TaskQueueSetT;
    bool push(unsigned worker, std::uint64_t task) {
        return task == 77'777 || TaskQueueSetT::push(worker, task);
    }
};

struct NeverFlushes : tc::SATBQueueSetT<16> {
    using SATBQueueSetT::SATBQueueSetT;
    static void flush(Queue& /*queue*/, const auto& /*keep*/, const auto& /*refused*/) {}
};

struct NeverWaiting : tc::SATBQueueSetT<> {
    using SATBQueueSetT::SATBQueueSetT;
    static std::size_t waiting() { return 0; }
};

struct NeverWakes : tc::RefProcessorT<kit::Encoding> {
    using RefProcessorT::RefProcessorT;
    static void wake_ephemerons(void* /*key*/, const auto& /*keep_alive*/) {}
};

struct AllDead {
    template <class Layout, class Os>
    struct Record : tc::TamsLiveness<>::Record<Layout, Os> {
        using tc::TamsLiveness<>::Record<Layout, Os>::Record;
        static void for_each_dead_range(tc::AddressRange range, const auto& /*marked*/,
                                        std::size_t /*min_bytes*/, auto&& visit) {
            visit(range);
        }
    };
};

struct DefersBehindTheFinger {
    template <class Layout, class Os>
    struct Frontier : tc::FingerTraversal<>::Frontier<Layout, Os> {
        using tc::FingerTraversal<>::Frontier<Layout, Os>::Frontier;
        static bool defer(tc::Address /*object*/, tc::AddressRange /*sweeping*/) { return true; }
    };
};

TEST_CASE("the kit names the fault in each broken part") {
    CHECK_CONTAINS(kit::check_mark_bitmap<EveryoneWins>().failure(), "exactly one caller");
    CHECK_CONTAINS(kit::check_task_queue_set<DropsTask>().failure(), "a task was lost");
    CHECK_CONTAINS(kit::check_satb_queue_set<NeverFlushes>().failure(), "an entry was lost");
    CHECK_CONTAINS(kit::check_satb_queue_set<NeverWaiting>().failure(), "although waiting is 0");
    CHECK_CONTAINS(kit::check_ref_processor<NeverWakes>().failure(),
                   "an ephemeron with a live key");
    CHECK_CONTAINS(kit::check_liveness<AllDead>().failure(), "touches a marked object");
    CHECK_CONTAINS(kit::check_traversal<DefersBehindTheFinger>().failure(), "never handed out");
}

}  // namespace
