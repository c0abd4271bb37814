// The reclaimer of a heap that compacts while the program runs: its barrier, and its stages.
#pragma once

#include <tricolor/cycle/pacer.hpp>
#include <tricolor/cycle/stages.hpp>
#include <tricolor/reclaim/code_roots.hpp>
#include <tricolor/reclaim/compactor.hpp>
#include <tricolor/reclaim/concurrent/planner.hpp>
#include <tricolor/reclaim/concurrent/updater.hpp>

namespace tricolor::detail {

/// A mutator's claims, and copies of all that its barrier reads.
template <class Config>
struct RelocatorLocal : Claims<Config> {
    bool armed = false;
    OldCopies<Config> old_copies;
    mutable CopyBuffer copies;  // a load may have to copy
};

template <class Config>
class Relocator {
    using Local = RelocatorLocal<Config>;
    using Thread = MutatorThread<Config>;
    using Encoding = typename Config::Encoding;

    using Piece = std::optional<std::size_t>;
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;
    static constexpr std::size_t prefix = Config::prefix_bytes;

    static_assert(
        Config::concurrent_marking,
        "ConcurrentEvacuation needs concurrent_marking; without it, use PausedEvacuation");

public:
    using CodeRoot = typename CodeRoots<Config>::Entry;

    Relocator(World<Config>& world, Spaces<Config>& spaces, Allocator<Config>& allocator)
        : world_(world),
          regions_(world.memory.regions),
          spaces_(spaces),
          allocator_(allocator),
          sweeper_(world, spaces),
          from_space_(world, spaces),
          updater_(world, spaces, from_space_),
          planner_(world, spaces, allocator),
          compactor_(world, spaces, sweeper_),
          code_roots_(world),
          buffers_(world.setup.workers) {}

    // For mutators.

    void attach(Local& local) const { local.old_copies = from_space_.old_copies(); }
    static void detach(Local& /*local*/) {}

    RegionRun take_regions(Destination destination, std::size_t bytes, bool /*may_pause*/) {
        if (destination == Destination::large) return spaces_.large.take(bytes);
        return regions_.take(
            bytes, destination == Destination::lines ? RegionKind::lines : RegionKind::movable,
            world_.memory.budget.unreserved_bytes());
    }

    /// The barrier's slow path, for an object in a region that is being evacuated.
    Address evacuate(const Local& local, Address object) {
        return from_space_.evacuate(object, local.copies, from_space_.mutator_piece_bytes);
    }

    [[nodiscard]] const FromSpace<Config>& from_space() const { return from_space_; }
    auto& code_roots() { return code_roots_; }

    // For the driver.

    void retire_buffers() {
        allocator_.retire_all();
        world_.mutators.for_each_stopped_thread([](Thread& thread) { thread.local.copies = {}; });
    }

    void before_marking(CollectionKind /*kind*/) {
        spaces_.new_objects.close();
        from_space_.close_copies();
        std::fill(buffers_.begin(), buffers_.end(), WorkerBuffer{});
    }

    /// In the pause that publishes a marking, which has updated whatever the last cycle left to it.
    void begin_sweep(const SweepOrders& orders) {
        cause_ = orders.cause;
        summary_ = {};
        if (world_.mutators.arm_load_barrier.exchange(false, relaxed)) {
            world_.mutators.for_each_stopped_thread(
                [this](Thread& thread) { world_.mutators.synchronize(thread); });
            world_.marking.marker.stop_updating();
            from_space_.dissolve();
        }
        sweeper_.begin(orders);
        for (auto* count : {&next_, &live_bytes_, &dead_regions_}) count->store(0, relaxed);
        sealed_at_ = allocator_.allocated_bytes();
        if (orders.kind == CollectionKind::full)
            return compact(cause_ == CollectionCause::last_resort);
        code_roots_.begin_parked_scan();  // so that only those that matter are wanted later
    }

    /// Returns 0 if nothing was left.
    std::size_t sweep_some(unsigned /*worker*/) {
        return sweep_one() || code_roots_.scan_one_parked([](void* object) { return object; }) ? 1
                                                                                               : 0;
    }

