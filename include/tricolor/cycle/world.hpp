// The parts that every collector is made of, and the pauses and handshakes over them.
#pragma once

#include <tricolor/base/lifetime.hpp>
#include <tricolor/cycle/external_bytes.hpp>
#include <tricolor/cycle/heap_options.hpp>
#include <tricolor/mark/marker.hpp>
#include <tricolor/model/construction.hpp>
#include <tricolor/space/region_space.hpp>
#include <tricolor/threads/root_set.hpp>
#include <tricolor/work/workers.hpp>

namespace tricolor::detail {

/// The part of a `ParkedRootSource` that the thread which has entered it knows.
template <class Config>
struct EnteredSource {
    typename Config::Roots::Sources::Source* source;
    EnteredSource* outer = nullptr;
    bool is_orphan = false;  // that thread has detached, or has vanished in a fork
};

/// The collector's state for one mutator.
template <class Config>
struct MutatorThread : Config::Roots::Thread {
    using Base = typename Config::Roots::Thread;
    using Base::Base;

    typename Config::Reclamation::template Local<Config> local;
    /// The marking is complete but weak slots are not yet cleared, so reads must test the marks.
    bool hides_dead_referents = false;
    unsigned no_collection_scopes = 0;
    HeaderWatch placed_header;
    EnteredSource<Config>* innermost_entered = nullptr;
    /// For `checked`: the last object allocated, until the next safepoint.
    AddressRange newest_object;
    bool is_newest_published = false;
    unsigned safepoints_since_stress = 0;
    bool has_many_new = false;  // instead: allocating inside `NoCollection` is no safepoint
    [[no_unique_address]] std::conditional_t<Config::concurrent_marking,
                                             typename Config::SATBQueueSet::Queue, Nothing>
        satb;
};

/// Workers are numbered: those of pauses first, then the concurrent ones, and last the marker's
/// guest. Outside pauses, mutators that help borrow the numbers of the pause workers.
template <class Config>
struct World : Stationary {
    using Os = typename Config::Os;
    using Thread = MutatorThread<Config>;
    using Record = CycleRecord<Config>;
    using Roots = typename Config::Roots;
    using Space = RegionSpace<Config::Layout::region_bytes, Config::checked, Os>;

    World(Lifetime& lifetime, const HeapOptions& given, typename Config::Model given_model,
          const typename Config::UserOs& given_os)
        : shared_by_os{SideTables(given_os), lifetime.fork_watch},
          os(given_os, shared_by_os),
          options(resolve_on(os, given, Config::limits)),
          pause_workers(options.pause_workers.value_or(1)),
          concurrent_workers(options.concurrent_workers.value_or(0)),
          workers(pause_workers + concurrent_workers + 1),
          model(std::move(given_model)),
          objects(model),
          reporter(workers, options.log, os),
          space({address_bytes(), options.max_bytes, options.soft_limit_bytes, options.min_bytes},
                options.pretouch, os),
          layout(space.layout()),
          starts(layout, objects, os),
          records{Record(layout, objects, workers, os), Record(layout, objects, workers, os)},
          safepoints(options.stuck_thread_warning, lifetime.fork_watch),
          roots(lifetime, safepoints, starts, os),
          references(layout.heap(), workers, os),
          marker(layout, objects, starts, references, workers, os),
          pool(pause_workers, concurrent_workers, options.executor, lifetime.fork_watch, os) {
        if (!options.pretouch) return;
        for (Record& record : records)
            record.snapshot.make_resident(options.min_bytes / Config::Layout::region_bytes);
    }

    /// Runs `work` with every mutator stopped. The caller is blocked, or no mutator. Pauses and
    /// handshakes within it are part of it.
    void pause(PauseKind kind, Phase phase, FunctionRef<void()> work) noexcept {
        if (paused_) return work();
        const Duration requested = reporter.template time_for<PauseEvent, WorkEvent>();
        const Participant* last = safepoints.stop(complaint());
        const Duration stopped = reporter.template time_for<PauseEvent, WorkEvent>();
        reporter.report(WorkEvent{phase, Activity::safepoint, 0, requested, stopped,
                                  safepoints.stopped_threads().size()});
        if constexpr (Config::ambiguous_roots) {
            for_each_stopped_thread([](Thread& thread) { thread.stack.begin_pause(); });
        }
        paused_ = true;
        work();
        paused_ = false;
        // Before the threads run again, because one of them owns the name.
        reporter.report(PauseEvent{kind, requested, stopped,
                                   reporter.template time_for<PauseEvent>(),
                                   last != nullptr ? last->label() : ThreadLabel{}});
        safepoints.resume();
    }

