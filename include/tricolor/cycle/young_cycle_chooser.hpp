// Whether the next cycle is to be young, going by what the last ones cost and freed.
#pragma once

#include <tricolor/base/address.hpp>

namespace tricolor::detail {

enum class NextCycle {
    whole,
    young,
    young_on_trial  ///< it may well free nothing, so it has to leave room for a whole one
};

/// A *series* is a whole cycle and the young ones after it. It goes on while another young cycle
/// makes room more cheaply than the series has on average. If it was hardly cheaper than its whole
/// cycle alone, the heap keeps no ages for some cycles, and for twice as many each time.
class YoungCycleChooser {
public:
    struct Outcome {
        bool was_young;
        double cost;       // the time of all workers, in any unit
        std::size_t room;  // for the program, once what was allocated meanwhile has been judged
        std::size_t most_room;  // that there could be, going by what a whole cycle has marked
    };

    [[nodiscard]] NextCycle next() const {
        if (!is_next_young_) return NextCycle::whole;
        return has_paid_ ? NextCycle::young : NextCycle::young_on_trial;
    }

    /// Whether the next cycle should ready a young one to follow it.
    [[nodiscard]] bool keeps_ages() const { return cycles_without_ages_ == 0; }

    void after(const Outcome& last) {
        const Price price{last.cost, static_cast<double>(last.room) + 1};
        if (!last.was_young) {
            whole_ = series_ = price;
            least_room_ = last.most_room / 2;
            young_cycles_ = 0;
            is_next_young_ = keeps_ages();
            if (!is_next_young_) --cycles_without_ages_;
            return;
        }
        const bool was_cheap = price.per_byte() < series_.per_byte();
        series_ = {series_.cost + price.cost, series_.room + price.room};
        // A whole cycle needs room to run in. And only that finds out which old objects have died.
        is_next_young_ = was_cheap && last.room > least_room_ && ++young_cycles_ < longest_series;
        has_paid_ = series_.per_byte() < whole_.per_byte() * worthwhile;
        if (is_next_young_) return;
        last_rest_ = has_paid_ ? 0 : std::clamp(2 * last_rest_, shortest_rest, longest_rest);
        cycles_without_ages_ = last_rest_;
    }

private:
    struct Price {
        double cost = 0;
        double room = 1;
        [[nodiscard]] double per_byte() const { return cost / room; }
    };

    static constexpr double worthwhile = 0.85;  // the barrier's cost is not measured
    static constexpr unsigned longest_series = 32;
    [[TRICOLOR_HIDDEN]] static constexpr unsigned shortest_rest = 2;
    [[TRICOLOR_HIDDEN]] static constexpr unsigned longest_rest = 16;

    Price whole_;
    Price series_;
    std::size_t least_room_ = 0;
    unsigned young_cycles_ = 0;
    unsigned last_rest_ = 0;
    unsigned cycles_without_ages_ = 0;
    bool is_next_young_ = false;
    bool has_paid_ = false;  // the series so far, or the last one
};

}  // namespace tricolor::detail
