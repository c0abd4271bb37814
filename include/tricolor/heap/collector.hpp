// A heap's parts put together, and the slow paths of its mutators.
#pragma once

#include <cstring>

#include <tricolor/cycle/scheduler.hpp>
#include <tricolor/heap/shared_source.hpp>
#include <tricolor/heap/slot_checks.hpp>
#include <tricolor/plan/opening.hpp>

namespace tricolor::detail {

template <class Config>
class Collector final : public HeapCore<Config>, RootFreezer {
    using Thread = MutatorThread<Config>;

    const std::unique_ptr<const ErasedModel> model_;

public:
    Collector(const HeapOptions& given, std::unique_ptr<const ErasedModel> binding,
              const typename Config::UserOs& given_os)
        : model_(std::move(binding)),
          world(*this, given, static_cast<const ModelBinding<Config>&>(*model_), given_os),
          slot_checks(world),
          plan(world.setup.objects.make_plan(world)),
          scheduler(world, *plan) {
        this->layout = world.memory.layout;
        this->heap_options = &world.setup.options;
        this->os = &world.setup.os;
        this->objects = model_.get();
        this->starts = &world.memory.starts;
        this->safepoints = &world.mutators.safepoints;
        this->roots = &world.mutators.roots;
        world.mutators.open = [this](Thread& thread, Address owner) {
            open_owner(world, thread, owner);
        };
    }

    ~Collector() override {
        if (!model_->has_dispose) return;
        scheduler.end_threads();
        world.memory.regions.for_each([this](RegionIndex region, const RegionState& /*state*/) {
            plan->spaces.disposals.dispose_of_all(region);
        });
    }

    void attach(Thread& thread) override {
        const NoCancellation no_cancellation;
        world.mutators.safepoints.attach(thread);
        thread.barrier.attach(world);
        plan->young_cycles.attach(thread);
        plan->attach(thread);
        world.mutators.synchronize(thread);
        plan->spaces.allocator.attach(thread.claims);
        thread.scoped.freeze_with(*this, thread);
        report_mutator(thread, /*attached=*/true);
        this->reach_safepoint(thread);
    }

    /// `exit` destroys a static or thread-local mutator in whatever state it is: with `Root`s,
    /// inside `Blocked`, after its thread has ended, or in the child of a fork.
    void detach(Thread& thread) override {
        if (thread.is_detached() || this->fork_watch.has_lost_threads())
            return void(thread.scoped.abandon());
        const NoCancellation no_cancellation;
        world.mutators.safepoints.begin_detaching(thread);
        world.mutators.roots.orphans.adopt(thread.scoped.abandon());
        drop_entered_sources(thread);
        thread.running.clear();
        report_mutator(thread, /*attached=*/false);
        thread.barrier.flush();
        give_up_claims(thread);
        world.mutators.safepoints.detach(thread);
    }

    void give_up_claims(Thread& thread) {
        plan->detach(thread);
        plan->spaces.allocator.detach(thread.claims);
    }

    /// Wherever they lie, these hold the `Root`s of a thread that is leaving.
    void drop_entered_sources(Thread& thread) {
        for (auto* entered = thread.innermost_entered; entered != nullptr;
             entered = entered->outer) {
            world.mutators.roots.sources.remove(*entered->source);
            entered->is_orphan = true;
        }
    }

    void collect(Thread& self) override { scheduler.collect(self); }
    void serve(Thread& self, Request request) override { scheduler.serve(self, request); }
    std::uint64_t start_collection(Thread& self) override {
        return scheduler.start_collection(self);
    }
    void wait_for(Thread& self, std::uint64_t collection) override {
        require(collection <= scheduler.ledger().begun(),
                "wait_for was given a ticket that is not of this heap");
        scheduler.wait_for(self, collection);
    }
    bool step(Thread& self, Duration budget) override { return scheduler.step(self, budget); }
    void end_threads() override { scheduler.end_threads(); }
    [[nodiscard]] bool is_marked(Address object) const override {
        return world.marking.building->snapshot.view().is_live(object);
    }

