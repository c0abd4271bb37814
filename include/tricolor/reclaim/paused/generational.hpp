// The reclaimer of a generational heap: its barrier, its pauses, and its part in marking cycles.
#pragma once

#include <tricolor/cycle/pacer.hpp>
#include <tricolor/reclaim/paused/coverage_check.hpp>
#include <tricolor/reclaim/paused/nursery.hpp>
#include <tricolor/reclaim/paused/old_space.hpp>
#include <tricolor/reclaim/paused/pause_report.hpp>

namespace tricolor::detail {

/// A mutator's claims, and copies of all that its barrier reads.
template <class Config, class Refinement>
struct GenerationalLocal : Claims<Config> {
    typename Config::Layout layout{{}};
    const Tracking* tracking = nullptr;
    typename CardTable<typename Config::Layout, typename Config::Os>::View cards;
    [[no_unique_address]] typename Refinement::template Local<typename Config::Os> log;
};

template <class Config, class Refinement>
class Generational {
    using Local = GenerationalLocal<Config, Refinement>;
    using Thread = MutatorThread<Config>;
    using Cards = typename Generations<Config>::Cards;
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    Generational(World<Config>& world, Spaces<Config>& spaces, Allocator<Config>& allocator)
        : world_(world),
          spaces_(spaces),
          allocator_(allocator),
          regions_(world, spaces),
          nursery_(regions_),
          refiner_(regions_),
          old_(regions_),
          evacuation_(regions_),
          report_(evacuation_),
          predictor_(world.setup.options.pause_goal) {
        plan_eden();
    }

    // For mutators.

    void attach(Local& local) {
        local.layout = regions_.layout;
        local.tracking = regions_.tracking_table();
        local.cards = regions_.current_cards().view();
        refiner_.attach(local.log);
    }
    void detach(Local& local) { refiner_.gather(local.log); }

    RegionRun take_regions(Destination destination, std::size_t bytes, bool may_pause) {
        return nursery_.take_regions(destination, bytes, may_pause);
    }

    [[nodiscard]] bool is_pause_due(std::size_t bytes) const {
        const std::lock_guard lock(world_.memory.mutex);
        return nursery_.is_pause_due(bytes) || has_too_many_sources();
    }

    /// Each stable or parked source that has changed is work for the next pause, whatever eden is.
    [[nodiscard]] bool has_too_many_sources() const {
        return evacuation_.code_roots.changed() > max_sources_.load(relaxed);
    }

    /// With the memory's lock held. No barrier sees the references that `visit.immovable` names.
    void track_large(Address object, AllocationOptions options) {
        if (options.immovable) return;
        regions_.track(regions_.layout.region_of(object), Tracking::remembered);
        regions_.large_heads.template mark<Sharing::alone>(object);
    }

    /// The barrier. Only a reference into another region that a pause may need costs a card.
    [[gnu::always_inline]] void after_store(Local& local, const void* field, Address object) {
        if ((to_integer(field) ^ to_integer(object)) < region_bytes ||
            !local.layout.contains(object))
            return;
        if (as_atomic(local.tracking[to_position(local.layout.region_of(object))]).load(relaxed) ==
            Tracking::none)
            return;
        require(local.layout.contains(field),
                "a slot lies outside the heap; slots must lie inside the object that holds them");
        refiner_.record(local.log, local.cards, Cards::card_of(local.layout, field));
    }

    void after_root_store(auto& handle, Address object) {
        if (regions_.tracking_of(object) != Tracking::none) handle.remember();
    }
    void after_weak_cell_store(Address object) { evacuation_.weak_roots.after_store(object); }

    /// The processor with which to register a finalizer. Pauses go through all of their own.
    auto& finalizers_for(Address object) {
        const RegionIndex region = regions_.layout.region_of(object);
        if (regions_.tracking(region) == Tracking::young || regions_.candidate_of(object))
            return young_references();
        if (regions_[region].large_object != nullptr) regions_.track(region, Tracking::none);
        return world_.marking.references;
    }
    auto& young_references() { return evacuation_.state.references; }
    auto& code_roots() { return evacuation_.code_roots; }

