// The plan of a generational heap: its pauses, and its part in marking cycles.
#pragma once

#include <tricolor/plan/plan.hpp>
#include <tricolor/reclaim/paused/copy_loop.hpp>
#include <tricolor/reclaim/paused/coverage_check.hpp>
#include <tricolor/reclaim/paused/nursery.hpp>
#include <tricolor/reclaim/paused/old_space.hpp>
#include <tricolor/reclaim/paused/pause_report.hpp>

namespace tricolor::engine {

/// The parts that need the model.
template <class Config>
struct PausedLoops {
    template <class Model>
    static PausedLoops of() {
        return {
            [](CopyState<Config>& state, unsigned worker) {
                return std::unique_ptr<Copier<Config>>(new CopyLoop<Config, Model>(state, worker));
            },
            {&CardRefiner<Config>::template remember<Model, false>,
             &CardRefiner<Config>::template remember<Model, true>},
            &Compactor<Config>::template update_fields<Model>};
    }

    typename Evacuation<Config>::MakeCopier make_copier;
    typename Generations<Config>::Refining refining;
    typename Compactor<Config>::UpdateFields compact_fields;
};

template <class Config, class Refinement>
class PausedPlan final : public Plan<Config> {
    using Thread = MutatorThread<Config>;
    using Plan<Config>::spaces;
    using Plan<Config>::world;
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    PausedPlan(World<Config>& heap, const PausedLoops<Config>& loops)
        : Plan<Config>(heap),
          generations_(world, spaces, loops.refining),
          nursery_(generations_),
          refiner_(generations_),
          old_(generations_, loops.compact_fields),
          evacuation_(generations_, loops.make_copier),
          report_(evacuation_),
          predictor_(world.setup.options.pause_goal, world.setup.options.pacer) {
        code_roots().set_max_changed(predictor_.max_sources());
        size_eden();
    }

    void attach(Thread& thread) override {
        thread.barrier.template piece<RememberingBarrier>().tracking = generations_.tracking_view();
        barrier_of(thread).tracking = generations_.tracking_view();
        take_up_cards(thread);
        refiner_.attach(barrier_of(thread));
    }
    void detach(Thread& thread) override { refiner_.gather(barrier_of(thread)); }

    RegionRun take_regions(Destination destination, std::size_t bytes, bool may_pause) override {
        return nursery_.take_regions(destination, bytes, may_pause);
    }

    [[nodiscard]] bool is_young_collection_due(std::size_t bytes) const override {
        const std::lock_guard lock(world.memory.mutex);
        return nursery_.is_pause_due(bytes) || evacuation_.code_roots.has_too_many_changed();
    }

    /// No barrier sees the references that `visit.immovable` names.
    void add_large_object(Address object, AllocationOptions options) override {
        if (options.immovable) return;
        generations_.track(generations_.layout.region_of(object), Tracking::remembered);
        generations_.large_heads.template mark<Sharing::alone>(object);
    }

    /// Each pause goes through all that is registered with its processor.
    bool claims_finalizer(Address object) override {
        const RegionIndex region = generations_.layout.region_of(object);
        if (generations_.tracking(region) == Tracking::young || generations_.candidate_of(object))
            return true;
        if (generations_[region].large_object != nullptr)
            generations_.track(region, Tracking::none);
        return false;
    }
    [[nodiscard]] RefProcessorBase* young_references() override {
        return evacuation_.state.references.get();
    }

    [[nodiscard]] bool wants_refinement() const override {
        return refiner_.is_due(has_candidates(), nursery_.eden_target());
    }
    void begin_refinement() override {
        refiner_.begin_round([this] {
            world.mutators.handshake(Phase::idle,
                                     [this](Thread& thread) { take_up_cards(thread); });
        });
    }

    WorkDone work(Stage stage, unsigned worker) override {
        if (stage.activity == Activity::sweeping) {
            return old_.sweep_one() || evacuation_.candidate_roots.list_some(worker) ? WorkDone(1)
                                                                                     : std::nullopt;
        }
        const WorkDone cards = refiner_.refine_some();
        refined_.fetch_add(cards.value_or(0), relaxed);
        return cards;
    }

