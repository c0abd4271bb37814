// Scoped roots that end out of order or are jumped over, and heaps that end before their users.
#pragma once

#include <csetjmp>
#include <list>
#include <memory>
#include <random>

#include "misuse_tests.hpp"

namespace test {

TEST_CASE_FIXTURE(Stepped, "Roots may be destroyed in any order") {
    const std::uint64_t run_seed = seed();
    CAPTURE(run_seed);
    std::mt19937_64 random(run_seed);
    std::vector<std::pair<std::uint64_t, std::unique_ptr<Root>>> roots;
    std::uint64_t id = 0;
    for (const std::size_t goal : {700U, 3U, 400U, 399U, 130U, 0U}) {
        while (roots.size() != goal) {
            if (roots.empty() || (random() % 4 != 0) == (roots.size() < goal)) {
                ++id;
                roots.emplace_back(id, std::make_unique<Root>(m, m.node(id)));
            } else {
                std::swap(roots.back(), roots[static_cast<std::size_t>(random() % roots.size())]);
                roots.pop_back();
            }
        }
        CHECK(live_after_collect() == goal * node_bytes);
        CHECK(std::ranges::all_of(
            roots, [](const auto& root) { return id_of(root.second->get()) == root.first; }));
    }
}

// NOLINTBEGIN(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
[[gnu::noinline]] inline void jump_from(Thread& m, int depth, std::jmp_buf& target) {
    const Root skipped(m, m.node(1));
    if (depth > 0) jump_from(m, depth - 1, target);
    if (depth == 0) std::longjmp(target, 1);
}

[[gnu::noinline]] void catch_jump(const auto& body) {
    std::jmp_buf target;
    if (setjmp(target) == 0) body(target);
}

TEST_CASE_FIXTURE(Stepped, "a RootMark ends the scopes that a longjmp has skipped") {
    const Root older(m, m.list(5));
    const Heap::RootMark mark(m);
    for (const int depth : {0, 300, 7}) {
        catch_jump([&](auto& target) { jump_from(m, depth, target); });
        CHECK(live_after_collect() == static_cast<std::size_t>(5 + depth + 1) * node_bytes);
        mark.restore();
        CHECK(live_after_collect() == 5 * node_bytes);
    }
    catch_jump([&](auto& target) {
        const Heap::NoCollection scope(m);
        jump_from(m, 1, target);
    });
    mark.restore();
    catch_jump([&](auto& target) {
        const Heap::Blocked scope(m);
        std::longjmp(target, 1);
    });
    mark.restore();
    CHECK(live_after_collect() == 5 * node_bytes);
    CHECK(m.is_list(older.get(), 5));
}
// NOLINTEND(cert-err52-cpp,modernize-avoid-setjmp-longjmp)

TEST_CASE("Roots that longjmp keeps skipping are named, and so is one that was restored away") {
    CHECK_STOPS("make a RootMark", {
        for (int i = 0; i < 10'000; ++i) catch_jump([&](auto& target) { jump_from(m, 6, target); });
    });
    for (static int depth; depth < 8; ++depth) {
        CHECK_STOPS("make a RootMark", {
            for (int i = 0; i < 10'000; ++i) {
                const Heap::RootMark never_restored(m);
                catch_jump([&](auto& target) { jump_from(m, depth, target); });
            }
        });
    }
    CHECK_STOPS("had been restored", {
        const Heap::RootMark mark(m);
        const Root ended(m, null);
        mark.restore();
    });
}

TEST_CASE_FIXTURE(Rig, "Roots that outlive their mutator keep their objects until they go") {
    std::list<Root> results;
    on_mutators(1, [&](Thread& worker, unsigned /*index*/) {
        for (std::uint64_t id = 1; id <= 300; ++id) results.emplace_back(worker, worker.node(id));
    });
    m.churn(10 * mib);
    CHECK(live_after_collect() == 300 * node_bytes);
    std::uint64_t id = 0;
    for (const Root& result : results) REQUIRE(id_of(result.get()) == ++id);
    results.clear();
    CHECK(live_after_collect() == 0);
}

TEST_CASE("a heap's objects last until its last mutator, handle or source, and no longer") {
    std::array order{0, 1, 2, 3};
    do {
        OsControl os;
        auto heap = std::make_unique<Heap>(with_workers(mib, 2, 1), Model{}, TestOs(os));
        std::optional<Thread> m(std::in_place, *heap);
        std::optional<Heap::GlobalRoot> global(std::in_place, *m, m->list(5));
        std::optional<Heap::StableRootSource> source(std::in_place, *m, [](auto& /*visit*/) {});
        m->start_collection();
        for (const int next : order) {
            CHECK(os.mappings != 0);
            if (next == 0) heap.reset();
            if (next == 1) m.reset();
            if (next == 2) global.reset();
            if (next == 3) source.reset();
            if (!m || !global) continue;
            m->collect();
            CHECK(m->is_list(global->get(*m), 5));
        }
        CHECK(os.outstanding() == 0);
    } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_FIXTURE(Stepped, "root sources may overlap, even when the heap is compacted") {
    std::vector<Value> values;
    const auto visit_all = [&](Heap::RootVisitor& visit) { visit(std::span(values)); };
    const Heap::RootSource first(m, visit_all);
    const Heap::RootSource second(m, visit_all);
    for (std::uint64_t id = 1; id <= 200; ++id) {
        values.push_back(m.node(id));
        m.churn(1000);
    }
    CHECK(m.try_allocate<Node>(0, 2 * mib) == nullptr);
    for (std::size_t i = 0; i < values.size(); ++i) REQUIRE(id_of(values[i]) == i + 1);
}

TEST_CASE_FIXTURE(Stepped, "a source may change its order, and pass a derived pointer twice") {
    std::vector<Value> values;
    Value base = null;
    char* inside = nullptr;
    const Heap::RootSource source(m, [&](Heap::RootVisitor& visit) {
        for (Value& value : values) visit(value);
        std::rotate(values.begin(), values.begin() + std::ssize(values) / 3, values.end());
        visit.derived(base, inside);
        visit.derived(base, inside);
    });
    base = m.bytes(100);
    inside = &items<char>(base)[60];
    for (std::uint64_t id = 1; id <= 200; ++id) {
        values.push_back(m.node(id));
        m.churn(20'000);
    }
    CHECK(m.try_allocate<Node>(0, 2 * mib) == nullptr);
    CHECK(inside == &items<char>(base)[60]);
    std::ranges::sort(values, {}, id_of);
    for (std::size_t i = 0; i < values.size(); ++i) REQUIRE(id_of(values[i]) == i + 1);
}

TEST_CASE("a source that visits copies of its values is named" *
          doctest::skip(!Heap::moves_objects)) {
    CHECK_STOPS("visits copies", {
        m.churn(mib / 2);
        const Value held = m.node(1);
        const Heap::RootSource source(m, [&](Heap::RootVisitor& visit) {
            Value copy = held;
            visit(copy);
        });
        (void)m.try_allocate<Node>(0, 2 * mib);
    });
}

TEST_CASE("stress collects at every so many safepoints" * needs_checks) {
    tc::HeapOptions options = with_workers(mib, 1, 0);
    options.stress = 10;
    Rig rig(options);
    const Root kept(rig.m, rig.m.list(50));
    for (int i = 0; i < 45; ++i) rig.m.poll();
    CHECK(rig.heap.stats().collections == 9);
    CHECK(rig.m.is_list(kept.get(), 50));
}

TEST_CASE("stress does not walk through all the memory that a heap may have" * needs_checks) {
    tc::HeapOptions options = with_workers(1024 * mib, 1, 0);
    options.stress = 1;
    Rig rig(options);
    const Root kept(rig.m, rig.m.node(1));
    for (int i = 0; i < 300; ++i) rig.m.bytes(mib / 2);
    CHECK(rig.heap.stats().committed_bytes < 64 * mib);
}

}  // namespace test
