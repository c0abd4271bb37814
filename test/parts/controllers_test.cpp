// What sizes pauses and chooses cycles, on its own against made-up and recorded loads.
#include <cmath>
#include <functional>
#include <string>

#include <tricolor/cycle/young_cycle_chooser.hpp>
#include <tricolor/reclaim/paused/predictor.hpp>

#include "../support/harness.hpp"

namespace {

using namespace std::chrono_literals;
using tricolor::Duration;
using tricolor::detail::mib;
using tricolor::detail::NextCycle;
using tricolor::detail::PauseWork;
using tricolor::detail::Predictor;
using tricolor::detail::YoungCycleChooser;

/// A program on a machine that copies a byte in 2 ns.
struct Load {
    /// The share of objects that is still alive after so many more bytes have been allocated.
    std::function<double(double)> alive;
    double ns_per_byte = 4;  // of the program's own time
    Duration unexplained{};  // which the predictor is led to put down to eden's cards

    static Load surviving(double share) {
        return {[share](double /*bytes*/) { return share; }};
    }

    [[nodiscard]] std::size_t survivors(double youngest, double oldest) const {
        double sum = 0;
        for (int step = 0; step < 100; ++step)
            sum += alive(youngest + (oldest - youngest) * (step + 0.5) / 100);
        return static_cast<std::size_t>(sum * (oldest - youngest) / 100);
    }

