// The marking engine: parallel, concurrent, and snapshot-at-the-beginning.
#pragma once

#include <mutex>
#include <utility>

#include <tricolor/mark/mark_state.hpp>
#include <tricolor/observe/events.hpp>
#include <tricolor/threads/moving_roots.hpp>
#include <tricolor/work/solo_mode.hpp>
#include <tricolor/work/terminator.hpp>
#include <tricolor/work/work_limit.hpp>

namespace tricolor::engine {

template <class Config>
class Marker {
    using State = MarkState<Config>;
    using Worker = typename State::Worker;
    using Os = typename Config::Os;
    using Entries = std::span<void* const>;

public:
    using Satb = typename Config::SATBQueueSet;

    /// The last worker number is kept for threads that have none; see `grey_as_guest`.
    Marker(const typename Config::Layout& layout, const ErasedModel& objects,
           const typename Config::Starts& starts, const MarkLoop<Config>& loop, unsigned workers,
           const Os& os)
        : state_(layout, objects, workers, os), satb_(os), starts_(starts) {
        use_loop(loop);
    }

    /// In a pause, with the record's snapshot open.
    void begin(MarkingRecord<Config>& record) {
        state_.record = &record;
        state_.owners.turn = state_.owners.now.load(relaxed);
        state_.frontier.reset(record.snapshot.regions());
        state_.has_overflowed.store(false, relaxed);
        progress_.store(0, relaxed);
        for (Worker& worker : state_.workers) worker.marked_bytes = worker.vacant_ephemerons = 0;
    }

    /// Outside pauses, because freeing a large overflow stack takes milliseconds.
    void reset_queues() { state_.queues.reset(); }

    /// Between markings. The loop must last until it is replaced.
    void use_loop(const MarkLoop<Config>& loop) { state_.loop = &loop; }

    /// Once, before the first marking. They must last as long as markings run.
    void use_remembered(RememberedRoots& roots) { state_.remembered = &roots; }

    /// Greys what `scan` goes over, and returns how many roots those were. The tracer's `locate`
    /// also serves to keep any other object alive.
    std::uint64_t grey_roots(unsigned id, RootScan scan) noexcept {
        Worker& worker = state_.workers[id];
        state_.queues.enter();
        solo_mode_.join();
        const Greyer greyer(state_, worker);
        RootTracer tracer;
        const auto grey = [&](void* object) -> void* { return greyer.grey(to_address(object)); };
        // A newer object may be half-built, and is live anyway.
        const auto grey_ambiguous = [&](AddressRange words) {
            starts_.for_each_object(
                words, [&](Address object) { return greyer.snapshot.in_snapshot(object); },
                [&](Address object) { ++tracer.roots, greyer.grey(object); });
        };
        scan(tracer = {.locate = grey, .ambiguous = grey_ambiguous});
        leave(worker);
        return tracer.roots;
    }

    /// Once the marking is complete: the object's current address, or null if it is dead.
    [[nodiscard]] auto survivor() const {
        return
            [loop = state_.loop, snapshot = state_.record->snapshot.view()](void* object) -> void* {
                Address current =
                    loop->forwards ? loop->resolve(to_address(object)) : to_address(object);
                return snapshot.is_live(current) ? current : nullptr;
            };
    }

    /// For any thread, while the marking cannot end.
    void grey_as_guest(RootScan scan) {
        const std::lock_guard lock(guest_mutex_);
        grey_roots(guest(), scan);
    }

    /// Marks until there is nothing left anywhere, and then returns true, or until `limit` says
    /// stop. Adds the units of work done to `items`.
    bool drain(unsigned id, const detail::WorkLimit<Os>& limit, std::uint64_t& items) {
        Worker& worker = state_.workers[id];
        worker.scanned = 0;
        state_.queues.enter();
        Termination outcome = Termination::more_work;
        for (Backoff backoff; outcome == Termination::more_work;) {
            const std::uint64_t before = worker.scanned;
            solo_mode_.join();
            const bool idle = work_until_idle(worker, limit);
            // Work can be in sight and out of reach, while the thread that hands it over is asleep.
            const bool fruitless = worker.scanned == before && has_work();
            if (!idle || (fruitless && limit.ends_idling())) {
                leave(worker);
                break;
            }
            solo_mode_.leave();
            if (fruitless) backoff.wait();
            outcome = state_.queues.offer_termination([this] { return has_unqueued_work(); },
                                                      [&] { return limit.ends_idling(); });
        }
        items += worker.scanned;
        return outcome == Termination::finished;
    }

    /// Exact when no worker is busy and the mutators' queues have been flushed.
    [[nodiscard]] bool has_work() const { return has_unqueued_work() || !state_.queues.empty(); }

    /// The units of work done so far: one for each object, and for each few fields.
    [[nodiscard]] std::uint64_t progress() const { return progress_.load(relaxed); }

    // These two are for when no worker is busy.
    [[nodiscard]] std::size_t marked_bytes() const { return sum_of(&Worker::marked_bytes); }
    [[nodiscard]] std::size_t vacant_ephemerons() const {
        return sum_of(&Worker::vacant_ephemerons);
    }