    void retire_buffers() override {
        Plan<Config>::retire_buffers();
        world.mutators.for_each_stopped_thread(
            [this](Thread& thread) { refiner_.gather(barrier_of(thread)); });
    }

    CollectionEvent collect_young(YoungScope scope) override {
        const auto excluded = code_roots().exclude_changes();

        auto& clock = evacuation_.clocks[0];
        for (auto& each : evacuation_.clocks) each.reset();
        clock.start();
        CollectionEvent event{.begin = clock.last(), .used_bytes_before = occupancy().used};
        const std::size_t hot_cards = gather_cards(clock);
        if constexpr (Config::checked) {
            check_coverage(generations_, nursery_.has_candidates.load(relaxed));
        }

        PauseWork work{.is_eden_full = 2 * generations_.eden_regions() >= nursery_.eden_target(),
                       .standing_cards = generations_.remembered.take_standing_cards(),
                       .running = event.begin - last_pause_end_};
        predictor_.expect_standing_cards(work.standing_cards);

        choose_collection_set(scope, work);
        clock.lap(Activity::choosing, evacuation_.set.evacuated.size());
        const bool clears_soft = world.setup.options.soft_policy == SoftPolicy::always_clear;
        const Duration parallel =
            evacuation_.run({.lifetime = clears_soft ? Duration::zero() : Duration::max()});
        evacuation_.cards[0].hot = hot_cards;
        generations_.raise_scan_tops();
        swap_cards();
        learn(work, parallel, world.setup.os.now() - event.begin);
        size_eden();
        clock.lap(Activity::freeing, evacuation_.set.evacuated.size());
        last_pause_end_ = clock.last();
        event.used_bytes_after = occupancy().used;
        event.evacuation.candidates = old_.candidates.all().size();
        event.evacuation.cards_refined = refined_.exchange(0, relaxed);
        return report_.describe(event);
    }

    [[nodiscard]] bool has_candidates() const override {
        return nursery_.has_candidates.load(relaxed);
    }
    [[nodiscard]] bool has_young_objects() const override { return !generations_.young.empty(); }

    void drop_candidates() override {
        old_.drop_candidates();
        evacuation_.candidate_roots.forget_all();
        nursery_.has_candidates.store(false, relaxed);
        yield_.store(0, relaxed);
    }

    /// A marking starts with nothing young, so that its snapshot has no roots but the usual ones.
    /// The cycle evacuates first; a full collection, which compacts anyway, just calls it all old.
    void before_marking(CollectionKind kind) override {
        drop_candidates();
        cycle_began_ = world.setup.os.now();
        if (kind != CollectionKind::full) return evacuation_.promote_references();
        gather_cards(evacuation_.clocks[0]);
        for (const RegionIndex region : generations_.young) generations_.make_old(region);
        generations_.forget_cards();
        generations_.young.clear();
        generations_.end_eden();

        evacuation_.promote_references();
    }

    void begin_sweep(const SweepOrders& orders) override {
        for (unsigned worker = 0; worker < evacuation_.workers; ++worker)
            evacuation_.copier(worker).drop_old_buffer();
        live_bytes_ = old_.begin_sweep(orders);
        if (orders.kind == CollectionKind::full)
            return compact(orders.cause == CollectionCause::last_resort);
        old_.choose_candidates(code_roots());
        if (!old_.candidates.empty()) evacuation_.candidate_roots.begin_listing();
    }

    /// The remembered sets are complete now.
    Reclaimed end_cycle() override {
        if (!evacuation_.candidate_roots.end_listing()) drop_candidates();
        predictor_.learn_cycle(world.setup.os.now() - cycle_began_);
        rank_candidates();
        nursery_.has_candidates.store(!old_.candidates.empty(), relaxed);
        return {live_bytes_};
    }

    [[nodiscard]] CollectionKind kind_for(Request /*request*/) const override {
        return CollectionKind::young;
    }
    [[nodiscard]] bool has_last_resort() const override { return true; }

