// The shared side of allocation in a heap that never moves: free regions and holes, under one lock.
#pragma once

#include <atomic>
#include <mutex>

#include <tricolor/cycle/world.hpp>
#include <tricolor/reclaim/sweep/hole_cursor.hpp>
#include <tricolor/reclaim/sweep/hole_index.hpp>

namespace tricolor::detail {

template <class Config, std::size_t LineBytes>
class FreeSpace {
    using Layout = typename Config::Layout;
    using Cursor = HoleCursor<LineBytes>;
    static constexpr std::size_t region_bytes = Layout::region_bytes;

    static_assert(region_bytes >= Cursor::word_span, "a region must hold at least 64 lines");

public:
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t claim_bytes =
        Cursor::words * Cursor::word_span;

    explicit FreeSpace(World<Config>& world)
        : world_(world),
          layout_(world.layout),
          holes_(layout_, world.os),
          large_(per_region(layout_), Use::sparse, world.os),
          reserve_(world.space.capacity() / min_reserve_share) {}

    [[nodiscard]] std::size_t available_bytes() const { return hole_bytes() + free_region_bytes(); }
    [[nodiscard]] std::size_t hole_bytes() const { return hole_bytes_.load(relaxed); }
    /// The same, less the free regions that are kept for large objects.
    [[nodiscard]] std::size_t unreserved_bytes() const {
        const std::size_t available = available_bytes();
        return available - std::min({available, reserve_.load(relaxed), free_region_bytes()});
    }
    [[nodiscard]] std::uint64_t allocated_bytes() const { return allocated_.load(relaxed); }
    [[nodiscard]] std::size_t table_bytes() const { return holes_.table_bytes() + large_.bytes(); }

    /// Gives `cursor` a stretch of holes, in one of which `bytes` fit.
    Refill claim_holes(Cursor& cursor, std::size_t bytes) {
        const std::lock_guard lock(world_.space.mutex);
        Address run = nullptr;
        if (const Refill outcome = find_run(bytes, run); outcome != Refill::done) return outcome;
        cursor = {align_down(run, Cursor::word_span), {}, 0};
        const AddressRange stretch = within_region(cursor.begin, claim_bytes);
        take_lines(stretch, [&](Address word_begin, std::uint64_t lines) {
            cursor.lines[offset_from(cursor.begin, word_begin) / Cursor::word_span] = lines;
        });
        return Refill::done;
    }

    /// Gives `buffer` one run, not zeroed, with room for one or more objects of `bytes`.
    Refill claim_run(AllocationBuffer& buffer, std::size_t bytes) {
        const std::lock_guard lock(world_.space.mutex);
        Address run = nullptr;
        if (const Refill outcome = find_run(bytes, run); outcome != Refill::done) return outcome;
        const AddressRange most =
            within_region(run, align_up(std::max(bytes, claim_bytes), LineBytes));
        const std::size_t room = offset_from(run, holes_.lines.find_unmarked(most));
        buffer = {run, run + align_up(room - room % bytes, LineBytes)};
        take_lines({buffer.top, buffer.limit},
                   [](Address /*word_begin*/, std::uint64_t /*lines*/) {});
        return Refill::done;
    }

    /// Whole regions for one object. They look empty to a collection until `publish_large`.
    auto claim_regions(std::size_t bytes) {
        const std::lock_guard lock(world_.space.mutex);
        const auto run = world_.space.take(divide_up(bytes, region_bytes));

        allocated_.store(allocated_bytes() + run.range.size(), relaxed);
        large_bytes_ += run.range.size();
        set_reserve();
        return run;
    }

    void publish_large(AddressRange object) {
        const std::lock_guard lock(world_.space.mutex);
        layout_.for_each_piece(object, [this](RegionIndex region, AddressRange piece) {
            large_[to_position(region)] = true;
            world_.space.raise_top(region, piece.end);
        });
    }

    // The sweep's side.

    /// In a pause. Until a region has been swept, none of its holes is used.
    /// `left_free` is what the last sweep came to; `urgent`, that an allocation waits for this one.
    void forget_holes(std::size_t left_free, bool urgent) {
        holes_.unlist_all();
        hole_bytes_.store(0, relaxed);
        max_reserve_ = left_free / 4;
        urgent_ = urgent;
        set_reserve();
    }

    [[nodiscard]] bool is_large(RegionIndex region) const { return large_[to_position(region)]; }
    [[nodiscard]] const auto& lines() const { return holes_.lines; }

