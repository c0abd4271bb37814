// Weak slots, ephemerons and finalizers, for a collector that is made without a heap.
#pragma once

#include <tricolor/base/inside.hpp>
#include <tricolor/refs/reference_engine.hpp>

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
class RefProcessorT : detail::ReferenceEngine<Encoding, ChunkEntries, Os> {
    using Engine = detail::ReferenceEngine<Encoding, ChunkEntries, Os>;

public:
    using Value = typename Encoding::Value;

    RefProcessorT(AddressRange heap, unsigned workers, const Os& os = {})
        : Engine(heap, workers, os), codec_(heap) {}

    using Engine::begin_discovery;  ///< takes a `SoftRule`

    /// `(worker, weak_slot, holder, is_alive)` or `(worker, ephemeron, is_alive)`. If it returns
    /// false, the caller has to trace the slot, or both key and value, as strong. With several
    /// workers, `is_alive` and the caller's marking must be sequentially consistent.
    using Engine::discover;

    /// While this is true, the caller passes each object that it scans to `wake_ephemerons`.
    using Engine::has_waiting_ephemerons;
    /// `(key, keep_alive)`: passes on the value of each ephemeron that waits on `key`.
    using Engine::wake_ephemerons;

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
        const auto is_tracing = [](Activity step) { return step == Activity::tracing; };
        bool has_revived = false;
        while (const std::optional<Activity> step = this->next_step(is_tracing)) {
            if (is_tracing(*step)) {
                if (has_revived) drain();
                continue;
            }
            has_revived |= step == Activity::reviving;
            this->balance(*step, workers);
            on_workers([&](unsigned worker) {
                while (this->work(*step, worker, locate, keep) != 0) {
                }
            });
        }
        this->end_discovery();
    }

    using Engine::is_at_rest;  ///< whether nothing is left to process, as between collections
    using Engine::stats;       ///< a worker's `ReferenceStats` of the last collection
    using Engine::table_bytes;

    /// Takes a reference. Returns false if memory was refused, and nothing is registered then.
    using Engine::register_finalizer;

    using Engine::next_cleared;          ///< an optional holder of a slot with `OnClear::notify`
    using Engine::next_finalizable;      ///< an optional value
    using Engine::queue_all_finalizers;  ///< between collections; dead or not

    // Access has no barriers, so only the collector may use it during a collection. The fields of
    // an object in a `HeapT` are for its mutators alone.

    /// A load or a store counts as a use of a soft slot; `peek`, for the collector, does not.
    template <Strength S, OnClear C>
    [[nodiscard]] Value load(const WeakSlot<Encoding, S, C>& slot) const {
        if constexpr (S == Strength::soft) this->touch(slot);
        return peek(slot);
    }
    template <Strength S, OnClear C>
    [[nodiscard]] Value peek(const WeakSlot<Encoding, S, C>& slot) const {
        return codec_.decode(detail::Access::cell(slot).load());
    }
    template <Strength S, OnClear C>
    void store(WeakSlot<Encoding, S, C>& slot, Value referent) const {
        if constexpr (S == Strength::soft) this->touch(slot);
        detail::Access::cell(slot).store(codec_.encode(referent));
    }

    [[nodiscard]] Value key(const Ephemeron<Encoding>& ephemeron) const {
        return codec_.decode(detail::Access::key(ephemeron).load());
    }
    [[nodiscard]] Value value(const Ephemeron<Encoding>& ephemeron) const {
        return codec_.decode(detail::Access::value(ephemeron).load());
    }
    void store(Ephemeron<Encoding>& ephemeron, Value new_key, Value new_value) const {
        detail::Access::key(ephemeron).store(codec_.encode(new_key));
        detail::Access::value(ephemeron).store(codec_.encode(new_value));
    }

private:
    [[no_unique_address]] detail::Codec<Encoding> codec_;
};

template <class Encoding, std::size_t ChunkEntries, class Os>
struct detail::Inside<RefProcessorT<Encoding, ChunkEntries, Os>> {
    using Engine = ReferenceEngine<Encoding, ChunkEntries, Os>;
};

}  // namespace tricolor
