// Finds weak slots, ephemerons and finalizable objects during a marking, and settles them after it.
#pragma once

#include <array>
#include <vector>

#include <tricolor/observe/events.hpp>
#include <tricolor/refs/ephemeron_table.hpp>
#include <tricolor/refs/finalizer_table.hpp>
#include <tricolor/refs/soft_policy.hpp>

namespace tricolor::detail {

/// Markings, young pauses and `RefProcessorT` all take their steps from `next_step`. That class
/// describes the rest.
template <class Encoding, std::size_t ChunkEntries, class Os>
class ReferenceEngine {
    static_assert(ChunkEntries >= 1, "ChunkEntries must be at least 1");

public:
    using Value = typename Encoding::Value;

    ReferenceEngine(AddressRange heap, unsigned workers, const Os& os)
        : ephemerons_(heap, workers, os),
          codec_(heap),
          clock_(ticks(os.now())),
          slots_{Slots(workers, os), Slots(workers, os), Slots(workers, os)},
          notices_(workers, os),
          cleared_(os),
          finalizers_(workers, os),
          counts_(workers) {}

    /// For a collector whose `Survivor` reads headers, not marks.
    void prefetch_referents() { prefetches_referents_ = true; }

    // Discovery, on the workers of a marking.

    void begin_discovery(SoftRule rule) {
        discovering_ = true;
        steps_taken_ = 0;
        soft_lifetime_ = rule.lifetime;
        previous_clock_ = clock_.exchange(ticks(rule.now), relaxed);
        for (Counts& worker : counts_) worker = {};
        begin_queued_scan();
    }

    template <Strength S, OnClear C, class IsAlive>
    bool discover(unsigned worker, WeakSlot<Encoding, S, C>& slot, void* holder, IsAlive is_alive) {
        auto& cell = Access::cell(slot);
        void* referent = referent_of<Encoding>(codec_, cell);
        if (referent == nullptr || !discovering_ || is_alive(referent)) return false;
        if constexpr (S == Strength::soft) {
            if (idle_time(Access::last_use(slot).load(relaxed)) < soft_lifetime_) {
                ++counts_[worker].soft_kept;
                return false;
            }
        }
        const Reference reference{&cell, C == OnClear::notify ? holder : nullptr, kind_of(S)};
        if (slots(S)[worker].push(reference) == nullptr) return false;
        ++counts_[worker].by_kind[kind_of(S)].discovered;
        return true;
    }

    template <class IsAlive>
    bool discover(unsigned worker, Ephemeron<Encoding>& ephemeron, IsAlive is_alive) {
        void* key = referent_of<Encoding>(codec_, Access::key(ephemeron));
        if (key == nullptr || !discovering_ || is_alive(key)) return false;
        if (!ephemerons_.wait(worker, ephemeron, key)) return false;
        ++counts_[worker].by_kind[ReferenceKind::ephemeron].discovered;
        return !is_alive(key);
    }

    [[nodiscard]] bool has_waiting_ephemerons() const { return ephemerons_.has_waiters(); }

    template <class Keep>
    void wake_ephemerons(void* key, Keep&& keep_alive) const {
        ephemerons_.wake(key, keep_alive);
    }

    /// Queued objects are roots. Keeps some of them alive; returns false if none was left.
    bool scan_some_queued(KeepAlive keep_alive) {
        return cleared_.scan_one([&](Reference& entry) {
            entry.holder = keep_alive(entry.holder);
        }) || finalizers_.ready.scan_one([&](auto& entry) {
            Finalizers::relocate(entry, keep_alive);
        });
    }
    [[nodiscard]] bool has_unscanned_queued() {
        return cleared_.has_unscanned() || finalizers_.ready.has_unscanned();
    }

    // Processing, once the marking is complete.

