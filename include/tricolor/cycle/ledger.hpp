// The account of collections: which phase is running, and what each one came to.
#pragma once

#include <atomic>
#include <mutex>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/observe/stats.hpp>
#include <tricolor/plan/plan.hpp>

namespace tricolor::detail {

/// The driver writes it; any thread reads it.
template <class Config>
class Ledger {
public:
    explicit Ledger(World<Config>& world)
        : world_(world), queues_(world.setup.workers), references_(world.setup.workers) {}

    [[nodiscard]] Phase phase() const { return phase_.load(relaxed); }
    [[nodiscard]] CollectionCause cause() const { return event_.cause; }
    [[nodiscard]] CollectionKind kind() const { return event_.kind; }
    [[nodiscard]] bool is_young_cycle() const { return event_.is_young_cycle; }
    /// Nothing is short, and nobody waits for this cycle to free all that it can.
    [[nodiscard]] bool is_routine() const {
        return kind() == CollectionKind::young || (kind() == CollectionKind::concurrent &&
                                                   (cause() == CollectionCause::allocation_rate ||
                                                    cause() == CollectionCause::external_bytes));
    }

    /// The numbers of the latest whole cycles to begin and to end, and of the latest cycle of
    /// either kind to have been reported.
    [[nodiscard]] std::uint64_t begun() const { return begun_.load(relaxed); }
    [[nodiscard]] std::uint64_t ended() const { return ended_.load(relaxed); }
    [[nodiscard]] std::uint64_t reported() const { return reported_.load(acquire); }
    /// How many evacuation pauses have ended.
    [[nodiscard]] std::uint64_t young_collections() const {
        return young_collections_.load(relaxed);
    }

    void begin(CollectionKind kind, CollectionCause cause, Occupancy now) {
        event_ = {};
        event_.number = ++last_number_;
        event_.is_young_cycle = kind == CollectionKind::young;
        if (!event_.is_young_cycle) begun_.store(event_.number, relaxed);
        world_.setup.reporter.collection.store(event_.number, relaxed);
        event_.kind = kind;
        event_.cause = cause;
        event_.begin = now.time;
        event_.used_bytes_before = now.used;
        enter(Phase::starting);
    }

    void enter(Phase next) {
        const Phase last = phase_.exchange(next, relaxed);
        if (last == next) return;
        const Duration now = world_.setup.reporter.template time_for<PhaseEvent>();
        if (last != Phase::idle) world_.setup.reporter.report(PhaseEvent{last, phase_began_, now});
        phase_began_ = now;
    }

    /// The running cycle is to be finished in a pause.
    void degenerate() {
        event_.kind = CollectionKind::degenerate;
        event_.out_of_room_in = phase();
    }

    void end(Occupancy now, const Reclaimed& reclaimed) {
        {
            const std::lock_guard lock(mutex_);
            ++by_kind_[event_.kind];
            ++by_cause_[event_.cause];
            retained_bytes_ = event_.is_young_cycle
                                  ? retained_bytes_ + world_.marking.marker.marked_bytes()
                                  : reclaimed.live_bytes;
            if (!event_.is_young_cycle) {
                live_bytes_ = reclaimed.live_bytes;
                ended_.store(event_.number, relaxed);
            }
        }
        enter(Phase::idle);
        for (unsigned worker = 0; worker < world_.setup.workers; ++worker) {
            queues_[worker] = world_.marking.marker.queue_stats(worker);
            references_[worker] = world_.marking.references.stats(worker);
        }
        event_.end = now.time;
        event_.used_bytes_after = now.used;
        event_.live_bytes =
            event_.is_young_cycle ? world_.marking.marker.marked_bytes() : reclaimed.live_bytes;
        event_.evacuation = reclaimed.evacuation;
        event_.capacity_bytes = world_.memory.budget.capacity();
        event_.queues = span_of(queues_);
        event_.references = span_of(references_);
        world_.setup.reporter.report(event_);
        world_.setup.reporter.collection.store(0, relaxed);
        reported_.store(event_.number, release);
    }

    /// Runs a young or mixed collection, which may come in the middle of another.
    void record_young(CollectionCause cause, FunctionRef<CollectionEvent()> collect) {
        const std::uint64_t number = ++last_number_;
        const std::uint64_t outer = world_.setup.reporter.collection.exchange(number, relaxed);
        CollectionEvent event = collect();
        {
            const std::lock_guard lock(mutex_);
            ++by_kind_[event.kind];
            ++by_cause_[cause];
            young_collections_.fetch_add(1, relaxed);
        }
        event.number = number;
        event.cause = cause;
        event.capacity_bytes = world_.memory.budget.capacity();
        world_.setup.reporter.report(event);
        world_.setup.reporter.collection.store(outer, relaxed);
    }

    /// In the child of a fork. Only readers can have held the lock.
    void forget_threads() { renew(mutex_); }

    [[nodiscard]] std::size_t live_bytes() const {
        const std::lock_guard lock(mutex_);
        return live_bytes_;
    }

    void fill(HeapStats& stats) const {
        const std::lock_guard lock(mutex_);
        for (const CollectionKind kind : all_of<CollectionKind>())
            stats.collections += by_kind_[kind];
        stats.collections_by_kind = by_kind_;
        stats.collections_by_cause = by_cause_;
        stats.live_bytes = live_bytes_;
        stats.retained_bytes = retained_bytes_;
    }

private:
    World<Config>& world_;
    std::atomic<Phase> phase_ = Phase::idle;
    std::atomic<std::uint64_t> begun_ = 0;
    std::atomic<std::uint64_t> ended_ = 0;
    std::atomic<std::uint64_t> reported_ = 0;
    std::atomic<std::uint64_t> young_collections_ = 0;
    std::uint64_t last_number_ = 0;
    Duration phase_began_{};
    CollectionEvent event_;
    FixedArray<QueueStats> queues_;
    FixedArray<ReferenceStats> references_;

    mutable std::mutex mutex_;  // guards what follows
    EnumMap<CollectionKind, std::uint64_t> by_kind_;
    EnumMap<CollectionCause, std::uint64_t> by_cause_;
    std::size_t live_bytes_ = 0;
    std::size_t retained_bytes_ = 0;
};

}  // namespace tricolor::detail
