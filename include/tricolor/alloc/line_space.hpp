// The holes between objects that stay where they are.
#pragma once

#include <atomic>
#include <mutex>

#include <tricolor/alloc/ages.hpp>
#include <tricolor/alloc/hole_index.hpp>
#include <tricolor/base/byte_flags.hpp>

namespace tricolor::engine {

/// All the small objects of a heap that never moves; and in one that does, the immovable objects
/// and the regions that pins hold. A hole may lie on pages that are not charged, and then whoever
/// claims it pays for them. Claims hold the memory's lock.
template <class Config>
class LineSpace {
    using Layout = typename Config::Layout;
    static constexpr std::size_t line_bytes = Config::line_bytes;
    static constexpr std::size_t region_bytes = Layout::region_bytes;
    using Cursor = HoleCursor<line_bytes>;

    static_assert(region_bytes >= Cursor::word_span, "a region must hold at least 64 lines");

public:
    LineSpace(const Setup<Config>& setup, Memory<Config>& memory, MarkingContext<Config>& marking,
              AgesOf<Config>& ages)
        : memory_(memory),
          marking_(marking),
          ages_(ages),
          layout_(memory.layout),
          holes_(layout_, setup.os) {}

    /// Those on charged pages. Any thread may ask.
    [[nodiscard]] std::size_t hole_bytes() const { return hole_bytes_.load(relaxed); }
    [[nodiscard]] std::size_t table_bytes() const { return holes_.table_bytes(); }

    /// Pins have left so much room that ordinary objects should use it. Otherwise every pin could
    /// come to hold a region of its own.
    [[nodiscard]] bool is_preferred() const {
        return pinned_hole_bytes_ >= std::max(memory_.budget.capacity() / 8, 16 * region_bytes);
    }

    /// Gives `claims` about `wanted` bytes of holes, in one of which `bytes` fit. Returns how many,
    /// or 0. Only `thoroughly` does it find every such hole.
    std::size_t claim(HoleClaims<line_bytes>& claims, AllocationBuffer& buffer, std::size_t bytes,
                      std::size_t wanted, bool thoroughly) {
        const bool is_small = bytes <= claims.max_small_bytes;
        while (Address run = holes_.find(align_up(bytes, line_bytes), thoroughly)) {
            const AddressRange least{run, run + align_up(bytes, line_bytes)};
            AddressRange range =
                is_small ? stretch_over(least, wanted) : run_for(run, bytes, wanted);
            if (!charge(range)) range = least;
            if (!charge(range)) {
                drop_uncharged_holes(layout_.region_of(run));
                continue;
            }
            if (!is_small) {
                claims.medium = {range.begin, range.end};
                return take_lines(range, [](Address /*word_begin*/, std::uint64_t /*lines*/) {});
            }
            buffer = {};  // or it could run on into the next region
            Cursor& cursor = claims.cursor = {align_down(run, Cursor::word_span), {}, 0};
            return take_lines(range, [&](Address word_begin, std::uint64_t lines) {
                cursor.lines[offset_from(cursor.begin, word_begin) / Cursor::word_span] = lines;
            });
        }
        return 0;
    }

    /// For pages that have just been taken.
    void add_region(AddressRange pages) {
        const RegionIndex region = layout_.region_of(pages.begin);
        holes_.lines.template clear_range<Sharing::alone>(layout_.range_of(region));
        holes_.lines.template set_range<Sharing::alone>(pages);
        holes_.list(region, pages.size());
        hole_bytes_.store(hole_bytes() + pages.size(), relaxed);
    }

    // The sweep's side, which takes the lock itself.

    /// In a pause. Until a region has been swept, none of its holes is used.
    void forget_holes() {
        holes_.unlist_all();
        hole_bytes_.store(0, relaxed);
        pinned_hole_bytes_ = 0;
    }

    /// `find(lines)` brings the region's free lines up to date in that bitmap. If it `trims`, the
    /// pages that lie within holes are discharged.
    template <class Find>
    void add_holes(RegionIndex region, bool trims, bool is_pinned, Find&& find) {
        const AddressRange whole = layout_.range_of(region);
        const auto& lines = holes_.lines;
        find(lines);
        const std::size_t longest = holes_.longest_run(region);
        if (longest == 0) return;
        if (trims && longest >= memory_.budget.page_bytes()) trim(whole);
        std::size_t charged = 0;
        memory_.budget.for_each_run(whole, true,
                                    [&](AddressRange run) { charged += lines.count_marked(run); });

        const std::lock_guard lock(memory_.mutex);
        if (is_pinned) pinned_hole_bytes_ += lines.count_marked(whole) * line_bytes;
        holes_.list(region, longest);
        hole_bytes_.store(hole_bytes() + charged * line_bytes, relaxed);
    }

    /// Of a region that has yet to be swept, what was free before.
    [[nodiscard]] std::size_t free_bytes_in(AddressRange range) const {
        return holes_.lines.count_marked(range) * line_bytes;
    }

