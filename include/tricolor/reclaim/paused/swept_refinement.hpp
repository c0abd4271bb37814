// Refinement with two card tables: mutators write one while workers sweep the other.
#pragma once

#include <atomic>

#include <tricolor/plan/card_barriers.hpp>
#include <tricolor/reclaim/paused/card_refiner.hpp>

namespace tricolor {

namespace engine {

template <class Config>
class SweptRefiner {
    using Barrier = CardBarrier::Local<Config>;
    using Cards = typename Generations<Config>::Cards;

public:
    explicit SweptRefiner(Generations<Config>& generations) : generations_(generations) {}

    static void attach(Barrier& /*barrier*/) {}
    static void gather(Barrier& /*barrier*/) {}

    /// Without candidates, a dirty card points to a young object and has to wait for the pause.
    [[nodiscard]] bool is_due(bool has_candidates, std::size_t eden_target) const {
        return has_candidates && generations_.eden_regions() >= last_round_at_.load(relaxed) +
                                                                    eden_target / rounds_per_pause +
                                                                    1;
    }

    /// By the driver. `synchronize()` has every mutator take up the current table.
    void begin_round(FunctionRef<void()> synchronize) {
        last_round_at_.store(generations_.eden_regions(), relaxed);
        generations_.swap_cards();
        synchronize();
        const std::lock_guard lock(generations_.world.memory.mutex);
        end_ = generations_.world.memory.regions.touched();
        next_.store(0, relaxed);
    }

    /// Sweeps some regions. Returns how many cards it refined, or nothing if none was left.
    std::optional<std::size_t> refine_some() {
        Cards& swept = generations_.other_cards();
        const auto current = generations_.current_cards().view();
        CardRefiner<Config> refiner(generations_);
        std::size_t claimed = 0;
        std::size_t taken = 0;
        std::size_t refined = 0;
        const auto next_region = [&]() -> std::optional<RegionIndex> {
            if (claimed == regions_per_step || taken >= cards_per_step) return std::nullopt;
            const std::optional<RegionIndex> region = claim(swept);
            if (region) ++claimed;
            return region;
        };
        const auto refine = [&](CardIndex card) {
            ++refined;
            if (refiner.refine(card)) current.set(card, Cards::awaited);
        };
        PrefetchRing<CardIndex, 8> fetching;
        swept.take_cards(next_region, [&](CardIndex card) {
            ++taken;
            if (swept.view()[card].load(relaxed) != Cards::dirty) {
                return current.set(card, Cards::awaited);
            }
            refiner.prefetch(card);
            if (fetching.exchange(card)) refine(card);
        });
        while (!fetching.empty()) refine(fetching.take_oldest());
        return claimed != 0 ? std::optional(refined) : std::nullopt;
    }

    // In a pause, each leaves cards in the current table, listed, and returns how many.

    static std::size_t take_hot_cards() { return 0; }

    /// What an interrupted round has not swept.
    std::size_t take_backlog() {
        last_round_at_.store(0, relaxed);
        Cards& unswept = generations_.other_cards();
        const auto current = generations_.current_cards().view();
        std::size_t merged = 0;
        unswept.take_cards([&] { return claim(unswept); },
                           [&](CardIndex card) {
                               current.set(card, Cards::dirty);
                               ++merged;
                           });
        return merged;
    }

    static std::size_t table_bytes() { return 0; }

private:
    static constexpr std::size_t rounds_per_pause = 3;
    /// A step is long enough for prefetching to work, and short enough for a pause to wait for.
    static constexpr std::size_t regions_per_step = 64;
    static constexpr std::size_t cards_per_step = 256;

    std::optional<RegionIndex> claim(const Cards& table) {
        for (std::size_t i = 0; (i = next_.fetch_add(1, relaxed)) < end_;) {
            if (table.is_listed(RegionIndex{i})) return RegionIndex{i};
        }
        return std::nullopt;
    }

    Generations<Config>& generations_;
    std::atomic<std::size_t> last_round_at_ = 0;  // the size of eden then
    std::atomic<std::size_t> next_ = 0;
    std::size_t end_ = 0;
};

}  // namespace engine

/// The barrier has no fence and no queue. The handshake that swaps the tables publishes the stores.
struct SweptRefinement {
    using Barrier = engine::CardBarrier;
    template <class Config>
    using Refiner = engine::SweptRefiner<Config>;
};

}  // namespace tricolor
