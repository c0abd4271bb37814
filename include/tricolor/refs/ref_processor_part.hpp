// The concept that a reference processor meets.
#pragma once

#include <mutex>

#include <tricolor/model/erased_model.hpp>
#include <tricolor/model/slot.hpp>
#include <tricolor/observe/events.hpp>
#include <tricolor/refs/soft_policy.hpp>

namespace tricolor {

namespace engine {

/// What a collection asks of a reference processor without knowing the encoding. Each worker number
/// belongs to one thread at a time. No function may throw, or lose an entry for want of memory.
class RefProcessorBase : Stationary {
public:
    virtual ~RefProcessorBase() = default;

    /// Before a marking. Zeroes the statistics, and implies `begin_queued_scan`.
    virtual void begin_discovery(SoftRule rule) = 0;

    // What `next_finalizable` and `next_cleared` have yet to give are roots. Mutators take them at
    // any time.

    /// Offers them all to `scan_some_queued` again.
    virtual void begin_queued_scan() = 0;
    /// On any worker: gives some the addresses that `keep_alive` returns. False if none was left.
    virtual bool scan_some_queued(KeepAlive keep_alive) = 0;
    /// True until `scan_some_queued` has returned false.
    [[nodiscard]] virtual bool has_unscanned_queued() = 0;
    /// At most so many are queued, and 0 only if none is.
    [[nodiscard]] virtual std::size_t queued() = 0;
    virtual void for_each_queued(FunctionRef<void(ValueBits)> finalizable,
                                 FunctionRef<void(void* holder)> cleared) = 0;

    // Processing, once the marking is complete.

    /// Whether any step would have anything to do.
    [[nodiscard]] virtual bool has_work() = 0;
    /// On one thread, when the step before has ended: the next that has anything to do, if any. The
    /// caller does the work of those that are `is_callers`, and `begin_own` says whether they have
    /// any. Weak slots and weak roots are cleared before `Activity::reviving`, and phantom slots
    /// after the `Activity::tracing` that follows it.
    virtual std::optional<Activity> next_step(FunctionRef<bool(Activity)> begin_own) = 0;
    /// Spreads a step's work over the first `workers` workers. Returns how many chunks moved.
    virtual std::size_t balance(Activity step, unsigned workers) = 0;
    /// Claims and does a little of the step, any worker's. Returns its entries, or 0 if none was
    /// left. Only `Activity::reviving` calls `keep_alive`.
    virtual std::size_t work(Activity step, unsigned worker, Survivor survivor,
                             KeepAlive keep_alive) = 0;
    virtual void end_discovery() = 0;

    /// Clearing weak roots, and marking all that the revived objects reach.
    static constexpr bool is_callers(Activity step) {
        return step == Activity::weak_roots || step == Activity::weak_tables ||
               step == Activity::tracing;
    }

    // Between markings.

    /// Whether nothing is left to process.
    [[nodiscard]] virtual bool is_at_rest() = 0;
    /// Dead or not.
    virtual void queue_all_finalizers() = 0;
    /// Offers the objects that are registered for finalization to `scan_some_registered`.
    virtual void begin_registered_scan() = 0;
    /// On any worker, beside the mutators. False if none was left. Each entry keeps its place,
    /// where the caller may rewrite it, until the next marking or `queue_all_finalizers`.
    virtual bool scan_some_registered(unsigned worker, FunctionRef<void(ValueBits&)> visit) = 0;
    /// A generational plan has two processors of the same class. This passes on queued and
    /// registered objects that are old: any of them, and all if none is young.
    virtual void promote_to(RefProcessorBase& old, FunctionRef<bool(void*)> is_old) = 0;

    /// A worker's counts of the last collection. The caller adds those of weak roots.
    [[nodiscard]] virtual const ReferenceStats& stats(unsigned worker) const = 0;
    virtual void count_roots(unsigned worker, ReferenceCounts counts) = 0;
    /// Whether the last collection treated any soft slot as strong.
    [[nodiscard]] virtual bool kept_soft_slots() const = 0;
    [[nodiscard]] virtual std::size_t table_bytes() const = 0;
    /// A hint that `survivor` reads the objects' headers, not their marks.
    virtual void prefetch_referents() {}

    /// Gives the queued and registered objects the addresses that `locate` returns. Workers call
    /// the second until it returns false.
    void begin_update() { begin_queued_scan(), begin_registered_scan(); }
    bool update_some(unsigned worker, const ErasedModel& objects, KeepAlive locate) {
        return scan_some_queued(locate) || scan_some_registered(worker, [&](ValueBits& entry) {
                   entry = objects.retarget(entry, locate(objects.referent(entry)));
               });
    }
    /// The same in a pause, on one thread.
    void update_all(const ErasedModel& objects, KeepAlive locate) {
        for (begin_update(); update_some(0, objects, locate);) {
        }
    }
};

}  // namespace engine

/// What a heap needs of `Parts::RefProcessor<Encoding, Os>`, which it makes from `(addresses,
/// workers, os)`: all of `engine::RefProcessorBase`, and the functions below, which `RefProcessorT`
/// documents. A class may derive from `RefProcessorT` and declare again only those that are to
/// differ.
template <class Processor, class Encoding, class Os = SystemOs>
concept RefProcessorPart = requires(Processor processor, const Os os, AddressRange heap,
                                    unsigned worker, WeakSlot<Encoding, Strength::soft> slot,
                                    Ephemeron<Encoding> ephemeron, typename Encoding::Value value,
                                    void* object, bool (&is_alive)(void*),
                                    void (&keep_alive)(void*)) {
    requires std::derived_from<Processor, engine::RefProcessorBase>;
    Processor(heap, worker, os);
    { processor.discover(worker, slot, object, is_alive) } -> std::same_as<bool>;
    { processor.discover(worker, ephemeron, is_alive) } -> std::same_as<bool>;
    { processor.has_waiting_ephemerons() } -> std::same_as<bool>;
    processor.wake_ephemerons(object, keep_alive);
    processor.touch(slot);
    { processor.lock(ephemeron) } -> std::same_as<std::unique_lock<std::mutex>>;
    { processor.register_finalizer(value) } -> std::same_as<bool>;
    { processor.next_finalizable() } -> std::same_as<std::optional<typename Encoding::Value>>;
    { processor.next_cleared() } -> std::same_as<std::optional<void*>>;
};

}  // namespace tricolor
