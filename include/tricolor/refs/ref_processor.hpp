// Weak slots, ephemerons and finalizers, for a heap or for a collector that is made without one.
#pragma once

#include <tricolor/observe/phase_times.hpp>
#include <tricolor/refs/reference_engine.hpp>
#include <tricolor/refs/referent.hpp>

namespace tricolor {

/// A collection calls `begin_discovery`, marks, and then calls `process`. While it marks, it passes
/// each weak field to `discover` and each object that it scans to `wake_ephemerons`, and it calls
/// `keep_queued_alive` once.
///
/// The processor knows nothing of marks or moves. Its caller supplies `is_alive(object)`;
/// `survivor(object)`, the current address or null if dead; and `keep_alive(object)`, which returns
/// the current address. Whatever lies outside the heap must count as alive. When memory is refused,
/// a reference is strong.
template <class Encoding, std::size_t ChunkEntries = 250, OsLayer Os = SystemOs>
class RefProcessorT : public detail::ReferenceEngine<ChunkEntries, Os> {
    using Engine = detail::ReferenceEngine<ChunkEntries, Os>;
    using Stored = engine::StoredCell<Encoding>;

public:
    using Value = typename Encoding::Value;

    RefProcessorT(AddressRange heap, unsigned workers, const Os& os = {})
        : Engine(heap, workers, os), codec_(heap), os_(os), times_(workers) {}

    /// If it returns false, the caller has to trace the slot as strong. With several workers,
    /// `is_alive` and the caller's marking must be sequentially consistent.
    template <Strength S, OnClear C, class IsAlive>
    bool discover(unsigned worker, WeakSlot<Encoding, S, C>& slot, void* holder,
                  IsAlive&& is_alive) {
        void* referent = referent_of(engine::cell_of(slot));
        if (referent == nullptr || !this->is_discovering() || is_alive(referent)) return false;
        if constexpr (S == Strength::soft) {
            if (this->keeps_soft_slot(worker, engine::last_use_of(slot).load(engine::relaxed)))
                return false;
        }
        return this->list_slot(worker, S, &engine::cell_of(slot),
                               C == OnClear::notify ? holder : nullptr);
    }

    /// If it returns false, the caller has to trace both key and value as strong.
    template <class IsAlive>
    bool discover(unsigned worker, Ephemeron<Encoding>& ephemeron, IsAlive&& is_alive) {
        void* key = referent_of(engine::key_of(ephemeron));
        if (key == nullptr || !this->is_discovering() || is_alive(key)) return false;
        return this->list_ephemeron(worker, &ephemeron, key) && !is_alive(key);
    }

    /// Passes on the value of each ephemeron that waits on `key`.
    template <class Keep>
    void wake_ephemerons(void* key, Keep&& keep_alive) const {
        this->ephemerons_.for_each_waiting_on(key, [&](void* ephemeron) {
            if (void* value =
                    referent_of(engine::value_of(*static_cast<Ephemeron<Encoding>*>(ephemeron))))
                keep_alive(value);
        });
    }

    /// What `next_finalizable` and `next_cleared` have yet to give are roots.
    void keep_queued_alive(auto&& keep_alive) {
        while (this->scan_some_queued([&](void* object) { return keep_alive(object); })) {
        }
    }

    /// `drain()` marks all that the objects kept alive since refer to. `on_workers(job)` runs
    /// `job(worker)` on the first `workers` workers and waits.
    void process(unsigned workers, auto&& survivor, auto&& keep_alive, auto&& drain,
                 auto&& on_workers) {
        const auto locate = [&](void* object) { return survivor(object); };
        const auto keep = [&](void* object) { return keep_alive(object); };
        bool has_revived = false;
        const auto has_tracing = [&](Activity step) {
            return step == Activity::tracing && has_revived;
        };
        times_.clear();
        const Duration begin = os_.now();
        while (const std::optional<Activity> step = this->next_step(has_tracing)) {
            if (step == Activity::tracing) {
                timed(*step, 0, [&] { return drain(), std::size_t{0}; });
                continue;
            }
            has_revived |= step == Activity::reviving;
            timed(Activity::balancing, 0, [&] { return this->balance(*step, workers); });
            on_workers([&](unsigned worker) {
                timed(*step, worker, [&] {
                    std::size_t entries = 0;
                    while (const std::size_t more = this->work(*step, worker, locate, keep))
                        entries += more;
                    return entries;
                });
            });
        }
        this->end_discovery();
        times_.add(PhaseEvent{Phase::references, begin, os_.now()});
    }

    /// Of the last `process`, under `Phase::references`: the time and the entries of each step on
    /// each worker. Balancing and `drain()`, as tracing, count for worker 0.
    [[nodiscard]] const PhaseTimes& phase_times() const { return times_; }

