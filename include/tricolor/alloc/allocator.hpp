// Hands out shares of the spaces to mutators, and counts them.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include <tricolor/alloc/line_space.hpp>

namespace tricolor::engine {

/// What a plan is asked to find regions for.
enum class Destination { new_objects, lines, large };
/// The plan's decision, with the memory's lock held.
using TakeRegions = FunctionRef<RegionRun(Destination, std::size_t bytes)>;

template <class Config>
class Allocator {
public:
    Allocator(World<Config>& world, LineSpace<Config>& lines)
        : world_(world), memory_(world.memory), lines_(lines) {}

    /// It goes on with what a thread that has detached has left.
    void attach(Claims<Config>& claims) {
        const std::lock_guard lock(memory_.mutex);
        ++threads_;
        if (left_count_ != 0) claims = left_[--left_count_];
    }

    void detach(Claims<Config>& claims) {
        const std::lock_guard lock(memory_.mutex);
        --threads_;
        claims.recent_bytes = 0;
        if (left_count_ == left_.size()) return claims.retire();
        left_[left_count_++] = std::exchange(claims, {});
    }

    /// In a pause.
    void retire_all() {
        world_.mutators.for_each_stopped_thread([](auto& thread) { thread.claims.retire(); });
        while (left_count_ != 0) left_[--left_count_].retire();
    }

    RegionRun take_large(Claims<Config>& claims, std::size_t bytes, TakeRegions take) {
        const std::lock_guard lock(memory_.mutex);
        const RegionRun run = take(Destination::large, bytes);
        count(claims, run.range.size(), /*is_in_tlab=*/false);
        return run;
    }

    // Since the heap was made. Any thread may ask.
    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocated_.load(relaxed); }
    /// In holes, and for large objects.
    [[nodiscard]] std::uint64_t born_old_bytes() const { return born_old_.load(relaxed); }

    // The rest is for the spaces, with the memory's lock held. `buffer` is the hole being filled.

    /// A pause wastes what threads have claimed and not used. That stays a small part of what each
    /// has lately used, and of the heap.
    [[nodiscard]] std::size_t share_of(const Claims<Config>& claims) const {
        if (world_.setup.is_stressed()) return 0;
        const std::size_t fair = memory_.budget.capacity() / 16 / threads_;
        return std::bit_floor(
            std::clamp(std::min(claims.recent_bytes / 8, fair), min_share, max_share));
    }

    /// Holes come before free regions, which large objects cannot do without.
    Refill refill_holes(Claims<Config>& claims, AllocationBuffer& buffer, std::size_t bytes,
                        TakeRegions take) {
        if (claim_holes(claims, buffer, bytes, /*thoroughly=*/false)) return Refill::done;
        const RegionRun fresh = take(Destination::lines, bytes);
        if (fresh.outcome == Refill::done) lines_.add_region(fresh.range);
        return claim_holes(claims, buffer, bytes, /*thoroughly=*/true) ? Refill::done
                                                                       : fresh.outcome;
    }

    bool claim_holes(Claims<Config>& claims, AllocationBuffer& buffer, std::size_t bytes,
                     bool thoroughly) {
        const std::size_t claimed =
            lines_.claim(claims.holes, buffer, bytes, share_of(claims), thoroughly);
        count(claims, claimed, /*is_in_tlab=*/false);
        return claimed != 0;
    }

    void count(Claims<Config>& claims, std::size_t bytes, bool is_in_tlab) {
        claims.recent_bytes += bytes;
        allocated_.store(allocated_bytes() + bytes, relaxed);
        if (!is_in_tlab) born_old_.store(born_old_bytes() + bytes, relaxed);
    }

private:
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t min_share = 512;
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t max_share = 32 * kib;

    World<Config>& world_;
    Memory<Config>& memory_;
    LineSpace<Config>& lines_;
    std::size_t threads_ = 0;
    std::array<Claims<Config>, 8> left_{};
    std::size_t left_count_ = 0;
    std::atomic<std::uint64_t> allocated_ = 0;
    std::atomic<std::uint64_t> born_old_ = 0;
};

}  // namespace tricolor::engine
