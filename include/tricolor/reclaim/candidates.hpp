// The regions that are worth evacuating, in the order in which to do it.
#pragma once

#include <algorithm>
#include <span>

#include <tricolor/base/address.hpp>
#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

template <class Layout, class Os>
class Candidates {
public:
    struct Candidate {
        RegionIndex region;
        std::size_t live_bytes;
        std::size_t effort;  // its live bytes, and as many as would cost what its root sources do
        double cost = 0;     // of evacuating it

        [[nodiscard]] std::size_t yield() const { return Layout::region_bytes - live_bytes; }
    };

    Candidates(const Layout& layout, const Os& os) : list_(per_region(layout), os) {}

    /// `sources` is how many root sources a pause would have to scan for it.
    void offer(RegionIndex region, std::size_t live_bytes, std::size_t sources = 0) {
        if (live_bytes > Layout::region_bytes / 8 * 7) return;
        list_.push_back({region, live_bytes, live_bytes + sources * bytes_per_source});
    }

    void add(RegionIndex region, std::size_t live_bytes) {
        list_.push_back({region, live_bytes, live_bytes});
    }

    /// Keeps the regions that are mostly garbage, and fuller ones for as long as less than
    /// `wanted_free` would be free. Keeps none if all they yield is below `worth_it`.
    void choose(std::size_t free_bytes, std::size_t wanted_free, std::size_t worth_it) {
        sort_by([](const Candidate& candidate) { return static_cast<double>(candidate.effort); });
        std::size_t yield = 0;
        Candidate* first = list_.end();
        for (; first != list_.begin(); --first) {
            const Candidate& next = *std::prev(first);
            if (next.effort > Layout::region_bytes / 2 && free_bytes + yield >= wanted_free) {
                break;
            }
            yield += next.yield();
        }
        if (yield < worth_it) return list_.clear();
        if (first != list_.begin()) list_.end_at(std::copy(first, list_.end(), list_.begin()));
    }

    /// Puts those first that yield the most for what `cost_of(candidate)` says they cost.
    template <class CostOf>
    void rank(CostOf cost_of) {
        for (Candidate& candidate : list_) candidate.cost = cost_of(candidate);
        sort_by([](const Candidate& candidate) {
            return candidate.cost / static_cast<double>(candidate.yield());
        });
    }

    [[nodiscard]] bool empty() const { return list_.empty(); }
    /// The worst first.
    [[nodiscard]] std::span<const Candidate> all() const { return span_of(list_); }
    [[nodiscard]] const Candidate& best() const { return list_.end()[-1]; }
    void drop_best() { list_.end_at(list_.end() - 1); }
    void clear() { list_.clear(); }

    [[nodiscard]] std::size_t yield() const {
        std::size_t sum = 0;
        for (const Candidate& candidate : list_) sum += candidate.yield();
        return sum;
    }

private:
    static constexpr std::size_t bytes_per_source = kib;

    void sort_by(FunctionRef<double(const Candidate&)> badness) {
        std::sort(list_.begin(), list_.end(),
                  [&](const Candidate& a, const Candidate& b) { return badness(a) > badness(b); });
    }

    TableList<Candidate, Os> list_;
};

}  // namespace tricolor::detail
