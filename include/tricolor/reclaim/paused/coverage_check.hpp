// For `checked`: a pause must be able to find every reference that it has to update.
#pragma once

#include <set>

#include <tricolor/reclaim/fields.hpp>
#include <tricolor/reclaim/paused/generations.hpp>
#include <tricolor/space/forwarding.hpp>

namespace tricolor::detail {

/// It goes through the old regions from their bottoms, without the block offsets, and checks those
/// on the way.
template <class Config>
void for_each_old_object(Generations<Config>& regions, FunctionRef<void(Address)> visit) {
    const auto& layout = regions.layout;
    const auto& world = regions.world;
    world.memory.regions.for_each([&](RegionIndex region, const RegionState& state) {
        const AddressRange marked = world.marking.deciding->snapshot.old_part(region);
        if (state.large_object == marked.begin &&
            world.marking.deciding->snapshot.view().is_live(marked.begin)) {
            visit(state.large_object);
        }
        if (state.large_object != nullptr || state.scan_top == nullptr) return;
        if (state.kind == RegionKind::lines) {
            regions.spaces.lines.objects.starts.for_each_marked(
                layout.range_of(region), [&](Address object) {
                    if (regions.is_live_in_lines(object)) visit(object);
                });
            return;
        }
        world.marking.deciding->snapshot.marks().for_each_marked(marked, visit);
        walk(world.setup.objects, {marked.end, state.scan_top},
             [&](AddressRange block, HeaderState header) {
                 if (!header.is_filler()) visit(block.begin);
                 for (Address card = align_up(block.begin, card_bytes); card < block.end;
                      card += card_bytes) {
                     require(regions.offsets.block_over(card) == block.begin,
                             "verifier: a block offset is wrong");
                 }
             });
    });
}

/// At the start of a pause, with all logs gathered. `sets_are_complete` is false while
/// those of the candidates are being rebuilt.
template <class Config>
void check_coverage(Generations<Config>& regions, bool sets_are_complete) {
    using Encoding = typename Config::Encoding;
    using Cards = typename Generations<Config>::Cards;
    const auto& layout = regions.layout;
    const auto& world = regions.world;
    const Codec<Encoding> codec(layout.heap());

    std::set<std::pair<RegionIndex, CardIndex>> remembered;
    world.memory.regions.for_each([&](RegionIndex region, const RegionState& /*state*/) {
        regions.remembered[region].for_each(
            [&](CardIndex card) { remembered.emplace(region, card); });
    });

    auto check = every_cell<Encoding>([&](const StoredCell<Encoding>& cell, Address field) {
        Address object = address_of<Encoding>(codec.decode(cell.load()));
        if (regions.tracking_of(object) == Tracking::none) return;
        const RegionIndex target = layout.region_of(object);
        const CardIndex card = Cards::card_of(layout, field);
        if (target == layout.region_of(field)) return;
        if (regions.current_cards().view()[card].load(relaxed) != Cards::clean &&
            regions.current_cards().is_listed(Cards::card_of(layout, field))) {
            return;
        }
        require(regions.tracking(target) != Tracking::young,
                "verifier: a reference from old to young has no card");
        const bool must_be_known = regions.remembered[target].is_complete() &&
                                   (sets_are_complete || regions[target].kind == RegionKind::large);
        require(!must_be_known || remembered.contains({target, card}),
                "verifier: a reference into a candidate has neither a card nor a remembered entry");
    });
    const auto check_object = [&](Address object) {
        world.setup.objects.trace(object, load_header(object), check);
    };

    for_each_old_object(regions, check_object);
}

}  // namespace tricolor::detail