    // The trigger watches the old generation: eden is room for it, less a margin.

    /// No marking is due while the last one's candidates are being collected.
    [[nodiscard]] std::size_t available_bytes() const override {
        return nursery_.has_candidates.load(relaxed) ? world.setup.options.max_bytes
                                                     : room_for_old();
    }
    [[nodiscard]] std::uint64_t tenured_bytes() const override {
        return promoted_.load(relaxed) + spaces.allocator.born_old_bytes();
    }
    [[nodiscard]] Occupancy occupancy() const override {
        return {world.setup.os.now(), tenured_bytes(), room_for_old() + yield_.load(relaxed),
                spaces.used_bytes(), spaces.lines.hole_bytes()};
    }

    [[nodiscard]] std::size_t table_bytes() const override {
        return spaces.table_bytes() + generations_.table_bytes() + refiner_.table_bytes() +
               old_.table_bytes() + evacuation_.state.references->table_bytes();
    }

private:
    static auto& barrier_of(Thread& thread) {
        return thread.barrier.template piece<typename Refinement::Barrier>();
    }
    void take_up_cards(Thread& thread) {
        barrier_of(thread).cards = generations_.current_cards().view();
    }
    CodeRoots<Config>& code_roots() { return evacuation_.code_roots; }

    [[nodiscard]] std::size_t room_for_old() const {
        const std::size_t regions = generations_.free_regions() + generations_.eden_regions();
        return (regions - std::min(regions, world.memory.budget.capacity() / region_bytes / 10)) *
                   region_bytes +
               spaces.lines.hole_bytes();
    }

    /// Returns how many came from the hot card cache.
    std::size_t gather_cards(auto& clock) {
        retire_buffers();
        generations_.raise_scan_tops();
        clock.lap(Activity::choosing);
        const std::size_t hot = refiner_.take_hot_cards();
        clock.lap(Activity::hot_cards, hot);
        clock.lap(Activity::remset_update, refiner_.take_backlog());
        return hot;
    }

    void swap_cards() {
        generations_.swap_cards();
        world.mutators.for_each_stopped_thread([this](Thread& thread) { take_up_cards(thread); });
    }

    void choose_collection_set(YoungScope scope, PauseWork& work) {
        const std::size_t eden_bytes = generations_.eden_regions() * region_bytes;
        const InPlace in_place = choose_in_place(work);
        evacuation_.set.add_young(in_place, work);
        evacuation_.state.tenuring_age = scope == YoungScope::before_marking ||
                                                 in_place != InPlace::none ||
                                                 code_roots().has_too_many_changed()
                                             ? 0
                                             : tenuring_age(eden_bytes);
        if (in_place == InPlace::all) return generations_.forget_cards();
        // What waits to be polled is about to go, and a mixed pause would have to visit all of it.
        const bool can_wait = eden_bytes != 0 && room_for_old() != 0 &&
                              world.marking.references.queued() > many_queued;
        if (scope == YoungScope::mixed && has_candidates() && !can_wait) {
            auto& budget = world.memory.budget;
            if (room_for_old() == 0) budget.grow_within_tolerance(budget.capacity() / 16);
            const auto survivors = static_cast<std::size_t>(static_cast<double>(work.evacuated[0]) *
                                                            predictor_.survival());
            const std::size_t free =
                generations_.free_regions() * region_bytes +
                std::min(budget.headroom(), survivors + budget.capacity() / 32);
            // Short of room, the old regions have to make up for what is promoted, goal or no goal.
            const std::size_t wanted = room_for_old() == 0 ? survivors + work.promoted_in_place : 0;
            evacuation_.set.add_old(old_.candidates, predictor_.time_left(eden_bytes), wanted,
                                    free - std::min(free, survivors));
            nursery_.has_candidates.store(!old_.candidates.empty(), relaxed);
        }
        evacuation_.set.add_large();
    }