    static AddressRange lines_within(AddressRange dead) {
        return {align_up(dead.begin, line_bytes), align_down(dead.end, line_bytes)};
    }

    /// In a pause: from now on, unless it is null, the lines that are handed out are set in
    /// `lines`.
    void record_claims_in(const MarkBitmapT<line_bytes, typename Config::Os>* lines) {
        claimed_lines_ = lines;
    }

private:
    [[nodiscard]] AddressRange within_region(Address begin, std::size_t bytes) const {
        const AddressRange rest{begin, layout_.range_of(layout_.region_of(begin)).end};
        return {begin, begin + std::min(bytes, rest.size())};
    }

    /// Whole words of the bitmap, for a cursor.
    [[nodiscard]] AddressRange stretch_over(AddressRange least, std::size_t wanted) const {
        Address begin = align_down(least.begin, Cursor::word_span);
        const std::size_t bytes =
            std::clamp(wanted, offset_from(begin, least.end), Cursor::words * Cursor::word_span);
        return within_region(begin, align_up(bytes, Cursor::word_span));
    }

    /// As much of the run as some objects of `bytes` fill.
    [[nodiscard]] AddressRange run_for(Address run, std::size_t bytes, std::size_t wanted) const {
        const AddressRange most = within_region(run, align_up(std::max(bytes, wanted), line_bytes));
        const std::size_t room = offset_from(run, holes_.lines.find_unmarked(most));
        return {run, run + align_up(room - room % bytes, line_bytes)};
    }

    /// Nothing lies on a page that is not charged.
    bool charge(AddressRange range) {
        auto& budget = memory_.budget;
        const std::size_t missing = budget.uncharged_bytes(range);
        if (missing == 0) return true;
        if (missing > budget.unreserved_bytes()) return false;
        budget.for_each_run(budget.pages_around(range), false, [this](AddressRange pages) {
            holes_.lines.template set_range<Sharing::alone>(pages);
        });
        hole_bytes_.store(hole_bytes() + missing, relaxed);
        return budget.charge(range);
    }

    /// Until the next sweep.
    void drop_uncharged_holes(RegionIndex region) {
        memory_.budget.for_each_run(layout_.range_of(region), false, [this](AddressRange pages) {
            holes_.lines.template clear_range<Sharing::alone>(pages);
        });
    }

    void trim(AddressRange rest) {
        while (!rest.empty()) {
            Address hole = holes_.lines.find_marked(rest);
            rest.begin = holes_.lines.find_unmarked({hole, rest.end});
            if (offset_from(hole, rest.begin) < memory_.budget.page_bytes()) continue;
            const std::lock_guard lock(memory_.mutex);
            memory_.budget.discharge({hole, rest.begin});
        }
    }

    /// Takes the free lines of `range`, and passes them to `receive` a word at a time.
    template <class Receive>
    std::size_t take_lines(AddressRange range, Receive receive) {
        std::size_t bytes = 0;
        holes_.lines.view().take_range(range, [&](Address word_begin, std::uint64_t lines) {
            if (lines == 0) return;
            receive(word_begin, lines);
            if constexpr (Config::checked || address_sanitizer) unpoison(word_begin, lines);
            if constexpr (Config::concurrent_marking && !Config::incremental_update) {
                if (marking_.records_new_objects) {
                    marking_.building->snapshot.record_holes(word_begin, lines);
                }
            }
            ages_.note_new_lines(word_begin, lines);
            if (claimed_lines_ != nullptr) {
                const auto word = claimed_lines_->view().word_at(word_begin);
                word.store(word.load(relaxed) | lines, relaxed);
            }
            memory_.regions.raise_top(
                layout_.region_of(word_begin),
                word_begin + static_cast<std::size_t>(std::bit_width(lines)) * line_bytes);
            bytes += static_cast<std::size_t>(std::popcount(lines)) * line_bytes;
        });
        marking_.judge_too(memory_.regions, range);
        hole_bytes_.store(hole_bytes() - bytes, relaxed);
        return bytes;
    }

    void unpoison(Address word_begin, std::uint64_t lines) const {
        for_each_run_of_ones(lines, [&](std::size_t first, std::size_t count) {
            Address hole = word_begin + first * line_bytes;
            memory_.budget.dead().reuse({hole, hole + count * line_bytes});
        });
    }

    Memory<Config>& memory_;
    MarkingContext<Config>& marking_;
    AgesOf<Config>& ages_;
    Layout layout_;
    HoleIndex<Layout, line_bytes, typename Config::Os> holes_;
    const MarkBitmapT<line_bytes, typename Config::Os>* claimed_lines_ = nullptr;
    std::atomic<std::size_t> hole_bytes_ = 0;
    std::size_t pinned_hole_bytes_ = 0;  // as the last sweep found them
};

}  // namespace tricolor::engine
