// The parallel work of an evacuating pause: roots, cards, copying and references.
#pragma once

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/plan/code_roots.hpp>
#include <tricolor/reclaim/paused/card_scan.hpp>
#include <tricolor/reclaim/paused/collection_set.hpp>
#include <tricolor/reclaim/paused/copier.hpp>
#include <tricolor/reclaim/paused/pause_clock.hpp>
#include <tricolor/reclaim/paused/pause_weak_roots.hpp>

namespace tricolor::engine {

/// The driver is worker 0, and charges its own steps to that worker's clock.
template <class Config>
class Evacuation {
    using Clock = PauseClock<typename Config::Os>;

public:
    using MakeCopier = std::unique_ptr<Copier<Config>> (*)(CopyState<Config>&, unsigned worker);

    /// Each worker keeps some regions open, so a small heap uses fewer of them.
    Evacuation(Generations<Config>& generations, MakeCopier make_copier)
        : workers(static_cast<unsigned>(std::min<std::size_t>(
              generations.world.setup.pause_workers,
              generations.world.setup.options.max_bytes / Config::Layout::region_bytes / 64 + 1))),
          state(generations, workers),
          set(generations),
          code_roots(generations.world),
          candidate_roots(generations),
          weak_roots(generations, candidate_roots),
          clocks(workers, generations.world.setup.os),
          cards(workers),
          copiers_(workers),
          generations_(generations),
          world_(generations.world),
          scan_(generations) {
        for (unsigned worker = 0; worker < workers; ++worker)
            copiers_[worker] = make_copier(state, worker);
    }

    [[nodiscard]] Copier<Config>& copier(unsigned worker) const { return *copiers_[worker]; }

    /// Evacuates `set`, and updates every reference. Returns the time of the parallel part.
    Duration run(SoftRule soft_rule) {
        prepare(soft_rule);
        const Duration begin = world_.setup.os.now();
        in_parallel([this](unsigned worker) {
            scan_roots(worker);
            promote_in_place(worker);
            scan_cards(worker);
        });
        scan_staying_objects();
        const Duration copied = world_.setup.os.now();
        process_references();
        for (const auto& each : copiers_) each->end_pause();
        on_workers(scan_.listed() > many_regions, [this](unsigned worker) {
            clocks[worker].lap(Activity::card_clearing, scan_.clear());
        });
        // A hash can outlast its object, and what a marking has found dead is not to be read.
        set.dissolve(
            state, [this, marks = world_.marking.completed->snapshot.view()](void* object) {
                ++hashes;
                return marks.is_live(to_address(object)) ? copier(0).survivor(object) : nullptr;
            });
        for (const RegionIndex region : old_regions()) candidate_roots.forget(region);
        promote_references();
        references_time = world_.setup.os.now() - copied;
        return copied - begin;
    }

    /// Hands the marking's processor what no pause can move any more.
    void promote_references() {
        state.references->promote_to(world_.marking.references, [this](void* object) {
            return generations_.tracking_of(object) != Tracking::young &&
                   !generations_.candidate_of(object);
        });
    }

    const unsigned workers;
    CopyState<Config> state;
    CollectionSet<Config> set;
    CodeRoots<Config> code_roots;
    CandidateRoots<Config> candidate_roots;
    PauseWeakRoots<Config> weak_roots;

    FixedArray<Clock> clocks;
    FixedArray<CardCounts> cards;
    std::size_t remembered_cards = 0;
    std::size_t sources = 0;     // that were scanned
    std::size_t hashes = 0;      // that were moved or freed
    Duration references_time{};  // for those and the references

private:
    /// Less work than this is done before another worker could wake.
    static constexpr std::size_t many_regions = 256;

    [[nodiscard]] std::span<const RegionIndex> old_regions() const {
        return span_of(set.evacuated).subspan(set.young_count);
    }

    void on_workers(bool all, FunctionRef<void(unsigned)> job) {
        if (!all) return job(0);
        world_.workers.run([&](unsigned worker) {
            if (worker >= workers) return;
            if (worker != 0) clocks[worker].start();
            job(worker);
        });
        clocks[0].lap(Activity::termination);
    }

