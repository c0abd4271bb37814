// Where new objects go in a generational heap: eden, unless they are large or immovable.
#pragma once

#include <tricolor/reclaim/bump_claim.hpp>
#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::detail {

template <class Config>
class Nursery {
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    explicit Nursery(Generations<Config>& regions) : regions_(regions) {}

    static bool is_large(std::size_t bytes) { return bytes > region_bytes / 2; }

    /// Unless the caller `hopes` for a pause, eden grows past its target.
    Refill refill(BumpClaim& claim, std::size_t bytes, AllocationOptions options, bool hopes) {
        const std::lock_guard lock(regions_.world.space.mutex);
        AllocationBuffer& open = options.immovable ? immovable_ : eden_;
        if (!open.fits(bytes)) {
            const bool is_short = regions_.free_regions() <= reserve() && pause_would_help();
            if (hopes &&
                (is_short || (!options.immovable && regions_.eden_regions() >= eden_target()))) {
                return Refill::needs_pause;
            }
            const auto run =
                regions_.take(1, options.immovable ? RegionKind::immovable : RegionKind::young, 0);
            if (run.outcome != Refill::done) {
                return pause_would_help() ? Refill::needs_pause : run.outcome;
            }
            open = {run.range.begin, run.range.end};
        }
        const bool exact = options.immovable || regions_.world.is_stressed();
        const std::size_t size = exact ? bytes
                                       : std::min(std::max(bytes, BumpClaim::piece_bytes),
                                                  offset_from(open.top, open.limit));
        Address begin = open.take(size);
        const RegionIndex region = regions_.layout.region_of(begin);
        regions_.raise_top(region, open.top);
        count(allocated_, size);
        if (options.immovable) {
            regions_.offsets.record({begin, open.top});
            count(born_old_, size);
        }
        claim.receive({begin, open.top}, options, regions_.layout);
        return Refill::done;
    }

    /// Whole regions for one object. They look empty to a collection until `publish_large`.
    /// Other threads can keep eden from ever being empty, so the caller says whether it still
    /// `hopes` for a young pause to make room.
    auto claim_regions(std::size_t bytes, bool hopes) {
        const std::lock_guard lock(regions_.world.space.mutex);
        const std::size_t needed = divide_up(bytes, region_bytes);
        // Large objects count against eden, so that pauses come and free the short-lived ones.
        const bool wants_pause = hopes && large_regions_ != 0 &&
                                 large_regions_ + regions_.eden_regions() >= eden_target();
        auto run = wants_pause ? RegionRun{} : regions_.take(needed, RegionKind::reserved, 0);
        if (run.outcome != Refill::done &&
            (hopes ? pause_would_help() : has_candidates.load(relaxed))) {
            run.outcome = Refill::needs_pause;
        }
        if (run.outcome != Refill::done) return run;
        large_regions_ += needed;
        count(allocated_, run.range.size());
        count(born_old_, run.range.size());
        return run;
    }

    void publish_large(AddressRange object, AllocationOptions options) {
        const std::lock_guard lock(regions_.world.space.mutex);
        regions_.layout.for_each_piece(object, [&](RegionIndex region, AddressRange piece) {
            RegionState& state = regions_[region];
            state.kind = options.immovable ? RegionKind::immovable : RegionKind::large;
            state.pointer_free = options.pointer_free;
            state.large_object = object.begin;
            regions_.raise_top(region, piece.end);
        });
        // No barrier sees the references that `visit.immovable` names.
        if (!options.immovable) {
            regions_.track(regions_.layout.region_of(object.begin), Tracking::remembered);
            regions_.large_heads.template mark<Sharing::alone>(object.begin);
        }
    }

    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocated_.load(relaxed); }
    [[nodiscard]] std::uint64_t born_old_bytes() const { return born_old_.load(relaxed); }
    [[nodiscard]] std::size_t eden_target() const { return eden_target_.load(relaxed); }

    // For the driver.

    void begin_eden(std::size_t target_regions) {
        eden_ = {};
        large_regions_ = 0;
        eden_target_.store(std::max<std::size_t>(target_regions, 1), relaxed);
    }

    /// After regions have been freed or compacted.
    void check_immovable_region() {
        if (immovable_.limit == nullptr) return;
        if (regions_[regions_.layout.region_of(immovable_.limit - 1)].kind !=
            RegionKind::immovable) {
            immovable_ = {};
        }
    }

    std::atomic<bool> has_candidates = false;  // with complete remembered sets
    /// Regions that mutators leave free for copying, for as long as a pause could free others.
    [[nodiscard]] std::size_t reserve() const {
        return 1 + regions_.world.space.capacity() / region_bytes / 50;
    }

private:
    static void count(std::atomic<std::uint64_t>& total, std::size_t bytes) {
        total.store(total.load(relaxed) + bytes, relaxed);
    }

    [[nodiscard]] bool pause_would_help() const {
        return regions_.eden_regions() != 0 || large_regions_ != 0 || has_candidates.load(relaxed);
    }

    Generations<Config>& regions_;
    AllocationBuffer eden_;
    AllocationBuffer immovable_;
    std::size_t large_regions_ = 0;  // since the last pause
    std::atomic<std::size_t> eden_target_ = 1;
    std::atomic<std::uint64_t> allocated_ = 0;
    std::atomic<std::uint64_t> born_old_ = 0;
};

}  // namespace tricolor::detail
