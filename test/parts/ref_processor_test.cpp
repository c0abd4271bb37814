// RefProcessorT on its own, under a small collector that moves every object it keeps.
#include <mutex>
#include <set>

#include <tricolor/model/encodings.hpp>
#include <tricolor/refs/ref_processor.hpp>

#include "../support/harness.hpp"
#include "../support/test_os.hpp"

namespace {

namespace tc = tricolor;
using tc::ReferenceKind;
using tc::Strength;

struct Object;
using Pointers = tc::PlainPointers<Object>;

struct Object {
    tc::WeakSlot<Pointers, Strength::soft> soft;
    tc::WeakSlot<Pointers, Strength::weak, tc::OnClear::notify> weak;
    tc::WeakSlot<Pointers, Strength::phantom> phantom;
    tc::Ephemeron<Pointers> ephemeron;
    bool alive;
};

/// Object `i` lives on as object `count + i`. The fields of the originals are what is processed.
struct Toy {
    static constexpr std::size_t count = 1000;
    static constexpr unsigned workers = 5;
    using Processor = tc::RefProcessorT<Pointers, 8, test::TestOs>;

    std::vector<Object> objects = std::vector<Object>(2 * count);
    test::OsControl os;
    tc::AddressRange heap{reinterpret_cast<tc::Address>(objects.data()),
                          reinterpret_cast<tc::Address>(objects.data() + 2 * count)};
    Processor processor{heap, workers, test::TestOs(os)};
    std::mutex mutex;
    std::vector<Object*> grey;

    Toy() { processor.begin_discovery({}); }

    Object* at(std::size_t i) { return &objects[i]; }
    Object* moved(std::size_t i) { return &objects[count + i]; }
    static bool is_alive(void* object) { return static_cast<Object*>(object)->alive; }

    void* survivor(void* address) {
        auto* object = static_cast<Object*>(address);
        if (object >= moved(0)) return object;
        return object->alive ? object + count : nullptr;
    }

    void* keep_alive(void* address) {
        const std::lock_guard lock(mutex);
        if (!std::exchange(static_cast<Object*>(address)->alive, true)) {
            grey.push_back(static_cast<Object*>(address));
        }
        return survivor(address);
    }

    void drain(unsigned worker = 0) {
        while (!grey.empty()) {
            Object* object = grey.back();
            grey.pop_back();
            processor.discover(worker, object->soft, object, is_alive);
            processor.discover(worker, object->weak, object, is_alive);
            processor.discover(worker, object->phantom, object, is_alive);
            Object* value = processor.value(object->ephemeron);
            if (!processor.discover(worker, object->ephemeron, is_alive) && value != nullptr) {
                keep_alive(value);
            }
            processor.wake_ephemerons(object, [this](void* woken) { keep_alive(woken); });
        }
    }

    void mark(std::size_t i, unsigned worker = 0) {
        keep_alive(at(i));
        drain(worker);
    }

    void process(unsigned threads) {
        processor.process(
            threads, [this](void* object) { return survivor(object); },
            [this](void* object) { return keep_alive(object); }, [this] { drain(); },
            [&](auto job) { test::on_threads(threads, job); });
        CHECK(processor.is_at_rest());
    }

    tc::ReferenceCounts total(ReferenceKind kind) const {
        tc::ReferenceCounts sum;
        for (unsigned worker = 0; worker < workers; ++worker) sum += processor.stats(worker)[kind];
        return sum;
    }

