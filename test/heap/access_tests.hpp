// Slots, headers and hashes.
#pragma once

#include <set>

#include "fixture.hpp"

namespace test {

TEST_CASE_FIXTURE(Rig, "slots and handles leave immediates and outside addresses alone") {
    Node outside{};
    std::vector values{null, Model::immediate(42)};
    if (!tc::NarrowEncoding<Encoding>) values.push_back(Model::reference(&outside));
    if (std::is_integral_v<Value>) {
        values.push_back(Model::reference(tc::detail::from_integer(UINTPTR_MAX - 15)));
    }
    for (const Value value : values) {
        const Root object(m, m.new_holder());
        const Root root(m, value);
        const Heap::GlobalRoot global(m, value);
        const Heap::WeakRoot weak(m, value);
        const Heap::Pin pin(m, value);
        m.store(left(object), value);
        m.store(holder(object).weak, value);
        m.register_finalizer(value);
        CHECK(live_after_collect() == rounded(sizeof(Holder)));
        for (const Value held : {m.load(left(object)), m.load(holder(object).weak), root.get(),
                                 global.get(m), weak.get(m), pin.get()}) {
            CHECK(held == value);
        }
        CHECK_FALSE(m.next_finalizable());
    }
}

TEST_CASE_FIXTURE(Rig, "exchange and compare_exchange report what the slot held") {
    const Root a(m, m.node(1));
    const Root b(m, m.node(2));
    CHECK(m.exchange(left(a), b.get()) == null);
    Value expected = a.get();
    CHECK_FALSE(m.compare_exchange(left(a), expected, null));
    CHECK(expected == b.get());
    CHECK(m.compare_exchange(left(a), expected, a.get(), std::memory_order_seq_cst));
    CHECK(m.load(left(a), std::memory_order_acquire) == a.get());
}

TEST_CASE_FIXTURE(Rig, "copy and fill take overlapping and empty spans") {
    const std::span<Slot> all = items(m.nodes(5));
    const auto ids = [&] {
        std::string digits;
        for (const Slot& slot : all) digits += std::to_string(id_of(m.load(slot)));
        return digits;
    };
    m.copy(all.subspan(1, 3), all.subspan(0, 3));
    CHECK(ids() == "11235");
    m.copy(all.subspan(0, 3), all.subspan(2, 3));
    CHECK(ids() == "23535");
    m.copy({}, {});
    m.fill({}, null);
    m.fill(all.subspan(3), m.load(all[0]));
    CHECK(ids() == "23522");
}

TEST_CASE("threads push onto one stack by compare_exchange while the heap is collected") {
    Rig rig(with_workers(2 * mib, 2, 1));
    const Heap::GlobalRoot stack(rig.m, rig.m.node(1));
    constexpr std::uint64_t each = 1500;
    rig.on_mutators(4, [&](Thread& m, unsigned /*index*/) {
        for (std::uint64_t id = 1; id <= each; ++id) {
            m.churn(600);
            const Value pushed = m.node(id);
            Value top = null;
            do {
                m.store(left(pushed), top);
            } while (!m.compare_exchange(left(stack.get(m)), top, pushed));
        }
    });
    std::uint64_t sum = 0;
    for (Value node = rig.m.load(left(stack.get(rig.m))); node != null;
         node = rig.m.load(left(node))) {
        sum += id_of(node);
    }
    CHECK(sum == 4 * each * (each + 1) / 2);
    CHECK(rig.heap.stats().collections >= 1);
}

TEST_CASE("values that are copied or overwritten while another thread writes the source survive") {
    Rig rig(with_workers(2 * mib, 2, 1));
    constexpr std::size_t length = 700;
    const Heap::GlobalRoot source(rig.m, rig.m.nodes(length));
    const Heap::GlobalRoot target(rig.m, rig.m.nodes(length));
    rig.on_mutators(2, [&](Thread& m, unsigned index) {
        bool intact = true;
        for (std::size_t round = 0; rig.heap.stats().collections < 12; ++round) {
            if (index == 0) {
                const Value fresh = m.node(round % length + 1);
                m.store(items(source.get(m))[round % length], fresh);
                m.churn(1000);
            } else {
                const Root overwritten(m, m.array(length));
                m.copy(items(overwritten), items(target.get(m)));
                m.copy(items(target.get(m)), items(source.get(m)));
                m.start_collection();
                intact &= m.are_nodes(overwritten.get()) && m.are_nodes(target.get(m));
            }
        }
        CHECK(intact);
    });
}

TEST_CASE_FIXTURE(Rig, "identity hashes last, and racing header updates are not lost") {
    const Heap::GlobalRoot all(m, m.nodes(200));
    std::array<std::vector<std::uint64_t>, 4> hashes;
    on_mutators(4, [&](Thread& thread, unsigned index) {
        for (std::size_t i = 0; i < 200; ++i) {
            if (i % 50 == 0) thread.start_collection();
            const Value object = thread.load(items(all.get(thread))[i]);
            thread.update_header(as(object),
                                 [&](std::uint64_t old) { return old | (0x100U << index); });
            hashes.at(index).push_back(thread.identity_hash(object));
        }
    });
    m.churn(10 * mib);
    m.collect();
    for (std::size_t i = 0; i < 200; ++i) {
        const Value object = m.load(items(all.get(m))[i]);
        REQUIRE((as(object)->header.get() & ~Model::hash_mask) ==
                (0xf00 | static_cast<std::uint64_t>(Kind::node)));
        for (const auto& seen : hashes) REQUIRE(seen[i] == m.identity_hash(object));
    }
    CHECK(std::set(hashes[0].begin(), hashes[0].end()).size() >= 198);
    CHECK(m.identity_hash(Model::immediate(1)) == m.identity_hash(Model::immediate(1)));
}

}  // namespace test