    /// Runs `find_work` on the workers, and then has them copy until nothing is left.
    void in_parallel(FunctionRef<void(unsigned)> find_work) {
        next_.store(0, relaxed);
        on_workers(/*all=*/true, [&](unsigned worker) {
            state.queues.enter();
            state.solo_mode.join();
            find_work(worker);
            for (;;) {
                copier(worker).drain();
                state.solo_mode.leave();
                clocks[worker].lap(Activity::object_copy);
                const Termination outcome =
                    state.queues.offer_termination([] { return false; }, [] { return false; });
                clocks[worker].lap(Activity::termination, 1);
                if (outcome != Termination::more_work) return;
                state.solo_mode.join();
            }
        });
    }

    template <class Visit>
    void claim_each(std::span<const RegionIndex> list, Visit visit) {
        for (std::size_t i = 0; (i = next_.fetch_add(1, relaxed)) < list.size();) visit(list[i]);
    }

    void drain_partly(unsigned worker, Activity interrupted) {
        if (!copier(worker).is_deep()) return;
        clocks[worker].lap(interrupted);
        copier(worker).drain_to(Copier<Config>::deep_stack / 4);
        clocks[worker].lap(Activity::object_copy);
    }

    void prepare(SoftRule soft_rule) {
        const auto old = old_regions();
        hashes = 0;
        next_old_.store(0, relaxed);
        if (!old.empty()) world_.marking.references.begin_queued_scan();
        std::atomic<std::size_t> merged = 0;
        for (const RegionIndex region : set.large) merged += scan_.merge(region);
        next_.store(0, relaxed);
        on_workers(old.size() > 8, [&](unsigned worker) {
            std::size_t own = 0;
            claim_each(old, [&](RegionIndex region) { own += scan_.merge(region); });
            merged += own;
            clocks[worker].lap(Activity::remset_update, own);
        });
        remembered_cards = merged;
        scan_.list_regions();
        for (CardCounts& counts : cards) counts = {};
        clocks[0].lap(Activity::remset_update);

        state.queues.reset();
        state.references->begin_discovery(soft_rule);
        for (const auto& each : copiers_) each->begin_pause();
        for (const auto* list : {&set.evacuated, &set.large}) {
            for (const RegionIndex region : *list) code_roots.want_those_of(region);
        }

        world_.mutators.roots.begin_thread_scan();
        world_.mutators.roots.globals.begin_remembered_scan();

        // Any other object may have been found dead, and is not to be sized.
        const auto is_collected = [this](Address object) {
            const Tracking tracking = generations_.tracking_of(object);
            return tracking == Tracking::evacuated || tracking == Tracking::unreached;
        };
        world_.mutators.roots.for_each_pinned(
            [this](Address object) { copier(0).pin(object); },
            [this](auto& visit) { code_roots.visit_wanted(visit); }, is_collected);
        sources = code_roots.begin_scan(/*with_parked=*/true);
        clocks[0].lap(Activity::thread_roots);
    }

    /// Returns whether later pauses have to look at the cell again.
    bool update_root(RootCell& cell, Survivor locate) const {
        if (cell.load() == 0) return false;
        update_or_clear(world_.setup.objects, cell, locate);
        return generations_.tracking_of(world_.mutators.roots.referent_of(cell)) != Tracking::none;
    }

    void scan_roots(unsigned worker) {
        const auto keep = [&own = copier(worker)](void* object) { return own.keep(object); };
        std::uint64_t roots = 0;
        world_.mutators.roots.claim_thread_roots([&](auto scan) {
            roots += relocate_roots(world_.memory.layout.heap(), scan, keep);
            drain_partly(worker, Activity::thread_roots);
        });
        clocks[worker].lap(Activity::thread_roots, roots);

        roots = 0;
        while (const std::size_t cells = world_.mutators.roots.globals.scan_one_remembered(
                   [&](RootCell& cell) { return update_root(cell, keep); })) {
            roots += cells;
            drain_partly(worker, Activity::shared_roots);
        }
        while (state.references->scan_some_queued(keep)) {
        }
        if (!old_regions().empty()) roots += scan_roots_into_old(worker, keep);
        clocks[worker].lap(Activity::shared_roots, roots);

        roots = 0;
        while (const auto values = sources != 0 ? code_roots.scan_one(keep) : std::nullopt) {
            roots += *values;
            drain_partly(worker, Activity::code_roots);
        }
        clocks[worker].lap(Activity::code_roots, roots);
    }

