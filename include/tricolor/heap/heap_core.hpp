// A heap's parts put together, and the slow paths of its mutators.
#pragma once

#include <cstring>

#include <tricolor/cycle/scheduler.hpp>

namespace tricolor::detail {

template <class Config>
class HeapCore {
public:
    using Thread = MutatorThread<Config>;

    enum class OnFailure { return_null, raise };

    HeapCore(const HeapOptions& options, typename Config::Model model,
             const typename Config::Os& os)
        : world(options, std::move(model), os), reclaimer(world), scheduler(world, reclaimer) {}

    ~HeapCore() {
        require(!world.safepoints.has_threads(), "a heap was destroyed with mutators attached");
    }

    void attach(Thread& thread) {
        world.safepoints.attach(thread);
        world.synchronize(thread);
        reclaimer.attach(thread.local);
        report_mutator(thread, /*attached=*/true);
        stress(thread);
    }

    void detach(Thread& thread) {
        require(thread.newest_root == nullptr, "a mutator was destroyed before its Roots");
        require(!thread.is_blocked(), "a mutator was destroyed inside Blocked");
        report_mutator(thread, /*attached=*/false);
        world.flush_satb(thread);
        reclaimer.retire(thread.local);
        world.safepoints.detach(thread);
    }

    void poll(Thread& self) {
        if (self.needs_attention()) [[unlikely]] {
            world.safepoints.poll(self);
        }
        stress(self);
    }

    /// For every safepoint that does not move all objects anyway.
    void stress(Thread& self) {
        if constexpr (Config::limits.can_stress) {
            if (world.options.stress) scheduler.move_everything(self);
        }
    }

    /// Whatever the inlined path cannot do. The header is not written yet.
    [[gnu::noinline]] Address allocate(Thread& self, std::size_t requested,
                                       AllocationOptions options, OnFailure on_failure) {
        poll(self);
        if (requested > world.options.max_bytes) [[unlikely]] {
            return refuse(OutOfMemory::Cause::too_large, requested, on_failure);
        }
        const std::size_t bytes = align_up(requested, Config::Objects::alignment);
        Address object = reclaimer.allocate(self.local, bytes, options);
        if (object != nullptr) [[likely]] {
            return object;
        }
        const Refill outcome = reclaimer.is_large(bytes)
                                   ? allocate_large(self, bytes, options, object)
                                   : refill_and_allocate(self, bytes, options, object);
        if (outcome == Refill::done) return object;
        return refuse(outcome == Refill::no_room ? OutOfMemory::Cause::heap_full
                                                 : OutOfMemory::Cause::os_refused,
                      requested, on_failure);
    }

    [[noreturn]] void raise_out_of_memory(const OutOfMemory& error) const {
        if (world.options.on_out_of_memory) world.options.on_out_of_memory(error);
        raise(error);
    }

    [[nodiscard]] HeapStats stats() const {
        HeapStats stats;
        scheduler.ledger().fill(stats);
        stats.max_bytes = world.options.max_bytes;
        stats.committed_bytes = world.space.committed_bytes();
        stats.used_bytes = reclaimer.occupancy().used;
        stats.allocated_bytes = reclaimer.allocated_bytes();
        stats.side_table_bytes = world.table_bytes() + reclaimer.table_bytes();
        const auto& observer = world.reporter.observer();
        if constexpr (requires { observer.fill(stats); }) observer.fill(stats);
        return stats;
    }

    World<Config> world;
    typename Config::Reclaimer reclaimer;
    Scheduler<Config> scheduler;

private:
    void report_mutator(const Thread& thread, bool attached) {
        const Duration now = world.reporter.template time_for<MutatorEvent>();
        world.reporter.report(MutatorEvent{thread.label(), now, attached});
    }

    Refill obtain(Thread& self, std::size_t bytes, FunctionRef<Refill()> attempt) {
        scheduler.pace(self, bytes);
        Refill outcome = Refill::needs_pause;
        while (outcome == Refill::needs_pause) {
            outcome = scheduler.with_pauses(self, attempt);
            if (outcome != Refill::done) outcome = scheduler.make_room(self, attempt);
        }
        return outcome;
    }

    /// Loops because a pause can retire a buffer that was got while this thread was blocked.
    [[gnu::noinline]] Refill refill_and_allocate(Thread& self, std::size_t bytes,
                                                 AllocationOptions options, Address& object) {
        while (object == nullptr) {
            const Refill outcome =
                obtain(self, bytes, [&] { return reclaimer.refill(self.local, bytes, options); });
            if (outcome != Refill::done) return outcome;
            object = reclaimer.allocate(self.local, bytes, options);
        }
        return Refill::done;
    }

    [[gnu::noinline]] Refill allocate_large(Thread& self, std::size_t bytes,
                                            AllocationOptions options, Address& object) {
        AddressRange dirty;
        unsigned attempts = 0;
        const Refill outcome = obtain(self, bytes, [&] {
            const auto run = reclaimer.claim_regions(bytes, /*hopes=*/++attempts <= 2);
            object = run.range.begin;
            dirty = run.dirty;
            return run.outcome;
        });
        if (outcome != Refill::done) return outcome;
        if (!options.uninitialized && !dirty.empty()) {
            const BlockedScope blocked(world.safepoints, self);  // zeroing must not hold up a pause
            std::memset(object, 0, std::min(bytes, dirty.size()));
        }
        reclaimer.publish_large(self.local, {object, object + bytes}, options);
        return Refill::done;
    }

    [[gnu::cold]] Address refuse(OutOfMemory::Cause cause, std::size_t requested,
                                 OnFailure on_failure) const {
        if (on_failure == OnFailure::return_null) return nullptr;
        raise_out_of_memory(
            OutOfMemory(cause, requested, stats().live_bytes, world.options.max_bytes));
    }
};

}  // namespace tricolor::detail
