// Learns what pauses cost and how long objects live, and from that sizes eden and the pauses.
#pragma once

#include <algorithm>
#include <utility>

#include <tricolor/reclaim/paused/pause_work.hpp>

namespace tricolor::engine {

/// Times are in nanoseconds.
class Predictor {
public:
    /// Of an eden promoted in place, one region in this many is copied, to measure survival.
    static constexpr unsigned sample_interval = 12;

    /// Unless it `learns_costs`, what it says depends on no clock.
    explicit Predictor(Duration goal, bool learns_costs = true)
        : goal_(real(goal.count())), learns_costs_(learns_costs) {}

    void learn(const PauseWork& work) {
        const std::size_t other_cards = work.remembered_cards + work.standing_cards;
        if (work.is_eden_full) {
            card_rate_.add(
                real(work.dropped_cards + work.cards - std::min(work.cards, other_cards)),
                real(work.evacuated[0] + work.promoted_in_place), 1);
            for (unsigned age = 0; age <= max_age; ++age)
                survival_[age].add(real(work.survived[age]), real(work.evacuated[age]), 1);
            late_survival_.add(real(work.survived_of_oldest), real(work.oldest_eden), 1);
            pauses_in_place_ = work.promoted_in_place != 0 ? pauses_in_place_ + 1 : 0;
        }
        survivors_ = real(work.survivors);
        ++pauses_;
        if (learns_costs_) learn_costs(work);
    }

    /// After a marking cycle that took so long. Much of that was on another processor.
    void learn_cycle(Duration time) {
        if (!learns_costs_) return;
        old_cost_.add(std::exchange(old_time_, 0) + real(time.count()) / 2,
                      std::exchange(promoted_, 0), mib);
    }

    /// The next pause has to scan so many, whatever it evacuates.
    void expect_standing_cards(std::size_t cards) { standing_cards_ = real(cards); }

    /// Copying eden would cost more than leaving its garbage to the old generation.
    [[nodiscard]] bool promotes_in_place() const {
        const double survival = survival_[0].latest;
        // Dead objects that are promoted keep some of the sample alive, so now and then all is
        // copied.
        return survival >= nearly_all ||
               (survival >= most && pauses_in_place_ < probe_interval &&
                survival * copy_cost_.mean > std::min(promotion_cost_.mean, copy_cost_.mean / 3) +
                                                 (1 - survival) * old_cost_.mean);
    }

    /// Stores without allocation set cards that the size of eden does not foretell. With so many, a
    /// pause does better to promote all that is young, since it then needs none of them.
    [[nodiscard]] bool is_flood(std::size_t cards, std::size_t young_bytes) const {
        const double scanning = real(cards) * card_cost_.mean;
        const double promoting =
            real(young_bytes) * promotion_cost_.mean / (promotes_in_place() ? sample_interval : 1);
        return real(cards) - standing_cards_ > surprise * card_rate_.safe() * real(young_bytes) &&
               scanning > std::max(goal_ / 2, surprise * promoting);
    }

    /// Objects of this age are promoted. Ageing stops where copying them again costs more than
    /// promoting those that would die, or would take too much of the next pause.
    [[nodiscard]] unsigned tenuring_age(std::size_t eden_bytes) const {
        double kept = real(eden_bytes) * survival_[0].mean;
        double held = 0;
        const bool probes = pauses_ % probe_interval == 0;  // or a rate could never be corrected
        for (unsigned age = 0; age < max_age; ++age) {
            const double next = survival_[age + 1].mean;
            held += kept;
            // What is promoted while cards stand adds to them, even once it is dead.
            if (age == 0 && standing_cost() > goal_ / 4) return 1;
            if (held * copy_cost_.mean > goal_ * survivor_share) return age;
            const double saved =
                (1 - next) * std::max(old_cost_.mean, least_old_cost * copy_cost_.mean);
            if (next * copy_cost_.mean > saved && !probes) return age;
            kept *= next;
        }
        return max_age;
    }

    [[nodiscard]] double old_region_cost(std::size_t live_bytes, std::size_t cards) const {
        return real(live_bytes) * copy_cost_.safe() + real(cards) * card_cost_.safe();
    }

    /// What is left for old regions in a pause with this much eden.
    [[nodiscard]] double time_left(std::size_t eden_bytes) const {
        return std::max(budget() - real(eden_bytes) * cost_per_eden_byte(), standing_cost() / 3);
    }

    /// Whether to give up candidates whose garbage costs so much for each byte. While cards stand,
    /// the last ones can cost more than another marking would, after which they are emptier.
    [[nodiscard]] bool is_too_dear(double reclaim_cost) const {
        return standing_cost() > goal_ / 4 &&
               reclaim_cost * (1 + standing_cost() / budget()) > old_cost_.mean;
    }

    /// `reclaim_cost` is that of freeing a byte of old space, which has to keep up with promotion.
    [[nodiscard]] std::size_t eden_bytes(double reclaim_cost) const {
        // While cards stand, the sooner the candidates are gone the better.
        const double pace = keep_up + std::min(2.0, 4 * standing_cost() / goal_);
        const double expected =
            budget() / (cost_per_eden_byte() + survival() * reclaim_cost * pace);
        // Survival can jump to all of eden between one pause and the next.
        return whole(std::min(std::max(expected, least_eden_.mean),
                              goal_ * worst_overrun / copy_cost_.mean));
    }

    /// How many changed sources a pause can take on.
    [[nodiscard]] std::size_t max_sources() const {
        return whole(std::max(goal_ * source_share / source_cost_.safe(), 256.0));
    }

