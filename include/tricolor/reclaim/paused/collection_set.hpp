// Which regions a pause evacuates, and what becomes of them afterwards.
#pragma once

#include <tricolor/plan/candidates.hpp>
#include <tricolor/reclaim/paused/copy_state.hpp>

namespace tricolor::engine {

/// Which young regions become old where they stand.
enum class InPlace { none, most_of_eden, all };

template <class Config>
class CollectionSet {
    using RegionList = TableList<RegionIndex, typename Config::Os>;
    static constexpr std::size_t region_bytes = Config::Layout::region_bytes;

public:
    explicit CollectionSet(Generations<Config>& generations)
        : evacuated(per_region(generations.layout), generations.world.setup.os),
          promoted(per_region(generations.layout), generations.world.setup.os),
          large(per_region(generations.layout), generations.world.setup.os),
          generations_(generations) {}

    /// Takes every young region.
    void add_young(InPlace in_place, PauseWork& work) {
        for (auto* list : {&evacuated, &promoted, &large}) list->clear();
        std::size_t eden_seen = 0;
        for (const RegionIndex region : generations_.young) {
            const std::size_t bytes = used(region).size();
            const std::uint8_t age = generations_[region].age;
            const std::size_t place = age == 0 ? eden_seen++ : 0;
            if (in_place == InPlace::all ||
                (in_place == InPlace::most_of_eden && place % Predictor::sample_interval != 0)) {
                generations_.track(region, Tracking::none);
                promoted.push_back(region);
                work.promoted_in_place += bytes;
            } else {
                add(region);
                work.evacuated[age] += bytes;
                if (age != 0 || place >= generations_.eden_regions() / 4) continue;
                generations_[region].is_oldest_eden = true;
                work.oldest_eden += bytes;
            }
        }
        young_count = evacuated.size();
        retained_count = 0;
        generations_.young.clear();
        generations_.end_eden();
    }

    /// Adds the best candidates that fit in `time_left` and `room`, and more if they have not yet
    /// yielded `wanted`. With no room even for the best, all are given up.
    void add_old(Candidates<Config>& candidates, double time_left, std::size_t wanted,
                 std::size_t room) {
        for (std::size_t yield = 0; !candidates.empty(); candidates.drop_best()) {
            const auto& best = candidates.best();
            const bool has_some = evacuated.size() > young_count;
            if (has_some &&
                (best.live_bytes > room || (best.cost > time_left && yield >= wanted))) {
                break;
            }
            if (best.live_bytes > room) {
                generations_.untrack(best.region);
                continue;
            }
            add(best.region);
            time_left -= best.cost;
            room -= best.live_bytes;
            yield += best.garbage_bytes;
        }
    }

    /// A large object is freed if the pause finds no reference to it. That is given up for one that
    /// many cards point to, or that has lasted. A running marking must not need the object.
    void add_large() {
        generations_.large_heads.for_each_marked(
            generations_.world.memory.regions.touched_range(), [this](Address object) {
                const RegionIndex region = generations_.layout.region_of(object);
                RegionState& state = generations_[region];
                if (state.kind != RegionKind::large ||
                    generations_.tracking(region) == Tracking::none) {
                    return generations_.large_heads.clear_range(
                        generations_.layout.range_of(region));
                }
                const auto& set = generations_.remembered[region];
                if (++state.age > max_large_age || set.cards() > max_large_cards ||
                    may_lose_cards(state)) {
                    return generations_.untrack(region);
                }
                if (marking_may_need(state)) return;
                generations_.track(region, Tracking::unreached);
                large.push_back(region);
            });
    }

    /// Once nothing more is copied, and no reference is left to update.
    void dissolve(const CopyState<Config>& state, Survivor survivor) {
        for (const RegionIndex region : evacuated)
            generations_.spaces.relocate_records(region, survivor);
        for (const RegionIndex region : evacuated) {
            generations_[region].retained ? retain(region, state.staying())
                                          : generations_.free_region(region);
        }
        for (const RegionIndex region : promoted) generations_.make_old(region);
        for (const RegionIndex head : large) {
            if (generations_.tracking(head) != Tracking::unreached) continue;
            generations_.spaces.large.for_each_region(
                generations_[head].large_object,
                [this](RegionIndex region) { generations_.free_region(region); });
        }
    }

    [[nodiscard]] AddressRange used(RegionIndex region) const {
        return {generations_.layout.range_of(region).begin,
                generations_.world.memory.regions.top(region)};
    }

    RegionList evacuated;  // the young ones first
    std::size_t young_count = 0;
    std::size_t retained_count = 0;
    RegionList promoted;
    RegionList large;

private:
    static constexpr unsigned max_large_age = 8;
    static constexpr std::size_t max_large_cards = 8;

    /// Once a marking has closed, a pause drops the cards of what a finalizer may yet revive.
    [[nodiscard]] bool may_lose_cards(const RegionState& state) const {
        const auto& world = generations_.world;
        return world.marking.deciding == world.marking.building &&
               world.marking.deciding->snapshot.view().in_snapshot(state.large_object);
    }

    [[nodiscard]] bool marking_may_need(const RegionState& state) const {
        const auto& world = generations_.world;
        const auto marks = world.marking.building->snapshot.view();
        return world.marking.records_new_objects && marks.in_snapshot(state.large_object) &&
               (!state.pointer_free || marks.is_live(state.large_object));
    }

    void add(RegionIndex region) {
        generations_.track(region, Tracking::evacuated);
        evacuated.push_back(region);
    }

    /// The region goes to the line space. Its holes wait for the next sweep, since by then most
    /// such regions are wholly dead.
    void retain(RegionIndex region, BitmapView<Config::alignment> staying) {
        ++retained_count;
        auto& memory = generations_.world.memory;
        const AddressRange all = used(region);
        const auto& lines = generations_.spaces.line_objects;
        staying.for_each_marked(all, [](Address object) { HeaderState::end_stay(object); });
        lines.adopt(region, staying);
        staying.wipe(all);
        if constexpr (Config::checked || Config::ambiguous_roots || address_sanitizer) {
            lines.for_each_gap(region, 1, [&](AddressRange gap) {
                memory.budget.poison(gap);
                memory.starts.forget(gap);
            });
        }
        generations_.world.marking.completed->clear(region);
        generations_.make_old(region, RegionKind::lines);
    }

    Generations<Config>& generations_;
};

}  // namespace tricolor::engine
