// A heap's parts put together, and the slow paths of its mutators.
#pragma once

#include <cstring>

#include <tricolor/alloc/allocator.hpp>
#include <tricolor/cycle/scheduler.hpp>
#include <tricolor/heap/slot_checks.hpp>

namespace tricolor::detail {

/// It lies on the free store, and ends with its last `Hold`.
template <class Config>
class HeapCore : public Lifetime {
public:
    using Thread = MutatorThread<Config>;

    enum class OnFailure { return_null, raise };

    HeapCore(const HeapOptions& options, typename Config::Model model,
             const typename Config::UserOs& os)
        : Lifetime([](Lifetime& self) { delete static_cast<HeapCore*>(&self); }),
          world(*this, options, std::move(model), os),
          slot_checks(world),
          spaces(world),
          allocator(world, spaces),
          reclaimer(world, spaces, allocator),
          scheduler(world, reclaimer),
          entries{&HeapCore::allocate_slowly,     &HeapCore::pay_debt,
                  &Scheduler<Config>::collect,    &Scheduler<Config>::start_collection,
                  &Scheduler<Config>::step,       &Scheduler<Config>::move_everything,
                  &Scheduler<Config>::end_threads} {}

    void attach(Thread& thread) {
        const NoCancellation no_cancellation;
        world.mutators.safepoints.attach(thread);
        world.mutators.synchronize(thread);
        allocator.attach(thread.local);
        reclaimer.attach(thread.local);
        report_mutator(thread, /*attached=*/true);
        reach_safepoint(thread);
    }

    /// `exit` destroys a static or thread-local mutator in whatever state it is: with `Root`s,
    /// inside `Blocked`, after its thread has ended, or in the child of a fork.
    void detach(Thread& thread) {
        if (thread.is_detached() || fork_watch.has_lost_threads())
            return void(thread.scoped.abandon());
        const NoCancellation no_cancellation;
        world.mutators.safepoints.begin_detaching(thread);
        world.mutators.roots.orphans.adopt(thread.scoped.abandon());
        drop_entered_sources(thread);
        report_mutator(thread, /*attached=*/false);
        world.mutators.flush_satb(thread);
        give_up_claims(thread);
        world.mutators.safepoints.detach(thread);
    }

    void give_up_claims(Thread& thread) {
        reclaimer.detach(thread.local);
        allocator.detach(thread.local);
    }

    /// Wherever they lie, these hold the `Root`s of a thread that is leaving.
    void drop_entered_sources(Thread& thread) {
        for (auto* entered = thread.innermost_entered; entered != nullptr;
             entered = entered->outer) {
            world.mutators.roots.sources.remove(*entered->source, [] {});
            entered->is_orphan = true;
        }
    }

    void poll(Thread& self) {
        check_newest_object(self);
        if ((self.needs_attention() || self.debt != 0) && self.no_collection_scopes == 0)
            [[unlikely]] {
            attend(self);
        }
        if (Config::checked && self.no_collection_scopes == 0) reach_safepoint(self);
    }

    /// At a safepoint.
    void pay_any_debt(Thread& self) {
        if (self.debt != 0) (this->*entries.pay_debt)(self);
    }

    void check_safepoint(Thread& self) const {
        require(self.no_collection_scopes == 0,
                "a mutator collected or blocked inside NoCollection");
        self.placed_header.verify();
        check_newest_object(self);
    }

    /// First thing in each operation that is a safepoint.
    void reach_safepoint(Thread& self) {
        check_safepoint(self);
        if constexpr (Config::checked) {
            if (!world.setup.is_stressed() ||
                ++self.safepoints_since_stress < world.setup.options.stress)
                return;
            self.safepoints_since_stress = 0;
            (scheduler.*entries.move_everything)(self);
        }
    }

    static void check_owner(const Thread& self) {
        if constexpr (Config::checked)
            require(self.is_calling_thread(), "a mutator was used on another thread than its own");
    }

    /// At a safepoint, by which the fields that give the object's size have to be written.
    void check_newest_object(Thread& self) const {
        if constexpr (Config::checked) {
            check_owner(self);
            const AddressRange object = std::exchange(self.newest_object, {});
            self.has_many_new = self.no_collection_scopes != 0;
            require(
                self.has_many_new || object.empty() ||
                    world.setup.objects.size(object.begin) == object.size(),
                "the model's size() disagrees with the bytes that an object was allocated with");
        }
    }

    /// No safepoint. If a cycle is due, the thread's next allocation takes the slow path.
    void add_external_bytes(Thread& self, std::ptrdiff_t delta) {
        self.require_running();
        world.memory.external.add(delta);
        if (world.memory.external.calls_for_cycle()) self.local.interrupt();
    }

