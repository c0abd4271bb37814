// The weak roots that an evacuating pause has to update or clear.
#pragma once

#include <atomic>
#include <span>

#include <tricolor/reclaim/paused/candidate_roots.hpp>

namespace tricolor::detail {

/// Any number of workers call the two `visit` functions, and share out the work by claiming.
template <class Config>
class PauseWeakRoots {
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;

public:
    PauseWeakRoots(Generations<Config>& regions, CandidateRoots<Config>& candidate_roots)
        : regions_(regions),
          candidate_roots_(candidate_roots),
          roots_(regions.world.mutators.roots) {}

    /// For a mutator that has stored into a cell of a weak root source.
    void after_store(Address object) {
        if (regions_.tracking_of(object) != Tracking::none) note_recent_cell();
    }

    /// Returns whether that step has anything to do. `old` are the candidates being evacuated.
    bool begin(Activity step, std::span<const RegionIndex> old) {
        old_ = old;
        next_.store(0, relaxed);
        if (step == Activity::weak_roots) {
            if (!roots_.weak_globals.in_use()) return false;
            roots_.weak_globals.begin_remembered_scan();
            return true;
        }
        return (has_recent_cells_.exchange(false, relaxed) || !old.empty()) &&
               roots_.weak_sources.size() != 0;
    }

    /// These two return how many cells they have looked at.
    std::uint64_t visit_handles(Survivor survivor, ReferenceCounts& counts) {
        const auto visit = [&](Cell<Value>& cell) { return update(cell, survivor, counts); };
        while (roots_.weak_globals.scan_one_remembered(visit) != 0) {
        }
        for (std::size_t i = 0; (i = next_.fetch_add(1, relaxed)) < old_.size();) {
            if (const auto* places = candidate_roots_.of(old_[i])) {
                for (Cell<Value>* cell : places->weak) visit(*cell);
            }
        }
        return counts.discovered;
    }

    /// The driver holds the sources' mutex meanwhile.
    std::uint64_t visit_sources(Survivor survivor, ReferenceCounts& counts) {
        std::uint64_t visited = 0;
        const auto keeps = [&](Cell<Value>& cell) {
            const std::uint64_t cleared = counts.cleared;
            ++visited;
            if (update(cell, survivor, counts)) note_recent_cell();
            return counts.cleared == cleared;
        };
        const auto is_recent = [this](const Cell<Value>& cell) { return is_tracked(cell); };
        Inside<WeakRootVisitor<Encoding>> visitor(keeps, is_recent);
        visitor.set_candidates({.evacuated = old_});
        roots_.weak_sources.scan_claimed(visitor, next_);
        return visited;
    }

private:
    void note_recent_cell() {
        if (!has_recent_cells_.load(relaxed)) has_recent_cells_.store(true, relaxed);
    }

    [[nodiscard]] bool is_tracked(const Cell<Value>& cell) const {
        return regions_.tracking_of(address_of<Encoding>(cell.load())) != Tracking::none;
    }

    /// Returns whether later pauses have to look at the cell again.
    bool update(Cell<Value>& cell, Survivor survivor, ReferenceCounts& counts) const {
        if (!is_tracked(cell)) return false;
        ++counts.discovered;
        if (update_or_clear<Encoding>(WholeValues<Encoding>{}, cell, survivor)) ++counts.cleared;
        return is_tracked(cell);
    }

    Generations<Config>& regions_;
    CandidateRoots<Config>& candidate_roots_;
    typename Config::Roots& roots_;
    std::span<const RegionIndex> old_;
    std::atomic<std::size_t> next_ = 0;
    /// Some cell of a weak root source may hold an object that a young pause can move or free.
    std::atomic<bool> has_recent_cells_ = false;
};

}  // namespace tricolor::detail