    std::uint64_t scan_roots_into_old(unsigned worker, KeepAlive keep) {
        auto& references = world_.marking.references;
        while (references.scan_some_queued(keep)) {
        }
        std::uint64_t roots = 0;
        for (std::size_t i = 0; (i = next_old_.fetch_add(1, relaxed)) < old_regions().size();) {
            const auto* places = candidate_roots.of(old_regions()[i]);
            if (places == nullptr) continue;
            for (void* cell : places->strong) update_root(*static_cast<RootCell*>(cell), keep);
            for (void* place : places->finalizers) {
                auto& entry = *static_cast<ValueBits*>(place);
                entry = world_.setup.objects.retarget(entry,
                                                      keep(world_.setup.objects.referent(entry)));
            }
            roots += places->strong.size() + places->finalizers.size();
            drain_partly(worker, Activity::shared_roots);
        }
        return roots;
    }

    /// All that such a region holds counts as live, and as a root.
    void promote_in_place(unsigned worker) {
        if (set.promoted.empty()) return;
        std::uint64_t promoted = 0;
        claim_each(span_of(set.promoted), [&](RegionIndex region) {
            copier(worker).adopt(set.used(region));
            drain_partly(worker, Activity::promoting);
            ++promoted;
        });
        clocks[worker].lap(Activity::promoting, promoted);
    }

    void scan_cards(unsigned worker) {
        CardCounts counts;
        const auto trim = [&] { drain_partly(worker, Activity::remset_scan); };
        scan_.scan(worker, workers, [&, &own = copier(worker)](AddressRange run) {
            own.scan_cards(run, counts, trim);
        });
        cards[worker] = counts;
        clocks[worker].lap(Activity::remset_scan, counts.scanned);
    }

    void scan_staying_objects() {
        while (state.needs_rescan.exchange(false, relaxed)) {
            in_parallel([this](unsigned worker) {
                claim_each(span_of(set.evacuated), [&](RegionIndex region) {
                    if (!as_atomic(generations_[region].retained).load(relaxed)) return;
                    state.staying().for_each_marked(set.used(region), [&](Address object) {
                        copier(worker).scan_in_place(object);
                        copier(worker).drain_to(0);
                    });
                });
            });
        }
    }

    void process_references() {
        RefProcessorBase& references = *state.references;
        const auto has_own_work = [this](Activity step) {
            return step != Activity::tracing && weak_roots.begin(step, old_regions());
        };
        while (const std::optional<Activity> next = references.next_step(has_own_work)) {
            const Activity step = *next;
            if (RefProcessorBase::is_callers(step)) {
                clear_weak_roots(step);
                continue;
            }
            clocks[0].lap(Activity::balancing, references.balance(step, workers));
            const auto work = [&](unsigned worker) {
                Copier<Config>& own = copier(worker);
                std::uint64_t items = 0;
                while (const std::size_t done = references.work(
                           step, worker, [&](void* object) { return own.survivor(object); },
                           [&](void* object) { return own.keep(object); })) {
                    items += done;
                }
                clocks[worker].lap(step, items);
            };
            if (step == Activity::reviving) {
                in_parallel(work);
                scan_staying_objects();
            } else {
                on_workers(/*all=*/true, work);
            }
        }
        references.end_discovery();
    }

    void clear_weak_roots(Activity step) {
        // Any thread may destroy a source at any time.
        std::unique_lock lock(world_.mutators.roots.weak_sources.mutex(), std::defer_lock);
        if (step == Activity::weak_tables) lock.lock();
        on_workers(/*all=*/true, [&](unsigned worker) {
            const auto survivor = [&](void* object) { return copier(worker).survivor(object); };
            ReferenceCounts counts;
            clocks[worker].lap(step, step == Activity::weak_roots
                                         ? weak_roots.visit_handles(survivor, counts)
                                         : weak_roots.visit_sources(survivor, counts, lock));
            state.references->count_roots(worker, counts);
        });
    }

    FixedArray<std::unique_ptr<Copier<Config>>> copiers_;
    Generations<Config>& generations_;
    World<Config>& world_;
    CardScan<Config> scan_;
    std::atomic<std::size_t> next_old_ = 0;
    std::atomic<std::size_t> next_ = 0;  // in whichever list is being claimed
};

}  // namespace tricolor::engine
