// A heap with one attached thread, and short ways to make and inspect objects in it.
#pragma once

#include <cstring>

#include <tricolor/testing/test_mutator.hpp>

#include "../support/harness.hpp"
#include "variant.hpp"

namespace test {

using namespace std::chrono_literals;

using Encoding = Model::Encoding;
using Value = Heap::Value;
using Root = Heap::Root;
using Slot = Model::Slot;
using WeakSlot = tc::WeakSlot<Encoding>;
using Ephemeron = tc::Ephemeron<Encoding>;
using Node = Model::Node;
using Holder = Model::Holder;

inline constexpr std::size_t mib = 1 << 20;
inline const Value null{};
inline constexpr bool sanitized = tc::detail::thread_sanitizer || tc::detail::address_sanitizer;
#ifdef VARIANT_EMULATED
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

#ifdef VARIANT_SCHEDULED
inline constexpr bool is_scheduled = true;
#else
inline constexpr bool is_scheduled = false;
#endif

template <class T = Object>
T* as(Value value) {
    return static_cast<T*>(Encoding::address_of(value));
}
template <class T = Object>
T* as(const Root& root) {
    return as<T>(root.get());
}
template <class Element = Slot>
std::span<Element> items(const auto& array) {
    return as<Array<Element>>(array)->items();
}
Slot& left(const auto& node) {
    return as<Node>(node)->strong[0];
}
Slot& right(const auto& node) {
    return as<Node>(node)->strong[1];
}
Holder& holder(const auto& object) {
    return *as<Holder>(object);
}

/// 0 for anything that is no reference.
inline std::uint64_t id_of(Value value) {
    return as(value) != nullptr ? as(value)->id : 0;
}

constexpr std::size_t rounded(std::size_t bytes) {
    return (bytes + Model::alignment - 1) / Model::alignment * Model::alignment;
}
inline constexpr std::size_t node_bytes = rounded(sizeof(Node));

/// Each function that returns a new object is a safepoint.
class Thread : public tc::detail::kit::TestMutator<Heap> {
public:
    using TestMutator::TestMutator;

    /// Linked through `strong[side]`, with ids from `length` down to 1.
    Value list(std::size_t length, std::size_t side = 0) {
        Root head(*this, null);
        for (std::size_t id = 1; id <= length; ++id) {
            const Value next = node(id);
            init(as<Node>(next)->strong.at(side), head.get());
            head.set(next);
        }
        return head.get();
    }

    bool is_list(Value head, std::size_t length, std::size_t side = 0) {
        for (; length != 0 && id_of(head) == length; --length) {
            head = load(as<Node>(head)->strong.at(side));
        }
        return length == 0 && head == null;
    }

    /// An array of nodes with ids from 1.
    Value nodes(std::size_t length) {
        const Root all(*this, array(length));
        for (std::size_t i = 0; i < length; ++i) {
            const Value made = node(i + 1);
            store(items(all)[i], made);
        }
        return all.get();
    }

    bool are_nodes(Value all) {
        std::uint64_t id = 0;
        return std::ranges::all_of(items(all),
                                   [&](Slot& slot) { return id_of(load(slot)) == ++id; });
    }

    /// Garbage that only a marking can reclaim, on any heap.
    void churn_old(std::size_t total_bytes) {
        for (std::size_t done = 0; done < total_bytes; done += sizeof(Holder)) {
            (void)allocate<Holder>(static_cast<std::uint64_t>(Kind::holder), sizeof(Holder),
                                   {.immovable = true});
        }
    }

    /// Has `spike` bytes live, and then drops all but a list with a node in about every `gap`.
    /// Returns its length.
    std::size_t scatter_survivors(Root& survivors, std::size_t spike, std::size_t gap) {
        Root ballast(*this, null);
        for (std::size_t id = 1; id <= spike / gap; ++id) {
            for (std::size_t piece = 0; piece < gap; piece += 4000) {
                const Root weight(*this, bytes(3950));
                const Value next = node(0);
                init(left(next), ballast.get());
                init(right(next), weight.get());
                ballast.set(next);
            }
            const Value kept = node(id);
            init(left(kept), survivors.get());
            survivors.set(kept);
        }
        return spike / gap;
    }

