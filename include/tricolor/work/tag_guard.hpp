// Keeps the short tag of a lock-free structure from coming round during one operation on it.
#pragma once

#include <atomic>
#include <cstdint>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// Boost.Lockfree tells a reused node by a 16-bit tag, which each push or pop raises at most once.
/// Here operations come in rounds, and a round begins only when the last has ended. So fewer than
/// `round` others overlap any one of them, and threads wait only for one that stalls for that long.
class TagGuard {
public:
    static constexpr std::uint64_t round = std::uint64_t{1} << 15;

    class Operation : Stationary {
    public:
        explicit Operation(TagGuard& guard) : guard_(guard) {
            const std::uint64_t earlier = guard.begun_.fetch_add(1, relaxed) / round * round;
            for (Backoff backoff; guard.ended_.load(acquire) < earlier;) backoff.wait();
        }
        ~Operation() { guard_.ended_.fetch_add(1, release); }

    private:
        TagGuard& guard_;
    };

private:
    std::atomic<std::uint64_t> begun_ = 0;
    std::atomic<std::uint64_t> ended_ = 0;
};

}  // namespace tricolor::detail
