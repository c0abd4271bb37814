// TaskQueueSetT and SATBQueueSetT on their own.
#include <numeric>
#include <set>

#include <tricolor/mark/satb_queue_set.hpp>
#include <tricolor/work/task_queue_set.hpp>

#include "../support/harness.hpp"
#include "../support/test_os.hpp"

namespace {

using tricolor::Termination;

struct Tasks {
    test::OsControl os;
    tricolor::TaskQueueSetT<unsigned, 8, test::TestOs> queues{6, test::TestOs(os)};
};

TEST_CASE_FIXTURE(Tasks, "the owner takes the newest task and a thief the oldest") {
    for (const unsigned task : {1U, 2U, 3U}) REQUIRE(queues.push(0, task));
    CHECK(queues.steal(0) == std::nullopt);
    CHECK(queues.steal(3) == 1U);
    CHECK(queues.pop(0) == 3U);
    CHECK(queues.pop(0) == 2U);
    CHECK(queues.pop(0) == std::nullopt);
    CHECK(queues.empty());
    CHECK(queues.stats(0).deque_high_water == 3);
    CHECK(queues.stats(0).steal_attempts == 5);
    CHECK(queues.stats(3).steals == 1);
}

TEST_CASE_FIXTURE(Tasks, "a full deque spills in batches, and a refusal loses nothing") {
    os.records_left = 3;
    unsigned pushed = 0;
    while (queues.push(0, pushed)) ++pushed;
    CHECK(pushed == 8 + 3 * 4);
    CHECK(queues.stats(0).spills == 12);
    CHECK(queues.stats(0).overflow_high_water == 12);
    CHECK(queues.stats(0).refusals == 1);

    std::set<unsigned> taken;
    while (const auto task = queues.pop(1)) taken.insert(*task);
    CHECK(taken.size() == 12);
    while (const auto task = queues.pop(0)) taken.insert(*task);
    CHECK(taken.size() == pushed);
    CHECK(queues.empty());
}

TEST_CASE_FIXTURE(Tasks, "racing workers do each task once, and finish only when all are done") {
    constexpr unsigned total = 200'000;
    constexpr unsigned fan_out = 11;  // more than a deque holds
    std::vector<std::atomic<unsigned>> times_done(total);
    std::atomic<unsigned> done = 0;
    REQUIRE(queues.push(0, 0));
    test::on_threads(queues.workers(), [&](unsigned worker) {
        queues.enter();
        bool all_pushed = true;
        do {
            for (std::optional<unsigned> task;
                 (task = queues.pop(worker)) || (task = queues.steal(worker));) {
                ++times_done[*task];
                for (unsigned child = *task * fan_out + 1;
                     child <= (*task + 1) * fan_out && child < total; ++child) {
                    all_pushed &= queues.push(worker, child);
                }
                ++done;
            }
        } while (queues.offer_termination() == Termination::more_work);
        CHECK(all_pushed);
        CHECK(done == total);
    });
    CHECK(std::count(times_done.begin(), times_done.end(), 1U) == total);
    const tricolor::QueueStats stats = queues.total_stats();
    CHECK(stats.pushes == total);
    CHECK(stats.pops + stats.steals == total);
    CHECK(stats.steal_attempts >= stats.steals);
    CHECK(stats.spills > 0);
    queues.reset();
    CHECK(queues.total_stats().pushes == 0);
    CHECK(os.records <= queues.workers());
}

TEST_CASE_FIXTURE(Tasks,
                  "the terminator sees overflow and outside work, and lets a worker give up") {
    const auto yes = [] { return true; };
    const auto no = [] { return false; };
    queues.enter();
    CHECK(queues.offer_termination(yes, yes) == Termination::more_work);

    for (unsigned task = 0; task < 9; ++task) REQUIRE(queues.push(0, task));
    while (queues.steal(1)) {
    }
    CHECK(queues.offer_termination() == Termination::more_work);
    while (queues.pop(0)) {
    }

    queues.enter();
    CHECK(queues.offer_termination(no, yes) == Termination::gave_up);
    CHECK(queues.offer_termination(no, yes) == Termination::finished);
}

struct Log {
    using Set = tricolor::SATBQueueSetT<4, 2, test::TestOs>;

