// The scan of the card table in a pause.
#pragma once

#include <atomic>
#include <utility>

#include <tricolor/reclaim/paused/old_objects.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor::detail {

/// Remembered sets are first merged into the table, so each card is found once, by whoever claims
/// its block. Nothing else writes this table during the scan: new cards go into the other one.
template <class Config>
class CardScan {
    using Cards = typename Generations<Config>::Cards;
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t block_cards =
        std::min<std::size_t>(1024, Cards::cards_per_region);

public:
    explicit CardScan(Generations<Config>& regions)
        : regions_(regions),
          old_(regions),
          listed_(per_region(regions.layout), regions.world.setup.os),
          next_block_(per_region(regions.layout), Use::sparse, regions.world.setup.os) {}

    /// On any number of workers at once. Returns how many cards the set had.
    std::size_t merge(RegionIndex region) {
        const auto table = regions_.current_cards().view();
        regions_.remembered[region].for_each(
            [&](CardIndex card) { table.set(card, Cards::dirty); });
        return regions_.remembered[region].cards();
    }

    void list_regions() {
        listed_.clear();
        regions_.current_cards().for_each_listed(regions_.world.memory.regions.touched(),
                                                 [this](RegionIndex region) {
                                                     next_block_[listed_.size()] = 0;
                                                     listed_.push_back(region);
                                                 });
        next_to_clear_.store(0, relaxed);
    }

    /// Workers start at different regions. `between_runs()` lets the caller work off what it found.
    template <class Handler, class BetweenRuns>
    void scan(unsigned worker, unsigned workers, Handler& handler, CardCounts& counts,
              BetweenRuns between_runs) {
        // Scattered cards are each a cache miss or three.
        PrefetchRing<AddressRange, 4> fetching;
        WideObject wide;
        const auto take_run = [&](CardIndex first, std::size_t cards) {
            Address begin = Cards::range_of(regions_.layout, first).begin;
            old_.prefetch(begin);
            AddressRange run{begin, begin + cards * card_bytes};
            if (fetching.exchange(run)) scan_run(run, handler, wide, counts, between_runs);
        };
        regions_.current_cards().take_runs(
            [&](auto offer) { claim_blocks(worker, workers, offer); }, take_run);
        while (!fetching.empty())
            scan_run(fetching.take_oldest(), handler, wide, counts, between_runs);
    }

    [[nodiscard]] std::size_t listed() const { return listed_.size(); }

    /// What the scan has not cleaned, on any number of workers. Returns this one's regions.
    std::size_t clear() {
        std::size_t cleaned = 0;
        for (std::size_t i = 0;
             (i = next_to_clear_.fetch_add(regions_per_claim, relaxed)) < listed_.size();) {
            const std::size_t end = std::min(i + regions_per_claim, listed_.size());
            for (; i < end; ++i, ++cleaned) regions_.current_cards().clear(listed_[i]);
        }
        return cleaned;
    }

private:
    /// Each run of cards has `trace` visit all the single fields of its objects again. Once that
    /// has cost a worker as much as the whole object would, it takes the whole, and skips the rest.
    struct WideObject {
        Address object = nullptr;
        std::size_t visits = 0;
        Address traced_whole = nullptr;
    };

    void claim_blocks(unsigned worker, unsigned workers, auto offer) {
        for (std::size_t i = 0; i < listed_.size(); ++i) {
            const std::size_t place = (listed_.size() * worker / workers + i) % listed_.size();
            const RegionIndex region = listed_[place];
            Address bottom = regions_.layout.range_of(region).begin;
            Address top = regions_[region].scan_top;
            if (top == nullptr || regions_.tracking(region) == Tracking::evacuated) continue;
            const std::size_t cards = divide_up(offset_from(bottom, top), card_bytes);
            const auto next = as_atomic(next_block_[place]);
            while (next.load(relaxed) < cards) {
                const std::size_t first = next.fetch_add(block_cards, relaxed);
                if (first >= cards) break;
                offer(Cards::card_in(region, first), std::min(block_cards, cards - first));
            }
        }
    }

    template <class Handler, class BetweenRuns>
    [[gnu::noinline, gnu::flatten]] void scan_run(AddressRange run, Handler& handler,
                                                  WideObject& wide, CardCounts& counts,
                                                  BetweenRuns& between_runs) {
        const auto trace = [&](Address object, AddressRange window) {
            if (object == wide.traced_whole) [[unlikely]] {
                return;
            }
            const std::size_t visits =
                trace_window(regions_.world.setup.objects, object, window, handler);
            if (visits > many_visits) [[unlikely]] {
                weigh(object, visits, wide, handler);
            }
        };
        for (; !run.empty(); run.begin += max_run * card_bytes) {
            const std::size_t cards = std::min(max_run, run.size() / card_bytes);
            const bool scanned = old_.scan({run.begin, run.begin + cards * card_bytes}, trace);
            counts.claimed += cards;
            (scanned ? counts.scanned : counts.skipped) += cards;
            between_runs();
        }
    }

    template <class Handler>
    [[gnu::noinline]] void weigh(Address object, std::size_t visits, WideObject& wide,
                                 Handler& handler) const {
        const auto& objects = regions_.world.setup.objects;
        wide.visits = visits + (std::exchange(wide.object, object) == object ? wide.visits : 0);
        if (wide.visits < objects.size(object) / sizeof(void*)) return;
        trace_window(objects, wide.traced_whole = object, regions_.layout.heap(), handler);
    }

    /// So that one run cannot flood the copy queue.
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t max_run = 8;
    static constexpr std::size_t regions_per_claim = 64;

    Generations<Config>& regions_;
    OldObjects<Config> old_;
    TableList<RegionIndex, typename Config::Os> listed_;
    Table<std::size_t, typename Config::Os> next_block_;  // for each listed region
    std::atomic<std::size_t> next_to_clear_ = 0;
};

}  // namespace tricolor::detail
