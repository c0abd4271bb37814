// Every public name that needs no heap, used as a runtime would.
#include <doctest/doctest.h>

#include <tricolor/tricolor.hpp>

namespace {

namespace tc = tricolor;

using Pointers = tc::PlainPointers<long>;
static_assert(tc::ValueEncoding<tc::LowBitTags<std::uintptr_t, 3, 1, 2>>);
static_assert(tc::ValueEncoding<tc::NanBoxing>);
static_assert(tc::NarrowEncoding<tc::CompressedPointers<long, 16>>);
static_assert(tc::OsLayer<tc::SystemOs>);
static_assert(tc::HeapObserver<tc::NullObserver>);

using Layout = tc::RegionLayout<4096>;

static_assert(tc::LivenessRecord<tc::TamsLiveness<>::Record<Layout, tc::SystemOs>, Layout>);

TEST_CASE("NaN boxes") {
    long object = 0;
    const tc::NanBox pointer = tc::NanBox::from_pointer(&object, 1);
    CHECK((pointer.is_pointer() && pointer.as_pointer() == &object && pointer.pointer_tag() == 1));
    CHECK((tc::NanBox().is_double() && tc::NanBox::from_double(2).as_double() == 2));
    CHECK((!pointer.is_integer() && tc::NanBox::from_integer(-3).as_integer() == -3));
    CHECK((!pointer.is_constant() && tc::NanBox::from_constant(4).as_constant() == 4));
}

template <class Encoding>
bool finds_and_moves(typename Encoding::Value value, void* address, void* other) {
    return Encoding::address_of(value) == address &&
           Encoding::address_of(Encoding::with_address(value, other)) == other;
}

TEST_CASE("encodings and strides") {
    using Tagged = tc::LowBitTags<std::uintptr_t, 3, 0>;
    using Narrow = tc::CompressedPointers<long>;
    static_assert(Tagged::min_alignment == Narrow::min_alignment &&
                  Narrow::max_heap_bytes > 1 << 30);
    alignas(8) std::array<long, 32 / sizeof(long)> words{};
    long* object = &words[8 / sizeof(long)];
    CHECK(finds_and_moves<Pointers>(object, object, words.data()));
    CHECK(finds_and_moves<Tagged>(reinterpret_cast<std::uintptr_t>(object), object, words.data()));
    CHECK(
        finds_and_moves<tc::NanBoxing>(tc::NanBox::from_pointer(object, 1), object, words.data()));
    const Narrow::Stored stored = Narrow::encode(object, words.data());
    CHECK(Narrow::decode(stored, words.data()) == object);

    const tc::Strided even(words.data(), 2, 16);
    CHECK((even.size() == 2 && &even[1] == &words[16 / sizeof(long)]));
    std::array<std::pair<int, long>, 2> entries{};
    const tc::Strided seconds(std::span<std::pair<int, long>>(entries),
                              &std::pair<int, long>::second);
    CHECK(&seconds[1] == &entries[1].second);
}

TEST_CASE("the system") {
    using Os = tc::SystemOs;
    const std::size_t page = Os::page_bytes();
    CHECK(Os::huge_page_bytes() >= page);
    static_assert(std::is_invocable_v<decltype(Os::discard), void*, std::size_t>);
    CHECK(std::min(Os::memory_limit(), Os::address_limit()) > page * Os::processors());
    auto* id = static_cast<long*>(Os::reserve(page, page));
    Os::prefer_huge_pages(id, page, false);
    REQUIRE(Os::commit(id, page));
    const std::optional<Os::Thread> thread = Os::start_thread(
        [](void* result) { return *static_cast<long*>(result) = Os::thread_id(), result; }, id);
    Os::join_thread(thread.value());
    CHECK((*id != 0 && *id != Os::thread_id()));
    Os::decommit(id, page);
    CHECK(*id == 0);
    Os::release(id, page);
    Os::deallocate(Os::allocate(1));
}

TEST_CASE("a liveness record") {
    using Record = tc::CardLiveness<>::Record<Layout, tc::SystemOs>;
    alignas(4096) static std::array<std::byte, 4096> memory;
    const Layout layout({memory.data(), memory.data() + memory.size()});
    const tc::AddressRange object{memory.data(), memory.data() + Record::card_bytes};
    Record record(layout, 1, {});
    const Record::Counter counter = record.counter(0);
    counter.prefetch(object.begin);
    layout.for_each_piece(object, [&](auto region, auto segment) { counter.add(region, segment); });
    record.complete();
    record.prefetch_card(object.begin);
    CHECK(record.is_card_live(object.begin));
    tc::AddressRange dead;
    record.for_each_dead_range(layout.heap(), /*marked=*/nullptr, 1,
                               [&](auto range) { dead = range; });
    CHECK(dead.begin == object.end);
    record.clear(tc::RegionIndex{});
    CHECK(record.marked_bytes(tc::RegionIndex{}) == 0);
}

TEST_CASE("regions and the bitmap") {
    alignas(4096) static std::array<std::byte, 8192> memory;
    const tc::AddressRange all{memory.data(), memory.data() + memory.size()};
    const Layout layout(all);
    tc::Address object = all.begin + Layout::region_bytes;
    const tc::RegionIndex region = layout.region_of(object);
    CHECK(tc::to_position(region) + 1 == layout.regions());
    CHECK(layout.contains(object));
    CHECK(layout.offset_of(object) == layout.range_of(region).size());
    CHECK(layout.heap() == all);

    tc::MarkBitmapT<16> marks(all, tc::SystemOs{});
    CHECK(marks.mark<tc::Sharing::alone>(object));
    CHECK(marks.find_marked(all) == object);
    marks.for_each_marked(all, [&](tc::Address marked) { CHECK(marks.is_marked(marked)); });
    marks.set_range<tc::Sharing::racing>(all);
    marks.clear_range(layout.range_of(region));
    CHECK(marks.find_unmarked(all) == object);
    CHECK(marks.count_marked(all) * decltype(marks)::granule == Layout::region_bytes);
    CHECK(marks.table_bytes() > 0);
}

TEST_CASE("the queues") {
    tc::TaskQueueSetT<int, 8> tasks(2);
    tasks.enter();
    CHECK((tasks.push(0, 1) && tasks.push(0, 2) && tasks.size(0) == tasks.workers()));
    CHECK((tasks.steal(1) == 1 && tasks.pop(0) == 2 && tasks.empty()));
    CHECK(tasks.offer_termination() == tc::Termination::finished);
    tasks.enter();
    CHECK(tasks.offer_termination([] { return false; }, [] { return false; }) ==
          tc::Termination::finished);
    static_assert(decltype(tasks)::capacity == 8);
    tasks.enter(), tasks.leave();
    const tc::QueueStats stats = tasks.total_stats();
    CHECK(stats.pushes == stats.pops + tasks.stats(1).steals);
    CHECK(stats.steal_attempts + stats.deque_high_water == 3);
    CHECK(stats.spills + stats.refusals + stats.overflow_high_water == 0);
    tasks.reset();

    tc::SATBQueueSetT<4, 2> log;
    decltype(log)::Queue queue;
    const auto keep = [](void* /*entry*/) { return true; };
    const auto refused = [](decltype(log)::Entries /*entries*/) { FAIL("there is room"); };
    log.set_active(true);
    log.synchronize(queue);
    log.enqueue(queue, &log, keep, refused);
    CHECK((queue.active() == log.active() && queue.size() == 1));
    log.flush(queue, keep, refused);
    CHECK(log.waiting() == 1);
    CHECK(log.consume([&](auto entries) { CHECK(entries[0] == &log); }));
}

TEST_CASE("the reference processor") {
    static std::array<long, 8> objects;
    auto* begin = reinterpret_cast<tc::Address>(objects.data());
    tc::RefProcessorT<Pointers> processor({begin, begin + sizeof objects}, 1);
    CHECK(processor.register_finalizer(objects.data()));
    tc::WeakSlot<Pointers, tc::Strength::soft> soft{};
    tc::Ephemeron<Pointers> pair{};
    processor.store(soft, &objects[1]);
    CHECK(processor.peek(soft) == &objects[1]);
    processor.store(pair, &objects[2], &objects[3]);

    const auto rule = tc::SoftRule::of(tc::SoftPolicy::least_recently_used, tc::SystemOs::now(), 0,
                                       tc::Duration{});
    CHECK(rule.lifetime == tc::Duration{});
    processor.begin_discovery(rule);
    const auto is_alive = [](void* /*object*/) { return false; };
    const auto unexpected = [](void* object) {
        FAIL_CHECK("nothing is kept");
        return object;
    };
    processor.keep_queued_alive(unexpected);
    CHECK(
        (processor.discover(0, soft, nullptr, is_alive) && processor.discover(0, pair, is_alive)));
    CHECK(processor.has_waiting_ephemerons());
    processor.wake_ephemerons(&objects[4], unexpected);
    processor.process(
        1, [](void* /*object*/) -> void* { return nullptr; }, [](void* object) { return object; },
        [] {}, [](auto job) { job(0); });
    CHECK(processor.next_finalizable() == objects.data());
    CHECK(!processor.next_cleared());
    CHECK((processor.load(soft) == nullptr && processor.key(pair) == processor.value(pair)));
    CHECK((processor.is_at_rest() && processor.table_bytes() > 0));
    CHECK(processor.stats(0)[tc::ReferenceKind::final].enqueued == 1);
    CHECK(processor.register_finalizer(&objects[5]));
    processor.queue_all_finalizers();
    CHECK(processor.next_finalizable() == &objects[5]);
}

TEST_CASE("events") {
    const tc::LogOptions log{.ignore_environment = true};
    tc::StatisticsObserver observer(tc::ObserverSetup{.workers = 1, .now = {}, .log = log});
    const tc::ThreadLabel thread{.name = "main", .id = 1};
    const tc::Duration begin(1);
    const tc::Duration end(3);
    const std::array cards{tc::CardCounts{.claimed = 2, .scanned = 1, .skipped = 1, .hot = 0}};
    observer.on(tc::WorkEvent{.phase = tc::Phase::marking,
                              .activity = tc::Activity::tracing,
                              .worker = 0,
                              .begin = begin,
                              .end = end,
                              .items = 1});
    observer.on(tc::PhaseEvent{.phase = tc::Phase::marking, .begin = begin, .end = end});
    observer.on(tc::PauseEvent{.kind = tc::PauseKind::starting,
                               .requested = begin,
                               .stopped = begin,
                               .resumed = end,
                               .last_to_stop = thread});
    observer.on(tc::HandshakeEvent{.begin = begin, .end = end, .thread = thread});
    observer.on(
        tc::AssistEvent{.begin = begin, .end = end, .out_of_room = false, .thread = thread});
    observer.on(tc::StuckThreadEvent{.thread = thread, .waited = end, .holds_up_mutators = false});
    observer.on(tc::CollectionEvent{.number = 1,
                                    .kind = tc::CollectionKind::concurrent,
                                    .cause = tc::CollectionCause::idle,
                                    .begin = begin,
                                    .end = end,
                                    .used_bytes_before = 2,
                                    .used_bytes_after = 1,
                                    .live_bytes = 1,
                                    .capacity_bytes = 2,
                                    .queues = {},
                                    .references = {},
                                    .evacuation = tc::EvacuationSummary{.young_regions = 0,
                                                                        .old_regions = 1,
                                                                        .promoted_regions = 0,
                                                                        .retained_regions = 0,
                                                                        .copied_bytes = 1,
                                                                        .tenuring_age = 0,
                                                                        .candidates = 0,
                                                                        .remembered_set_bytes = 0,
                                                                        .cards_refined = 0,
                                                                        .cards = cards,
                                                                        .dead_regions = 0,
                                                                        .staying_bytes = 0,
                                                                        .leaves_updating = false},
                                    .out_of_room_in = tc::Phase::idle});
    static_assert(tc::MutatorEvent{.thread = {}, .time = {}, .attached = true}.attached);

    tc::HeapStats stats;
    observer.fill(stats);
    const tc::EnumMap<tc::Activity, tc::Duration>& work = stats.work_time;
    tc::Duration sum{};
    for (const tc::Activity activity : decltype(stats.work_time)::keys()) sum += work[activity];
    CHECK(sum == end - begin);
    CHECK(stats.handshakes.total() == stats.pauses.total());
    CHECK(tc::CollectionEvent{.kind = tc::CollectionKind::mixed}.is_young_or_mixed());
    CHECK_FALSE(tc::CollectionEvent{.kind = tc::CollectionKind::young, .is_young_cycle = true}
                    .is_evacuation_pause());

    tc::PhaseTimes times = observer.phase_times();
    const tc::PhaseTimes::Work own = times.work(tc::Phase::marking, tc::Activity::tracing, 0);
    const tc::PhaseTimes::Summary all = times.summary(tc::Phase::marking, tc::Activity::tracing);
    CHECK((own.stretches == 1 && all.min == all.average));
    CHECK(own.items == all.items);
    times.clear();
    CHECK(times.elapsed(tc::Phase::marking) == tc::Duration{});
    times.add(tc::PhaseEvent{.phase = tc::Phase::marking, .begin = begin, .end = end});
    times.add(tc::WorkEvent{tc::Phase::marking, tc::Activity::tracing, 0, begin, end, 1});
    CHECK(times.elapsed(tc::Phase::marking) ==
          times.summary(tc::Phase::marking, tc::Activity::tracing).sum);
    stats.pauses.add(end);
    CHECK(stats.pauses.longest() == end);
    observer.after_fork_in_child();
}

}  // namespace