    /// `all` meets a flood of cards. With no candidates, nothing stays tracked, so none is needed.
    InPlace choose_in_place(PauseWork& work) {
        if (world.setup.is_stressed()) return InPlace::none;
        if (old_.candidates.empty() && !generations_.young.empty()) {
            const std::size_t cards = generations_.current_cards().estimate_set(
                world.memory.regions.touched(), [this](RegionIndex region) {
                    return generations_.tracking(region) != Tracking::young;
                });
            if (predictor_.is_flood(cards, generations_.young.size() * region_bytes)) {
                work.dropped_cards = cards;
                return InPlace::all;
            }
        }
        return predictor_.promotes_in_place() ? InPlace::most_of_eden : InPlace::none;
    }

    [[nodiscard]] unsigned tenuring_age(std::size_t eden_bytes) const {
        return world.setup.is_stressed() ? max_age + 1 : predictor_.tenuring_age(eden_bytes);
    }

    void learn(PauseWork& work, Duration parallel, Duration total) {
        report_.measure(work, parallel, total);
        promoted_.fetch_add(work.promoted, relaxed);
        predictor_.learn(work);
        predictor_.expect_standing_cards(generations_.remembered.standing_cards());
        code_roots().set_max_changed(predictor_.max_sources());
        if (has_candidates() || yield_.load(relaxed) != 0) rank_candidates();
        if (work.survived.back() != 0 && has_candidates() &&
            predictor_.is_too_dear(reclaim_cost()) &&
            room_for_old() > world.memory.budget.capacity() / 4)
            drop_candidates();
    }

    void rank_candidates() {
        old_.candidates.rank([this](const EvacuationCandidate& candidate) {
            return predictor_.old_region_cost(
                candidate.live_bytes + candidate.sources * bytes_per_source,
                generations_.remembered[candidate.region].cards());
        });
        yield_.store(old_.candidates.garbage_bytes(), relaxed);
    }

    /// Of freeing a byte of old space in the next pause.
    [[nodiscard]] double reclaim_cost() const {
        if (!has_candidates()) return 0;
        return old_.candidates.best().cost /
               static_cast<double>(old_.candidates.best().garbage_bytes);
    }

    /// As large as the goal allows, and as leaves room to copy what is expected to survive.
    void size_eden() {
        const std::size_t free =
            generations_.free_regions() - std::min(generations_.free_regions(), nursery_.reserve());
        const auto fits =
            static_cast<std::size_t>(static_cast<double>(free) / (1.5 + predictor_.survival()));
        const std::size_t at_least = std::min(min_eden_bytes, world.memory.budget.capacity() / 16);
        const std::size_t wanted = predictor_.eden_bytes(reclaim_cost());
        nursery_.begin_eden(std::min(fits, std::max(wanted, at_least) / region_bytes));
    }

    void compact(bool thoroughly) {
        const auto excluded = code_roots().exclude_changes();
        world.setup.reporter.timed(Phase::sweeping, Activity::compacting, 0, [&] {
            old_.compact(thoroughly);
            return world.memory.regions.touched();
        });
        code_roots().list_all_anew();
        size_eden();
    }

    /// Below this the fixed costs of pauses take over, whatever the goal.
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t min_eden_bytes = mib;
    static constexpr std::size_t many_queued = 16384;

    Generations<Config> generations_;
    Nursery<Config> nursery_;
    typename Refinement::template Refiner<Config> refiner_;
    OldSpace<Config> old_;
    Evacuation<Config> evacuation_;
    PauseReport<Config> report_;
    Predictor predictor_;

    std::size_t live_bytes_ = 0;
    Duration cycle_began_{};

    Duration last_pause_end_ = world.setup.os.now();
    std::atomic<std::size_t> yield_ = 0;  // of the candidates
    std::atomic<std::uint64_t> promoted_ = 0;
    std::atomic<std::uint64_t> refined_ = 0;
};

template <class Config, class Refinement>
std::unique_ptr<Plan<Config>> make_paused_plan(World<Config>& world,
                                               const PausedLoops<Config>& loops) {
    return std::unique_ptr<Plan<Config>>(new PausedPlan<Config, Refinement>(world, loops));
}

}  // namespace tricolor::engine
