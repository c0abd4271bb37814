// The marking engine: parallel, concurrent, and snapshot-at-the-beginning.
#pragma once

#include <mutex>
#include <utility>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/mark/census.hpp>
#include <tricolor/mark/scanner.hpp>
#include <tricolor/observe/events.hpp>
#include <tricolor/threads/root_visitor.hpp>
#include <tricolor/work/terminator.hpp>
#include <tricolor/work/work_limit.hpp>

namespace tricolor::detail {

template <class Config>
class Marker {
    using State = MarkState<Config>;
    using Worker = typename State::Worker;
    using Encoding = typename Config::Encoding;
    using Value = typename Encoding::Value;
    using Os = typename Config::Os;
    using Greyer = Scanner<Config, Sharing::racing>;

public:
    using Satb = typename Config::SATBQueueSet;
    using Visitor = RootVisitor<Encoding>;
    using RootScan = FunctionRef<void(Visitor&)>;

    /// The last worker number is kept for threads that have none; see `grey_as_guest`.
    Marker(const typename Config::Layout& layout, typename Config::Objects objects,
           const typename Config::Starts& starts, typename Config::References& references,
           unsigned workers, const Os& os)
        : state_(layout, objects, references, workers, os), satb_(os), starts_(starts) {}

    /// In a pause, with the record's snapshot open.
    void begin(CycleRecord<Config>& record) {
        state_.record = &record;
        state_.frontier.reset(record.snapshot.regions());
        state_.slicing.store(true, relaxed);
        progress_.store(0, relaxed);
        for (Worker& worker : state_.workers) worker.marked_bytes = worker.vacant_ephemerons = 0;
    }

    /// Outside pauses, because freeing a large overflow stack takes milliseconds.
    void reset_queues() { state_.queues.reset(); }

    /// Between markings: the next one is to replace all references to these.
    void start_updating(typename Config::OldCopiesInMarking old_copies) {
        state_.old_copies = old_copies;
        state_.updating = true;
    }
    void stop_updating() { state_.updating = false; }

    /// Calls `action(old_copies)`, so that the choice of form is made outside its loops.
    template <class Action>
    auto in_current_form(Action&& action) const {
        if constexpr (Config::folds_updating) {
            if (state_.updating) return action(state_.old_copies);
        }
        return action(NoOldCopies{});
    }

    /// Greys what `scan` visits, and returns how many values those were.
    std::uint64_t grey_roots(unsigned worker, RootScan scan) {
        std::uint64_t roots = 0;
        with_greyer(worker, [&](Greyer& greyer) {
            in_current_form([&](auto old_copies) {
                const auto grey_all = [&](std::span<Value> values) {
                    roots += values.size();
                    for (Value& value : values) {
                        Address object = address_of<Encoding>(value);
                        Address current = old_copies.resolve(object);
                        if (current != object) value = Encoding::with_address(value, current);
                        greyer.grey(current);
                    }
                };
                // A newer object may be half-built, and is live anyway.
                const auto is_old = [this](Address object) {
                    return state_.record->snapshot.view().is_old(object);
                };
                const auto grey_ambiguous = [&](AddressRange words) {
                    starts_.for_each_object(words, is_old,
                                            [&](Address object) { ++roots, greyer.grey(object); });
                };
                Inside<Visitor> visitor(grey_all, std::nullopt, grey_ambiguous);
                scan(visitor);
            });
        });
        return roots;
    }

    /// Lets `action` grey objects through the `grey(address)` of its argument.
    template <class Action>
    void with_greyer(unsigned id, Action&& action) noexcept {
        Worker& worker = state_.workers[id];
        state_.queues.enter();
        census_.join();
        {
            Greyer greyer(state_, worker);
            action(greyer);
        }
        leave(worker);
    }

    /// For any thread, while the marking cannot end.
    void grey_as_guest(RootScan scan) {
        const std::lock_guard lock(guest_mutex_);
        grey_roots(guest(), scan);
    }