    /// On one thread, when the step before has ended: the next that has anything to do, if any. The
    /// caller does the work of those that are `is_callers`, and says whether they have any.
    std::optional<Activity> next_step(FunctionRef<bool(Activity)> begin_own) {
        while (steps_taken_ < steps.size()) {
            const Activity step = steps[steps_taken_++];
            if (step == Activity::ephemerons) ephemerons_.stop_waiting();
            if (step == Activity::finalizers) finalizers_.gather_candidates();
            if (is_callers(step) ? begin_own(step) : has_listed(step)) return step;
        }
        return std::nullopt;
    }

    /// Clearing weak roots, and marking all that the revived objects reach.
    static constexpr bool is_callers(Activity step) {
        return step == Activity::weak_roots || step == Activity::weak_tables ||
               step == Activity::tracing;
    }

    /// Whether any step would have anything to do.
    [[nodiscard]] bool has_work() { return has_listed() || finalizers_.has_registrations(); }

    /// Spreads a step's chunks over the first `workers` workers. Returns how many moved.
    std::size_t balance(Activity step, unsigned workers) {
        return over_lists(step, [&](auto& lists) { return lists.balance(workers); });
    }

    /// Claims and handles one chunk. Returns how many entries it had, or 0 if none was left.
    std::size_t work(Activity step, unsigned worker, Survivor survivor, KeepAlive keep_alive) {
        ReferenceStats& counts = counts_[worker].by_kind;
        switch (step) {
        case Activity::soft: return clear_slots(Strength::soft, worker, survivor);
        case Activity::weak: return clear_slots(Strength::weak, worker, survivor);
        case Activity::phantom: return clear_slots(Strength::phantom, worker, survivor);
        case Activity::ephemerons:
            return with_chunk(ephemerons_.waiters, worker, [&](auto& chunk) {
                for (const auto& waiter : chunk.entries()) {
                    if (ephemerons_.resolve(waiter, survivor)) {
                        ++counts[ReferenceKind::ephemeron].cleared;
                    }
                }
                ephemerons_.waiters[worker].free(&chunk);
            });
        case Activity::finalizers:
            return with_chunk(finalizers_.candidates, worker, [&](auto& chunk) {
                counts[ReferenceKind::final].discovered += chunk.size;
                counts[ReferenceKind::final].cleared += finalizers_.judge(worker, chunk, survivor);
            });
        case Activity::reviving:
            return with_chunk(finalizers_.judged, worker,
                              [&](auto& chunk) { finalizers_.revive(worker, chunk, keep_alive); });
        default: return enqueue(worker);
        }
    }

    void end_discovery() { discovering_ = false; }

    [[nodiscard]] bool is_at_rest() {
        return !discovering_ && !has_waiting_ephemerons() && !has_listed();
    }

    /// For weak roots, which the caller goes through itself.
    void count_roots(unsigned worker, ReferenceCounts counts) {
        counts_[worker].by_kind[ReferenceKind::root] += counts;
    }

    [[nodiscard]] const ReferenceStats& stats(unsigned worker) const {
        return counts_[worker].by_kind;
    }
    [[nodiscard]] bool kept_soft_slots() const {
        return std::any_of(counts_.begin(), counts_.end(),
                           [](const Counts& worker) { return worker.soft_kept != 0; });
    }
    [[nodiscard]] std::size_t table_bytes() const { return ephemerons_.table_bytes(); }

    // The mutators' side, on any thread.

    /// Records a use of a soft slot.
    template <OnClear C>
    void touch(const WeakSlot<Encoding, Strength::soft, C>& slot) const {
        auto& last_use = Access::last_use(const_cast<WeakSlot<Encoding, Strength::soft, C>&>(slot));
        const std::uint32_t now = clock_.load(relaxed);
        if (last_use.load(relaxed) != now) last_use.store(now, relaxed);
    }

    /// To be held for a store into an ephemeron while they are being cleared.
    [[nodiscard]] auto lock(const Ephemeron<Encoding>& ephemeron) {
        return ephemerons_.lock(ephemeron);
    }

