// For `checked`: a pause must be able to find every reference that it has to update.
#pragma once

#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::engine {

/// It goes through the old regions from their bottoms, without the block offsets, and checks those
/// on the way.
template <class Config>
void for_each_old_object(Generations<Config>& generations, FunctionRef<void(Address)> visit) {
    const auto& layout = generations.layout;
    const auto& world = generations.world;
    world.memory.regions.for_each([&](RegionIndex region, const RegionState& state) {
        const AddressRange marked = world.marking.deciding->snapshot.below_tams(region);
        if (state.large_object == marked.begin &&
            world.marking.deciding->snapshot.view().is_live(marked.begin)) {
            visit(state.large_object);
        }
        if (state.large_object != nullptr || state.scan_top == nullptr) return;
        if (state.kind == RegionKind::lines) {
            generations.spaces.line_objects.starts.for_each_marked(
                layout.range_of(region), [&](Address object) {
                    if (generations.is_live_in_lines(object)) visit(object);
                });
            return;
        }
        world.marking.deciding->snapshot.marks().for_each_marked(marked, visit);
        walk(world.setup.objects, {marked.end, state.scan_top},
             [&](AddressRange block, HeaderState header) {
                 if (!header.is_filler()) visit(block.begin);
                 for (Address card = align_up(block.begin, card_bytes); card < block.end;
                      card += card_bytes) {
                     require(generations.offsets.block_over(card) == block.begin,
                             "verifier: a block offset is wrong");
                 }
             });
    });
}

/// At the start of a pause, with all logs gathered. `sets_are_complete` is false while
/// those of the candidates are being rebuilt.
template <class Config>
void check_coverage(Generations<Config>& generations, bool sets_are_complete) {
    using Cards = typename Generations<Config>::Cards;
    const auto& layout = generations.layout;
    const auto& world = generations.world;

    using Entry = std::pair<RegionIndex, CardIndex>;
    std::vector<Entry> remembered;
    world.memory.regions.for_each([&](RegionIndex region, const RegionState& /*state*/) {
        generations.remembered[region].for_each(
            [&](CardIndex card) { remembered.emplace_back(region, card); });
    });
    Entry* const first = remembered.data();
    Entry* const last = first + remembered.size();
    std::sort(first, last);

    const auto check = [&](AddressRange bytes, Address object) {
        Address field = bytes.begin;
        if (bytes.empty() || generations.tracking_of(object) == Tracking::none) return;
        const RegionIndex target = layout.region_of(object);
        const CardIndex card = Cards::card_of(layout, field);
        if (target == layout.region_of(field)) return;
        if (generations.current_cards().view()[card].load(relaxed) != Cards::clean &&
            generations.current_cards().is_listed(Cards::card_of(layout, field))) {
            return;
        }
        require(generations.tracking(target) != Tracking::young,
                "verifier: a reference from old to young has no card");
        const bool must_be_known =
            sets_are_complete || generations[target].kind == RegionKind::large;
        require(!must_be_known || std::binary_search(first, last, Entry{target, card}),
                "verifier: a reference into a candidate has neither a card nor a remembered entry");
    };
    const auto check_object = [&](Address object) {
        world.setup.objects.for_each_reference(object, layout.heap(), check);
    };

    for_each_old_object(generations, check_object);
}

}  // namespace tricolor::engine
