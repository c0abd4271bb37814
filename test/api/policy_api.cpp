// The seams, and the built-in policies as a researcher would call them.
#include <doctest/doctest.h>

#include <tricolor/testing.hpp>

namespace {

namespace tc = tricolor;
using Layout = tc::RegionLayout<4096>;

static_assert(tc::MarkBitmapPart<tc::MarkBitmapT<>> && tc::SATBQueueSetPart<tc::SATBQueueSetT<>> &&
              tc::TaskQueueSetPart<tc::TaskQueueSetT<int*>, int*> &&
              tc::RefProcessorPart<tc::RefProcessorT<tc::NanBoxing>, tc::NanBoxing>);
static_assert(tc::TriggerPolicy<tc::DefaultParts::Trigger> &&
              tc::SizingPolicy<tc::DefaultParts::Sizing> &&
              tc::RegionChoicePolicy<tc::DefaultParts::RegionChoice>);
static_assert(tc::TraversalPolicy<tc::FingerTraversal<>> &&
              tc::FingerTraversal<>::prefetch_depth == 16);
static_assert(std::is_same_v<tc::QueueTraversal<>::Frontier<Layout, tc::SystemOs>, tc::NoFrontier>);
static_assert(std::is_same_v<tc::MarkBitmapT<>::ViewedClass, tc::MarkBitmapT<>>);
static_assert(!tc::Sweep<>::Spaces::moves_objects && tc::Sweep<>::Barrier::keeps_snapshot);

/// A plan of one's own may start from a built-in one.
struct Wrapping : tc::Sweep<> {
    template <class Config>
    using Refiner = tc::SweptRefinement::Refiner<Config>;

    static auto make_plan(auto& world, auto objects) {
        return tc::Sweep<>::make_plan(world, objects);
    }
};
static_assert(Wrapping::Barrier::keeps_snapshot);
static_assert(!tc::ReclamationPolicy<int, void, tc::testing::Model>);

TEST_CASE("the adaptive trigger leaves a runway for what the last cycle needed") {
    tc::AdaptiveTrigger trigger(tc::TriggerSetup{
        .available_bytes = 1000, .marks_concurrently = true, .has_background_workers = true});
    trigger.after_cycle(tc::CycleMeasures{.available_bytes = 11'000,
                                          .unusable_bytes = 1000,
                                          .allocated_bytes = 0,
                                          .needed_bytes = 2000,
                                          .is_next_young = false});
    CHECK(trigger.is_due(tc::TriggerReading{.available_bytes = 4100, .allocated_bytes = 0}));
    CHECK_FALSE(trigger.is_due(
        {.available_bytes = 4300, .allocated_bytes = 0, .follows_young_collection = true}));
}

TEST_CASE("square-root sizing gives twice the room for four times the pressure") {
    const auto room = [](double pressure) {
        return tc::SquareRootSizing().room_after(
            tc::SizingMeasures{.cause = {},
                               .live_bytes = 100 << 20,
                               .revived_bytes = 0,
                               .bytes_per_collection_time = pressure});
    };
    CHECK(room(2 << 20) == 64 << 20);
    CHECK(room(8 << 20) == 2 * room(2 << 20));
    CHECK(room(1e12) == tc::SquareRootSizing::most_room(100 << 20));
}

TEST_CASE("garbage first takes full regions only while too little is free") {
    const std::array regions{
        tc::EvacuationCandidate{
            .region = {}, .live_bytes = 10, .garbage_bytes = 90, .sources = 0, .cost = 10},
        tc::EvacuationCandidate{{}, 70, 30, 0, 70}};
    CHECK(tc::GarbageFirst::priority(regions[0]) > tc::GarbageFirst::priority(regions[1]));
    CHECK(tc::GarbageFirst::choose(
              regions, tc::EvacuationGoal{
                           .free_bytes = 0, .wanted_free_bytes = 50, .least_gain_bytes = 0}) == 1);
    CHECK(tc::GarbageFirst::choose(regions, {0, 100, 0}) == 2);
    CHECK(tc::GarbageFirst::choose(regions, {0, 100, 200}) == 0);
}

TEST_CASE("the pieces of other parts") {
    tc::Terminator terminator;
    terminator.enter();
    CHECK(terminator.offer([] { return false; }, [] { return false; }) ==
          tc::Termination::finished);
    CHECK_FALSE((tc::NoFrontier::defer(nullptr, {}) || tc::NoFrontier::has_work() ||
                 tc::NoFrontier::take(terminator)));

    std::array<std::byte, 512> memory{};
    const tc::AddressRange all{memory.data(), memory.data() + memory.size()};
    const tc::MarkBitmapT<> bitmap(all);
    bitmap.mark(&memory[16]);
    CHECK(bitmap.view().bits_at(all.begin) == 4);

    tc::RefProcessorT<tc::NanBoxing> processor(all, 1);
    const tc::WeakSlot<tc::NanBoxing, tc::Strength::soft> slot{};
    processor.touch(slot);
    CHECK(processor.lock(tc::Ephemeron<tc::NanBoxing>{}).owns_lock());
    CHECK(processor.phase_times().workers() == 1);
    CHECK(tc::WorkEvent{}.collection == 0);
}

}  // namespace
