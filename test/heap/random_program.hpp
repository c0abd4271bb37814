// The conformance kit's random program, with what only these tests can do: fibers, forks, deep
// stacks and mixed pauses.
#pragma once

#include <tricolor/testing/random_program.hpp>

#include "deep_stack.hpp"
#include "fiber.hpp"

namespace test {

using Shadow = tc::detail::kit::Shadow<Heap>;
using tc::detail::kit::Footprint;

class RandomProgram {
public:
    RandomProgram(Rig& rig, Thread& thread, Shadow& shadow, const Heap::GlobalRoot& board,
                  std::uint64_t seed)
        : m_(thread), shadow_(shadow), program_(rig.heap, thread, shadow, board, seed) {
        program_.extra = [this](std::uint64_t random, Value& place) {
            if (random % 48 == 0) return fork_and_check();
            if (random % 48 == 1) return change_deep_stack(random / 48);
            if (random % 48 < 8) return has_young_cycles ? m_.collect_young() : m_.pause_now();
            // The sanitizers would have to be told of each switch of stacks.
            if (!sanitized) trade_on_fiber(place);
        };
    }
    RandomProgram(const RandomProgram&) = delete;
    RandomProgram& operator=(const RandomProgram&) = delete;
    // NOLINTNEXTLINE(bugprone-exception-escape): the fiber only returns
    ~RandomProgram() {
        is_ending_ = true;
        if (fiber_) fiber_->resume(m_);
    }

    void run(std::size_t operations) {
        program_.run(operations);
        CHECK_MESSAGE(shadow_.report.passed(), shadow_.report.failure());
    }

private:
    void trade_on_fiber(Value& place) {
        const std::uint64_t expected = std::exchange(on_fiber_, id_of(place));
        passed_ = &place;
        if (!fiber_) {
            fiber_.emplace(m_, [this](Fiber& self) {
                for (Root kept(m_, null); !is_ending_; self.yield()) {
                    m_.churn(200);
                    const Value held = kept.get();
                    kept.set(std::exchange(*passed_, held));
                }
            });
        }
        fiber_->resume(m_);
        CHECK(id_of(place) == expected);
    }

    void change_deep_stack(std::uint64_t random) {
        if (!deep_) return void(deep_.emplace(m_));
        CHECK(deep_->is_intact());
        const std::size_t place =
            static_cast<std::size_t>(random % DeepStack::depth) / DeepStack::gap * DeepStack::gap;
        place == 0 ? deep_.reset() : deep_->all[place].set(m_.node(place + 1));
    }

    void fork_and_check() {
        const auto ids = program_.ids();
        m_.before_fork();
        // Other threads call `malloc`, whose locks the sanitizers do not take for a fork.
        const bool forks = has_fork && !sanitized && !emulated && !is_scheduled;
        const auto in_child = [&] {
            m_.after_fork_in_child();
            m_.collect();
            m_.churn(100'000);
            return program_.ids() == ids;
        };
        const int child = forks ? fork_child(in_child) : 0;
        m_.after_fork_in_parent();
        if (forks) m_.blocked([&] { CHECK(has_succeeded(child)); });
    }

    Thread& m_;
    Shadow& shadow_;
    tc::detail::kit::RandomProgram<Heap> program_;
    Value* passed_ = nullptr;
    std::uint64_t on_fiber_ = 0;
    bool is_ending_ = false;
    std::optional<Fiber> fiber_;
    std::optional<DeepStack> deep_;
};

inline Footprint collect_to_fixpoint(Rig& rig, Shadow& shadow, const Heap::GlobalRoot& board) {
    const Footprint live =
        tc::detail::kit::collect_to_fixpoint<Heap>(rig.heap, rig.m, shadow, board);
    REQUIRE_MESSAGE(shadow.report.passed(), shadow.report.failure());
    return live;
}

}  // namespace test