    Object* read(auto& slot) const { return processor.load(slot); }
    void write(auto& slot, Object* value) const { processor.store(slot, value); }
};

TEST_CASE_FIXTURE(Toy, "slots are cleared or given the new address, however many workers process") {
    constexpr std::size_t holders = count / 2;
    for (std::size_t i = 0; i < holders; ++i) {
        write(at(i)->soft, at(holders + i));
        write(at(i)->weak, at(holders + i));
        write(at(i)->phantom, at(holders + i));
        mark(i, i % 2 == 0 ? 4 : 1);
    }
    for (std::size_t i = 0; i < holders; i += 2) mark(holders + i);
    SUBCASE("one") {
        process(1);
    }
    SUBCASE("three") {
        process(3);
    }
    SUBCASE("five") {
        process(5);
    }

    std::set<void*> notified;
    while (const auto holder = processor.next_cleared()) CHECK(notified.insert(*holder).second);
    for (std::size_t i = 0; i < holders; ++i) {
        Object* expected = i % 2 == 0 ? moved(holders + i) : nullptr;
        REQUIRE(read(at(i)->soft) == expected);
        REQUIRE(read(at(i)->weak) == expected);
        REQUIRE(read(at(i)->phantom) == expected);
        REQUIRE(notified.contains(at(i)) == (expected == nullptr));
    }
    for (const auto kind : {ReferenceKind::soft, ReferenceKind::weak, ReferenceKind::phantom}) {
        CHECK(total(kind).discovered == holders);
        CHECK(total(kind).cleared == holders / 2);
        CHECK(total(kind).enqueued == (kind == ReferenceKind::weak ? holders / 2 : 0));
    }
}

TEST_CASE_FIXTURE(Toy, "balancing moves just the chunks that make the shares even") {
    Processor engine(heap, workers, test::TestOs(os));
    engine.begin_discovery({});
    for (std::size_t i = 0; i < 96; ++i) {  // 12 chunks
        write(at(i)->weak, at(count - 1));
        engine.discover(4, at(i)->weak, at(i), is_alive);
    }
    CHECK(engine.balance(tc::Activity::weak, 5) == 9);
    CHECK(engine.balance(tc::Activity::weak, 5) == 0);
    CHECK(engine.balance(tc::Activity::weak, 2) == 6);
    const auto dead = [](void* /*object*/) -> void* { return nullptr; };
    for (unsigned chunk = 0; chunk < 12; ++chunk) {
        CHECK(engine.work(tc::Activity::weak, chunk % 2, dead, dead) == 8);
    }
    for (unsigned worker : {0U, 1U}) CHECK(engine.stats(worker)[ReferenceKind::weak].cleared == 48);
}

TEST_CASE_FIXTURE(Toy, "weak slots clear before a finalizer revives, and phantom ones after") {
    write(at(0)->weak, at(1));
    write(at(0)->phantom, at(1));
    write(at(1)->weak, at(2));  // found only by reviving
    REQUIRE(processor.register_finalizer(at(0)));
    REQUIRE(processor.register_finalizer(at(1)));
    mark(0);
    process(2);
    CHECK(read(at(0)->weak) == nullptr);
    CHECK(read(at(0)->phantom) == moved(1));
    CHECK(read(at(1)->weak) == nullptr);
    CHECK(processor.next_finalizable() == moved(1));
    CHECK(processor.next_finalizable() == std::nullopt);
    CHECK(total(ReferenceKind::final).enqueued == 1);
    processor.queue_all_finalizers();
    CHECK(processor.next_finalizable() == moved(0));
}

TEST_CASE_FIXTURE(Toy, "an object that waits in a queue is a root of the next collection") {
    REQUIRE(processor.register_finalizer(at(0)));
    processor.queue_all_finalizers();
    processor.begin_discovery({});
    processor.keep_queued_alive([this](void* object) { return keep_alive(object); });
    CHECK(at(0)->alive);
    process(1);
    CHECK(processor.next_finalizable() == moved(0));
}

TEST_CASE_FIXTURE(Toy, "an ephemeron waits on its key, and both its halves follow a move") {
    auto& pair = at(0)->ephemeron;
    processor.store(pair, at(1), at(2));
    mark(0);
    CHECK(processor.has_waiting_ephemerons());
    CHECK_FALSE(at(2)->alive);
    SUBCASE("the key lives") {
        mark(1);
        process(1);
        CHECK(processor.key(pair) == moved(1));
        CHECK(processor.value(pair) == moved(2));
    }
    SUBCASE("the key dies") {
        process(1);
        CHECK(processor.key(pair) == nullptr);
        CHECK(processor.value(pair) == nullptr);
    }
}

TEST_CASE_FIXTURE(Toy, "without memory, or outside a marking, a reference is left to be strong") {
    write(at(0)->weak, at(1));
    SUBCASE("no memory") {
        os.records_left = 0;
    }
    SUBCASE("no marking") {
        process(1);
    }
    CHECK_FALSE(processor.discover(0, at(0)->weak, at(0), is_alive));
    CHECK(total(ReferenceKind::weak).discovered == 0);
}

TEST_CASE_FIXTURE(Toy, "a dead object that cannot be queued stays alive and registered") {
    REQUIRE(processor.register_finalizer(at(0)));
    os.records_left = 0;
    process(1);
    CHECK(at(0)->alive);
    CHECK(processor.next_finalizable() == std::nullopt);
    processor.queue_all_finalizers();
    CHECK(processor.next_finalizable() == moved(0));
}

TEST_CASE_FIXTURE(Toy, "a processor reports the time and the entries of each step on each worker") {
    os.ticking = true;
    for (std::size_t i = 0; i < 96; ++i) {
        write(at(i)->weak, at(count - 1));
        mark(i);
    }
    REQUIRE(processor.register_finalizer(at(count - 2)));
    process(3);
    const tc::PhaseTimes& times = processor.phase_times();
    const auto summary = [&](tc::Activity step) {
        return times.summary(tc::Phase::references, step);
    };
    CHECK(summary(tc::Activity::weak).workers == 3);
    CHECK(summary(tc::Activity::weak).items == 96);
    CHECK(summary(tc::Activity::weak).min >= std::chrono::milliseconds(1));
    CHECK(summary(tc::Activity::reviving).items == 1);
    CHECK(summary(tc::Activity::tracing).workers == 1);
    CHECK(summary(tc::Activity::phantom).workers == 0);
    CHECK(times.elapsed(tc::Phase::references) >=
          summary(tc::Activity::weak).max + summary(tc::Activity::reviving).max);
}

}  // namespace