    test::OsControl os;
    Set set{test::TestOs(os)};
    Set::Queue queue;
    std::array<int, 64> objects{};
    std::vector<void*> refused;

    static bool is_unmarked(void* object) { return *static_cast<int*>(object) == 0; }
    auto on_refusal() {
        return [this](Set::Entries entries) {
            refused.insert(refused.end(), entries.begin(), entries.end());
        };
    }
    void activate(bool active) {
        set.set_active(active);
        set.synchronize(queue);
    }
    void log(std::size_t from, std::size_t to) {
        for (; from < to; ++from) set.enqueue(queue, &objects.at(from), is_unmarked, on_refusal());
    }
    std::size_t consume_all() {
        std::size_t count = 0;
        while (set.consume([&](Set::Entries entries) { count += entries.size(); })) {
        }
        return count;
    }
};

TEST_CASE_FIXTURE(Log, "a SATB queue logs only once it has been activated") {
    set.set_active(true);
    log(0, 3);
    CHECK(queue.size() == 0);
    activate(true);
    log(0, 3);
    CHECK(queue.size() == 3);
    CHECK(set.waiting() == 0);
    set.flush(queue, is_unmarked, on_refusal());
    CHECK(queue.size() == 0);
    CHECK(consume_all() == 3);
    activate(false);
    log(0, 3);
    CHECK(queue.size() == 0);
}

TEST_CASE_FIXTURE(Log, "a buffer that the filter mostly empties is not handed over") {
    activate(true);
    objects[0] = objects[1] = objects[2] = 1;
    log(0, 4);
    CHECK(queue.size() == 1);
    CHECK(set.waiting() == 0);
    log(4, 7);
    CHECK(set.waiting() == 1);
    CHECK(consume_all() == 4);
}

TEST_CASE_FIXTURE(Log,
                  "SATB buffers are reused and bounded, and what is refused goes to the caller") {
    activate(true);
    SUBCASE("by the limit") {
        log(0, 12);
        CHECK(refused.size() == 4);
        CHECK(consume_all() == 8);
        log(0, 8);
        CHECK(consume_all() == 8);
        CHECK(os.records == 2);
    }
    SUBCASE("by the system") {
        os.records_left = 0;
        log(0, 12);
        CHECK(refused.size() == 12);
    }
}

TEST_CASE("a 16-bit tag cannot come round while an operation on a lock-free stack is stalled") {
    using tricolor::detail::TagGuard;
    TagGuard guard;
    std::atomic<std::uint64_t> overlapping = 0;
    std::optional<TagGuard::Operation> stalled(std::in_place, guard);
    std::jthread other([&] {
        for (; overlapping < 100'000; ++overlapping) const TagGuard::Operation operation(guard);
    });
    test::spin_until([&] { return overlapping >= TagGuard::round - 1; });
    for (int chance = 0; chance < 1000; ++chance) std::this_thread::yield();
    CHECK(overlapping == TagGuard::round - 1);
    static_assert(TagGuard::round < 1 << 16);
    stalled.reset();
    other.join();
    CHECK(overlapping == 100'000);
}

TEST_CASE("every SATB entry arrives once when threads race") {
    using Set = tricolor::SATBQueueSetT<16, 8>;
    constexpr std::size_t each = 50'000;
    Set set;
    set.set_active(true);
    std::vector<std::atomic<int>> arrivals(3 * each);
    const auto keep = [](void* /*entry*/) { return true; };
    const auto receive = [](Set::Entries entries) {
        for (void* entry : entries) ++*static_cast<std::atomic<int>*>(entry);
    };
    std::atomic<int> producers = 3;
    test::on_threads(5, [&](unsigned thread) {
        if (thread >= 3) {
            while (producers != 0 || set.waiting() != 0) set.consume(receive);
            return;
        }
        Set::Queue queue;
        set.synchronize(queue);
        for (std::size_t i = 0; i < each; ++i) {
            set.enqueue(queue, &arrivals[thread * each + i], keep, receive);
        }
        set.flush(queue, keep, receive);
        --producers;
    });
    CHECK(std::count(arrivals.begin(), arrivals.end(), 1) == 3 * each);
}

}  // namespace