    [[nodiscard]] bool is_stressed() const { return Config::checked && options.stress != 0; }

    void stop_for_fork() { safepoints.stop(complaint()); }

    void handshake(Phase phase, FunctionRef<void(Thread&)> action) {
        if (paused_) return for_each_stopped_thread(action);
        const auto act = [&](Participant& thread) {
            if (thread.is_blocked()) return action(static_cast<Thread&>(thread));
            const Duration begin = reporter.template time_for<HandshakeEvent>();
            action(static_cast<Thread&>(thread));
            reporter.report(HandshakeEvent{begin, reporter.template time_for<HandshakeEvent>(),
                                           thread.label()});
        };
        reporter.timed(phase, Activity::handshake, 0, [&] {
            safepoints.handshake(act, complaint());
            return std::uint64_t{1};
        });
    }

    template <class Action>
    void for_each_stopped_thread(Action&& action) {
        for (Participant& thread : safepoints.stopped_threads()) {
            action(static_cast<Thread&>(thread));
        }
    }

    /// Brings a thread's barriers up to date: in a pause, in a handshake, or once it has attached.
    /// The acquires pair with the driver's releases, for a thread that no handshake has reached.
    void synchronize(Thread& thread) {
        if constexpr (Config::concurrent_marking) {
            marker.satb().synchronize(thread.satb);
            thread.hides_dead_referents = hide_dead_referents.load(acquire);
        }
        if constexpr (Config::evacuates_concurrently)
            thread.local.armed = arm_load_barrier.load(acquire);
    }

    void flush_satb(Thread& thread) {
        if constexpr (Config::concurrent_marking) marker.flush(thread.satb);
    }

    /// With the space's lock held, or in a pause.
    void give_back(RegionIndex region) {
        starts.forget(layout.range_of(region));
        space.give_back(region);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return space.table_bytes() + starts.table_bytes() + records[0].table_bytes() +
               records[1].table_bytes() + references.table_bytes() + marker.table_bytes();
    }

    typename Os::Shared shared_by_os;
    Os os;
    const HeapOptions options;
    const unsigned pause_workers;
    const unsigned concurrent_workers;
    const unsigned workers;
    const typename Config::Model model;
    const typename Config::Objects objects;
    Reporter<typename Config::Observer, Os> reporter;
    Space space;
    const typename Config::Layout layout;
    [[no_unique_address]] typename Config::Starts starts;
    std::array<Record, 2> records;

    // These four change only in pauses.
    Record* building = &records.front();
    Record* completed = &records.back();
    /// Says which objects are dead: `completed`, or `building` once its marking has closed.
    const Record* verdict = completed;
    bool records_new_objects = false;  // in `building`

    std::atomic<bool> hide_dead_referents = false;
    std::atomic<bool> arm_load_barrier = false;
    ExternalBytes external;
    Safepoints safepoints;
    Roots roots;
    typename Config::References references;
    Marker<Config> marker;
    Workers<Os> pool;

private:
    [[nodiscard]] std::size_t address_bytes() const {
        const std::size_t wanted = Config::limits.addresses_per_byte * options.max_bytes;
        if (options.max_bytes > os.address_limit() / Config::limits.addresses_per_byte) {
            raise(OutOfMemory(OutOfMemory::Cause::address_limit, wanted, 0, options.max_bytes));
        }
        return std::min(wanted, align_down(Config::limits.max_bytes, Config::limits.region_bytes));
    }

    auto complaint() {
        return [this](const StuckThreadEvent& event) { reporter.report(event); };
    }

    bool paused_ = false;  // only the driver looks
};

}  // namespace tricolor::detail