    [[nodiscard]] QueueStats queue_stats(unsigned id) const { return state_.queues.stats(id); }
    [[nodiscard]] std::size_t table_bytes() const { return state_.rescans.table_bytes(); }
    [[nodiscard]] OwnerMarking<Config>& owners() { return state_.owners; }

    /// For a marked object, on any thread.
    void rescan(Address object) { state_.rescans.add(object); }

    /// In a pause.
    void rescan_reopened_owners() {
        grey_roots(0, [this](RootTracer& /*tracer*/) {
            state_.owners.reopened.for_each(
                [this](Address owner) { state_.push(state_.workers[0], MarkTask::found(owner)); });
        });
        state_.owners.reopened.clear();
    }

    [[nodiscard]] Satb& satb() { return satb_; }

    /// The mutators' side: `object` was reachable when the marking began, or is new.
    void log(typename Satb::Queue& queue, Address object) {
        state_.record->snapshot.view().prefetch_mark(object);  // for the filter
        satb_.enqueue(queue, object, Unmarked{this}, MarkInstead{this});
    }
    /// Takes any addresses. Their marks are fetched together, so they can be filtered at once.
    void log_all(typename Satb::Queue& queue, std::span<const Address> objects) {
        const auto snapshot = state_.record->snapshot.view();
        for (Address object : objects) snapshot.prefetch_mark(object);
        for (Address object : objects) {
            if (!snapshot.is_live(object))
                satb_.enqueue(queue, object, Unmarked{this}, MarkInstead{this});
        }
    }

    void flush(typename Satb::Queue& queue) {
        satb_.flush(queue, Unmarked{this}, MarkInstead{this});
    }

private:
    /// For what no scanned object leads to: roots, and the mutators' logs.
    struct Greyer {
        Greyer(State& shared, Worker& own)
            : state(shared), worker(own), snapshot(shared.record->snapshot.view()) {}

        /// Takes any address, and returns its object's current one.
        Address grey(Address object) const {  // NOLINT(modernize-use-nodiscard)
            if (state.loop->forwards) object = state.loop->resolve(object);
            if (snapshot.template mark<Sharing::racing>(object)) state.queue_marked(worker, object);
            return object;
        }

        State& state;
        Worker& worker;
        typename State::Record::Marks::View snapshot;
    };

    struct Unmarked {
        const Marker* marker;
        bool operator()(void* entry) const {
            // A stale copy is never marked, and lies below TAMS, so it passes.
            return !marker->state_.record->snapshot.view().is_live(to_address(entry));
        }
    };

    struct MarkInstead {
        Marker* marker;
        [[TRICOLOR_COLD]] void operator()(Entries entries) const {
            marker->grey_as_guest([&](RootTracer& tracer) {
                for (void* entry : entries) tracer.locate(entry);
            });
        }
    };

    [[nodiscard]] std::size_t sum_of(std::size_t Worker::*count) const {
        std::size_t sum = 0;
        for (const Worker& worker : state_.workers) sum += worker.*count;
        return sum;
    }

    [[nodiscard]] unsigned guest() const {
        return static_cast<unsigned>(state_.workers.size()) - 1;
    }

    [[nodiscard]] bool has_unqueued_work() const {
        return satb_.waiting() != 0 || state_.has_unqueued_work();
    }

    /// Returns false if it reached the limit, and may then still hold work.
    bool work_until_idle(Worker& worker, const detail::WorkLimit<Os>& limit) {
        std::uint64_t reported = worker.scanned;
        bool idle = false;
        for (;;) {
            // SATB buffers come first, because mutators have to mark when they run out of them.
            const bool took_buffer = take_satb_buffer(worker);
            idle = worker.depth() == 0 && !state_.refill(worker) && !took_buffer;
            if (idle) break;
            run_quantum(worker);
            state_.share(worker);
            if (++worker.scanned - reported < Config::work_quantum) continue;
            progress_.fetch_add(worker.scanned - std::exchange(reported, worker.scanned), relaxed);
            if (limit.reached()) break;
        }
        progress_.fetch_add(worker.scanned - reported, relaxed);
        return idle;
    }

    bool take_satb_buffer(Worker& worker) {
        return satb_.consume([&](Entries entries) {
            const Greyer greyer(state_, worker);
            for (void* entry : entries) greyer.grey(to_address(entry));
        });
    }

    void run_quantum(Worker& worker) {
        const bool is_solo = solo_mode_.try_solo();
        state_.loop->run(state_, worker.id, is_solo ? Sharing::alone : Sharing::racing);
        if (is_solo) solo_mode_.end_solo();
    }

    void leave(Worker& worker) {
        state_.hand_over(worker);
        solo_mode_.leave();
        state_.queues.leave();
    }

    State state_;
    Satb satb_;
    const typename Config::Starts& starts_;
    alignas(cache_line_bytes) SoloMode solo_mode_;
    alignas(cache_line_bytes) std::atomic<std::uint64_t> progress_ = 0;
    std::mutex guest_mutex_;
};

}  // namespace tricolor::engine
