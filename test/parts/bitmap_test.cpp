// MarkBitmapT on its own.
#include <atomic>
#include <random>
#include <vector>

#include <tricolor/space/mark_bitmap.hpp>

#include "../support/harness.hpp"

namespace {

using tricolor::Address;
using tricolor::AddressRange;
using tricolor::Sharing;

template <std::size_t Granule>
struct Covered {
    static constexpr std::size_t bits = 1000;  // not a whole number of words

    std::vector<std::byte> memory = std::vector<std::byte>(bits * Granule);
    tricolor::MarkBitmapT<Granule> bitmap{range(0, bits)};

    Address at(std::size_t bit) { return memory.data() + bit * Granule; }
    AddressRange range(std::size_t from, std::size_t to) { return {at(from), at(to)}; }
};

TEST_CASE_TEMPLATE("a bitmap agrees with a vector of bools", Fixture, Covered<8>, Covered<16>,
                   Covered<512>) {
    const std::uint64_t seed = test::seed();
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    Fixture f;
    std::vector<bool> shadow(f.bits);
    for (int round = 0; round < 3000; ++round) {
        const std::size_t from = static_cast<std::size_t>(random() % f.bits);
        const std::size_t to = std::min(f.bits, from + static_cast<std::size_t>(random() % 200));
        const auto begin = shadow.begin() + static_cast<long>(from);
        const auto end = shadow.begin() + static_cast<long>(to);
        const auto found = [&](bool value) {
            return f.at(static_cast<std::size_t>(std::find(begin, end, value) - shadow.begin()));
        };
        const AddressRange range = f.range(from, to);
        REQUIRE(f.bitmap.find_marked(range) == found(true));
        REQUIRE(f.bitmap.find_unmarked(range) == found(false));
        REQUIRE(f.bitmap.count_marked(range) == std::count(begin, end, true));
        REQUIRE(f.bitmap.is_marked(range.begin) == shadow[from]);
        const bool alone = random() % 2 == 0;
        if (round % 3 == 0) {
            REQUIRE((alone ? f.bitmap.template mark<Sharing::alone>(range.begin)
                           : f.bitmap.mark(range.begin)) == !shadow[from]);
            shadow[from] = true;
        } else if (round % 3 == 1) {
            alone ? f.bitmap.template set_range<Sharing::alone>(range) : f.bitmap.set_range(range);
            std::fill(begin, end, true);
        } else {
            alone ? f.bitmap.template clear_range<Sharing::alone>(range)
                  : f.bitmap.clear_range(range);
            std::fill(begin, end, false);
        }
    }
}

TEST_CASE_FIXTURE(Covered<8>, "iterating a bitmap can stop, skip, and meet marks set on the way") {
    for (const std::size_t bit : {0U, 2U, 63U, 64U, 999U}) bitmap.mark(at(bit));
    std::vector<Address> seen;
    SUBCASE("all") {
        CHECK(bitmap.for_each_marked(range(1, bits), [&](Address mark) {
            seen.push_back(mark);
            bitmap.mark(at(3));
        }));
        CHECK(seen == std::vector{at(2), at(3), at(63), at(64), at(999)});
    }
    SUBCASE("stop") {
        CHECK_FALSE(bitmap.for_each_marked(range(0, bits), [&](Address mark) {
            seen.push_back(mark);
            return mark != at(63);
        }));
        CHECK(seen == std::vector{at(0), at(2), at(63)});
    }
    SUBCASE("skip") {
        bitmap.for_each_marked(range(0, bits), [&](Address mark) {
            seen.push_back(mark);
            return std::size_t{17};
        });
        CHECK(seen == std::vector{at(0), at(63), at(999)});
    }
}

TEST_CASE_FIXTURE(Covered<8>, "of threads that race to mark, exactly one wins each bit") {
    for (int round = 0; round < 50; ++round) {
        std::atomic<std::size_t> wins = 0;
        test::on_threads(4, [&](unsigned /*thread*/) {
            for (std::size_t bit = 0; bit < bits; ++bit) wins += bitmap.mark(at(bit)) ? 1 : 0;
        });
        REQUIRE(wins == bits);
        bitmap.clear_range(range(0, bits));
    }
}

TEST_CASE_FIXTURE(Covered<8>, "racing ranges that share words leave each other alone") {
    test::on_threads(4, [&](unsigned thread) {
        const AddressRange own = range(thread * 37UL, (thread + 1) * 37UL);
        std::size_t wrong = 0;
        for (int round = 0; round < 50'000; ++round) {
            bitmap.set_range(own);
            wrong += 37 - bitmap.count_marked(own);
            bitmap.clear_range(own);
            wrong += bitmap.count_marked(own);
        }
        CHECK(wrong == 0);
    });
}

}  // namespace