    [[nodiscard]] bool register_finalizer(Value value) { return finalizers_.add(value); }

    void queue_all_finalizers() { finalizers_.enqueue_all(); }

    std::optional<Value> next_finalizable() {
        const auto bits = finalizers_.ready.pop();
        return bits ? std::optional(Cell<Value>::from_bits(*bits)) : std::nullopt;
    }

    std::optional<void*> next_cleared() {
        const auto entry = cleared_.pop();
        return entry ? std::optional(entry->holder) : std::nullopt;
    }

    // Between collections.

    /// Gives each queued or registered object the address that `locate` returns for it.
    void update_held(KeepAlive locate) {
        cleared_.for_each([&](Reference& entry) { entry.holder = locate(entry.holder); });
        finalizers_.relocate_all(locate);
    }

    /// The same in pieces, beside the mutators. After `begin_update`, workers call
    /// `update_some_held` until it returns false.
    void begin_update() {
        begin_queued_scan();
        finalizers_.gather_candidates();
    }
    bool update_some_held(unsigned worker, KeepAlive locate) {
        return scan_some_queued(locate) || finalizers_.relocate_some(worker, locate);
    }

    /// For a collector that updates only some registrations, by their places. These last until the
    /// next marking, or `queue_all_finalizers`.
    using Registration = typename Cell<Value>::Bits;
    void begin_listing_registrations() { finalizers_.gather_candidates(); }
    bool list_some_registrations(unsigned worker, FunctionRef<void(Registration&)> visit) {
        return finalizers_.list_some(worker, visit);
    }
    static void update(Registration& registration, KeepAlive locate) {
        Finalizers::relocate(registration, locate);
    }

    /// Offers the queued objects to `scan_some_queued` again.
    void begin_queued_scan() {
        cleared_.begin_scan();
        finalizers_.ready.begin_scan();
    }
    /// At most so many are queued.
    [[nodiscard]] std::size_t queued() {
        return (cleared_.chunks() + finalizers_.ready.chunks()) * ChunkEntries;
    }

    /// Visits what `next_finalizable` has yet to give, and what `next_cleared` has.
    void for_each_finalizable(FunctionRef<void(Value)> visit) {
        finalizers_.ready.for_each([&](auto bits) { visit(Cell<Value>::from_bits(bits)); });
    }
    void for_each_cleared(FunctionRef<void(void*)> visit) {
        cleared_.for_each([&](const Reference& entry) { visit(entry.holder); });
    }

    /// For a generational heap, which has a processor for each generation. Passes on the queued and
    /// registered objects that are old, in whole chunks: all of them if none is young.
    void promote_to(ReferenceEngine& old, FunctionRef<bool(void*)> is_old) {
        cleared_.move_whole_chunks(old.cleared_,
                                   [&](const Reference& entry) { return is_old(entry.holder); });
        finalizers_.promote_to(old.finalizers_, is_old);
    }

private:
    /// What is revived can lead to more, so the first three come twice.
    TRICOLOR_DETAIL_HIDDEN static constexpr std::array steps{
        Activity::soft,        Activity::weak,       Activity::ephemerons, Activity::weak_roots,
        Activity::weak_tables, Activity::finalizers, Activity::reviving,   Activity::tracing,
        Activity::soft,        Activity::weak,       Activity::ephemerons, Activity::phantom,
        Activity::enqueueing};

    struct Reference {
        StoredCell<Encoding>* cell;
        void* holder;  // if it is to be notified
        ReferenceKind kind;
    };

    struct alignas(cache_line_bytes) Counts {
        ReferenceStats by_kind;
        std::uint64_t soft_kept = 0;
    };

    using Slots = WorkerLists<Reference, ChunkEntries, Os>;
    using Finalizers = FinalizerTable<Encoding, ChunkEntries, Os>;
    using Tick = std::chrono::milliseconds;

    static constexpr ReferenceKind kind_of(Strength strength) {
        if (strength == Strength::soft) return ReferenceKind::soft;
        return strength == Strength::weak ? ReferenceKind::weak : ReferenceKind::phantom;
    }

