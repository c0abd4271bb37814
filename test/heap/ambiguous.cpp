// With `ambiguous_roots`, any word that points into an object is a root.

#include <cstring>
#include <random>

#include "fiber_tests.hpp"
#include "shadow_tests.hpp"

namespace test {
namespace {

/// A heap with no stale words: each action gets a thread of its own, on a stack that has been
/// wiped.
struct Spotless {
    void run(const std::function<void(Thread&)>& action) {
        on_threads(1, [&](unsigned /*index*/) {
            tc::detail::wipe_stack<96 << 10>();  // musl's stacks are small
            attach_for(action);
        });
    }

    OsControl os;
    Heap heap{with_workers(4 * mib, 2, 1), {}, TestOs(os)};

private:
    [[gnu::noinline]] void attach_for(const std::function<void(Thread&)>& action) {
        Thread m(heap);
        action(m);
    }
};

void collect_in_every_way(Thread& m) {
    m.churn(3 * mib);
    m.start_collection();
    m.finish_cycle();
    m.churn(3 * mib);
    CHECK(m.try_allocate<Node>(0, 4 * mib) == nullptr);  // so it compacts as a last resort
}

Value tree(Thread& m, unsigned depth) {
    const Value first = depth == 0 ? null : tree(m, depth - 1);
    m.churn(400);
    const Value second = depth == 0 ? null : tree(m, depth - 1);
    const Value made = m.node(depth + 1);
    m.init(left(made), first);
    m.init(right(made), second);
    return made;
}

bool is_tree(Thread& m, Value top, unsigned depth) {
    m.poll();
    return id_of(top) == depth + 1 && (depth == 0 || (is_tree(m, m.load(left(top)), depth - 1) &&
                                                      is_tree(m, m.load(right(top)), depth - 1)));
}

TEST_CASE("threads that use no Root lose nothing") {
    for (const bool stress : {false, Heap::moves_objects}) {
        tc::HeapOptions options = with_workers(4 * mib, 2, stress ? 0 : 1);
        options.stress = stress ? 1 : 0;
        Rig rig(options);
        const unsigned depth = stress ? 3 : 8;
        rig.on_mutators(stress ? 1 : 4, [&](Thread& m, unsigned /*index*/) {
            const Value lasting = tree(m, depth);
            for (int round = 0; round < (stress ? 2 : 40); ++round) {
                const Value brief = tree(m, depth);
                if (round % 8 == 0) m.start_collection();
                m.blocked([] { std::this_thread::yield(); });
                CHECK(is_tree(m, brief, depth));
            }
            CHECK(is_tree(m, lasting, depth));
        });
        CHECK(rig.heap.stats().collections > 4);
    }
}

TEST_CASE("a pointer into an object, small or large, keeps it alive and in place") {
    for (const bool is_stable : {false, true}) {
        Spotless rig;
        std::vector<const char*> last_bytes(3);
        const std::array<std::size_t, 3> lengths{1, 5000, 10 * Parts::region_bytes};
        const auto visit_words = [&](Heap::RootVisitor& visit) {
            visit.ambiguous(last_bytes.data(), 3 * sizeof(char*));
        };
        std::optional<Heap::RootSource> ordinary;
        std::optional<Heap::StableRootSource> stable;
        rig.run([&](Thread& m) {
            is_stable ? (void)stable.emplace(m, visit_words)
                      : (void)ordinary.emplace(m, visit_words);
            for (std::size_t i = 0; i < 3; ++i) {
                m.churn(100'000);
                const std::span<char> contents = items<char>(m.bytes(lengths.at(i)));
                std::ranges::fill(contents, 'a' + i);
                if (stable) stable->will_change(m);
                last_bytes[i] = &contents.back();
            }
        });
        rig.run(collect_in_every_way);
        for (std::size_t i = 0; i < 3; ++i) {
            const std::string_view contents(last_bytes[i] + 1 - lengths.at(i), lengths.at(i));
            CHECK(contents.find_first_not_of(static_cast<char>('a' + i)) == std::string_view::npos);
        }
    }
}

TEST_CASE("what another thread writes to a blocked thread's variable is a root") {
    Rig rig(with_workers(4 * mib, 2, 1));
    Value result = null;
    rig.m.blocked([&] {
        on_threads(1, [&](unsigned /*index*/) {
            Thread m(rig.heap);
            result = m.list(50);
        });
        on_threads(1, [&](unsigned /*index*/) {
            Thread m(rig.heap);
            collect_in_every_way(m);
        });
    });
    CHECK(rig.m.is_list(result, 50));
}

TEST_CASE("the address of a dead object, or any other, is ignored when it turns up in a range") {
    Spotless rig;
    std::vector<std::uintptr_t> words;
    const auto visitor_of = [](const std::vector<std::uintptr_t>& range) {
        return [&range](auto& visit) {
            visit.ambiguous(range.data(), range.size() * sizeof range[0]);
        };
    };
    std::optional<Heap::RootSource> source;
    std::vector<std::uintptr_t> dead;
    std::vector<Heap::Pin> neighbours;
    rig.run([&](Thread& m) {
        source.emplace(m, visitor_of(words));
        for (int i = 0; i < 100; ++i) {
            neighbours.emplace_back(m, m.node(1));
            dead.push_back(reinterpret_cast<std::uintptr_t>(
                as(m.bytes(i == 50 ? 3 * Parts::region_bytes : 100))));
        }
    });
    rig.run([](Thread& m) { m.collect(); });
    CHECK(rig.heap.stats().live_bytes == 100 * node_bytes);

    for (const std::uintptr_t address : dead)
        words.insert(words.end(), {address, address + 40, ~address});
    rig.run([](Thread& m) { m.collect(); });
    CHECK(rig.heap.stats().live_bytes == 100 * node_bytes);

    // Now they point at whatever comes to lie there. These stay as they are meanwhile.
    std::vector<std::uintptr_t> stale;
    for (std::size_t offset = 0; offset < 4 * mib; offset += 50'000)
        stale.push_back(dead.front() + offset);
    const std::uint64_t run_seed = seed();
    CAPTURE(run_seed);
    std::mt19937_64 random(run_seed);
    rig.run([&](Thread& m) {
        const Heap::ParkedRootSource parked(m, visitor_of(stale));
        for (int round = 0; round < 100; ++round) {
            words.resize(20);
            for (std::uintptr_t& word : words) word = dead.front() + random() % (4 * mib);
            if (round % 5 == 0) m.start_collection();
            CHECK(is_tree(m, tree(m, 8), 8));
        }
    });
}

TEST_CASE("what no word points to still moves" * doctest::skip(!Heap::moves_objects)) {
    Spotless rig;
    Heap::GlobalRoot kept;
    std::vector<void*> addresses;
    rig.run([&](Thread& m) {
        m.churn(200'000);
        kept.set(m, m.node(7));
        addresses.push_back(as(kept.get(m)));
    });
    rig.run(collect_in_every_way);
    rig.run([&](Thread& m) {
        CHECK(as(kept.get(m)) != addresses.front());
        CHECK(id_of(kept.get(m)) == 7);
    });
}

TEST_CASE("a parked source's word pins an object in a region that is worth evacuating") {
    Spotless rig;
    std::vector<void*> words(1);
    Heap::GlobalRoot kept;
    std::optional<Heap::ParkedRootSource> parked;
    rig.run([&](Thread& m) {
        kept.set(m, m.node(7));
        words[0] = as(kept.get(m));
        parked.emplace(
            m, [&](Heap::RootVisitor& visit) { visit.ambiguous(words.data(), sizeof(void*)); });
        m.churn(Parts::region_bytes / 2);
    });
    rig.run([](Thread& m) { m.start_collection(), m.finish_cycle(); });
    rig.run([&](Thread& m) {
        CHECK(as(kept.get(m)) == words[0]);
        CHECK(id_of(kept.get(m)) == 7);
    });
}

}  // namespace
}  // namespace test