    [[nodiscard]] double survival() const { return std::min(1.0, survival_[0].safe()); }

private:
    static constexpr double aim = 0.7;  // pauses scatter about what is predicted
    static constexpr double nearly_all = 0.85;
    static constexpr double most = 0.5;
    static constexpr double survivor_share = 0.15;
    static constexpr double source_share = 0.3;

    [[TRICOLOR_HIDDEN]] static constexpr double max_reference_cost = 500;
    static constexpr double least_old_cost = 2;  // in copies: one to promote, and one to evacuate
    static constexpr double keep_up = 1.25;
    static constexpr double worst_overrun = 3;
    static constexpr double surprise = 3;
    static constexpr unsigned probe_interval = 16;
    [[TRICOLOR_HIDDEN]] static constexpr double most_stretch = 3;
    static constexpr double tolerated_overhead = 0.05;  // of all time
    /// Between pauses, as a share of one. It holds whatever the goal, and however wrong the costs.
    static constexpr double least_running = 0.5;

    /// A ratio that follows recent samples, and knows how much they vary.
    struct Average {
        double mean;
        double latest = mean;
        double deviation = 0;

        /// A sample of fewer than `enough` units says more about overheads than about the ratio.
        void add(double amount, double units, double enough) {
            if (units < enough) return;
            latest = amount / units;
            deviation += (std::max(latest - mean, mean - latest) - deviation) * weight;
            mean += (latest - mean) * weight;
        }

        [[nodiscard]] double safe() const { return mean + deviation / 2; }

        static constexpr double weight = 0.3;
    };

    static double real(auto number) { return static_cast<double>(number); }
    static std::size_t whole(double number) {
        return static_cast<std::size_t>(std::min(1e15, number));
    }

    void learn_costs(const PauseWork& work) {
        double copied = 0;
        for (const std::size_t bytes : work.survived) copied += real(bytes);
        copy_cost_.add(real(work.copying.count()), copied, 64 * kib);
        card_cost_.add(real(work.scanning.count()), real(work.cards), 128);
        promotion_cost_.add(real(work.promoting.count()), real(work.promoted_in_place), 64 * kib);
        source_cost_.add(real(work.in_sources.count()), real(work.sources), 256);
        // What a few references cannot account for is no reason for a smaller eden.
        const double references =
            std::min(real(work.in_references.count()), real(work.references) * max_reference_cost);
        reference_cost_.add(references, real(work.evacuated[0] + work.promoted_in_place), 64 * kib);
        fixed_cost_.add(
            real((work.total - work.copying - work.scanning - work.promoting).count()) - references,
            1, 1);
        old_time_ +=
            old_region_cost(work.survived.back(), work.remembered_cards + work.standing_cards);
        promoted_ += real(work.promoted);
        if (!work.is_eden_full) return;
        stretch(work);
        least_eden_.add(real(work.evacuated[0] + work.promoted_in_place) *
                            real(work.total.count()) * least_running,
                        real(work.running.count()), 1);
    }

    /// The *overhead* of a pause is what would not have grown had it come later: its fixed costs,
    /// and the copying of objects that would have died by then. Pauses may pass the goal while that
    /// takes much of the program's time. Where everything survives, longer ones would gain nothing.
    void stretch(const PauseWork& work) {
        const double dying =
            std::max(0.0, survival_[0].mean - late_survival_.mean) * real(work.evacuated[0]);
        const double overhead = fixed_cost_.mean + real(work.standing_cards) * card_cost_.mean +
                                dying * (copy_cost_.mean + old_cost_.mean);
        const double share = overhead / std::max(real((work.running + work.total).count()), 1.0);
        if (share > tolerated_overhead) stretch_ = std::min(stretch_ * 1.25, most_stretch);
        if (share < tolerated_overhead / 2) stretch_ = std::max(stretch_ / 1.25, 1.0);
    }

    [[nodiscard]] double standing_cost() const { return standing_cards_ * card_cost_.mean; }

    /// For eden and old regions. However many cards stand, a third of a pause is to make room.
    [[nodiscard]] double budget() const {
        const double spent = fixed_cost_.mean + standing_cost() + survivors_ * copy_cost_.safe();
        return std::max({goal_ * stretch_ * aim - spent, goal_ / 4, standing_cost() / 2});
    }

    [[nodiscard]] double cost_per_eden_byte() const {
        const double copying = survival() * copy_cost_.safe();
        return card_rate_.safe() * card_cost_.safe() + reference_cost_.safe() +
               (promotes_in_place() ? promotion_cost_.safe() + copying / sample_interval : copying);
    }

    double goal_;
    bool learns_costs_;
    double stretch_ = 1;         // of the goal
    Average copy_cost_{3};       // for each byte
    Average promotion_cost_{1};  // for each byte
    Average old_cost_{1};        // of marking and mixed pauses, for each byte that is promoted
    Average card_cost_{500};
    Average source_cost_{1000};
    Average reference_cost_{0};  // for each byte of eden
    Average fixed_cost_{200'000};
    Average card_rate_{0.0005};  // dirty cards for each byte of eden
    std::array<Average, max_age + 1> survival_{Average{0.5}, Average{0.5}, Average{0.5},
                                               Average{0.5}};
    Average late_survival_{0.5};  // of the oldest part of eden
    Average least_eden_{0};       // that lasts for `least_running`
    double survivors_ = 0;
    double standing_cards_ = 0;
    double old_time_ = 0;  // these two since the last cycle
    double promoted_ = 0;
    unsigned pauses_ = 0;
    unsigned pauses_in_place_ = 0;  // in a row
};

}  // namespace tricolor::engine
