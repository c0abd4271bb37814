// Lists weak slots, ephemerons and finalizable objects during a marking, and settles them after it.
#pragma once

#include <array>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/refs/ephemeron_table.hpp>
#include <tricolor/refs/finalizer_table.hpp>
#include <tricolor/refs/ref_processor_part.hpp>

namespace tricolor::detail {

/// All of `RefProcessorT` that does not depend on the encoding.
template <std::size_t ChunkEntries, class Os>
class ReferenceEngine : public RefProcessorBase {
    static_assert(ChunkEntries >= 1, "ChunkEntries must be at least 1");

public:
    [[TRICOLOR_NOINLINE]] ReferenceEngine(AddressRange heap, unsigned workers, const Os& os)
        : ephemerons_(heap, workers, os),
          finalizers_(workers, os),
          clock_(ticks(os.now())),
          slots_{Slots(workers, os), Slots(workers, os), Slots(workers, os)},
          notices_(workers, os),
          cleared_(os),
          counts_(workers) {}
    // NOLINTNEXTLINE(modernize-use-equals-default): or the library could not hold it
    [[TRICOLOR_NOINLINE]] ~ReferenceEngine() override {}

    void begin_discovery(SoftRule rule) override {
        discovering_ = true;
        steps_taken_ = 0;
        soft_lifetime_ = rule.lifetime;
        previous_clock_ = clock_.exchange(ticks(rule.now), relaxed);
        for (Counts& worker : counts_) worker = {};
        begin_queued_scan();
    }

    /// While this is true, the caller passes each object that it scans to `wake_ephemerons`.
    [[nodiscard]] bool has_waiting_ephemerons() const { return ephemerons_.has_waiters(); }

    [[TRICOLOR_NOINLINE]] void begin_queued_scan() override {
        cleared_.begin_scan();
        finalizers_.ready.begin_scan();
    }
    [[TRICOLOR_NOINLINE]] bool scan_some_queued(KeepAlive keep_alive) override {
        return cleared_.scan_one([&](Reference& entry) {
            entry.holder = keep_alive(entry.holder);
        }) || finalizers_.ready.scan_one([&](ValueBits& entry) { relocate(entry, keep_alive); });
    }
    [[nodiscard]] bool has_unscanned_queued() override {
        return cleared_.has_unscanned() || finalizers_.ready.has_unscanned();
    }
    [[nodiscard]] std::size_t queued() override {
        return (cleared_.chunks() + finalizers_.ready.chunks()) * ChunkEntries;
    }
    [[TRICOLOR_NOINLINE]] void for_each_queued(FunctionRef<void(ValueBits)> finalizable,
                                               FunctionRef<void(void*)> cleared) override {
        finalizers_.ready.for_each(finalizable);
        cleared_.for_each([&](const Reference& entry) { cleared(entry.holder); });
    }

    [[nodiscard]] bool has_work() override {
        return has_listed() || finalizers_.has_registrations();
    }

    [[TRICOLOR_NOINLINE]] std::optional<Activity> next_step(
        FunctionRef<bool(Activity)> begin_own) override {
        while (steps_taken_ < steps.size()) {
            const Activity step = steps[steps_taken_++];
            if (step == Activity::ephemerons) ephemerons_.stop_waiting();
            if (step == Activity::finalizers) finalizers_.gather_candidates();
            if (is_callers(step) ? begin_own(step) : has_listed(step)) return step;
        }
        return std::nullopt;
    }

    [[TRICOLOR_NOINLINE]] std::size_t balance(Activity step, unsigned workers) override {
        return over_lists(step, [&](auto& lists) { return lists.balance(workers); });
    }

    [[TRICOLOR_NOINLINE]] std::size_t work(Activity step, unsigned worker, Survivor survivor,
                                           KeepAlive keep_alive) override {
        ReferenceStats& counts = counts_[worker].by_kind;
        switch (step) {
        case Activity::soft: return clear_slots(Strength::soft, worker, survivor);
        case Activity::weak: return clear_slots(Strength::weak, worker, survivor);
        case Activity::phantom: return clear_slots(Strength::phantom, worker, survivor);
        case Activity::ephemerons:
            return with_chunk(ephemerons_.waiters, worker, [&](auto& chunk) {
                for (const Waiter& waiter : chunk.entries()) ephemerons_.unlink(waiter);
                counts[ReferenceKind::ephemeron].cleared += settle(chunk.entries(), survivor);
                ephemerons_.waiters[worker].free(&chunk);
            });
        case Activity::finalizers:
            return with_chunk(finalizers_.candidates, worker, [&](auto& chunk) {
                counts[ReferenceKind::final].discovered += chunk.size;
                counts[ReferenceKind::final].cleared += finalizers_.judge(
                    worker, chunk, [&](ValueBits& entry) { return relocate(entry, survivor); });
            });
        case Activity::reviving:
            return with_chunk(finalizers_.judged, worker, [&](auto& chunk) {
                finalizers_.revive(worker, chunk,
                                   [&](ValueBits& entry) { return relocate(entry, keep_alive); });
            });
        default: return enqueue(worker);
        }
    }