    /// Marks until there is nothing left anywhere, and then returns true, or until `limit` says
    /// stop. Adds the units of work done to `items`.
    bool drain(unsigned id, const WorkLimit<Os>& limit, std::uint64_t& items) {
        Worker& worker = state_.workers[id];
        worker.scanned = 0;
        state_.queues.enter();
        Termination outcome = Termination::more_work;
        for (Backoff backoff; outcome == Termination::more_work;) {
            const std::uint64_t before = worker.scanned;
            census_.join();
            const bool idle = work_until_idle(worker, limit);
            // Work can be in sight and out of reach, while the thread that hands it over is asleep.
            const bool fruitless = worker.scanned == before && has_work();
            if (!idle || (fruitless && limit.ends_idling())) {
                leave(worker);
                break;
            }
            census_.leave();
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
    [[nodiscard]] std::size_t progress() const { return progress_.load(relaxed); }

    // These two are for when no worker is busy.
    [[nodiscard]] std::size_t marked_bytes() const { return sum_of(&Worker::marked_bytes); }
    [[nodiscard]] std::size_t vacant_ephemerons() const {
        return sum_of(&Worker::vacant_ephemerons);
    }

    [[nodiscard]] const QueueStats& queue_stats(unsigned id) const {
        return state_.queues.stats(id);
    }
    [[nodiscard]] std::size_t table_bytes() const { return state_.rescans.table_bytes(); }
    [[nodiscard]] Satb& satb() { return satb_; }

    /// The mutators' side: `object` was reachable when the marking began, or is new.
    void log(typename Satb::Queue& queue, Address object) {
        state_.record->snapshot.view().prefetch_mark(object);  // for the filter
        satb_.enqueue(queue, object, Unmarked{this}, MarkInstead{this});
    }
    void flush(typename Satb::Queue& queue) {
        satb_.flush(queue, Unmarked{this}, MarkInstead{this});
    }

private:
    struct Unmarked {
        const Marker* marker;
        bool operator()(void* entry) const {
            // An old copy is never marked, and lies below TAMS, so it passes.
            return !marker->state_.record->snapshot.view().is_live(to_address(entry));
        }
    };

    struct MarkInstead {
        Marker* marker;
        [[gnu::cold]] void operator()(typename Satb::Entries entries) const {
            const std::lock_guard lock(marker->guest_mutex_);
            marker->with_greyer(marker->guest(),
                                [&](Greyer& greyer) { marker->grey_all(greyer, entries); });
        }
    };

    void grey_all(Greyer& greyer, typename Satb::Entries entries) const {
        in_current_form([&](auto old_copies) {
            for (void* entry : entries) greyer.grey(old_copies.resolve(to_address(entry)));
        });
    }

    [[nodiscard]] std::size_t sum_of(std::size_t Worker::*count) const {
        std::size_t sum = 0;
        for (const Worker& worker : state_.workers) sum += worker.*count;
        return sum;
    }

    [[nodiscard]] unsigned guest() const { return state_.queues.workers() - 1; }

    [[nodiscard]] bool has_unqueued_work() const {
        return satb_.waiting() != 0 || state_.has_bitmap_work();
    }

    /// Returns false if it reached the limit, and may then still hold work.
    bool work_until_idle(Worker& worker, const WorkLimit<Os>& limit) {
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
        return satb_.consume([&](typename Satb::Entries entries) {
            Greyer greyer(state_, worker);
            grey_all(greyer, entries);
        });
    }

    void run_quantum(Worker& worker) {
        in_current_form([&]<class Forwarded>(Forwarded /*old_copies*/) {
            if (!census_.try_solo())
                return Scanner<Config, Sharing::racing, Forwarded>::run(state_, worker);
            Scanner<Config, Sharing::alone, Forwarded>::run(state_, worker);
            census_.end_solo();
        });
    }

    void leave(Worker& worker) {
        state_.hand_over(worker);
        census_.leave();
        state_.queues.leave();
    }

    State state_;
    Satb satb_;
    const typename Config::Starts& starts_;
    alignas(cache_line_bytes) Census census_;
    alignas(cache_line_bytes) std::atomic<std::size_t> progress_ = 0;
    std::mutex guest_mutex_;
};

}  // namespace tricolor::detail