    /// No safepoint. If a cycle is due, the thread's next allocation takes the slow path.
    void add_external_bytes(Thread& self, std::ptrdiff_t delta) override {
        self.require_running();
        world.memory.external.add(delta);
        if (world.memory.external.calls_for_cycle()) self.claims.interrupt();
    }

    [[nodiscard]] HeapStats stats() const {
        HeapStats stats;
        scheduler.ledger().fill(stats);
        stats.max_bytes = world.setup.options.max_bytes;
        stats.capacity_bytes = world.memory.budget.capacity();
        stats.external_bytes = world.memory.external.total();
        stats.committed_bytes = world.memory.budget.committed_bytes();
        stats.used_bytes = plan->occupancy().used;
        stats.allocated_bytes = plan->spaces.allocator.allocated_bytes();
        stats.side_table_bytes = world.memory.table_bytes() + world.marking.table_bytes() +
                                 plan->table_bytes() + plan->young_cycles.table_bytes();
        const auto& observer = world.setup.reporter.observer();
        if constexpr (requires { observer.fill(stats); }) observer.fill(stats);
        return stats;
    }

    World<Config> world;
    [[TRICOLOR_OVERLAPS]] SlotChecks<Config> slot_checks;
    const std::unique_ptr<Plan<Config>> plan;
    Scheduler<Config> scheduler;

    /// While a fork is under way: the stacks of the threads that the child will not have.
    std::optional<std::vector<AddressRange>> other_stacks;

private:
    std::unique_ptr<FrozenRoots> freeze(Participant& thread, RootChunk& chunk) override {
        std::unique_ptr<FrozenRoots> frozen;
        try_allocating([&] {
            frozen.reset(new FrozenChunk<Config>(*this, static_cast<Thread&>(thread), chunk));
        });
        return frozen;
    }

    void attend(Thread& self) override {
        self.placed_header.verify();
        if (self.needs_attention()) world.mutators.safepoints.poll(self);
        this->pay_any_debt(self);
    }

    /// Does what the allocations that were no safepoints would have done, and sees to it that as
    /// many more will find room.
    void pay_debt(Thread& self) override {
        const std::size_t bytes =
            std::min(std::exchange(self.debt, 0) + 2 * Config::Layout::region_bytes,
                     world.memory.budget.capacity() / 4);
        if (!scheduler.is_paced()) return;
        bool has_paused = false;
        obtain(self, bytes, [&](bool may_pause) {
            if (may_pause && plan->is_young_collection_due(bytes) &&
                !std::exchange(has_paused, true))
                return Refill::needs_pause;
            return plan->spaces.available_bytes() >= bytes ? Refill::done : Refill::no_room;
        });
    }

    void report_mutator(const Thread& thread, bool attached) {
        const Duration now = world.setup.reporter.template time_for<MutatorEvent>();
        world.setup.reporter.report(MutatorEvent{thread.label(), now, attached});
    }

    Address allocate_slowly(Thread& self, std::size_t requested, AllocationOptions options,
                            OnFailure on_failure) override {
        this->poll(self);
        self.placed_header.verify();
        self.claims.may_be_old &= self.no_collection_scopes != 0;
        if (world.memory.external.calls_for_cycle() && self.no_collection_scopes == 0 &&
            scheduler.is_paced()) [[unlikely]] {
            scheduler.collect_external_bytes(self);
        }
        if (requested > world.setup.options.max_bytes) [[unlikely]] {
            return refuse(OutOfMemory::Cause::too_large, requested, on_failure);
        }
        const std::size_t bytes = align_up(requested, Config::alignment);
        Address object = allocate_in_claims(self, bytes, options);
        return object != nullptr ? object : claim(self, requested, options, on_failure);
    }

    Address allocate_in_claims(Thread& self, std::size_t bytes, AllocationOptions options) {
        self.claims.resume();
        return LargeSpace<Config>::is_for(bytes)
                   ? nullptr
                   : plan->spaces.allocate(self.claims, bytes, options);
    }

