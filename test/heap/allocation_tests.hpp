// Allocation: zeroing, sizes, reuse of holes, exact accounting, and running out of memory.
#pragma once

#include <limits>

#include "fixture.hpp"

namespace test {

inline tc::OutOfMemory failure_of(const std::function<void()>& allocate) {
    try {
        allocate();
    } catch (const tc::OutOfMemory& error) {
        return error;
    }
    FAIL("the allocation succeeded");
    std::abort();
}

/// Returns the length of the list with which it filled the heap.
inline std::size_t fill_heap(Thread& m, Root& head) {
    std::size_t length = 0;
    while (Node* next = m.try_allocate<Node>(static_cast<std::uint64_t>(Kind::node))) {
        next->id = ++length;
        m.init(next->strong[0], head.get());
        head.set(Model::reference(next));
    }
    return length;
}

TEST_CASE("objects of every size are zeroed and aligned, in memory that has been used before") {
    Rig rig(with_workers(2 * mib, 2, 1));
    constexpr std::size_t region = Parts::region_bytes;
    const Root kept(rig.m, rig.m.array(64));
    for (std::size_t round = 0; round < 640; ++round) {
        const std::array<std::size_t, 9> lengths{0,    1,           40,          232,       233,
                                                 5000, region - 24, region - 23, 3 * region};
        const Value object = rig.m.bytes(lengths.at(round % lengths.size()));
        const std::string_view contents(items<char>(object).data(), items<char>(object).size());
        REQUIRE(reinterpret_cast<std::uintptr_t>(as(object)) % Model::alignment == 0);
        REQUIRE(contents.find_first_not_of('\0') == contents.npos);
        std::memset(items<char>(object).data(), 0x55, contents.size());
        rig.m.store(items(kept)[round % 64], object);
    }
    CHECK(rig.heap.stats().collections >= 2);
    CHECK(rig.heap.stats().committed_bytes <= 2 * mib);
}

TEST_CASE_FIXTURE(Rig, "live_bytes is exactly the rounded sizes of what is reachable") {
    CHECK(live_after_collect() == 0);
    Root list(m, m.list(1000));
    m.churn(mib);
    const Root odd(m, m.bytes(13));
    const Root large(m, m.nodes(9000));
    const std::size_t rest = rounded(Array<char>::bytes_for(13)) +
                             rounded(Array<Slot>::bytes_for(9000)) + 9000 * node_bytes;
    CHECK(live_after_collect() == 1000 * node_bytes + rest);
    list.set(null);
    CHECK(live_after_collect() == rest);
    CHECK(m.are_nodes(large.get()));
}

TEST_CASE("the holes between survivors are used again, by small and by medium objects") {
    Stepped rig(mib);
    const Root survivors(rig.m, rig.m.array(200));
    for (std::size_t i = 0; i < 200; ++i) {  // a few in every region
        const Value survivor = rig.m.node(i + 1);
        rig.m.store(items(survivors)[i], survivor);
        rig.m.churn(5000);
    }
    rig.m.churn(3 * mib);
    for (int i = 0; i < 1000; ++i) std::memset(items<char>(rig.m.bytes(3000)).data(), 0x55, 3000);
    CHECK(rig.m.are_nodes(survivors.get()));
}

TEST_CASE("a few scattered survivors do not deny a large object its room") {
    Stepped rig(2 * mib);
    const Root survivors(rig.m, rig.m.array(8));
    for (std::size_t i = 0; i < 8; ++i) {
        const Value survivor = rig.m.node(i + 1);
        rig.m.store(items(survivors)[i], survivor);
        rig.m.churn(mib / 5);
    }
    for (int round = 0; round < 3; ++round) {
        const std::span<char> large = items<char>(rig.m.bytes(mib + mib / 2));
        CHECK(large.back() == 0);
        large.back() = 1;
        CHECK(rig.heap.stats().committed_bytes <= 2 * mib);
        rig.m.churn(2 * mib);
    }
    CHECK(rig.m.are_nodes(survivors.get()));
}

TEST_CASE("survivors in every region that small objects use do not deny a large object its room") {
    Rig rig(with_workers(4 * mib, 1, 0));
    const Root survivors(rig.m, rig.m.array(2000));
    for (std::size_t i = 0; i < 2000; ++i) {
        const Value survivor = rig.m.node(i + 1);
        rig.m.store(items(survivors)[i], survivor);
        rig.m.churn(6000);
    }
    CHECK(items<char>(rig.m.bytes(100'000)).back() == 0);
    CHECK(rig.m.are_nodes(survivors.get()));
}

TEST_CASE("one object can take the whole heap, again and again") {
    Rig rig(with_workers(4 * mib, 2, 1));
    for (int round = 0; round < 3; ++round) {
        const std::span<char> whole = items<char>(rig.m.bytes(4 * mib - sizeof(Array<char>)));
        CHECK(whole.back() == 0);
        whole.back() = 1;
    }
}

TEST_CASE_FIXTURE(Rig, "strided fields, shapes and uninitialized objects are kept") {
    const Root table(m, m.array<Model::Entry>(3000, Kind::entries));
    for (std::size_t i = 0; i < 3000; ++i) {
        const Value key = m.node(i + 1);
        items<Model::Entry>(table)[i].hash = ~std::uint64_t{0};
        m.store(items<Model::Entry>(table)[i].key, key);
    }
    auto* shape =
        m.allocate<Node>(static_cast<std::uint64_t>(Kind::node), sizeof(Node), {.immovable = true});
    shape->id = 400;
    Root instance(m, Model::reference(shape));
    auto* made = m.allocate<Model::Instance>(static_cast<std::uint64_t>(Kind::instance), 400);
    made->shape = shape;
    instance.set(Model::reference(made));
    auto* raw = m.allocate<Array<char>>(static_cast<std::uint64_t>(Kind::bytes), 1024,
                                        {.pointer_free = true, .uninitialized = true});
    raw->length = 1024 - sizeof *raw;
    const Root buffer(m, Model::reference(raw));
    m.churn(10 * mib);
    CHECK(live_after_collect() ==
          rounded(Array<Model::Entry>::bytes_for(3000)) + 3001 * node_bytes + 400 + 1024);
    CHECK(shape->id == 400);
    CHECK(id_of(m.load(items<Model::Entry>(table)[2999].key)) == 3000);
}

TEST_CASE_FIXTURE(Rig, "a request beyond the limit is refused without collecting") {
    constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
    m.node(1);
    for (const std::size_t bytes : {most, most - 7, most - 4096, most / 2, 8 * mib + 1}) {
        CHECK(m.try_allocate<Node>(0, bytes) == nullptr);
        const tc::OutOfMemory error = failure_of([&] { (void)m.allocate<Node>(0, bytes); });
        CHECK(error.cause() == tc::OutOfMemory::Cause::too_large);
        CHECK(error.requested_bytes() == bytes);
    }
    CHECK(heap.stats().collections == 0);
}

TEST_CASE("a full heap says what was asked for and what is live, and works afterwards") {
    tc::HeapOptions options = with_workers(mib / 2, 2, 1);
    int warnings = 0;
    options.on_out_of_memory = [&](const tc::OutOfMemory& /*error*/) { ++warnings; };
    Rig rig(options);
    Root head(rig.m, null);
    const std::size_t length = fill_heap(rig.m, head);
    CHECK(length * (prefix_bytes + node_bytes) > options.max_bytes * 8 / 10);

    const std::uint64_t before = rig.markings();
    const tc::OutOfMemory error = failure_of([&] { rig.m.bytes(Parts::region_bytes * 4); });
    CHECK(rig.markings() - before <= (Heap::moves_objects ? 4 : 3));
    CHECK(error.cause() == tc::OutOfMemory::Cause::heap_full);
    CHECK(error.live_bytes() == length * node_bytes);
    CHECK_CONTAINS(error.what(), "the heap is full (65560 bytes requested, " +
                                     std::to_string(length * node_bytes) + " live");
    CHECK(warnings == 1);
    CHECK(rig.m.is_list(head.get(), length));

    head.set(null);
    CHECK(rig.m.is_list(rig.m.list(length / 2), length / 2));
}

TEST_CASE("a refusal by the system is told apart from a full heap") {
    Rig rig(committing(2 * mib, with_workers(8 * mib, 3, 2)));
    Thread& m = rig.m;
    const Root kept(m, m.list(100));
    rig.os.commits_left = 0;
    CHECK(failure_of([&] { m.bytes(4 * mib); }).cause() == tc::OutOfMemory::Cause::os_refused);
    m.churn(6 * mib);  // by collecting within what is committed
    CHECK(rig.heap.stats().committed_bytes == 2 * mib);
    rig.os.commits_left = OsControl::unlimited;
    CHECK(items<char>(m.bytes(4 * mib)).size() == 4 * mib);
    CHECK(m.is_list(kept.get(), 100));
}

TEST_CASE("memory is committed in the system's huge pages, once there is more than one") {
    for (const std::size_t huge_page : {mib, 8 * mib}) {
        OsControl os{.huge_page_bytes = huge_page};
        Heap heap(with_workers(64 * mib, 1, 0), {}, TestOs(os));
        Thread m(heap);
        const Root small(m, m.node(1));
        CHECK(heap.stats().committed_bytes < huge_page);
        const Root large(m, m.bytes(huge_page));
        CHECK(heap.stats().committed_bytes == 2 * huge_page);
    }
}

inline bool is_all_zeros(std::span<const char> bytes) {
    return std::memcmp(bytes.data(), std::string(bytes.size(), 0).data(), bytes.size()) == 0;
}

TEST_CASE("pages that the system will not take back count as committed, and are zeroed for reuse") {
    Stepped rig(64 * mib);
    rig.os.keeps_pages = true;
    for (int round = 0; round < 2; ++round) {
        const std::span bytes = items<char>(rig.m.bytes(20 * mib));
        CHECK(is_all_zeros(bytes));
        std::memset(bytes.data(), 1, bytes.size());
        rig.m.collect();
        stay_idle(rig.os, rig.m);
        CHECK(rig.heap.stats().committed_bytes >= 20 * mib);
    }
}

TEST_CASE("pages that were given back before any object lay on them are zeroed too") {
    Stepped rig(64 * mib);
    rig.os.dirties_pages = true;
    rig.m.bytes(20 * mib + mib / 4);  // the rest of its last huge page is committed with it
    rig.m.collect();
    stay_idle(rig.os, rig.m);
    REQUIRE(rig.heap.stats().committed_bytes < 20 * mib);
    CHECK(is_all_zeros(items<char>(rig.m.bytes(24 * mib))));
}

TEST_CASE("a heap that cannot get its mappings says so, and leaves nothing behind") {
    for (const auto resource : {&OsControl::reserves_left, &OsControl::commits_left}) {
        for (long granted = 0;; ++granted) {
            OsControl os;
            os.*resource = granted;
            try {
                const Heap heap({.max_bytes = mib, .min_bytes = mib}, {}, TestOs(os));
            } catch (const tc::OutOfMemory& error) {
                CHECK(error.cause() == tc::OutOfMemory::Cause::os_refused);
                CHECK(os.outstanding() == 0);
                continue;
            }
            CHECK(os.refusals == 0);
            CHECK(granted > 3);
            break;
        }
    }
}

TEST_CASE("options that cannot be met are refused by name") {
    const auto complaint = [](const tc::HeapOptions& options) -> std::string {
        try {
            const Rig rig(options);
        } catch (const std::invalid_argument& error) {
            return error.what();
        }
        return "(accepted)";
    };
    CHECK_CONTAINS(complaint({.max_bytes = 100}),
                   "max_bytes is 100, but must be at least one region");
    CHECK_CONTAINS(complaint({.max_bytes = SIZE_MAX}), "at most what this heap can address");
    CHECK_CONTAINS(complaint({.max_bytes = mib, .min_bytes = 2 * mib}), "min_bytes is 2097152");
    CHECK_CONTAINS(complaint({.pause_workers = 0}), "pause_workers is 0");
    CHECK_CONTAINS(complaint({.concurrent_workers = concurrent ? 1000 : 1}),
                   "concurrent_workers is 1");
    CHECK_CONTAINS(complaint({.stuck_thread_warning = 0s}), "stuck_thread_warning");
}

}  // namespace test