    /// Returns the last pause, once nothing changes any more.
    PauseWork settle(Predictor& predictor) const {
        PauseWork work;
        for (int pause = 0; pause < 60; ++pause) {
            const auto eden = static_cast<double>(work.evacuated[0] = predictor.eden_bytes(0));
            work.survived[0] = survivors(0, eden);
            work.oldest_eden = work.evacuated[0] / 4;
            work.survived_of_oldest = survivors(eden * 0.75, eden);
            work.running = Duration(std::llround(eden * ns_per_byte));
            work.copying = 2ns * work.survived[0];
            work.scanning = unexplained;
            work.cards = static_cast<std::size_t>(unexplained / 100ns);
            work.total = work.copying + work.scanning + 100us;
            predictor.learn(work);
        }
        return work;
    }
};

TEST_CASE("the predictor sizes eden so that pauses end well within the goal") {
    for (const Duration goal : {2ms, 10ms, 50ms}) {
        Predictor predictor(goal);
        for (const double survival : {0.45, 0.3, 0.4}) {
            const Duration pause = Load::surviving(survival).settle(predictor).total;
            CHECK(pause <= goal * 0.72);
            CHECK(pause >= goal * 0.63);
        }
        CHECK(predictor.eden_bytes(/*reclaim_cost=*/5) < predictor.eden_bytes(0) / 2);
    }
}

TEST_CASE("pauses pass the goal only while that lets many more objects die") {
    const Load middle_aged{[](double bytes) { return bytes < 3 * mib ? 1 : 0.2; },
                           /*ns_per_byte=*/1};
    Predictor predictor(10ms);
    const Duration stretched = middle_aged.settle(predictor).total;
    CHECK(stretched > 10ms);
    CHECK(stretched < 30ms);
    Load slow = middle_aged;  // which hardly notices its pauses
    slow.ns_per_byte = 200;
    CHECK(slow.settle(predictor).total < 10ms);
}

TEST_CASE("the program keeps a third of the time, even if costs are put down to the wrong cause") {
    Load load = Load::surviving(0.05);
    load.unexplained = 20ms;
    load.ns_per_byte = 1;
    Predictor predictor(10ms);
    const PauseWork work = load.settle(predictor);
    CHECK(work.running > work.total * 0.45);
}

TEST_CASE("should all of eden suddenly survive, the pause takes about three times the goal") {
    Predictor predictor(10ms);
    Load::surviving(0.01).settle(predictor);
    CHECK(2ns * predictor.eden_bytes(0) <= 31ms);
}

TEST_CASE("a pause that comes early says nothing about survival") {
    Predictor predictor(10ms);
    Load::surviving(0.1).settle(predictor);
    predictor.learn({.is_eden_full = false, .evacuated = {1000}, .survived = {1000}});
    CHECK_FALSE(predictor.promotes_in_place());
}

TEST_CASE("eden is promoted in place while its garbage is cheaper to leave than the rest to copy") {
    for (const Duration cycle : {10ms, 5000ms}) {
        Predictor predictor(10ms);
        for (int round = 0; round < 10; ++round) {
            predictor.learn({.is_eden_full = false, .promoted = 100 * mib});
            predictor.learn_cycle(cycle);
        }
        Load::surviving(0.7).settle(predictor);
        CHECK(predictor.promotes_in_place() == (cycle == 10ms));
    }
}

TEST_CASE("standing cards neither shrink eden to nothing nor keep dear candidates") {
    Predictor predictor(10ms);
    Load load = Load::surviving(0.3);
    load.unexplained = 1ms;
    const std::size_t usual = load.settle(predictor).evacuated[0];
    CHECK_FALSE(predictor.is_too_dear(100));
    predictor.expect_standing_cards(300'000);
    CHECK(predictor.eden_bytes(0) > usual / 2);
    CHECK(predictor.time_left(usual * 10) > 5e6);
    CHECK(predictor.is_too_dear(100));
    CHECK_FALSE(predictor.is_too_dear(0.01));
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
    Load::surviving(0.001).settle(predictor);
    CHECK(predictor.tenuring_age(predictor.eden_bytes(0)) == tricolor::detail::max_age);
    CHECK_FALSE(predictor.promotes_in_place());
    Load::surviving(0.95).settle(predictor);
    CHECK(predictor.tenuring_age(predictor.eden_bytes(0)) == 0);
    CHECK(predictor.promotes_in_place());
}

/// A letter for each of 40 cycles: whole, young, or on trial. `young(n)` is the outcome of the
/// nth young one in a row.
std::string cycles(YoungCycleChooser& chooser, YoungCycleChooser::Outcome whole,
                   const std::function<YoungCycleChooser::Outcome(std::size_t)>& young) {
    std::string letters;
    for (std::size_t in_a_row = 0; letters.size() < 40;) {
        const NextCycle next = chooser.next();
        letters += next == NextCycle::whole ? 'W' : next == NextCycle::young ? 'y' : 't';
        in_a_row = next == NextCycle::whole ? 0 : in_a_row + 1;
        chooser.after(in_a_row == 0 ? whole : young(in_a_row));
    }
    return letters;
}

constexpr YoungCycleChooser::Outcome whole{false, 100, 1000, 1000};

TEST_CASE("young cycles go on while they are cheap, but not for ever") {
    YoungCycleChooser chooser;
    CHECK(cycles(chooser, whole, [](std::size_t) {
              return YoungCycleChooser::Outcome{true, 1, 990, 0};
          }) == "Wt" + std::string(31, 'y') + "Wyyyyyy");
}

TEST_CASE(
    "where young cycles do not pay they are tried ever more rarely, and come back when they do") {
    YoungCycleChooser chooser;
    CHECK(cycles(chooser, whole, [](std::size_t) {
              return YoungCycleChooser::Outcome{true, 90, 300, 0};
          }) == "WtWWWtWWWWWtWWWWWWWWWtWWWWWWWWWWWWWWWWWt");
    CHECK(cycles(chooser, whole, [](std::size_t) {
              return YoungCycleChooser::Outcome{true, 1, 990, 0};
          }) == std::string(17, 'W') + "t" + std::string(22, 'y'));
}

// Milliseconds and MiB, after the log of `graph` on `MarkRegionHeap`.
TEST_CASE("a series ends while a whole cycle still has room to run in") {
    YoungCycleChooser chooser;
    constexpr std::array<YoungCycleChooser::Outcome, 7> recorded{{{true, 87, 227, 0},
                                                                  {true, 82, 218, 0},
                                                                  {true, 74, 204, 0},
                                                                  {true, 69, 191, 0},
                                                                  {true, 80, 177, 0},
                                                                  {true, 73, 162, 0},
                                                                  {true, 66, 150, 0}}};
    const std::string letters = cycles(chooser, {false, 326, 263, 305},
                                       [&](std::size_t nth) { return recorded.at(nth - 1); });
    CHECK(letters.starts_with("WtyyyyyyWyyyyyyyW"));
}

}  // namespace