    static std::uint32_t ticks(Duration time) {
        return static_cast<std::uint32_t>(std::chrono::duration_cast<Tick>(time).count());
    }

    /// The clock wraps after 49 days. A slot that was used after this collection began is newer
    /// than `previous_clock_`, and gives a negative difference.
    [[nodiscard]] Duration idle_time(std::uint32_t last_use) const {
        return Tick(std::max(0, static_cast<std::int32_t>(previous_clock_ - last_use)));
    }

    Slots& slots(Strength strength) { return slots_[static_cast<std::size_t>(strength)]; }

    template <class Action>
    std::size_t over_lists(Activity step, Action action) {
        switch (step) {
        case Activity::soft: return action(slots(Strength::soft));
        case Activity::weak: return action(slots(Strength::weak));
        case Activity::phantom: return action(slots(Strength::phantom));
        case Activity::ephemerons: return action(ephemerons_.waiters);
        case Activity::finalizers: return action(finalizers_.candidates);
        case Activity::reviving: return action(finalizers_.judged);
        case Activity::enqueueing: return action(notices_) + action(finalizers_.revived);
        default: return 0;
        }
    }

    bool has_listed(Activity step) {
        return over_lists(step, [](auto& lists) { return lists.chunks(); }) != 0;
    }
    bool has_listed() {
        return std::any_of(steps.begin(), steps.end(),
                           [this](Activity step) { return has_listed(step); });
    }

    template <class Lists, class Handle>
    static std::size_t with_chunk(Lists& lists, unsigned worker, Handle handle) {
        auto* chunk = lists.claim(worker);
        if (chunk == nullptr) return 0;
        const std::size_t entries = chunk->size;
        handle(*chunk);
        return entries;
    }

    std::size_t clear_slots(Strength strength, unsigned worker, Survivor survivor) {
        return with_chunk(slots(strength), worker, [&](auto& chunk) {
            for (const Reference& reference : chunk.entries()) fetch(reference.cell);
            if (prefetches_referents_) {
                for (const Reference& reference : chunk.entries()) {
                    fetch(referent_of<Encoding>(codec_, *reference.cell));
                }
            }
            std::size_t notices = 0;
            for (const Reference& reference : chunk.entries()) {
                if (!update_or_clear<Encoding>(codec_, *reference.cell, survivor)) continue;
                ++counts_[worker].by_kind[reference.kind].cleared;
                if (reference.holder != nullptr) chunk.storage[notices++] = reference;
            }
            chunk.size = notices;
            notices_[worker].absorb(&chunk);
        });
    }

    std::size_t enqueue(unsigned worker) {
        ReferenceStats& counts = counts_[worker].by_kind;
        const std::size_t notices = with_chunk(notices_, worker, [&](auto& chunk) {
            for (const Reference& reference : chunk.entries()) ++counts[reference.kind].enqueued;
            cleared_.add([&](auto& queue) { queue.absorb(&chunk); });
        });
        if (notices != 0) return notices;
        return with_chunk(finalizers_.revived, worker, [&](auto& chunk) {
            counts[ReferenceKind::final].enqueued += finalizers_.enqueue(chunk);
        });
    }

    EphemeronTable<Encoding, ChunkEntries, Os> ephemerons_;
    Codec<Encoding> codec_;
    bool discovering_ = false;
    std::size_t steps_taken_ = 0;
    bool prefetches_referents_ = false;
    Duration soft_lifetime_{};
    std::uint32_t previous_clock_ = 0;
    std::atomic<std::uint32_t> clock_;  // when the latest collection began
    std::array<Slots, 3> slots_;
    Slots notices_;  // cleared, and to be queued
    ReadyQueue<Reference, ChunkEntries, Os> cleared_;
    Finalizers finalizers_;
    std::vector<Counts> counts_;
};

}  // namespace tricolor::detail
