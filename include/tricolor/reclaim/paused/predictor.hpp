// Learns what pauses cost, and from that how large eden may grow and when survivors are promoted.
#pragma once

#include <algorithm>
#include <array>

#include <tricolor/base/os.hpp>

namespace tricolor::engine {

/// Survivors of this many pauses are promoted by the next at the latest.
TRICOLOR_DETAIL_HIDDEN inline constexpr unsigned max_age = 3;

/// What a pause did. The times of its parallel part are its own time, divided up as the workers
/// spent theirs.
struct PauseWork {
    std::array<std::size_t, max_age + 1> evacuated{};  // by age: the bytes of the young regions
    std::array<std::size_t, max_age + 2> survived{};   // of those; and last, of the old regions
    std::size_t promoted_in_place = 0;
    std::size_t survivors = 0;  // now
    std::size_t cards = 0;
    std::size_t remembered_cards = 0;  // among them
    std::size_t dropped_cards = 0;     // besides them, unscanned
    std::size_t sources = 0;           // stable or parked, that had changed
    std::size_t references = 0;        // weak ones of all kinds, and identity hashes
    Duration copying{};
    Duration scanning{};
    Duration promoting{};
    Duration in_sources{};
    Duration in_references{};
    Duration total{};
};

/// Times are in nanoseconds.
class Predictor {
public:
    /// Unless it `learns_costs`, what it says depends on no clock.
    explicit Predictor(Duration goal, bool learns_costs = true)
        : goal_(static_cast<double>(goal.count())), learns_costs_(learns_costs) {}

    void learn(const PauseWork& work) {
        if (learns_costs_) learn_costs(work);
        card_rate_.add(
            real(work.dropped_cards + work.cards - std::min(work.cards, work.remembered_cards)),
            real(work.evacuated[0] + work.promoted_in_place), 1);
        for (unsigned age = 0; age <= max_age; ++age) {
            survival_[age].add(real(work.survived[age]), real(work.evacuated[age]), 1);
        }
        survivors_ = real(work.survivors);
        ++pauses_;
    }

    /// So much of eden has lately survived that copying it would free almost nothing.
    [[nodiscard]] bool promotes_in_place() const { return survival_[0].latest >= nearly_all; }

    /// Stores without allocation set cards that the size of eden does not foretell. With so many, a
    /// pause does better to promote all that is young, since it then needs none of them.
    [[nodiscard]] bool is_flood(std::size_t cards, std::size_t young_bytes) const {
        const auto bytes = static_cast<double>(young_bytes);
        const double scanning = static_cast<double>(cards) * card_cost_.mean;
        const double promoting =
            bytes * promotion_cost_.mean / (promotes_in_place() ? sample_interval : 1);
        return static_cast<double>(cards) > surprise * card_rate_.safe() * bytes &&
               scanning > std::max(goal_ / 2, surprise * promoting);
    }

    /// Objects of this age are promoted. Ageing stops where it no longer lets many die, or where
    /// copying the survivors again would take too much of the next pause.
    [[nodiscard]] unsigned tenuring_age(std::size_t eden_bytes) const {
        double kept = static_cast<double>(eden_bytes) * survival_[0].mean;
        double held = 0;
        const bool probes = pauses_ % probe_interval == 0;  // or a rate could never be corrected
        for (unsigned age = 0; age < max_age; ++age) {
            held += kept;
            if (held * copy_cost_.mean > goal_ * survivor_share) return age;
            if (survival_[age + 1].mean >= nearly_all && !probes) return age;
            kept *= survival_[age + 1].mean;
        }
        return max_age;
    }

    [[nodiscard]] double old_region_cost(std::size_t live_bytes, std::size_t cards) const {
        return static_cast<double>(live_bytes) * copy_cost_.safe() +
               static_cast<double>(cards) * card_cost_.safe();
    }

    /// What the goal leaves for old regions in a pause with this much eden.
    [[nodiscard]] double time_left(std::size_t eden_bytes) const {
        return budget() - static_cast<double>(eden_bytes) * cost_per_eden_byte();
    }

    /// `reclaim_cost` is that of freeing a byte of old space, which has to keep up with promotion.
    [[nodiscard]] std::size_t eden_bytes(double reclaim_cost) const {
        const double expected =
            budget() / (cost_per_eden_byte() + survival() * reclaim_cost * keep_up);
        // Survival can jump to all of eden between one pause and the next.
        const double worst = goal_ * worst_overrun / copy_cost_.mean;
        return static_cast<std::size_t>(std::min({expected, worst, 1e15}));
    }

    /// How many changed sources a pause can take on.
    [[nodiscard]] std::size_t max_sources() const {
        return static_cast<std::size_t>(
            std::clamp(goal_ * source_share / source_cost_.safe(), 256.0, 1e15));
    }

    [[nodiscard]] double survival() const { return std::min(1.0, survival_[0].safe()); }

private:
    static constexpr double aim =
        0.7;  // pauses scatter about what is predicted, and should end in time
    static constexpr double nearly_all = 0.85;
    static constexpr double survivor_share = 0.15;
    static constexpr double source_share = 0.3;
    TRICOLOR_DETAIL_HIDDEN static constexpr double max_reference_cost = 500;
    static constexpr double keep_up = 1.25;
    static constexpr double worst_overrun = 4;
    static constexpr double surprise = 3;
    static constexpr unsigned probe_interval = 16;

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
    }

    [[nodiscard]] double budget() const {
        return std::max(goal_ * aim - fixed_cost_.mean - survivors_ * copy_cost_.safe(), goal_ / 4);
    }

    [[nodiscard]] double cost_per_eden_byte() const {
        const double copying = survival() * copy_cost_.safe();
        return card_rate_.safe() * card_cost_.safe() + reference_cost_.safe() +
               (promotes_in_place() ? promotion_cost_.safe() + copying / sample_interval : copying);
    }

public:
    /// Of an eden promoted in place, one region in this many is copied, to measure survival.
    static constexpr unsigned sample_interval = 12;

private:
    double goal_;
    bool learns_costs_;
    Average copy_cost_{3};       // for each byte
    Average promotion_cost_{1};  // for each byte
    Average card_cost_{500};
    Average source_cost_{1000};
    Average reference_cost_{0};  // for each byte of eden
    Average fixed_cost_{200'000};
    Average card_rate_{0.0005};  // dirty cards for each byte of eden
    std::array<Average, max_age + 1> survival_{Average{0.5}, Average{0.5}, Average{0.5},
                                               Average{0.5}};
    double survivors_ = 0;
    unsigned pauses_ = 0;
};

}  // namespace tricolor::engine
