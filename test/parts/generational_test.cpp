// The region table, remembered sets and the pause predictor on their own.
#include <barrier>
#include <random>
#include <set>
#include <thread>

#include <tricolor/reclaim/paused/predictor.hpp>
#include <tricolor/reclaim/paused/remembered_set.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/space/region_table.hpp>

#include "../support/harness.hpp"
#include "../support/test_os.hpp"

namespace {

using namespace std::chrono_literals;
using tricolor::detail::CardIndex;
using tricolor::detail::PauseWork;
using tricolor::detail::Predictor;

TEST_CASE("regions whose tops two workers raise at once are all found to have grown") {
    using namespace tricolor;
    using namespace tricolor::engine;
    struct Budget {
        using Layout = RegionLayout<4096>;
        [[nodiscard]] Layout layout() const { return Layout({begin, begin + 64 * 4096}); }
        Address begin = from_integer(1 << 20);  // never touched
    } budget;
    RegionTable<Budget, tricolor::SystemOs> regions(budget, false, {});
    for (std::size_t i = 0; i < 64; ++i) regions.occupy(RegionIndex{i}, RegionKind::movable);

    constexpr std::size_t rounds = 20'000;
    std::size_t grown = 0;
    std::barrier between_rounds(2,
                                [&]() noexcept { regions.take_grown([&](auto...) { ++grown; }); });
    const auto raise_every_other = [&](std::size_t first) {
        for (std::size_t round = 0; round < rounds; ++round, between_rounds.arrive_and_wait()) {
            for (std::size_t i = first; i < 64; i += 2)
                regions.raise_top(RegionIndex{i}, budget.begin + i * 4096 + 8);
        }
    };
    std::thread other(raise_every_other, 1);
    raise_every_other(0);
    other.join();
    CHECK(grown == 64 * rounds);
}

struct Remembered {
    static constexpr std::size_t per_region = 512;
    using Set = tricolor::detail::RememberedSet<per_region, test::TestOs>;

    test::OsControl os;
    Set::Memory memory{1 << 20, test::TestOs(os)};
    Set set;
    std::set<CardIndex> added;

    ~Remembered() {
        set.clear(memory);
        CHECK(memory.used() == 0);
    }

    void add(std::size_t region, std::size_t cards) {
        for (std::size_t i = 0; i < 2 * cards; ++i) {
            const CardIndex card{region * per_region + i % cards * 7 % per_region};
            set.add(card, memory);
            added.insert(card);
        }
    }

    std::set<CardIndex> held() const {
        std::set<CardIndex> cards;
        set.for_each([&](CardIndex card) { cards.insert(card); });
        CHECK(cards.size() == set.cards());
        return cards;
    }
};

TEST_CASE_FIXTURE(Remembered, "a remembered set is a list, then a bitmap, then a whole region") {
    for (std::size_t region = 0; region < 100; ++region) add(region * 3, 4);
    CHECK(os.records == 1);
    add(0, 300);
    CHECK(os.records == 2);
    CHECK(held() == added);
    add(0, 400);
    CHECK(os.records == 1);
    CHECK(held().size() == 99UL * 4 + per_region);
    CHECK(set.is_complete());
}

TEST_CASE_FIXTURE(
    Remembered, "a remembered set that is refused memory coarsens, or says that it is incomplete") {
    add(1, 1);
    os.records_left = 0;
    add(1, 10);
    CHECK(std::ranges::includes(held(), added));
    CHECK(set.is_complete());
    for (std::size_t region = 2; region < 10; ++region) add(region, 1);
    CHECK_FALSE(set.is_complete());
}

TEST_CASE("the card table gives each set card once, at any density, and is then clean") {
    using Layout = tricolor::RegionLayout<64 * tricolor::detail::kib>;
    using Cards = tricolor::detail::CardTable<Layout, tricolor::SystemOs>;
    constexpr std::size_t regions = 70;
    constexpr std::size_t all = regions * Cards::cards_per_region;
    tricolor::Address const begin = tricolor::detail::from_integer(1UL << 32);
    Cards table(Layout({begin, begin + regions * Layout::region_bytes}), {});
    std::mt19937 random(1);
    for (const std::size_t stores : {20UL, all / 2, all * 8}) {
        std::set<CardIndex> set{CardIndex{0}, CardIndex{63}, CardIndex{64}, CardIndex{all - 1}};
        for (std::size_t i = 0; i < stores; ++i) set.insert(CardIndex{random() % all});
        for (const CardIndex card : set)
            table.view().set(card, random() % 2 == 0 ? Cards::dirty : Cards::awaited);

        std::vector<tricolor::RegionIndex> listed;
        table.for_each_listed(regions,
                              [&](tricolor::RegionIndex region) { listed.push_back(region); });
        const std::size_t estimate =
            table.estimate_set(regions, [](auto /*region*/) { return true; });
        CHECK(std::max(estimate, set.size()) - std::min(estimate, set.size()) < all / 10);

        std::vector<CardIndex> taken;
        table.take_cards(
            [&, next = listed.begin()]() mutable {
                return next != listed.end() ? std::optional(*next++) : std::nullopt;
            },
            [&](CardIndex card) { taken.push_back(card); });
        CHECK(std::ranges::equal(taken, set));
        CHECK(std::ranges::none_of(set, [&](CardIndex card) {
            return table.view()[card] != Cards::clean || table.is_listed(card);
        }));
    }
}

/// Pauses on a machine that copies a byte in 2 ns, of which a share of eden survives.
tricolor::Duration settle(Predictor& predictor, double survival) {
    PauseWork work;
    for (int pause = 0; pause < 40; ++pause) {
        work.evacuated[0] = predictor.eden_bytes(0);
        work.survived[0] =
            static_cast<std::size_t>(static_cast<double>(work.evacuated[0]) * survival);
        work.copying = 2ns * work.survived[0];
        work.total = work.copying + 500us;
        predictor.learn(work);
    }
    return work.total;
}

TEST_CASE("the predictor sizes eden so that pauses end well within the goal") {
    for (const tricolor::Duration goal : {2ms, 10ms, 50ms}) {
        Predictor predictor(goal);
        for (const double survival : {0.8, 0.3, 0.6}) {
            const tricolor::Duration pause = settle(predictor, survival);
            CHECK(pause <= goal * 0.72);
            CHECK(pause >= goal * 0.63);
        }
        CHECK(predictor.eden_bytes(/*reclaim_cost=*/5) < predictor.eden_bytes(0) / 2);
    }
}

TEST_CASE("cards are a flood only while they are a surprise, and dearer than promoting") {
    constexpr std::size_t eden = 4 << 20;
    constexpr std::size_t cards = 100'000;
    Predictor predictor(10ms);
    CHECK(predictor.is_flood(cards, eden));
    CHECK_FALSE(predictor.is_flood(cards / 20, eden / 20));
    CHECK_FALSE(predictor.is_flood(cards, eden * 8));
    predictor.learn({.promoted_in_place = eden, .dropped_cards = cards});
    CHECK_FALSE(predictor.is_flood(cards, eden));
}

TEST_CASE("survivors age only while few of them survive") {
    Predictor predictor(10ms);
    settle(predictor, 0.001);
    CHECK(predictor.tenuring_age(predictor.eden_bytes(0)) == tricolor::detail::max_age);
    CHECK_FALSE(predictor.promotes_in_place());
    settle(predictor, 0.95);
    CHECK(predictor.tenuring_age(predictor.eden_bytes(0)) == 0);
    CHECK(predictor.promotes_in_place());
}

}  // namespace