    /// The object is dead after this, and only a marking will find that out, on any heap.
    void let_die_old(Value object) {
        const Root kept(*this, object);
        collect();
    }

    void finish_cycle() {
        while (step(1ms)) {
        }
    }

    /// On a generational heap. Unlike allocating until a pause is due, it does not help a cycle on.
    void pause_now() {
        poll();  // the checks of a safepoint, which this short cut leaves out
        if (!generational) return;
        tc::detail::Access::core(*this).collector().scheduler.collect_young(
            tc::detail::Access::thread(*this), {}, tc::engine::YoungScope::mixed);
    }

    /// For a thread that waits for others.
    void blocked(const std::function<void()>& wait) {
        const Heap::Blocked scope(*this);
        wait();
    }
};

inline tc::HeapOptions with_workers(std::size_t max_bytes, unsigned pause, unsigned background) {
    return {.max_bytes = max_bytes,
            .pause_workers = pause,
            .concurrent_workers = concurrent ? background : 0};
}

inline tc::HeapOptions committing(std::size_t min_bytes, tc::HeapOptions options) {
    options.min_bytes = min_bytes;
    return options;
}

struct Rig {
    explicit Rig(const tc::HeapOptions& options = with_workers(8 * mib, 3, 2), bool ticking = false)
        : os{.ticking = ticking}, heap(options, {}, TestOs(os)) {}

    std::size_t live_after_collect() {
        m.collect();
        return heap.stats().live_bytes;
    }

    [[nodiscard]] std::uint64_t count_of(tc::CollectionKind kind) const {
        return heap.stats().collections_by_kind[kind];
    }
    [[nodiscard]] std::uint64_t markings() const {
        return count_of(tc::CollectionKind::concurrent) + count_of(tc::CollectionKind::degenerate) +
               count_of(tc::CollectionKind::full) +
               (has_young_cycles ? count_of(tc::CollectionKind::young) : 0);
    }

    /// Runs `body` on that many more mutators, and waits for them.
    void on_mutators(unsigned count, const std::function<void(Thread&, unsigned)>& body) {
        m.blocked([&] {
            on_threads(count, [&](unsigned index) {
                Thread thread(heap);
                body(thread, index);
            });
        });
    }

    OsControl os;
    Heap heap;
    Thread m{heap};
};

/// No thread but the test's own, and each `step` does one quantum.
struct Stepped : Rig {
    explicit Stepped(std::size_t max_bytes = 2 * mib)
        : Rig(with_workers(max_bytes, 1, 0), /*ticking=*/true) {}

    void step_to(tc::Phase phase) {
        while (heap.phase() != phase) REQUIRE(m.step(0ns));
    }
};

/// Lets enough time pass, with no allocation, for the heap to give its spare pages back.
inline void stay_idle(OsControl& os, Thread& m) {
    for (int second = 0; second < 15; ++second) {
        os.advance_clock(1s);
        m.finish_cycle();
    }
}

/// Runs `scenario(rig, wait)` once for each moment of a cycle. `wait()` starts the cycle and steps
/// it to that moment.
inline void at_every_moment(
    const std::function<void(Stepped&, const std::function<void()>&)>& scenario,
    std::size_t max_bytes = 2 * mib) {
    bool running = true;
    for (int moment = 0; running; ++moment) {
        CAPTURE(moment);
        Stepped rig(max_bytes);
        scenario(rig, [&] {
            rig.m.start_collection();
            running = concurrent;
            for (int i = 0; i < moment && running; ++i) running = rig.m.step(0ns);
        });
    }
}

}  // namespace test
