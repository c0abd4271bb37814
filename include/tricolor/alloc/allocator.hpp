// The one way from a mutator's claims to the shared spaces.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include <tricolor/alloc/spaces.hpp>

namespace tricolor::detail {

/// What a plan is asked to find regions for.
enum class Destination { new_objects, lines, large };

template <class Config>
class Allocator {
    static constexpr std::size_t prefix = Config::prefix_bytes;

public:
    /// The plan's decision, with the memory's lock held.
    using TakeRegions = FunctionRef<RegionRun(Destination, std::size_t bytes)>;

    Allocator(World<Config>& world, Spaces<Config>& spaces)
        : world_(world), memory_(world.memory), spaces_(spaces) {}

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
        world_.mutators.for_each_stopped_thread([](auto& thread) { thread.local.retire(); });
        while (left_count_ != 0) left_[--left_count_].retire();
    }

    /// From what the thread has already claimed; or null.
    Address allocate(Claims<Config>& claims, std::size_t bytes, AllocationOptions options) const {
        claims.resume();
        if (spaces_.large.is_for(bytes)) return nullptr;
        if constexpr (Config::moves_objects) {
            Address block =
                options.immovable ? nullptr : claims.allocate_in_piece(prefix + bytes, options);
            if (block == nullptr && (options.immovable || claims.takes_holes)) {
                block = claims.holes.allocate(claims.in_hole, prefix + bytes, options);
                if (block != nullptr) spaces_.lines.objects.add(block + prefix, options.immovable);
                claims.may_be_old = true;
            }
            if (prefix == 0 || block == nullptr) return block;
            header_word(block) = 0;
            return block + prefix;
        }
        return claims.holes.allocate(claims.buffer, bytes, options);
    }

    /// If it succeeds, so does the next `allocate` of that size.
    Refill refill(Claims<Config>& claims, std::size_t bytes, AllocationOptions options,
                  TakeRegions take) {
        const std::lock_guard lock(memory_.mutex);
        bytes += prefix;
        if (!Config::moves_objects || options.immovable) return refill_holes(claims, bytes, take);
        claims.takes_holes = spaces_.lines.is_preferred() && claim_holes(claims, bytes, false);
        if (claims.takes_holes) return Refill::done;
        const Refill outcome = spaces_.new_objects.make_room(
            bytes, [&] { return take(Destination::new_objects, bytes); });
        if (outcome == Refill::done) {
            const AddressRange piece = spaces_.new_objects.cut(std::max(bytes, share_of(claims)));
            count(claims, piece.size(), /*is_in_piece=*/true);
            claims.receive(piece, memory_.layout);
        }
        if (outcome == Refill::done || outcome == Refill::needs_pause) return outcome;
        claims.takes_holes = claim_holes(claims, bytes, true);
        return claims.takes_holes ? Refill::done : outcome;
    }

    RegionRun take_large(Claims<Config>& claims, std::size_t bytes, TakeRegions take) {
        const std::lock_guard lock(memory_.mutex);
        const RegionRun run = take(Destination::large, bytes);
        count(claims, run.range.size(), /*is_in_piece=*/false);
        return run;
    }

    // Since the heap was made. Any thread may ask.
    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocated_.load(relaxed); }
    /// In holes, and for large objects.
    [[nodiscard]] std::uint64_t born_old_bytes() const { return born_old_.load(relaxed); }

private:
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t min_share = 512;
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t max_share = 32 * kib;

    /// A pause wastes what threads have claimed and not used. That stays a small part of what each
    /// has lately used, and of the heap.
    [[nodiscard]] std::size_t share_of(const Claims<Config>& claims) const {
        if (world_.setup.is_stressed()) return 0;
        const std::size_t fair = memory_.budget.capacity() / 16 / threads_;
        return std::bit_floor(
            std::clamp(std::min(claims.recent_bytes / 8, fair), min_share, max_share));
    }

    /// Holes come before free regions, which large objects cannot do without.
    Refill refill_holes(Claims<Config>& claims, std::size_t bytes, TakeRegions take) {
        if (claim_holes(claims, bytes, /*thoroughly=*/false)) return Refill::done;
        const RegionRun fresh = take(Destination::lines, bytes);
        if (fresh.outcome == Refill::done) spaces_.lines.add_region(fresh.range);
        return claim_holes(claims, bytes, /*thoroughly=*/true) ? Refill::done : fresh.outcome;
    }

    bool claim_holes(Claims<Config>& claims, std::size_t bytes, bool thoroughly) {
        const std::size_t claimed =
            spaces_.lines.claim(claims, bytes, share_of(claims), thoroughly);
        count(claims, claimed, /*is_in_piece=*/false);
        return claimed != 0;
    }

    void count(Claims<Config>& claims, std::size_t bytes, bool is_in_piece) {
        claims.recent_bytes += bytes;
        allocated_.store(allocated_bytes() + bytes, relaxed);
        if (!is_in_piece) born_old_.store(born_old_bytes() + bytes, relaxed);
    }

    World<Config>& world_;
    Memory<Config>& memory_;
    Spaces<Config>& spaces_;
    std::size_t threads_ = 0;
    std::array<Claims<Config>, 8> left_{};
    std::size_t left_count_ = 0;
    std::atomic<std::uint64_t> allocated_ = 0;
    std::atomic<std::uint64_t> born_old_ = 0;
};

}  // namespace tricolor::detail
