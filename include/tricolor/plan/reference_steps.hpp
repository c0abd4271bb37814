// The steps that settle references once the live objects are known: those of a processor, and weak
// roots.
#pragma once

#include <tricolor/plan/plan.hpp>

namespace tricolor::engine {

template <class Config>
class ReferenceSteps {
public:
    explicit ReferenceSteps(World<Config>& world)
        : world_(world), references_(world.marking.references), roots_(world.mutators.roots) {}

    [[nodiscard]] bool has_work() const {
        return references_.has_work() || roots_.weak_globals.in_use() ||
               roots_.weak_sources.size() != 0;
    }

    /// For the driver: the next step that has work, if any. `Activity::tracing` is the caller's.
    std::optional<Activity> next(unsigned workers, FunctionRef<bool()> has_tracing_work) {
        const std::optional<Activity> step = references_.next_step([&](Activity own) {
            if (own == Activity::tracing) return has_tracing_work();
            if (own == Activity::weak_roots)
                return roots_.weak_globals.begin_scan(), roots_.weak_globals.has_unscanned();
            return roots_.weak_sources.begin_scan(), roots_.weak_sources.has_unscanned();
        });
        if (step && !RefProcessorBase::is_callers(*step)) {
            world_.setup.reporter.timed(Phase::references, Activity::balancing, 0,
                                        [&] { return references_.balance(*step, workers); });
        }
        return step;
    }

    /// On any worker. Only `Activity::reviving` calls `keep_alive`.
    WorkDone work(Activity step, unsigned worker, Survivor survivor, KeepAlive keep_alive) {
        if (RefProcessorBase::is_callers(step)) return clear_weak_roots(step, worker, survivor);
        const std::size_t entries = references_.work(step, worker, survivor, keep_alive);
        return entries != 0 ? WorkDone(entries) : std::nullopt;
    }

private:
    WorkDone clear_weak_roots(Activity step, unsigned worker, Survivor survivor) {
        ReferenceCounts counts;
        const auto counted = [&](void* object) { return ++counts.discovered, survivor(object); };
        const auto keeps = [&](RootCell& cell) {
            const bool cleared =
                cell.load() != 0 && update_or_clear(world_.setup.objects, cell, counted);
            counts.cleared += cleared ? 1 : 0;
            return !cleared;
        };
        const bool found =
            step == Activity::weak_roots
                ? roots_.weak_globals.scan_one([&](RootCell& cell) { keeps(cell); }) != 0
                : roots_.weak_sources.scan_one(WeakTracer{keeps});
        references_.count_roots(worker, counts);
        return found ? WorkDone(counts.discovered) : std::nullopt;
    }

    World<Config>& world_;
    RefProcessorBase& references_;
    RootSet<Config>& roots_;
};

}  // namespace tricolor::engine