    // For any thread.

    /// Takes a reference. Returns false if memory was refused, and nothing is registered then.
    [[nodiscard]] bool register_finalizer(Value value) {
        return this->finalizers_.add(engine::to_bits(value));
    }
    std::optional<Value> next_finalizable() {
        const std::optional<engine::ValueBits> bits = this->finalizers_.ready.pop();
        return bits ? std::optional(engine::from_bits<Value>(*bits)) : std::nullopt;
    }

    /// Records a use of a soft slot.
    template <OnClear C>
    void touch(const WeakSlot<Encoding, Strength::soft, C>& slot) const {
        auto& last_use =
            engine::last_use_of(const_cast<WeakSlot<Encoding, Strength::soft, C>&>(slot));
        const std::uint32_t now = this->clock();
        if (last_use.load(engine::relaxed) != now) last_use.store(now, engine::relaxed);
    }

    /// To be held for a store into an ephemeron while they are being cleared.
    [[nodiscard]] std::unique_lock<std::mutex> lock(const Ephemeron<Encoding>& ephemeron) {
        return this->ephemerons_.lock(&ephemeron);
    }

    // Access has no barriers, so only the collector may use it during a collection. The fields of
    // an object in a `HeapT` are for its mutators alone.

    /// A load or a store counts as a use of a soft slot; `peek`, for the collector, does not.
    template <Strength S, OnClear C>
    [[nodiscard]] Value load(const WeakSlot<Encoding, S, C>& slot) const {
        if constexpr (S == Strength::soft) touch(slot);
        return peek(slot);
    }
    template <Strength S, OnClear C>
    [[nodiscard]] Value peek(const WeakSlot<Encoding, S, C>& slot) const {
        return codec_.decode(engine::cell_of(slot).load());
    }
    template <Strength S, OnClear C>
    void store(WeakSlot<Encoding, S, C>& slot, Value referent) const {
        if constexpr (S == Strength::soft) touch(slot);
        engine::cell_of(slot).store(codec_.encode(referent));
    }

    [[nodiscard]] Value key(const Ephemeron<Encoding>& ephemeron) const {
        return codec_.decode(engine::key_of(ephemeron).load());
    }
    [[nodiscard]] Value value(const Ephemeron<Encoding>& ephemeron) const {
        return codec_.decode(engine::value_of(ephemeron).load());
    }
    void store(Ephemeron<Encoding>& ephemeron, Value new_key, Value new_value) const {
        engine::key_of(ephemeron).store(codec_.encode(new_key));
        engine::value_of(ephemeron).store(codec_.encode(new_value));
    }

private:
    using typename Engine::Reference;
    using typename Engine::Waiter;

    [[nodiscard]] void* referent_of(const Stored& cell) const {
        return codec_.referent(cell.load());
    }

    void settle(std::span<Reference> references, engine::Survivor survivor) override {
        if (this->prefetches_referents_) {
            for (const Reference& reference : references)
                engine::fetch(referent_of(*static_cast<Stored*>(reference.cell)));
        }
        for (Reference& reference : references) {
            if (!engine::update_or_clear(codec_, *static_cast<Stored*>(reference.cell), survivor))
                reference.cell = nullptr;
        }
    }

    std::size_t settle(std::span<Waiter> waiters, engine::Survivor survivor) override {
        std::size_t cleared = 0;
        for (const Waiter& waiter : waiters) {
            auto& ephemeron = *static_cast<Ephemeron<Encoding>*>(waiter.ephemeron);
            const auto guard = lock(ephemeron);
            void* object = referent_of(engine::key_of(ephemeron));
            if (object != nullptr && survivor(object) == nullptr) {
                engine::value_of(ephemeron).store(
                    Stored::zero());  // first: a reader takes a zero key to be alive
            } else {
                engine::update_or_clear(codec_, engine::value_of(ephemeron), survivor);
            }
            if (engine::update_or_clear(codec_, engine::key_of(ephemeron), survivor)) ++cleared;
        }
        return cleared;
    }

    bool relocate(engine::ValueBits& entry, engine::Survivor locate) const override {
        void* current = locate(engine::RootCodec<Encoding>::referent(entry));
        if (current != nullptr) entry = engine::RootCodec<Encoding>::retarget(entry, current);
        return current != nullptr;
    }

    void timed(Activity step, unsigned worker, engine::FunctionRef<std::size_t()> job) {
        const Duration begin = os_.now();
        const std::size_t items = job();
        times_.add(WorkEvent{Phase::references, step, worker, begin, os_.now(), items});
    }

    [[TRICOLOR_OVERLAPS]] engine::Codec<Encoding> codec_;
    [[TRICOLOR_OVERLAPS]] Os os_;
    PhaseTimes times_;
};

}  // namespace tricolor