    using CodeRoot = typename CodeRoots<Config>::Entry;

    // Refinement, which runs as a stage of its own between cycles.

    [[nodiscard]] bool wants_refinement() const {
        return refiner_.is_due(nursery_.has_candidates.load(relaxed), nursery_.eden_target());
    }
    void begin_refinement() {
        refiner_.begin_round([this] {
            world_.mutators.handshake(Phase::idle, [this](Thread& thread) {
                thread.local.cards = regions_.current_cards().view();
            });
        });
    }
    std::optional<std::size_t> work(Activity /*refinement*/, unsigned worker) {
        const std::optional<std::size_t> cards = refiner_.refine_some(worker);
        refined_.fetch_add(cards.value_or(0), relaxed);
        return cards;
    }

    // In pauses.

    void retire_buffers() {
        allocator_.retire_all();
        world_.mutators.for_each_stopped_thread(
            [this](Thread& thread) { refiner_.gather(thread.local.log); });
    }

    /// A young or mixed collection. `for_marking`, it leaves nothing young.
    CollectionEvent evacuate(bool for_marking) {
        const auto excluded = code_roots().exclude_changes();

        auto& clock = evacuation_.clocks[0];
        for (auto& each : evacuation_.clocks) each.reset();
        clock.start();
        CollectionEvent event{.begin = clock.last(), .used_bytes_before = occupancy().used};
        const std::size_t hot_cards = gather_cards(clock);
        if constexpr (Config::checked) {
            check_coverage(regions_, nursery_.has_candidates.load(relaxed));
        }

        PauseWork work;
        choose_collection_set(for_marking, work);
        clock.lap(Activity::choosing, evacuation_.set.evacuated.size());
        const bool clears_soft = world_.setup.options.soft_policy == SoftPolicy::always_clear;
        const Duration parallel =
            evacuation_.run({.lifetime = clears_soft ? Duration::zero() : Duration::max()});
        evacuation_.cards[0].hot = hot_cards;
        regions_.raise_scan_tops();
        swap_cards();
        learn(work, parallel, world_.setup.os.now() - event.begin);
        plan_eden();
        clock.lap(Activity::freeing, evacuation_.set.evacuated.size());
        event.used_bytes_after = occupancy().used;
        event.evacuation.candidates = old_.candidates.all().size();
        event.evacuation.cards_refined = refined_.exchange(0, relaxed);
        return report_.describe(event);
    }

    [[nodiscard]] bool has_candidates() const { return nursery_.has_candidates.load(relaxed); }
    [[nodiscard]] bool has_young() const { return !regions_.young.empty(); }

    /// By the driver, between cycles or in a pause.
    void drop_candidates() {
        old_.drop_candidates();
        evacuation_.candidate_roots.forget_all();
        nursery_.has_candidates.store(false, relaxed);
        yield_.store(0, relaxed);
    }

    /// A marking starts with nothing young, so that its snapshot has no roots but the usual ones.
    /// The cycle evacuates first; a full collection, which compacts anyway, just calls it all old.
    void before_marking(CollectionKind kind) {
        drop_candidates();
        if (kind != CollectionKind::full) return evacuation_.promote_references();
        gather_cards(evacuation_.clocks[0]);
        for (const RegionIndex region : regions_.young) regions_.make_old(region);
        regions_.forget_cards();
        regions_.young.clear();
        regions_.end_eden();
        spaces_.new_objects.close();
        evacuation_.promote_references();
    }

    void begin_sweep(const SweepOrders& orders) {
        for (auto& copier : evacuation_.copiers) copier.drop_old_buffer();
        live_bytes_ = old_.begin_sweep(orders);
        if (orders.kind == CollectionKind::full)
            return compact(orders.cause == CollectionCause::last_resort);
        old_.choose_candidates(code_roots());
        if (!old_.candidates.empty()) evacuation_.candidate_roots.begin_listing();
    }

    std::size_t sweep_some(unsigned worker) {
        return old_.sweep_one(worker) || evacuation_.candidate_roots.list_some(worker) ? 1 : 0;
    }