    /// Whatever the inlined path cannot do. The header is not written yet.
    [[gnu::noinline]] Address allocate(Thread& self, std::size_t requested,
                                       AllocationOptions options, OnFailure on_failure) {
        return (this->*entries.allocate)(self, requested, options, on_failure);
    }

    [[noreturn]] void raise_out_of_memory(const OutOfMemory& error) const {
        if (world.setup.options.on_out_of_memory) world.setup.options.on_out_of_memory(error);
        raise(error);
    }

    [[nodiscard]] HeapStats stats() const {
        HeapStats stats;
        scheduler.ledger().fill(stats);
        stats.max_bytes = world.setup.options.max_bytes;
        stats.capacity_bytes = world.memory.budget.capacity();
        stats.external_bytes = world.memory.external.total();
        stats.committed_bytes = world.memory.budget.committed_bytes();
        stats.used_bytes = reclaimer.occupancy().used;
        stats.allocated_bytes = reclaimer.allocated_bytes();
        stats.side_table_bytes = world.memory.table_bytes() + world.marking.table_bytes() +
                                 spaces.lines.table_bytes() + reclaimer.table_bytes();
        const auto& observer = world.setup.reporter.observer();
        if constexpr (requires { observer.fill(stats); }) observer.fill(stats);
        return stats;
    }

    World<Config> world;
    [[no_unique_address]] SlotChecks<Config> slot_checks;
    Spaces<Config> spaces;
    Allocator<Config> allocator;
    typename Config::Reclaimer reclaimer;
    Scheduler<Config> scheduler;
    /// A mutator's ways into the collector. Only the constructor names their targets, so a source
    /// file that uses a heap, but makes none, does not compile the collector.
    struct Entries {
        Address (HeapCore::*allocate)(Thread&, std::size_t, AllocationOptions, OnFailure);
        void (HeapCore::*pay_debt)(Thread&);
        void (Scheduler<Config>::*collect)(Thread&);
        void (Scheduler<Config>::*start_collection)(Thread&);
        bool (Scheduler<Config>::*step)(Thread&, Duration);
        void (Scheduler<Config>::*move_everything)(Thread&);
        void (Scheduler<Config>::*end_threads)();
    };
    const Entries entries;

    /// While a fork is under way: the stacks of the threads that the child will not have.
    std::optional<std::vector<AddressRange>> other_stacks;

private:
    [[gnu::noinline]] void attend(Thread& self) {
        self.placed_header.verify();
        if (self.needs_attention()) world.mutators.safepoints.poll(self);
        pay_any_debt(self);
    }

    /// Does what the allocations that were no safepoints would have done, and sees to it that as
    /// many more will find room.
    void pay_debt(Thread& self) {
        const std::size_t bytes =
            std::min(std::exchange(self.debt, 0) + 2 * Config::Layout::region_bytes,
                     world.memory.budget.capacity() / 4);
        bool has_paused = false;
        obtain(self, bytes, [&] {
            if constexpr (Config::is_generational) {
                if (reclaimer.is_pause_due(bytes) && !std::exchange(has_paused, true))
                    return Refill::needs_pause;
            }
            return spaces.available_bytes() >= bytes ? Refill::done : Refill::no_room;
        });
    }

    void report_mutator(const Thread& thread, bool attached) {
        const Duration now = world.setup.reporter.template time_for<MutatorEvent>();
        world.setup.reporter.report(MutatorEvent{thread.label(), now, attached});
    }

    Address allocate_slowly(Thread& self, std::size_t requested, AllocationOptions options,
                            OnFailure on_failure) {
        poll(self);
        self.placed_header.verify();
        self.local.may_be_old &= self.no_collection_scopes != 0;
        if (world.memory.external.calls_for_cycle() && self.no_collection_scopes == 0)
            [[unlikely]] {
            scheduler.collect_external_bytes(self);
        }
        if (requested > world.setup.options.max_bytes) [[unlikely]] {
            return refuse(OutOfMemory::Cause::too_large, requested, on_failure);
        }
        const std::size_t bytes = align_up(requested, Config::Objects::alignment);
        Address object = allocator.allocate(self.local, bytes, options);
        return object != nullptr ? object : claim(self, requested, options, on_failure);
    }