    /// The stage that follows `done`, if any. A cycle that is `in_a_hurry` frees all that it can.
    std::optional<Stage> stage_after(Stage done, bool in_a_hurry) {
        next_.store(0, relaxed);
        if (done.activity == Activity::sweeping) {
            if (in_a_hurry) cause_ = CollectionCause::allocation_failure;
            world_.setup.reporter.timed(Phase::sweeping, Activity::choosing, 0,
                                        [this] { return choose(); });
            if (from_space_.regions().empty()) return std::nullopt;
            if constexpr (Config::ambiguous_roots) {
                code_roots_.begin_parked_scan();
                return Stage{Phase::sweeping, Activity::code_roots};
            }
        }
        if (done.phase == Phase::sweeping) return Stage{Phase::copying, Activity::object_copy};
        if (done.phase == Phase::copying) {
            planner_.set_reserve(0);
            if (Config::folds_updating && !in_a_hurry && !world_.setup.is_stressed() &&
                cause_ != CollectionCause::allocation_failure && cause_ != CollectionCause::idle &&
                cause_ != CollectionCause::periodic) {
                leave_updating_to_marking();
                return std::nullopt;
            }
            return Stage{Phase::updating, Activity::shared_roots};
        }
        if (done.activity == Activity::shared_roots)
            return Stage{Phase::updating, Activity::field_update};
        if (done.phase == Phase::updating) return Stage{Phase::recycling, Activity::freeing};
        from_space_.dissolve();
        return std::nullopt;
    }

    void begin_stage(Stage stage, auto& verifier) {
        if (stage.phase == Phase::copying) {
            world_.mutators.pause(PauseKind::arming, Phase::copying, [&] {
                arm();
                verifier.after_arming();
            });
        } else if (stage.activity == Activity::shared_roots) {
            updater_.begin_roots();
        } else if (stage.phase == Phase::recycling) {
            // After this, no mutator is between loading an old copy and finding the new one.
            // The release is for a thread that attaches now, and so takes no part in the handshake.
            world_.mutators.arm_load_barrier.store(false, release);
            world_.mutators.handshake(
                Phase::recycling, [this](Thread& thread) { world_.mutators.synchronize(thread); });
            if constexpr (Config::checked) {
                world_.mutators.pause(PauseKind::inspection, Phase::recycling,
                                      [&] { verifier.after_updating(); });
            }
        }
    }

    /// On a worker, in a stage after the sweep. Returns how many items a piece of work had.
    Piece work(Activity activity, unsigned worker) {
        if (activity == Activity::code_roots) return find_some_pins();
        if (activity == Activity::shared_roots) return updater_.update_some_roots(worker);
        const std::size_t position = next_.fetch_add(1, relaxed);
        if (activity == Activity::field_update) {
            if (position >= updater_.regions()) return std::nullopt;
            planner_.count_updated(updater_.update_region(RegionIndex{position}));
            return 1;
        }
        if (position >= from_space_.regions().size()) {
            const bool healed = activity == Activity::object_copy &&
                                code_roots_.scan_one_parked(new_copies(worker));
            return healed ? Piece(0) : std::nullopt;
        }
        const RegionIndex region = from_space_.regions()[position];
        if (activity == Activity::object_copy) {
            planner_.count_copied(from_space_.evacuate_all(region, buffers_[worker]));
        } else if (!end_stays(region)) {
            spaces_.free_region(region);
        }
        return 1;
    }

    void end_sweep() {
        reserve_for_next_cycle();  // for the sizer to allow for
        summary_.dead_regions = dead_regions_.load(relaxed);
        summary_.staying_bytes = from_space_.take_staying_bytes();
        summary_.copied_bytes -= std::min(summary_.copied_bytes, summary_.staying_bytes);
    }

    void reserve_for_next_cycle() { planner_.reserve_for_next_cycle(); }

    [[nodiscard]] const EvacuationSummary& summary() const { return summary_; }
    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_.load(relaxed); }

    // For the pacer.

    [[nodiscard]] bool is_behind(double grace) const { return planner_.is_behind(grace); }
    [[nodiscard]] std::size_t available_bytes() const { return spaces_.available_bytes(); }
    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocator_.allocated_bytes(); }
    [[nodiscard]] std::uint64_t pressure() const { return allocated_bytes(); }
    [[nodiscard]] Occupancy occupancy() const {
        return {world_.setup.os.now(), pressure(), available_bytes(), spaces_.used_bytes(),
                spaces_.lines.hole_bytes()};
    }
    [[nodiscard]] std::size_t table_bytes() const {
        return from_space_.table_bytes() + updater_.table_bytes() + compactor_.table_bytes();
    }