    void end_discovery() override { discovering_ = false; }
    [[nodiscard]] bool is_at_rest() override {
        return !discovering_ && !has_waiting_ephemerons() && !has_listed();
    }

    [[TRICOLOR_NOINLINE]] void queue_all_finalizers() override { finalizers_.enqueue_all(); }
    /// A holder of a slot with `OnClear::notify`, once for each clearing.
    std::optional<void*> next_cleared() {
        const auto entry = cleared_.pop();
        return entry ? std::optional(entry->holder) : std::nullopt;
    }

    [[TRICOLOR_NOINLINE]] void begin_registered_scan() override { finalizers_.gather_candidates(); }
    [[TRICOLOR_NOINLINE]] bool scan_some_registered(unsigned worker,
                                                    FunctionRef<void(ValueBits&)> visit) override {
        return finalizers_.visit_some(worker, visit);
    }

    /// In whole chunks.
    [[TRICOLOR_NOINLINE]] void promote_to(RefProcessorBase& processor,
                                          FunctionRef<bool(void*)> is_old) override {
        auto& old = static_cast<ReferenceEngine&>(processor);
        cleared_.move_whole_chunks(old.cleared_,
                                   [&](const Reference& entry) { return is_old(entry.holder); });
        finalizers_.promote_to(old.finalizers_, [&](ValueBits entry) {
            return relocate(entry, [&](void* object) { return is_old(object) ? object : nullptr; });
        });
    }

    [[nodiscard]] const ReferenceStats& stats(unsigned worker) const override {
        return counts_[worker].by_kind;
    }
    void count_roots(unsigned worker, ReferenceCounts counts) override {
        counts_[worker].by_kind[ReferenceKind::root] += counts;
    }
    [[nodiscard]] bool kept_soft_slots() const override {
        for (const Counts& worker : counts_) {
            if (worker.soft_kept != 0) return true;
        }
        return false;
    }
    [[nodiscard]] std::size_t table_bytes() const override { return ephemerons_.table_bytes(); }
    void prefetch_referents() override { prefetches_referents_ = true; }

protected:
    using Ephemerons = EphemeronTable<ChunkEntries, Os>;
    using Waiter = typename Ephemerons::Waiter;

    struct Reference {
        void* cell;
        void* holder;  // if it is to be notified
        ReferenceKind kind;
    };

    /// Updates or clears each cell, and sets `cell` to null where it has not cleared it.
    virtual void settle(std::span<Reference> references, Survivor survivor) = 0;
    /// Updates or clears each ephemeron. Returns how many it cleared.
    virtual std::size_t settle(std::span<Waiter> waiters, Survivor survivor) = 0;
    /// Stores back the address that `locate` gives, unless that is null: then it returns false.
    virtual bool relocate(ValueBits& entry, Survivor locate) const = 0;

    [[nodiscard]] bool is_discovering() const { return discovering_; }

    /// These two return false if memory was refused.
    bool list_slot(unsigned worker, Strength strength, void* cell, void* holder) {
        if (slots(strength)[worker].push({cell, holder, kind_of(strength)}) == nullptr)
            return false;
        ++counts_[worker].by_kind[kind_of(strength)].discovered;
        return true;
    }
    bool list_ephemeron(unsigned worker, void* ephemeron, void* key) {
        if (!ephemerons_.wait(worker, ephemeron, key)) return false;
        ++counts_[worker].by_kind[ReferenceKind::ephemeron].discovered;
        return true;
    }

    /// Whether a soft slot has been used so lately that it is to count as strong.
    bool keeps_soft_slot(unsigned worker, std::uint32_t last_use) {
        if (idle_time(last_use) >= soft_lifetime_) return false;
        return ++counts_[worker].soft_kept, true;
    }
    [[nodiscard]] std::uint32_t clock() const { return clock_.load(relaxed); }

    Ephemerons ephemerons_;
    FinalizerTable<ChunkEntries, Os> finalizers_;
    bool prefetches_referents_ = false;

private:
    /// What is revived can lead to more, so the first three come twice.
    [[TRICOLOR_HIDDEN]] static constexpr std::array steps{
        Activity::soft,        Activity::weak,       Activity::ephemerons, Activity::weak_roots,
        Activity::weak_tables, Activity::finalizers, Activity::reviving,   Activity::tracing,
        Activity::soft,        Activity::weak,       Activity::ephemerons, Activity::phantom,
        Activity::enqueueing};

    struct alignas(cache_line_bytes) Counts {
        ReferenceStats by_kind;
        std::uint64_t soft_kept = 0;
    };

    using Slots = WorkerLists<Reference, ChunkEntries, Os>;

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
            settle(chunk.entries(), survivor);
            std::size_t notices = 0;
            for (const Reference& reference : chunk.entries()) {
                if (reference.cell == nullptr) continue;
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

    bool discovering_ = false;
    std::size_t steps_taken_ = 0;
    Duration soft_lifetime_{};
    std::uint32_t previous_clock_ = 0;
    std::atomic<std::uint32_t> clock_;  // when the latest collection began
    std::array<Slots, 3> slots_;
    Slots notices_;  // cleared, and to be queued
    ReadyQueue<Reference, ChunkEntries, Os> cleared_;
    FixedArray<Counts> counts_;
};

}  // namespace tricolor::detail
