// The region table, cards and remembered sets on their own.
#include <atomic>
#include <random>
#include <set>
#include <thread>

#include <tricolor/reclaim/paused/remembered_sets.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/space/region_table.hpp>

#include "../support/harness.hpp"
#include "../support/test_os.hpp"

namespace {

using tricolor::detail::CardIndex;

TEST_CASE("regions whose tops two workers raise at once are all found to have grown") {
    using namespace tricolor;
    using namespace tricolor::engine;
    struct Budget {
        using Layout = RegionLayout<4096>;
        [[nodiscard]] Layout layout() const {
            return Layout({begin, begin + std::size_t{64} * 4096});
        }
        Address begin = from_integer(1 << 20);  // never touched
    } budget;
    RegionTable<Budget, tricolor::SystemOs> regions(budget, false, {});
    for (std::size_t i = 0; i < 64; ++i) regions.occupy(RegionIndex{i}, RegionKind::movable);

    constexpr std::size_t rounds = 20'000;
    std::size_t grown = 0;
    // With MinGW-w64, the `std::barrier` of g++ 12 can leave both threads asleep.
    std::atomic<std::size_t> arrivals = 0;
    std::atomic<std::size_t> finished = 0;
    const auto finish = [&](std::size_t round) {
        if (arrivals.fetch_add(1) % 2 == 1) {
            regions.take_grown([&](auto...) { ++grown; });
            ++finished;
        }
        for (Backoff backoff; finished == round;) backoff.wait();
    };
    const auto raise_every_other = [&](std::size_t first) {
        for (std::size_t round = 0; round < rounds; finish(round++)) {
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
    std::set<CardIndex> refused;

    ~Remembered() {
        set.clear(memory);
        CHECK(memory.used() == 0);
    }

    void add(std::size_t region, std::size_t cards) {
        for (std::size_t i = 0; i < 2 * cards; ++i) {
            const CardIndex card{region * per_region + i % cards * 7 % per_region};
            (set.add(card, memory) ? added : refused).insert(card);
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
    CHECK(refused.empty());
}

TEST_CASE_FIXTURE(Remembered, "a remembered set that is refused memory says which cards it lacks") {
    add(1, 1);
    os.records_left = 0;
    add(1, 10);
    for (std::size_t region = 2; region < 10; ++region) add(region, 1);
    CHECK(held() == added);
    CHECK(added.size() == 4 + 2);
    CHECK(refused.size() == 6 + 6);
}

TEST_CASE("the card table gives each set card once, at any density, and is then clean") {
    using Layout = tricolor::RegionLayout<64 * tricolor::detail::kib>;
    using Cards = tricolor::detail::CardTable<Layout, tricolor::SystemOs>;
    constexpr std::size_t regions = 70;
    constexpr std::size_t all = regions * Cards::cards_per_region;
    tricolor::Address const begin = tricolor::detail::from_integer(std::uintptr_t{1} << 30);
    Cards table(Layout({begin, begin + regions * Layout::region_bytes}), {});
    std::mt19937 random(1);
    for (const std::size_t stores : {std::size_t{20}, all / 2, all * 8}) {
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

TEST_CASE(
    "a card that points into many regions stands, and so does one that a set has no memory for") {
    using Layout = tricolor::RegionLayout<64 * tricolor::detail::kib>;
    using Cards = tricolor::detail::CardTable<Layout, test::TestOs>;
    using Sets = tricolor::detail::RememberedSets<Layout, test::TestOs>;
    using tricolor::RegionIndex;
    tricolor::Address const begin = tricolor::detail::from_integer(std::uintptr_t{1} << 30);
    const Layout layout({begin, begin + 16 * Layout::region_bytes});
    test::OsControl os;
    const Cards table(layout, test::TestOs(os));
    Sets sets(layout, 1 << 20, test::TestOs(os));
    const auto point = [&](CardIndex card, std::size_t first, std::size_t targets) {
        Sets::Writer writer(sets);
        writer.begin(table.view());
        for (std::size_t i = 0; i < 2 * targets; ++i)
            writer.add(RegionIndex{first + i % targets}, card);
        writer.flush();
        return table.view()[card] == Cards::awaited && table.is_listed(card);
    };
    CHECK_FALSE(point(CardIndex{1}, 1, 3));
    CHECK(point(CardIndex{2}, 1, 4));
    CHECK(sets[RegionIndex{1}].cards() == 1);
    os.records_left = 0;
    CHECK(point(CardIndex{3}, 9, 1));
    CHECK(sets.take_standing_cards() == 2);
}

}  // namespace