    /// By the driver, once the remembered sets are complete.
    void end_sweep() {
        if (!evacuation_.candidate_roots.end_listing()) drop_candidates();
        if (!old_.candidates.empty() && !old_.has_shared_cards()) least_yield_ = 0;
        rank_candidates();
        nursery_.has_candidates.store(!old_.candidates.empty(), relaxed);
    }

    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }

    // For the pacer, which watches the old generation: eden is room for it, less a margin.

    /// No marking is due while the last one's candidates are being collected.
    [[nodiscard]] std::size_t available_bytes() const {
        return nursery_.has_candidates.load(relaxed) ? world_.setup.options.max_bytes
                                                     : room_for_old();
    }
    [[nodiscard]] std::uint64_t pressure() const {
        return promoted_.load(relaxed) + allocator_.born_old_bytes();
    }
    [[nodiscard]] Occupancy occupancy() const {
        return {world_.setup.os.now(), pressure(), room_for_old() + yield_.load(relaxed),
                spaces_.used_bytes(), spaces_.lines.hole_bytes()};
    }

    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocator_.allocated_bytes(); }
    [[nodiscard]] std::size_t table_bytes() const {
        return regions_.table_bytes() + refiner_.table_bytes() + old_.table_bytes() +
               evacuation_.state.references.table_bytes();
    }

