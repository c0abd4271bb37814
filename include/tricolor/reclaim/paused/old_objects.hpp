// Finds the live objects on a run of cards, without walking their region or sizing a dead one.
#pragma once

#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::engine {

/// Below a region's TAMS the last marks say where objects are. Above it they follow each other with
/// fillers between them, none has been found dead, and the block offsets say where to start. The
/// line space lists its objects itself.
///
/// A finalizer may yet revive what a closed marking left unmarked. No mutator has touched such an
/// object since the marking began, so it points to nothing young; and a pause that may skip its
/// cards stops tracking the large objects that it could point to.
template <class Config>
class OldObjects {
public:
    explicit OldObjects(const Generations<Config>& generations)
        : generations_(generations), world_(generations.world) {}

    /// `cards` lies within one region. Calls `trace(object, window)` for each live object that may
    /// have fields on them. Returns false if the cards were skipped: above the scan top, or dead.
    template <class Trace>
    bool scan(AddressRange cards, Trace&& trace_window) const {
        const RegionIndex region = generations_.layout.region_of(cards.begin);
        const RegionState& state = generations_[region];
        if (cards.begin >= state.scan_top) return false;
        cards.end = std::min(cards.end, state.scan_top);
        const auto trace = [&](Address object) { trace_window(object, cards); };
        if (state.kind == RegionKind::lines) return scan_lines(cards, trace), true;
        if (state.large_object != nullptr) {
            const bool live = world_.marking.deciding->snapshot.view().is_live(state.large_object);
            if (live) trace(state.large_object);
            return live;
        }
        const AddressRange marked = world_.marking.deciding->snapshot.below_tams(region);
        const AddressRange below{cards.begin, std::min(cards.end, marked.end)};
        const bool any_marked = !below.empty() && may_be_live(below);
        if (any_marked) {
            const auto marks = world_.marking.deciding->snapshot.marks();
            // An object that ends before the cards has no field on them, so it needs no sizing.
            if (!marks.is_marked(below.begin) && may_be_live({below.begin, below.begin + 1})) {
                if (Address before = marks.find_last_marked({marked.begin, below.begin})) {
                    trace(before);
                }
            }
            marks.for_each_marked(below, trace);
        }
        if (cards.end <= marked.end) return any_marked;
        Address first =
            cards.begin <= marked.end ? marked.end : generations_.offsets.block_over(cards.begin);
        walk(world_.setup.objects, {first, cards.end}, [&](AddressRange block, HeaderState header) {
            if (!header.is_filler()) trace(block.begin);
        });
        return true;
    }

    /// What a scan of the card at `begin` will read first.
    void prefetch(Address begin) const {
        for (std::size_t line = 0; line < card_bytes; line += cache_line_bytes) {
            fetch(begin + line);
        }
        fetch(begin - cache_line_bytes);
        world_.marking.deciding->snapshot.marks().prefetch(begin);
        generations_.offsets.prefetch(begin);
        const auto& liveness = world_.marking.deciding->liveness;
        if constexpr (requires { liveness.prefetch_card(begin); }) liveness.prefetch_card(begin);
    }

private:
    [[TRICOLOR_NOINLINE]] void scan_lines(AddressRange cards,
                                          FunctionRef<void(Address)> trace) const {
        const auto starts = generations_.spaces.line_objects.starts.view();
        const auto trace_if_live = [&](Address object) {
            if (generations_.is_live_in_lines(object)) trace(object);
        };
        Address bottom = align_down(cards.begin, Config::Layout::region_bytes);
        if (Address before = starts.find_last_marked({bottom, cards.begin})) trace_if_live(before);
        starts.for_each_marked(cards, trace_if_live);
    }

    [[nodiscard]] bool may_be_live(AddressRange range) const {
        const auto& liveness = world_.marking.deciding->liveness;
        if constexpr (requires { liveness.is_card_live(range.begin); }) {
            if (world_.marking.deciding != world_.marking.completed)
                return true;  // it cannot be asked yet
            for (Address at = align_down(range.begin, liveness.card_bytes); at < range.end;
                 at += liveness.card_bytes) {
                if (liveness.is_card_live(at)) return true;
            }
            return false;
        }
        return true;
    }

    const Generations<Config>& generations_;
    const World<Config>& world_;
};

}  // namespace tricolor::engine
