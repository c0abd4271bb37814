// The plan of a heap that compacts while the program runs.
#pragma once

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/mark/scan_loop.hpp>
#include <tricolor/plan/code_roots.hpp>
#include <tricolor/plan/compactor.hpp>
#include <tricolor/plan/forwarding_barrier.hpp>
#include <tricolor/reclaim/concurrent/evacuation_pacer.hpp>
#include <tricolor/reclaim/concurrent/updater.hpp>

namespace tricolor::engine {

/// The parts that need the model.
template <class Config>
struct ConcurrentLoops {
    template <class Model, bool FoldsUpdating>
    static ConcurrentLoops of() {
        ConcurrentLoops loops{&FromSpace<Config>::template evacuate_all<Model>,
                              &Updater<Config>::template update_region<Model>,
                              &Compactor<Config>::template update_fields<Model>};
        if constexpr (FoldsUpdating) {
            loops.make_updating_loop = [](World<Config>& world, Forwarding<Config> forwarding) {
                return std::unique_ptr<MarkLoop<Config>>(
                    new ScanLoop<Config, Model, Forwarding<Config>>(
                        Objects<Model>(world.setup.objects), world.memory.layout.heap(),
                        world.marking.references, forwarding));
            };
        }
        return loops;
    }

    std::size_t (FromSpace<Config>::*evacuate_all)(RegionIndex, CopyBuffer&);
    std::size_t (Updater<Config>::*update_region)(RegionIndex) const;
    typename Compactor<Config>::UpdateFields compact_fields;
    /// Null unless the next marking is to update the references.
    std::unique_ptr<MarkLoop<Config>> (*make_updating_loop)(World<Config>&,
                                                            Forwarding<Config>) = nullptr;
};

template <class Config>
class ConcurrentPlan final : public Plan<Config> {
    using Thread = MutatorThread<Config>;
    using Plan<Config>::spaces;
    using Plan<Config>::verifier;
    using Plan<Config>::world;
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;
    static constexpr std::size_t prefix = Config::prefix_bytes;

    static_assert(
        Config::concurrent_marking,
        "ConcurrentEvacuation needs concurrent_marking; without it, use PausedEvacuation");

public:
    ConcurrentPlan(World<Config>& heap, const ConcurrentLoops<Config>& loops)
        : Plan<Config>(heap),
          loops_(loops),
          regions_(world.memory.regions),
          from_space_(world, spaces),
          updater_(*this, from_space_),
          pacer_(world, spaces),
          compactor_(world, spaces, loops.compact_fields),
          code_roots_(world),
          buffers_(world.setup.workers) {
        if (loops.make_updating_loop != nullptr)
            updating_loop_ = loops.make_updating_loop(world, from_space_.forwarding());
    }

    void attach(Thread& thread) override { barrier_of(thread).watch(from_space_); }

    void retire_buffers() override {
        Plan<Config>::retire_buffers();
        world.mutators.for_each_stopped_thread(
            [](Thread& thread) { barrier_of(thread).retire_buffer(); });
    }

    void before_marking(CollectionKind kind) override {
        if (kind != CollectionKind::young) from_space_.close_copies();
        for (WorkerBuffer& buffer : buffers_) buffer = {};
    }

    /// The marking has updated whatever the last cycle left to it.
    void begin_sweep(const SweepOrders& orders) override {
        cause_ = orders.cause;
        summary_ = {};
        if (from_space_.is_armed.exchange(false, relaxed)) {
            world.mutators.are_owners_stale.store(false, relaxed);
            world.mutators.synchronize_all(Phase::sweeping);
            world.marking.use_usual_loop();
            from_space_.dissolve();
        }
        updater_.end_late_claims();
        spaces.begin_sweep(orders);
        was_full_ = orders.kind == CollectionKind::full;
        for (auto* count : {&next_, &live_bytes_, &to_update_, &dead_regions_})
            count->store(0, relaxed);
        sealed_at_ = spaces.allocator.allocated_bytes();
        if (was_full_) return compact(cause_ == CollectionCause::last_resort);
        code_roots_.begin_parked_scan();  // so that only those that matter are wanted later
    }

