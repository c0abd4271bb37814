// The weak roots that an evacuating pause has to update or clear.
#pragma once

#include <atomic>
#include <span>

#include <tricolor/reclaim/paused/candidate_roots.hpp>
#include <tricolor/refs/referent.hpp>

namespace tricolor::engine {

/// Any number of workers call the two `visit` functions, and share out the work by claiming.
template <class Config>
class PauseWeakRoots {
public:
    PauseWeakRoots(Generations<Config>& generations, CandidateRoots<Config>& candidate_roots)
        : generations_(generations),
          candidate_roots_(candidate_roots),
          roots_(generations.world.mutators.roots) {}

    /// Returns whether that step has anything to do. `old` are the candidates being evacuated.
    bool begin(Activity step, std::span<const RegionIndex> old) {
        old_ = old;
        next_.store(0, relaxed);
        if (step == Activity::weak_roots) {
            if (!roots_.weak_globals.in_use()) return false;
            roots_.weak_globals.begin_remembered_scan();
            return true;
        }
        return (roots_.has_recent_weak_cells.exchange(false, relaxed) || !old.empty()) &&
               roots_.weak_sources.size() != 0;
    }

    /// These two return how many cells they have looked at.
    std::uint64_t visit_handles(Survivor survivor, ReferenceCounts& counts) {
        const auto visit = [&](RootCell& cell) { return update(cell, survivor, counts); };
        while (roots_.weak_globals.scan_one_remembered(visit) != 0) {
        }
        for (std::size_t i = 0; (i = next_.fetch_add(1, relaxed)) < old_.size();) {
            if (const auto* places = candidate_roots_.of(old_[i])) {
                for (void* cell : places->weak) visit(*static_cast<RootCell*>(cell));
            }
        }
        return counts.discovered;
    }

    /// The driver holds the sources' mutex meanwhile.
    std::uint64_t visit_sources(Survivor survivor, ReferenceCounts& counts,
                                const std::unique_lock<std::mutex>& held) {
        std::uint64_t visited = 0;
        const auto keeps = [&](RootCell& cell) {
            const std::uint64_t cleared = counts.cleared;
            ++visited;
            if (update(cell, survivor, counts)) roots_.note_recent_weak_cell();
            return counts.cleared == cleared;
        };
        const auto is_recent = [this](const RootCell& cell) { return is_tracked(cell); };
        roots_.weak_sources.scan_claimed(
            WeakTracer{.visit = keeps, .is_recent = is_recent, .evacuated = old_}, next_, held);
        return visited;
    }

private:
    [[nodiscard]] bool is_tracked(const RootCell& cell) const {
        return generations_.tracking_of(roots_.referent_of(cell)) != Tracking::none;
    }

    /// Returns whether later pauses have to look at the cell again.
    bool update(RootCell& cell, Survivor survivor, ReferenceCounts& counts) const {
        if (!is_tracked(cell)) return false;
        ++counts.discovered;
        if (update_or_clear(generations_.world.setup.objects, cell, survivor)) ++counts.cleared;
        return is_tracked(cell);
    }

    Generations<Config>& generations_;
    CandidateRoots<Config>& candidate_roots_;
    RootSet<Config>& roots_;
    std::span<const RegionIndex> old_;
    std::atomic<std::size_t> next_ = 0;
};

}  // namespace tricolor::engine