private:
    [[nodiscard]] std::size_t room_for_old() const {
        const std::size_t regions = regions_.free_regions() + regions_.eden_regions();
        return (regions - std::min(regions, world_.memory.budget.capacity() / region_bytes / 10)) *
                   region_bytes +
               spaces_.lines.hole_bytes();
    }

    /// Returns how many came from the hot card cache.
    std::size_t gather_cards(auto& clock) {
        retire_buffers();
        regions_.raise_scan_tops();
        clock.lap(Activity::choosing);
        const std::size_t hot = refiner_.take_hot_cards();
        clock.lap(Activity::hot_cards, hot);
        clock.lap(Activity::remset_update, refiner_.take_backlog());
        return hot;
    }

    void swap_cards() {
        regions_.swap_cards();
        world_.mutators.for_each_stopped_thread(
            [this](Thread& thread) { thread.local.cards = regions_.current_cards().view(); });
    }

    void choose_collection_set(bool for_marking, PauseWork& work) {
        const std::size_t eden_bytes = regions_.eden_regions() * region_bytes;
        const InPlace in_place = choose_in_place(work);
        evacuation_.set.add_young(in_place, work);
        evacuation_.state.tenuring_age =
            for_marking || in_place != InPlace::none || has_too_many_sources()
                ? 0
                : tenuring_age(eden_bytes);
        if (in_place == InPlace::all) return regions_.forget_cards();
        // What waits to be polled is about to go, and a mixed pause would have to visit all of it.
        const bool can_wait = eden_bytes != 0 && room_for_old() != 0 &&
                              world_.marking.references.queued() > many_queued;
        if (nursery_.has_candidates.load(relaxed) && !can_wait) {
            auto& budget = world_.memory.budget;
            if (room_for_old() == 0) budget.grow_within_tolerance(budget.capacity() / 16);
            const auto survivors = static_cast<std::size_t>(static_cast<double>(work.evacuated[0]) *
                                                            predictor_.survival());
            const std::size_t free =
                regions_.free_regions() * region_bytes +
                std::min(budget.headroom(), survivors + budget.capacity() / 32);
            // Short of room, the old regions have to make up for what is promoted, goal or no goal.
            const std::size_t wanted = std::max(
                least_yield_, room_for_old() == 0 ? survivors + work.promoted_in_place : 0);
            evacuation_.set.add_old(old_.candidates, predictor_.time_left(eden_bytes), wanted,
                                    free - std::min(free, survivors));
            nursery_.has_candidates.store(!old_.candidates.empty(), relaxed);
        }
        evacuation_.set.add_large();
    }

    /// `all` meets a flood of cards. With no candidates, nothing stays tracked, so none is needed.
    InPlace choose_in_place(PauseWork& work) {
        if (world_.setup.is_stressed()) return InPlace::none;
        if (old_.candidates.empty() && !regions_.young.empty()) {
            const std::size_t cards = regions_.current_cards().estimate_set(
                world_.memory.regions.touched(), [this](RegionIndex region) {
                    return regions_.tracking(region) != Tracking::young;
                });
            if (predictor_.is_flood(cards, regions_.young.size() * region_bytes)) {
                work.dropped_cards = cards;
                return InPlace::all;
            }
        }
        return predictor_.promotes_in_place() ? InPlace::most_of_eden : InPlace::none;
    }

    [[nodiscard]] unsigned tenuring_age(std::size_t eden_bytes) const {
        return world_.setup.is_stressed() ? max_age + 1 : predictor_.tenuring_age(eden_bytes);
    }

    void learn(PauseWork& work, Duration parallel, Duration total) {
        promoted_.fetch_add(report_.measure(work, parallel, total), relaxed);
        predictor_.learn(work);
        max_sources_.store(predictor_.max_sources(), relaxed);
        if (nursery_.has_candidates.load(relaxed) || yield_.load(relaxed) != 0) rank_candidates();
    }

    void rank_candidates() {
        old_.candidates.rank([this](const auto& candidate) {
            return predictor_.old_region_cost(candidate.effort,
                                              regions_.remembered[candidate.region].cards());
        });
        yield_.store(old_.candidates.yield(), relaxed);
        if (old_.has_shared_cards())
            least_yield_ = std::max(least_yield_, yield_.load(relaxed) / few_mixed_pauses);
    }

    /// As large as the goal allows, and as leaves room to copy what is expected to survive.
    void plan_eden() {
        double reclaim_cost = 0;
        if (nursery_.has_candidates.load(relaxed)) {
            reclaim_cost =
                old_.candidates.best().cost / static_cast<double>(old_.candidates.best().yield());
        }
        const std::size_t free =
            regions_.free_regions() - std::min(regions_.free_regions(), nursery_.reserve());
        const auto fits =
            static_cast<std::size_t>(static_cast<double>(free) / (1.5 + predictor_.survival()));
        const std::size_t at_least = std::min(min_eden_bytes, world_.memory.budget.capacity() / 16);
        // Where old regions take long pauses, longer young ones that promote less are worth it.
        const std::size_t wanted =
            least_yield_ != 0
                ? std::max(2 * predictor_.eden_bytes(0), world_.memory.budget.capacity() / 16)
                : predictor_.eden_bytes(reclaim_cost);
        nursery_.begin_eden(std::min(fits, std::max(wanted, at_least) / region_bytes));
    }

    void compact(bool thoroughly) {
        const auto excluded = code_roots().exclude_changes();
        world_.setup.reporter.timed(Phase::sweeping, Activity::compacting, 0, [&] {
            old_.compact(thoroughly);
            return world_.memory.regions.touched();
        });
        code_roots().list_all_anew();
        plan_eden();
    }

    /// Below this the fixed costs of pauses take over, whatever the goal.
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t min_eden_bytes = mib;
    static constexpr std::size_t many_queued = 16384;
    static constexpr std::size_t few_mixed_pauses = 6;

    World<Config>& world_;
    Spaces<Config>& spaces_;
    Allocator<Config>& allocator_;
    Generations<Config> regions_;
    Nursery<Config> nursery_;
    typename Refinement::template Refiner<Config> refiner_;
    OldSpace<Config> old_;
    Evacuation<Config> evacuation_;
    PauseReport<Config> report_;
    Predictor predictor_;
    std::atomic<std::size_t> max_sources_ = predictor_.max_sources();
    std::size_t live_bytes_ = 0;
    std::size_t least_yield_ = 0;         // of each mixed pause
    std::atomic<std::size_t> yield_ = 0;  // of the candidates
    std::atomic<std::uint64_t> promoted_ = 0;
    std::atomic<std::uint64_t> refined_ = 0;
};

}  // namespace tricolor::detail