    /// For a request that what the thread has already claimed cannot meet.
    [[TRICOLOR_NOINLINE]] Address claim(Thread& self, std::size_t requested,
                                        AllocationOptions options, OnFailure on_failure) {
        const std::size_t bytes = align_up(requested, Config::alignment);
        Address object = nullptr;
        Refill outcome = Refill::no_room;
        std::size_t limit = 0;
        do {
            limit = world.memory.budget.limit();
            if (bytes > limit) continue;
            outcome = LargeSpace<Config>::is_for(bytes)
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
    [[TRICOLOR_COLD]] bool raise_soft_limit(std::size_t requested, std::size_t before) {
        if (world.memory.budget.limit() > before) return true;
        if (!world.setup.options.on_soft_limit || before == world.setup.options.max_bytes)
            return false;
        const std::size_t wanted =
            world.setup.options.on_soft_limit(error(OutOfMemory::Cause::heap_full, requested));
        const std::lock_guard lock(world.memory.mutex);
        world.memory.budget.raise_limit(wanted);
        return world.memory.budget.limit() > before;
    }

    /// Another thread may stop or restart collecting at any time, so `take(may_pause)` is told.
    Refill obtain(Thread& self, std::size_t bytes, FunctionRef<Refill(bool)> take) {
        const bool is_paced = scheduler.is_paced();
        const bool may_pause = is_paced && self.no_collection_scopes == 0;
        const auto attempt = [&] { return take(may_pause); };
        if (!may_pause) {
            const std::size_t before = self.claims.recent_bytes;
            const Refill outcome = scheduler.grow_until(bytes, [&] {
                const Refill attempted = attempt();  // a large object may still ask for a pause
                return attempted == Refill::needs_pause ? Refill::no_room : attempted;
            });
            if (is_paced) self.owe(std::max(bytes, self.claims.recent_bytes - before));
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
    [[TRICOLOR_NOINLINE]] Refill refill_and_allocate(Thread& self, std::size_t bytes,
                                                     AllocationOptions options, Address& object) {
        while (object == nullptr) {
            const Refill outcome = obtain(self, bytes, [&](bool may_pause) {
                self.claims.resume();  // a callback may have interrupted it meanwhile
                return plan->spaces.refill(self.claims, bytes, options,
                                           [&](Destination where, std::size_t least) {
                                               return plan->take_regions(where, least, may_pause);
                                           });
            });
            if (outcome != Refill::done) return outcome;
            object = allocate_in_claims(self, bytes, options);
        }
        return Refill::done;
    }

    [[TRICOLOR_NOINLINE]] Refill allocate_large(Thread& self, std::size_t bytes,
                                                AllocationOptions options, Address& object) {
        AddressRange dirty;
        unsigned attempts = 0;
        const Refill outcome = obtain(self, bytes, [&](bool may_pause) {
            // Other threads can keep eden from ever being empty.
            may_pause &= ++attempts <= 2;
            const RegionRun run = plan->spaces.allocator.take_large(
                self.claims, bytes, [&](Destination where, std::size_t least) {
                    return plan->take_regions(where, least, may_pause);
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
        plan->spaces.large.publish({object, object + bytes}, options);
        plan->spaces.ages.note_new({object, object + bytes});
        world.marking.judge_too(world.memory.regions, {object, object + bytes});
        plan->add_large_object(object, options);
        self.claims.may_be_old = true;
        return Refill::done;
    }

    [[TRICOLOR_COLD]] Address refuse(OutOfMemory::Cause cause, std::size_t requested,
                                     OnFailure on_failure) const {
        if (on_failure == OnFailure::return_null) return nullptr;
        this->raise_out_of_memory(error(cause, requested));
    }

    [[nodiscard]] OutOfMemory error(OutOfMemory::Cause cause, std::size_t requested) const {
        return {cause, requested, scheduler.ledger().live_bytes(), world.memory.budget.limit()};
    }
};

/// `binding` is a `ModelBinding<Config>`.
template <class Config>
HeapCore<Config>& make_collector(const HeapOptions& options,
                                 std::unique_ptr<const ErasedModel> binding,
                                 const typename Config::UserOs& os) {
    const NoCancellation no_cancellation;  // it reads files
    return *new Collector<Config>(options, std::move(binding), os);
}

}  // namespace tricolor::detail
