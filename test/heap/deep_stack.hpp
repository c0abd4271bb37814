// A stack of `Root`s that is deep enough to be frozen.
#pragma once

#include <deque>

#include "fixture.hpp"

namespace test {

/// Many more than stay warm. Every 500th has a node, whose id is its place plus one.
struct DeepStack {
    static constexpr std::size_t depth = 6000;
    static constexpr std::size_t gap = 500;

    explicit DeepStack(Thread& m, std::size_t roots = depth) {
        for (std::size_t i = 0; i < roots; ++i) {
            all.emplace_back(m, i % gap == 0 ? m.node(i + 1) : null);
            if (i % gap == 0) m.churn(1000);  // so that its region is worth evacuating
        }
    }
    ~DeepStack() {
        while (!all.empty()) all.pop_back();
    }
    DeepStack(const DeepStack&) = delete;
    DeepStack& operator=(const DeepStack&) = delete;

    [[nodiscard]] bool is_intact() const {
        for (std::size_t i = 0; i < all.size(); i += gap) {
            if (id_of(all[i].get()) != i + 1) return false;
        }
        return true;
    }

    std::deque<Root> all;
};

}  // namespace test