    std::optional<Stage> stage_after(Stage done, bool in_a_hurry) override {
        next_.store(0, relaxed);
        if (done.activity == Activity::sweeping) {
            if (in_a_hurry) cause_ = CollectionCause::allocation_failure;
            world.setup.reporter.timed(Phase::sweeping, Activity::choosing, 0,
                                       [this] { return choose(); });
            if (from_space_.regions().empty()) return std::nullopt;
            if constexpr (Config::ambiguous_roots) {
                code_roots_.begin_parked_scan();
                return Stage{Phase::sweeping, Activity::code_roots};
            }
        }
        if (done.phase == Phase::sweeping) return Stage{Phase::copying, Activity::object_copy};
        if (done.phase == Phase::copying) {
            pacer_.set_reserve(0);
            if (updating_loop_ && !in_a_hurry && !world.setup.is_stressed() &&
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

    void begin_stage(Stage stage) override {
        if (stage.phase == Phase::copying) {
            world.mutators.pause(PauseKind::arming, Phase::copying, [&] {
                arm();
                verifier.after_arming();
            });
        } else if (stage.activity == Activity::shared_roots) {
            updater_.begin_roots();
        } else if (stage.phase == Phase::recycling) {
            // After this, no mutator is between loading a stale copy and finding the new one.
            // The release is for a thread that attaches now, and so takes no part in the handshake.
            from_space_.is_armed.store(false, release);
            world.mutators.are_owners_stale.store(false, release);
            world.mutators.synchronize_all(Phase::recycling);
            if constexpr (Config::checked) {
                world.mutators.pause(PauseKind::inspection, Phase::recycling,
                                     [&] { verifier.after_updating(); });
            }
        }
    }

    WorkDone work(Stage stage, unsigned worker) override {
        const Activity activity = stage.activity;
        if (activity == Activity::sweeping) {
            return sweep_one() || code_roots_.scan_one_parked([](void* object) { return object; })
                       ? WorkDone(1)
                       : std::nullopt;
        }
        if (activity == Activity::code_roots) return find_some_pins();
        if (activity == Activity::shared_roots) return updater_.update_some_roots(worker);
        const std::size_t position = next_.fetch_add(1, relaxed);
        if (activity == Activity::field_update) {
            if (position >= updater_.regions()) return std::nullopt;
            pacer_.count_updated((updater_.*loops_.update_region)(RegionIndex{position}));
            return 1;
        }
        if (position >= from_space_.regions().size()) {
            const bool healed = activity == Activity::object_copy &&
                                code_roots_.scan_one_parked(new_copies(worker));
            return healed ? WorkDone(0) : std::nullopt;
        }
        const RegionIndex region = from_space_.regions()[position];
        if (activity == Activity::object_copy) {
            pacer_.count_copied((from_space_.*loops_.evacuate_all)(region, buffers_[worker]));
        } else if (!end_stays(region)) {
            spaces.free_region(region);
        }
        return 1;
    }

    Reclaimed end_cycle() override {
        pacer_.reserve_for_next_cycle();  // for the sizer to allow for
        summary_.dead_regions = dead_regions_.load(relaxed);
        summary_.staying_bytes = from_space_.take_staying_bytes();
        summary_.copied_bytes -= std::min(summary_.copied_bytes, summary_.staying_bytes);
        return {live_bytes_.load(relaxed), summary_, /*frees_late=*/!was_full_};
    }

    void after_resizing() override { pacer_.reserve_for_next_cycle(); }

    [[nodiscard]] CollectionKind kind_for(Request request) const override {
        return request == Request::stress ? CollectionKind::concurrent : CollectionKind::full;
    }
    [[nodiscard]] bool has_last_resort() const override { return true; }
    [[nodiscard]] Duration longest_wait() const override { return world.setup.options.pause_goal; }
    [[nodiscard]] std::optional<bool> is_behind(Phase phase, double grace) const override {
        if (phase != Phase::copying && phase != Phase::updating) return std::nullopt;
        return pacer_.is_behind(grace);
    }
    [[nodiscard]] std::size_t table_bytes() const override {
        return spaces.table_bytes() + from_space_.table_bytes() + updater_.table_bytes() +
               compactor_.table_bytes();
    }

    [[nodiscard]] Address current_address(Address object) const override {
        return from_space_.forwarding().resolve(object);
    }
    [[nodiscard]] bool is_stale(Address object) const override {
        return from_space_.is_stale(object);
    }
    [[nodiscard]] bool is_in_stale_copy(const void* field) const override {
        return from_space_.is_in_stale_copy(field);
    }

private:
    struct alignas(cache_line_bytes) WorkerBuffer : CopyBuffer {};

    static auto& barrier_of(Thread& thread) {
        return thread.barrier.template piece<ForwardingBarrier>();
    }

    bool sweep_one() {
        return spaces.claim_unswept([this](RegionIndex region) { sweep(region); });
    }

    void sweep(RegionIndex region) {
        const auto& snapshot = world.marking.completed->snapshot;
        end_stays(region);
        updater_.forget_late_claims(region);
        regions_[region].marked_end = snapshot.below_tams(region).end;
        std::size_t live = spaces.sweep(region);
        if (live == 0) return void(dead_regions_.fetch_add(1, relaxed));
        live_bytes_.fetch_add(live, relaxed);
        if (!updater_.has_only_old_objects(region)) to_update_.fetch_add(live, relaxed);
        if (regions_[region].kind != RegionKind::movable || !snapshot.above_tams(region).empty())
            return;
        if constexpr (prefix != 0)
            live += prefix * snapshot.marks().count_marked(snapshot.below_tams(region));
        pacer_.offer(region, live);
    }

    /// Returns whether the region has to be kept for objects that were left in place.
    bool end_stays(RegionIndex region) {
        return std::exchange(regions_[region].retained, false) && from_space_.end_stays(region);
    }

    /// Returns how many regions are to be evacuated.
    std::size_t choose() {
        pacer_.choose(from_space_, cause_, dead_regions_.load(relaxed) * region_bytes);
        for (const RegionIndex region : from_space_.regions()) {
            const auto excluded = code_roots_.exclude_changes();
            code_roots_.want_those_of(region);
        }
        if (!from_space_.regions().empty()) updater_.touch_tops();
        return from_space_.regions().size();
    }

    /// Reads one parked source, so that the arming pause has only those left that are parked later.
    WorkDone find_some_pins() {
        const auto pin = [this](AddressRange words) {
            world.memory.starts.for_each_object(
                words, [this](Address object) { return from_space_.forwarding().contains(object); },
                [this](Address object) { from_space_.pin(object); });
        };
        RootTracer tracer{.ambiguous = pin};
        return code_roots_.preview_one_parked(tracer) ? WorkDone(1) : std::nullopt;
    }

    /// In a pause. What mutators read with no barrier gets the new copies here.
    void arm() {
        const auto excluded = code_roots_.exclude_changes();
        world.setup.reporter.timed(Phase::copying, Activity::choosing, 0, [this] {
            from_space_.is_armed.store(true, relaxed);
            world.mutators.are_owners_stale.store(true, relaxed);
            world.mutators.healing_turn = world.marking.marker.owners().now.load(relaxed);
            retire_buffers();
            world.mutators.synchronize_all(Phase::copying);
            from_space_.close([this](auto& visit) { code_roots_.visit_wanted(visit); });
            code_roots_.begin_scan(/*with_parked=*/false);
            updater_.record_tops();
            summary_.copied_bytes = from_space_.live_bytes();
            pacer_.begin_schedule(
                summary_.copied_bytes,
                to_update_.load(relaxed) +
                    saturated_size(spaces.allocator.allocated_bytes() - sealed_at_));
            return summary_.old_regions = from_space_.regions().size();
        });
        const auto heal = [this](unsigned worker) { heal_roots(worker); };
        world.workers.run_if(world.mutators.roots.begin_thread_scan() > 2, heal);
        code_roots_.defer_parked();
    }

    auto new_copies(unsigned worker) {
        return [this, worker](void* object) -> void* {
            if (!from_space_.forwarding().contains(object)) return object;
            return from_space_.evacuate(to_address(object), buffers_[worker],
                                        from_space_.worker_refill_bytes);
        };
    }

    void heal_roots(unsigned worker) {
        const auto locate = new_copies(worker);
        world.setup.reporter.timed(Phase::copying, Activity::thread_roots, worker, [&] {
            std::uint64_t roots = 0;
            world.mutators.roots.claim_thread_roots([&](auto scan) {
                roots += relocate_roots(world.memory.layout.heap(), scan, locate);
            });
            return roots;
        });
        world.setup.reporter.timed(Phase::copying, Activity::code_roots, worker, [&] {
            std::uint64_t roots = 0;
            while (const auto values = code_roots_.scan_one(locate)) roots += *values;
            return roots;
        });
    }

    /// The barrier stays armed. The next sweep frees the regions, since only new copies get marked.
    void leave_updating_to_marking() {
        world.marking.marker.use_loop(*updating_loop_);
        summary_.leaves_updating = true;
    }

    void compact(bool thoroughly) {
        const auto excluded = code_roots_.exclude_changes();
        world.setup.reporter.timed(Phase::sweeping, Activity::compacting, 0, [&] {
            while (sweep_one()) {
            }
            pacer_.forget_candidates();
            slide(thoroughly);
            return world.memory.regions.touched();
        });
        code_roots_.list_all_anew();
        pacer_.reserve_for_next_cycle();
    }

    /// With young cycles, the sticky marks have to follow.
    void slide(bool thoroughly) {
        if constexpr (Config::has_young_cycles) {
            auto& ages = spaces.ages;
            regions_.for_each(
                [&](RegionIndex region, const RegionState& /*state*/) { ages.forget(region); });
            compactor_.run(thoroughly, [&](AddressRange object) { ages.add_old(object.begin); });
            regions_.for_each([&](RegionIndex region, const RegionState& state) {
                const AddressRange whole = world.memory.layout.range_of(region);
                if (state.kind == RegionKind::lines || state.kind == RegionKind::large) {
                    ages.add_old(spaces.line_objects.starts.view(), whole);
                } else if (state.kind == RegionKind::movable) {
                    ages.add_old(world.marking.completed->snapshot.marks(),
                                 whole);  // if it has stayed
                }
            });
        } else {
            compactor_.run(thoroughly, [](AddressRange /*object*/) {});
        }
    }

    const ConcurrentLoops<Config> loops_;
    decltype(Memory<Config>::regions)& regions_;

    FromSpace<Config> from_space_;
    Updater<Config> updater_;
    EvacuationPacer<Config> pacer_;
    Compactor<Config> compactor_;
    CodeRoots<Config> code_roots_;
    FixedArray<WorkerBuffer> buffers_;
    std::unique_ptr<MarkLoop<Config>> updating_loop_;
    bool was_full_ = false;

    CollectionCause cause_{};
    EvacuationSummary summary_;
    std::uint64_t sealed_at_ = 0;        // the bytes allocated when the marking was published
    std::atomic<std::size_t> next_ = 0;  // in whichever regions the stage goes through
    std::atomic<std::size_t> live_bytes_ = 0;
    std::atomic<std::size_t> to_update_ = 0;  // of those
    std::atomic<std::size_t> dead_regions_ = 0;
};

template <class Config>
std::unique_ptr<Plan<Config>> make_concurrent_plan(World<Config>& world,
                                                   const ConcurrentLoops<Config>& loops) {
    return std::unique_ptr<Plan<Config>>(new ConcurrentPlan<Config>(world, loops));
}

}  // namespace tricolor::engine
