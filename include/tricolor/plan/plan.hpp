// The concept that a reclamation policy meets, and the base of the plan that it makes.
#pragma once

#include <tricolor/alloc/moving_spaces.hpp>
#include <tricolor/alloc/non_moving_spaces.hpp>
#include <tricolor/model/object_model.hpp>
#include <tricolor/plan/verifier.hpp>
#include <tricolor/plan/young_collections.hpp>
#include <tricolor/plan/young_cycles.hpp>

namespace tricolor {

namespace engine {

/// What all workers of a cycle are doing.
struct Stage {
    Phase phase;
    Activity activity;
};

/// How many items some work had; or nothing, if no work was left.
using WorkDone = std::optional<std::size_t>;

/// The state of a heap at one moment.
struct Occupancy {
    Duration time;
    std::uint64_t allocated;  // since the heap was made, where only a cycle can reclaim it
    std::size_t available;
    std::size_t used;
    std::size_t holes;  // among what is available
};

/// What a plan's own `trace` has found.
struct Traced {
    std::size_t live_bytes = 0;
    std::size_t revived_bytes = 0;  ///< of those, for finalizers
};

/// What a cycle came to.
struct Reclaimed {
    std::size_t live_bytes = 0;
    EvacuationSummary evacuation{};
    /// Most room comes back only at the end of such a cycle, so the next has to start earlier.
    bool frees_late = false;
};

enum class Request { collect_young, stress };

/// Decides where allocations go, and what a cycle does. As it stands it marks and sweeps; a plan
/// overrides what is to differ. A cycle calls, in this order:
///
///     retire_buffers, before_marking, trace     in the pause that starts it
///     retire_buffers, begin_sweep               in the pause that publishes the marking
///     work, stage_after, begin_stage            for the sweep, and for each stage after it
///     end_cycle, after_resizing
///
/// Unless its comment, or its group's, says otherwise, only the driver calls a function. None may
/// throw.
template <class Config>
class Plan : public YoungCollections {
public:
    using Thread = MutatorThread<Config>;

    explicit Plan(World<Config>& heap)
        : world(heap), spaces(heap), young_cycles(heap, spaces.ages), verifier(heap, *this) {}

    // Allocation, on a running mutator.

    /// Connects the thread's barrier pieces to the plan.
    virtual void attach(Thread& /*thread*/) {}
    virtual void detach(Thread& /*thread*/) {}

    /// With the memory's lock held: a region with room for `bytes`, or the regions of a large
    /// object. `Refill::no_room` makes the heap grow or collect. Only if it `may_pause` can the
    /// mutator answer `Refill::needs_pause`.
    virtual RegionRun take_regions(Destination destination, std::size_t bytes, bool /*may_pause*/) {
        if (destination == Destination::large) return spaces.large.take(bytes);
        const RegionKind kind =
            destination == Destination::lines ? RegionKind::lines : RegionKind::movable;
        return world.memory.regions.take(bytes, kind, world.memory.budget.unreserved_bytes());
    }
    /// With the lock held, before the mutator has the object.
    virtual void add_large_object(Address /*object*/, AllocationOptions /*options*/) {}

    // A cycle.

    /// Makes every mutator give up what it has claimed.
    virtual void retire_buffers() { spaces.allocator.retire_all(); }
    virtual void before_marking(CollectionKind /*kind*/) {}
    /// Only where marking is not concurrent: finds the live objects in place of the marker, and
    /// settles the references, calling `enter` for each phase. `CopyingPlan` does that.
    virtual std::optional<Traced> trace(FunctionRef<void(Phase)> /*enter*/) { return std::nullopt; }

