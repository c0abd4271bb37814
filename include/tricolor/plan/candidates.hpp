// The regions that are worth evacuating, in the order in which to do it.
#pragma once

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/observe/log_line.hpp>
#include <tricolor/plan/region_choice.hpp>

namespace tricolor::engine {

/// Scanning a root source costs about as much as copying this.
inline constexpr std::size_t bytes_per_source = kib;

/// It leaves both to `Parts::RegionChoice`.
template <class Config>
class Candidates {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    Candidates(const typename Config::Layout& layout, const typename Config::Os& os)
        : list_(per_region(layout), os) {}

    /// `sources` is how many root sources a pause would have to scan for it.
    void offer(RegionIndex region, std::size_t live_bytes, std::size_t sources = 0) {
        const EvacuationCandidate candidate = describe(region, live_bytes, sources);
        if (candidate.garbage_bytes != 0 && choice_.priority(candidate) > 0)
            list_.push_back(candidate);
    }
    /// Whatever the policy says.
    void add(RegionIndex region, std::size_t live_bytes) {
        list_.push_back(describe(region, live_bytes, 0));
    }

    /// Keeps those of the offered regions that the policy chooses.
    void choose(const EvacuationGoal& goal) {
        sort();
        list_.end_at(list_.begin() +
                     std::min<std::size_t>(choice_.choose(all(), goal), list_.size()));
    }

    /// Puts them in order again, by new costs.
    void rank(FunctionRef<double(const EvacuationCandidate&)> cost_of) {
        for (std::size_t i = taken_; i < list_.size(); ++i) list_[i].cost = cost_of(list_[i]);
        sort();
    }

    [[nodiscard]] bool empty() const { return taken_ == list_.size(); }
    /// The best first.
    [[nodiscard]] std::span<const EvacuationCandidate> all() const {
        return {list_.data() + taken_, list_.size() - taken_};
    }
    [[nodiscard]] const EvacuationCandidate& best() const { return list_[taken_]; }
    void drop_best() { ++taken_; }
    void clear() { list_.clear(), taken_ = 0; }

    [[nodiscard]] std::size_t garbage_bytes() const {
        std::size_t sum = 0;
        for (const EvacuationCandidate& candidate : all()) sum += candidate.garbage_bytes;
        return sum;
    }

private:
    static EvacuationCandidate describe(RegionIndex region, std::size_t live_bytes,
                                        std::size_t sources) {
        return {region, live_bytes, region_bytes - std::min(live_bytes, std::size_t{region_bytes}),
                sources, static_cast<double>(live_bytes + sources * bytes_per_source)};
    }

    /// Unlike `std::sort`, heapsort stays in bounds whatever the policy answers, even at random.
    void sort() {
        const auto goes_first = [this](const EvacuationCandidate& a, const EvacuationCandidate& b) {
            return choice_.priority(a) > choice_.priority(b);
        };
        std::make_heap(list_.begin() + taken_, list_.end(), goes_first);
        std::sort_heap(list_.begin() + taken_, list_.end(), goes_first);
    }

    [[TRICOLOR_OVERLAPS]] typename Config::RegionChoice choice_;
    TableList<EvacuationCandidate, typename Config::Os> list_;
    std::size_t taken_ = 0;
};

}  // namespace tricolor::engine
