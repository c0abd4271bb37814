// The scan of the card table in a pause.
#pragma once

#include <atomic>

#include <tricolor/reclaim/paused/old_objects.hpp>

namespace tricolor::engine {

/// Remembered sets are first merged into the table, so each card is found once, by whoever claims
/// its block. Nothing else writes this table during the scan: new cards go into the other one.
template <class Config>
class CardScan {
    using Cards = typename Generations<Config>::Cards;
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t block_cards =
        std::min<std::size_t>(1024, Cards::cards_per_region);

public:
    explicit CardScan(Generations<Config>& generations)
        : generations_(generations),
          old_(generations),
          listed_(per_region(generations.layout), generations.world.setup.os),
          next_block_(per_region(generations.layout), Use::sparse, generations.world.setup.os) {}

    /// On any number of workers at once. Returns how many cards the set had.
    std::size_t merge(RegionIndex region) {
        const auto table = generations_.current_cards().view();
        generations_.remembered[region].for_each(
            [&](CardIndex card) { table.set(card, Cards::dirty); });
        return generations_.remembered[region].cards();
    }

    void list_regions() {
        listed_.clear();
        generations_.current_cards().for_each_listed(generations_.world.memory.regions.touched(),
                                                     [this](RegionIndex region) {
                                                         next_block_[listed_.size()] = 0;
                                                         listed_.push_back(region);
                                                     });
        next_to_clear_.store(0, relaxed);
    }

    /// Calls `scan_run(cards)` for each run of set cards. Workers start at different regions.
    void scan(unsigned worker, unsigned workers, FunctionRef<void(AddressRange)> scan_run) {
        // Scattered cards are each a cache miss or three.
        PrefetchRing<AddressRange, 4> fetching;
        const auto take_run = [&](CardIndex first, std::size_t cards) {
            Address begin = Cards::range_of(generations_.layout, first).begin;
            old_.prefetch(begin);
            AddressRange run{begin, begin + cards * card_bytes};
            if (fetching.exchange(run)) scan_run(run);
        };
        generations_.current_cards().take_runs(
            [&](auto offer) { claim_blocks(worker, workers, offer); }, take_run);
        while (!fetching.empty()) scan_run(fetching.take_oldest());
    }

    [[nodiscard]] std::size_t listed() const { return listed_.size(); }

    /// What the scan has not cleaned, on any number of workers. Returns this one's regions.
    std::size_t clear() {
        std::size_t cleaned = 0;
        for (std::size_t i = 0;
             (i = next_to_clear_.fetch_add(regions_per_claim, relaxed)) < listed_.size();) {
            const std::size_t end = std::min(i + regions_per_claim, listed_.size());
            for (; i < end; ++i, ++cleaned) generations_.current_cards().clear(listed_[i]);
        }
        return cleaned;
    }

private:
    void claim_blocks(unsigned worker, unsigned workers, auto offer) {
        for (std::size_t i = 0; i < listed_.size(); ++i) {
            const std::size_t place = (listed_.size() * worker / workers + i) % listed_.size();
            const RegionIndex region = listed_[place];
            Address bottom = generations_.layout.range_of(region).begin;
            Address top = generations_[region].scan_top;
            if (top == nullptr || generations_.tracking(region) == Tracking::evacuated) continue;
            const std::size_t cards = divide_up(offset_from(bottom, top), card_bytes);
            const auto next = as_atomic(next_block_[place]);
            while (next.load(relaxed) < cards) {
                const std::size_t first = next.fetch_add(block_cards, relaxed);
                if (first >= cards) break;
                offer(Cards::card_in(region, first), std::min(block_cards, cards - first));
            }
        }
    }

    static constexpr std::size_t regions_per_claim = 64;

    Generations<Config>& generations_;
    OldObjects<Config> old_;
    TableList<RegionIndex, typename Config::Os> listed_;
    Table<std::size_t, typename Config::Os> next_block_;  // for each listed region
    std::atomic<std::size_t> next_to_clear_ = 0;
};

}  // namespace tricolor::engine