    virtual void begin_sweep(const SweepOrders& orders) {
        live_bytes_.store(0, relaxed);
        spaces.begin_sweep(orders);
    }
    /// On any worker, beside the mutators: claims and does a little of the stage.
    virtual WorkDone work(Stage /*stage*/, unsigned /*worker*/) {
        std::size_t regions = 0;
        const auto sweep = [this](RegionIndex region) {
            live_bytes_.fetch_add(spaces.sweep(region), relaxed);
        };
        while (regions < 4 && spaces.claim_unswept(sweep)) ++regions;
        return regions != 0 ? WorkDone(regions) : std::nullopt;
    }
    /// The stage that follows the sweep, or one of its own, if any. Their phases go from
    /// `Phase::sweeping` on. A full collection has none. `in_a_hurry`, the mutators are stopped.
    virtual std::optional<Stage> stage_after(Stage /*done*/, bool /*in_a_hurry*/) {
        return std::nullopt;
    }
    /// It may pause the mutators, or handshake with them.
    virtual void begin_stage(Stage /*stage*/) {}

    virtual Reclaimed end_cycle() { return {live_bytes_.load(relaxed)}; }
    virtual void after_resizing() {}

    // Pacing. Any thread may ask these.

    /// If not, every request is ignored, and the heap grows until it is full. It is asked once.
    [[nodiscard]] virtual bool collects() const { return true; }
    /// `young`, `concurrent` or `full`.
    [[nodiscard]] virtual CollectionKind kind_for(Request /*request*/) const {
        return CollectionKind::full;
    }
    /// Whether a collection as the `last_resort` can free more than an ordinary full one, soft
    /// slots aside.
    [[nodiscard]] virtual bool has_last_resort() const { return false; }
    /// How long an allocation waits for a concurrent cycle, before the rest of that is done in a
    /// pause.
    [[nodiscard]] virtual Duration longest_wait() const { return Duration::max(); }
    /// Whether a mutator that allocates has to help with this phase, if the plan has its own
    /// measure. It may first use the share `grace` of its room.
    [[nodiscard]] virtual std::optional<bool> is_behind(Phase /*phase*/, double /*grace*/) const {
        return std::nullopt;
    }

    /// The room that the trigger is told of.
    [[nodiscard]] virtual std::size_t available_bytes() const { return spaces.available_bytes(); }
    /// All that has ever been allocated where only a cycle can reclaim it.
    [[nodiscard]] virtual std::uint64_t tenured_bytes() const {
        return spaces.allocator.allocated_bytes();
    }
    [[nodiscard]] virtual Occupancy occupancy() const {
        return {world.setup.os.now(), tenured_bytes(), available_bytes(), spaces.used_bytes(),
                spaces.lines.hole_bytes()};
    }
    [[nodiscard]] virtual std::size_t table_bytes() const { return spaces.table_bytes(); }

    // For the checks and the tools, where stale copies can outlast a pause. They take any address.

    /// In a pause, between cycles or at the start of one.
    [[nodiscard]] virtual Address current_address(Address object) const { return object; }
    /// Whether no mutator can rightly have this object, or this field.
    [[nodiscard]] virtual bool is_stale(Address /*object*/) const { return false; }
    [[nodiscard]] virtual bool is_in_stale_copy(const void* /*field*/) const { return false; }

    World<Config>& world;
    SpacesOf<Config> spaces;
    [[TRICOLOR_OVERLAPS]] YoungCyclesOf<Config> young_cycles;
    [[TRICOLOR_OVERLAPS]] std::conditional_t<Config::checked, Verifier<Config>, NoVerifier>
        verifier;

private:
    std::atomic<std::size_t> live_bytes_ = 0;
};

}  // namespace engine

/// A reclamation policy is a tag with three members:
///
///     using Spaces = engine::MovingSpaces<>;      // or engine::NonMovingSpaces<>
///     using Barrier = engine::Barriers<Pieces...>;
///     template <class Config, class Model>
///     static std::unique_ptr<engine::Plan<Config>> make_plan(engine::World<Config>& world,
///                                                            engine::Objects<Model> objects);
template <class Policy, class Config, class Model>
concept ReclamationPolicy = requires(engine::World<Config>& world, engine::Objects<Model> objects) {
    { Policy::Spaces::moves_objects } -> std::convertible_to<bool>;
    { Policy::Barrier::keeps_snapshot } -> std::convertible_to<bool>;
    Policy::make_plan(world, objects);
};

}  // namespace tricolor