    void add_region(RegionIndex region) {
        const std::lock_guard lock(world_.space.mutex);
        large_[to_position(region)] = false;
        world_.give_back(region);
    }

    /// After the sweeper has set the region's free lines.
    void add_holes(RegionIndex region) {
        const std::size_t bytes = holes_.lines.count_marked(layout_.range_of(region)) * LineBytes;
        if (bytes == 0) return;
        const std::size_t longest = holes_.longest_run(region);
        const std::lock_guard lock(world_.space.mutex);
        holes_.list(region, longest);
        hole_bytes_.store(hole_bytes() + bytes, relaxed);
    }

private:
    static constexpr std::size_t min_reserve_share = 32;

    [[nodiscard]] std::size_t free_region_bytes() const {
        return world_.space.free_regions() * region_bytes;
    }

    /// Small objects leave some regions alone, or in time each would hold a survivor, and no large
    /// object could be had. The more large objects a program has asked for, the more regions.
    void set_reserve() {
        reserve_.store(std::min(std::max(large_bytes_, world_.space.capacity() / min_reserve_share),
                                max_reserve_),
                       relaxed);
    }

    [[nodiscard]] AddressRange within_region(Address begin, std::size_t bytes) const {
        const AddressRange rest{begin, layout_.range_of(layout_.region_of(begin)).end};
        return {begin, begin + std::min(bytes, rest.size())};
    }

    /// Holes come before free regions, which large objects cannot do without.
    Refill find_run(std::size_t bytes, Address& run) {
        bytes = align_up(bytes, LineBytes);
        run = holes_.find(bytes, /*thoroughly=*/false);
        if (run != nullptr) return Refill::done;
        const bool only_reserve_left = free_region_bytes() <= reserve_.load(relaxed);
        RegionRun fresh = only_reserve_left ? RegionRun{} : world_.space.take(1);
        if (fresh.range.empty()) {
            run = holes_.find(bytes, /*thoroughly=*/true);
            if (run != nullptr) return Refill::done;
            if (!only_reserve_left || !urgent_) return fresh.outcome;
            max_reserve_ = 0;  // a whole collection has left nothing else
            set_reserve();
            fresh = world_.space.take(1);
            if (fresh.range.empty()) return fresh.outcome;
        }
        run = fresh.range.begin;
        holes_.lines.template set_range<Sharing::alone>(fresh.range);
        holes_.list(layout_.region_of(run), region_bytes);
        hole_bytes_.store(hole_bytes() + region_bytes, relaxed);
        return Refill::done;
    }

    /// Takes the free lines of `range`, and passes them to `receive` a word at a time.
    template <class Receive>
    void take_lines(AddressRange range, Receive receive) {
        urgent_ = false;
        Access::view(holes_.lines).take_range(range, [&](Address word_begin, std::uint64_t lines) {
            if (lines == 0) return;
            receive(word_begin, lines);
            if constexpr (Config::checked || address_sanitizer) {
                for (std::uint64_t rest = lines; rest != 0; rest &= rest + (rest & -rest)) {
                    const int first = std::countr_zero(rest);
                    Address hole = word_begin + static_cast<std::size_t>(first) * LineBytes;
                    const auto count = static_cast<std::size_t>(std::countr_one(rest >> first));
                    world_.space.dead().reuse({hole, hole + count * LineBytes});
                }
            }
            if constexpr (Config::concurrent_marking) {
                if (world_.records_new_objects) {
                    world_.building->snapshot.record_holes(word_begin, lines);
                }
            }
            world_.space.raise_top(
                layout_.region_of(word_begin),
                word_begin + static_cast<std::size_t>(std::bit_width(lines)) * LineBytes);
            spend(static_cast<std::size_t>(std::popcount(lines)) * LineBytes);
        });
    }

    void spend(std::size_t bytes) {
        hole_bytes_.store(hole_bytes() - bytes, relaxed);
        allocated_.store(allocated_bytes() + bytes, relaxed);
    }

    World<Config>& world_;
    Layout layout_;

    HoleIndex<Layout, LineBytes, typename Config::Os> holes_;
    Table<bool, typename Config::Os> large_;

    std::atomic<std::size_t> hole_bytes_ = 0;
    std::atomic<std::uint64_t> allocated_ = 0;
    std::atomic<std::size_t> reserve_;
    std::size_t max_reserve_ = world_.space.capacity() / 4;
    std::size_t large_bytes_ = 0;  // ever handed out
    bool urgent_ = false;          // until the first lines are taken
};

}  // namespace tricolor::detail
