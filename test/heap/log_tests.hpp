// Statistics, phase times and the log of a real heap.
#pragma once

#include <mutex>

#include "fixture.hpp"

namespace test {

class Lines {
public:
    tc::HeapOptions options(const char* topics) {
        tc::HeapOptions made = with_workers(4 * mib, 2, 1);
        made.log = {topics, [this](std::string_view line) { add(line); },
                    /*ignore_environment=*/true};
        return made;
    }

    std::string text() {
        const std::lock_guard lock(mutex_);
        return text_;
    }

private:
    void add(std::string_view line) {
        const std::lock_guard lock(mutex_);
        (text_ += line) += '\n';
    }

    std::mutex mutex_;
    std::string text_;
};

TEST_CASE("the gc topic prints one line for each collection, and no topic prints none") {
    for (const char* topics : {"gc", ""}) {
        Lines lines;
        Rig rig(lines.options(topics));
        const Root kept(rig.m, rig.m.bytes(mib));
        rig.m.churn_old(8 * mib);
        rig.m.collect();
        const tc::HeapStats stats = rig.heap.stats();
        CHECK(stats.allocated_bytes >= 9 * mib);
        CHECK(stats.side_table_bytes > 0);
        CHECK(stats.collections_by_cause[tc::CollectionCause::requested] == 1);
        CHECK(stats.pauses.count() >= stats.collections);
        CHECK(std::ranges::count(lines.text(), '\n') == (*topics != 0 ? stats.collections : 0));
        if (*topics == 0) continue;
        CHECK_CONTAINS(lines.text(),
                       concurrent ? "concurrent (allocation rate) " : "full (allocation failure) ");
        CHECK_CONTAINS(lines.text(), "full (requested) ");
        CHECK_CONTAINS(lines.text(), "-> 1.0M of 4.0M, live 1.0M");
    }
}

TEST_CASE("phase times and the log cover every part of a cycle") {
    Lines lines;
    Rig rig(lines.options("all"));
    Thread& m = rig.m;
    tc::WeakTable<Heap> table(m);
    const Heap::GlobalRoot object(m, m.new_holder());
    const Value dead = table.intern(
        m, 1, [](Value /*other*/) { return false; }, [&] { return m.list(5); });
    const Heap::WeakRoot watcher(m, dead);
    Holder& fields = holder(object.get(m));
    m.store(fields.notifying, dead);
    m.store(fields.phantom, dead);
    m.store(fields.ephemeron, dead, dead);
    m.register_finalizer(dead);
    m.let_die_old(dead);
    m.start_collection();
    m.finish_cycle();

    const tc::PhaseTimes times = rig.heap.observer().phase_times();
    using enum tc::Activity;
    for (const tc::Activity activity : {weak, ephemerons, weak_roots, weak_tables, finalizers,
                                        reviving, tracing, phantom, enqueueing}) {
        CAPTURE(std::string(name_of(activity)));
        CHECK(times.summary(tc::Phase::references, activity).items > 0);
        CHECK_CONTAINS(lines.text(), std::string("    ") + name_of(activity) + " ");
    }
    CHECK(rig.heap.stats().work_time[reviving] >=
          times.summary(tc::Phase::references, reviving).sum);
    CHECK(rig.heap.stats().work_time[tracing] > times.summary(tc::Phase::references, tracing).sum);
    CHECK(times.summary(tc::Phase::starting, safepoint).items == 1);
    CHECK(times.summary(tc::Phase::marking, shared_roots).items == 1);
    CHECK(times.summary(tc::Phase::references, balancing).workers == 1);
    CHECK(times
              .summary(tc::Phase::sweeping,
                       concurrent || !Heap::moves_objects ? sweeping : compacting)
              .items > 0);
    CHECK((times.elapsed(tc::Phase::closing) > 0ns) == concurrent);
    CHECK_CONTAINS(lines.text(), "final               1          1          1");
    CHECK_CONTAINS(lines.text(), "worker 1 ");
    CHECK_CONTAINS(lines.text(), "total ");
}

TEST_CASE("a running mutator's part of a handshake is timed" * doctest::skip(!concurrent)) {
    Rig rig(with_workers(4 * mib, 1, 0));
    rig.m.start_collection();
    rig.m.finish_cycle();
    CHECK(rig.heap.stats().handshakes.count() == 0);  // its only mutator was driving
    std::atomic<bool> attached = false;
    const std::jthread other([&](const std::stop_token& stop) {
        Thread m(rig.heap);
        for (attached = true; !stop.stop_requested();) m.poll();
    });
    spin_until([&] { return attached.load(); });
    rig.m.start_collection();
    rig.m.finish_cycle();
    CHECK(rig.heap.stats().handshakes.count() > 0);
}

TEST_CASE("the log names a thread that never polls") {
    Lines lines;
    tc::HeapOptions options = lines.options("gc");
    options.stuck_thread_warning = 5ms;
    Rig rig(options);
    std::atomic<bool> attached = false;
    std::jthread stuck([&] {
        Thread m(rig.heap, "busy\n%s loop");
        attached = true;
        spin_until([&] { return !lines.text().empty(); });
        m.poll();
    });
    spin_until([&] { return attached.load(); });
    rig.m.collect();
    CHECK_CONTAINS(lines.text(), " \"busy?%s loop\", which has neither polled");
    CHECK_CONTAINS(lines.text(), "; waited ");
}

}  // namespace test
