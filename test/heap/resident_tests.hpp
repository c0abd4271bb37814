// What a heap costs the process in memory and pauses. For an optimised build without sanitizers.
#pragma once

#include <algorithm>
#include <deque>
#include <fstream>
#include <iterator>
#include <map>

#include "fixture.hpp"

namespace test {

inline std::ptrdiff_t mappings() {
    std::ifstream maps("/proc/self/maps");
    return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

/// Has the kernel forget the peak of resident memory so far.
inline std::size_t reset_peak() {
    std::ofstream("/proc/self/clear_refs") << "5";
    return process_status("VmHWM");
}

TEST_CASE("a program with 1 MiB live stays under 32 MiB") {
    const std::size_t before = reset_peak();
    Rig rig{tc::HeapOptions{}};
    const Root kept(rig.m, rig.m.list(mib / node_bytes));
    rig.m.churn(2048 * mib);
    CHECK(process_status("VmHWM") - before < 28 * mib);  // a program of its own starts with under 4
    CHECK(rig.m.is_list(kept.get(), mib / node_bytes));
}

TEST_CASE(
    "after a spike with scattered survivors, an idle heap keeps under a quarter of its peak") {
    const std::size_t before = reset_peak();
    const std::ptrdiff_t mappings_before = mappings();
    Rig rig(with_workers(0, 2, 0));
    Root survivors(rig.m, null);
    const std::size_t count = rig.m.scatter_survivors(survivors, 2048 * mib, 200'000);
    stay_idle(rig.os, rig.m);
    CHECK(process_status("VmRSS") < before + (process_status("VmHWM") - before) / 4);
    CHECK(mappings() - mappings_before < 100);
    CHECK(rig.m.is_list(survivors.get(), count));
}

TEST_CASE("pauses scan no more of 100,000 old parked fibers than they could of 100") {
    struct Parked {
        Parked(Thread& m, std::uint64_t id, const std::function<void()>& on_scan)
            : value(m.node(id)),
              source(m, [this, &on_scan](auto& visit) { on_scan(), visit(value); }) {}
        Value value;
        Heap::ParkedRootSource source;
    };
    Stepped rig(64 * mib);
    auto& me = tc::detail::Access::thread(rig.m);
    std::size_t in_pauses = 0;
    std::size_t outside = 0;
    const std::function<void()> count = [&] { ++(me.is_stopped() ? in_pauses : outside); };
    std::deque<Parked> fibers;
    for (std::uint64_t id = 1; id <= 100'000; ++id) fibers.emplace_back(rig.m, id, count);
    const auto run_cycles = [&] {
        for (int round = 0; round < 3; ++round) {
            Root sparse(rig.m, null);
            rig.m.scatter_survivors(sparse, 4 * mib, 100'000);
            rig.m.start_collection();
            rig.m.finish_cycle();
        }
    };
    run_cycles();
    run_cycles();
    in_pauses = outside = 0;
    run_cycles();
    CHECK(outside >= 3 * fibers.size());
    CHECK(in_pauses <= (Heap::moves_objects && !relocates ? 100 : 0));
    std::uint64_t id = 0;
    CHECK(std::ranges::all_of(fibers,
                              [&](const Parked& fiber) { return id_of(fiber.value) == ++id; }));
}

TEST_CASE("churning small objects that each own 10 MB keeps resident memory bounded") {
    constexpr std::size_t owned = 10'000'000;
    const std::size_t before = reset_peak();
    Rig rig{tc::HeapOptions{}};
    std::map<std::uint64_t, std::vector<char>> buffers;
    for (std::uint64_t id = 1; id <= 500; ++id) {
        rig.m.register_finalizer(rig.m.node(id));
        buffers[id].assign(owned, 'x');
        rig.m.add_external_bytes(owned);
        while (const auto dead = rig.m.next_finalizable()) {
            buffers.erase(id_of(*dead));
            rig.m.add_external_bytes(-std::ptrdiff_t{owned});
        }
    }
    CHECK(process_status("VmHWM") - before < 40 * owned);
}

}  // namespace test