    /// For a request that what the thread has already claimed cannot meet.
    [[gnu::noinline]] Address claim(Thread& self, std::size_t requested, AllocationOptions options,
                                    OnFailure on_failure) {
        const std::size_t bytes = align_up(requested, Config::Objects::alignment);
        Address object = nullptr;
        Refill outcome = Refill::no_room;
        std::size_t limit = 0;
        do {
            limit = world.memory.budget.limit();
            if (bytes > limit) continue;
            outcome = spaces.large.is_for(bytes)
                          ? allocate_large(self, bytes, options, object)
                          : refill_and_allocate(self, bytes, options, object);
        } while (outcome == Refill::no_room && raise_soft_limit(requested, limit));
        scheduler.background().watch_for_idleness();
        if (outcome == Refill::done) return object;
        return refuse(outcome == Refill::no_room ? OutOfMemory::Cause::heap_full
                                                 : OutOfMemory::Cause::os_refused,
                      requested, on_failure);
    }

    /// Returns whether the limit is higher than `before`. Another thread may have raised it.
    [[gnu::cold]] bool raise_soft_limit(std::size_t requested, std::size_t before) {
        if (world.memory.budget.limit() > before) return true;
        if (!world.setup.options.on_soft_limit || before == world.setup.options.max_bytes)
            return false;
        const std::size_t wanted =
            world.setup.options.on_soft_limit(error(OutOfMemory::Cause::heap_full, requested));
        const std::lock_guard lock(world.memory.mutex);
        world.memory.budget.raise_limit(wanted);
        return world.memory.budget.limit() > before;
    }

    Refill obtain(Thread& self, std::size_t bytes, FunctionRef<Refill()> attempt) {
        if (self.no_collection_scopes != 0) {
            const std::size_t before = self.local.recent_bytes;
            const Refill outcome = scheduler.grow_until(bytes, [&] {
                const Refill attempted = attempt();
                return attempted == Refill::needs_pause ? Refill::no_room : attempted;
            });
            self.owe(std::max(bytes, self.local.recent_bytes - before));
            return outcome;
        }
        scheduler.pace(self, bytes);
        Refill outcome = Refill::needs_pause;
        while (outcome == Refill::needs_pause) {
            outcome = scheduler.with_pauses(self, attempt);
            if (outcome != Refill::done) outcome = scheduler.make_room(self, bytes, attempt);
        }
        return outcome;
    }

    /// Loops because a pause can retire a buffer that was got while this thread was blocked.
    [[gnu::noinline]] Refill refill_and_allocate(Thread& self, std::size_t bytes,
                                                 AllocationOptions options, Address& object) {
        while (object == nullptr) {
            const Refill outcome = obtain(self, bytes, [&] {
                return allocator.refill(
                    self.local, bytes, options, [&](Destination where, std::size_t least) {
                        return reclaimer.take_regions(where, least, self.no_collection_scopes == 0);
                    });
            });
            if (outcome != Refill::done) return outcome;
            object = allocator.allocate(self.local, bytes, options);
        }
        return Refill::done;
    }

    [[gnu::noinline]] Refill allocate_large(Thread& self, std::size_t bytes,
                                            AllocationOptions options, Address& object) {
        AddressRange dirty;
        unsigned attempts = 0;
        const Refill outcome = obtain(self, bytes, [&] {
            // Other threads can keep eden from ever being empty.
            const bool may_pause = ++attempts <= 2 && self.no_collection_scopes == 0;
            const RegionRun run =
                allocator.take_large(self.local, bytes, [&](Destination where, std::size_t least) {
                    return reclaimer.take_regions(where, least, may_pause);
                });
            object = run.range.begin;
            dirty = run.dirty;
            return run.outcome;
        });
        if (outcome != Refill::done) return outcome;
        if (!options.uninitialized && !dirty.empty()) {
            std::optional<BlockedScope> blocked;  // zeroing must not hold up a pause
            if (self.no_collection_scopes == 0) blocked.emplace(world.mutators.safepoints, self);
            std::memset(object, 0, std::min(bytes, dirty.size()));
        }
        const std::lock_guard lock(world.memory.mutex);
        spaces.large.publish({object, object + bytes}, options);
        if constexpr (Config::is_generational) reclaimer.track_large(object, options);
        self.local.may_be_old = true;
        return Refill::done;
    }

    [[gnu::cold]] Address refuse(OutOfMemory::Cause cause, std::size_t requested,
                                 OnFailure on_failure) const {
        if (on_failure == OnFailure::return_null) return nullptr;
        raise_out_of_memory(error(cause, requested));
    }

    [[nodiscard]] OutOfMemory error(OutOfMemory::Cause cause, std::size_t requested) const {
        return {cause, requested, scheduler.ledger().live_bytes(), world.memory.budget.limit()};
    }
};

}  // namespace tricolor::detail