private:
    struct alignas(cache_line_bytes) WorkerBuffer : CopyBuffer {};

    bool sweep_one() {
        return sweeper_.claim([this](RegionIndex region) { sweep(region); });
    }

    void sweep(RegionIndex region) {
        const auto& snapshot = world_.marking.completed->snapshot;
        end_stays(region);
        regions_[region].marked_end = snapshot.old_part(region).end;
        std::size_t live = sweeper_.sweep(region);
        if (live == 0) return void(dead_regions_.fetch_add(1, relaxed));
        live_bytes_.fetch_add(live, relaxed);
        if (regions_[region].kind != RegionKind::movable || !snapshot.new_part(region).empty())
            return;
        if constexpr (prefix != 0)
            live += prefix * snapshot.marks().count_marked(snapshot.old_part(region));
        planner_.offer(region, live);
    }

    /// Returns whether the region has to be kept for objects that were left in place.
    bool end_stays(RegionIndex region) {
        return std::exchange(regions_[region].retained, false) && from_space_.end_stays(region);
    }

    /// Returns how many regions are to be evacuated.
    std::size_t choose() {
        planner_.choose(from_space_, cause_, dead_regions_.load(relaxed) * region_bytes);
        for (const RegionIndex region : from_space_.regions()) {
            const auto excluded = code_roots_.exclude_changes();
            code_roots_.want_those_of(region);
        }
        if (!from_space_.regions().empty()) updater_.touch_tops();
        return from_space_.regions().size();
    }

    /// Reads one parked source, so that the arming pause has only those left that are parked later.
    Piece find_some_pins() {
        const auto skip = [](std::span<typename Config::Value> /*values*/) {};
        const auto pin = [this](AddressRange words) {
            world_.memory.starts.for_each_object(
                words, [this](Address object) { return from_space_.old_copies().contains(object); },
                [this](Address object) { from_space_.pin(object); });
        };
        Inside<RootVisitor<Encoding>> visitor(skip, std::nullopt, pin);
        return code_roots_.preview_one_parked(visitor) ? Piece(1) : std::nullopt;
    }

    /// In a pause. What mutators read with no barrier gets the new copies here.
    void arm() {
        const auto excluded = code_roots_.exclude_changes();
        world_.setup.reporter.timed(Phase::copying, Activity::choosing, 0, [this] {
            world_.mutators.arm_load_barrier.store(true, relaxed);
            retire_buffers();
            world_.mutators.for_each_stopped_thread(
                [this](Thread& thread) { world_.mutators.synchronize(thread); });
            from_space_.close([this](auto& visit) { code_roots_.visit_wanted(visit); });
            code_roots_.begin_scan(/*with_parked=*/false);
            updater_.record_tops();
            summary_.copied_bytes = from_space_.live_bytes();
            planner_.begin_schedule(summary_.copied_bytes,
                                    live_bytes() + (allocator_.allocated_bytes() - sealed_at_));
            return summary_.old_regions = from_space_.regions().size();
        });
        const auto heal = [this](unsigned worker) { heal_roots(worker); };
        world_.workers.run_if(world_.mutators.roots.begin_thread_scan() > 2, heal);
        code_roots_.defer_parked();
    }

    auto new_copies(unsigned worker) {
        return [this, worker](void* object) -> void* {
            if (!from_space_.old_copies().contains(object)) return object;
            return from_space_.evacuate(to_address(object), buffers_[worker],
                                        from_space_.worker_piece_bytes);
        };
    }

    void heal_roots(unsigned worker) {
        const auto locate = new_copies(worker);
        world_.setup.reporter.timed(Phase::copying, Activity::thread_roots, worker, [&] {
            std::uint64_t roots = 0;
            world_.mutators.roots.claim_thread_roots(
                [&](auto scan) { roots += relocate_roots<Encoding>(scan, locate); });
            return roots;
        });
        world_.setup.reporter.timed(Phase::copying, Activity::code_roots, worker, [&] {
            std::uint64_t roots = 0;
            while (const auto values = code_roots_.scan_one(locate)) roots += *values;
            return roots;
        });
    }

    /// The barrier stays armed. The next sweep frees the regions, since only new copies get marked.
    void leave_updating_to_marking() {
        if constexpr (Config::folds_updating)
            world_.marking.marker.start_updating(from_space_.old_copies());
        summary_.leaves_updating = true;
    }

    void compact(bool thoroughly) {
        const auto excluded = code_roots_.exclude_changes();
        world_.setup.reporter.timed(Phase::sweeping, Activity::compacting, 0, [&] {
            while (sweep_one()) {
            }
            planner_.forget_candidates();
            compactor_.run(thoroughly, [](AddressRange /*object*/) {});
            return world_.memory.regions.touched();
        });
        code_roots_.list_all_anew();
        planner_.reserve_for_next_cycle();
    }

    World<Config>& world_;
    decltype(Memory<Config>::regions)& regions_;
    Spaces<Config>& spaces_;
    Allocator<Config>& allocator_;
    Sweeper<Config> sweeper_;
    FromSpace<Config> from_space_;
    Updater<Config> updater_;
    Planner<Config> planner_;
    Compactor<Config> compactor_;
    CodeRoots<Config> code_roots_;
    std::vector<WorkerBuffer> buffers_;

    CollectionCause cause_{};
    EvacuationSummary summary_;
    std::uint64_t sealed_at_ = 0;        // the bytes allocated when the marking was published
    std::atomic<std::size_t> next_ = 0;  // in whichever regions the stage goes through
    std::atomic<std::size_t> live_bytes_ = 0;
    std::atomic<std::size_t> dead_regions_ = 0;
};

}  // namespace tricolor::detail
