// Marks what the places of owners refer to.
#pragma once

#include <tricolor/mark/owner_list.hpp>
#include <tricolor/model/erased_model.hpp>
#include <tricolor/model/owner_stamp.hpp>

namespace tricolor::engine {

/// An owner is scanned once in a marking: by a worker, or by the mutator that is first to open it,
/// before that changes anything. So its places are part of the snapshot with no barrier of their
/// own. With `incremental_update`, it is scanned only in pauses, and again if it has been opened
/// since.
template <class Config>
class OwnerMarking {
public:
    /// How many of `Places::indices` make one task.
    static constexpr std::size_t part_indices = 1024;

    explicit OwnerMarking(const ErasedModel& objects) : objects_(objects) {}

    /// For a worker. Returns whether there is a further part. `grey` gives the current address.
    bool scan_part(Address owner, std::size_t part, bool takes_all, const auto& grey,
                   const auto& survivor, std::size_t& work) {
        std::optional<OwnerStamp> stamp = OwnerStamp::of(owner);
        if (!Config::incremental_update && !is_due(*stamp)) return false;
        // Whoever holds the lock scans all that is left.
        if (has_locks) stamp = OwnerStamp::try_lock(owner);
        if (!stamp) return false;
        if (has_locks && !is_due(*stamp)) return stamp->unlock(owner, *stamp), false;
        const std::size_t first = part * part_indices;
        const std::size_t end = takes_all ? SIZE_MAX : first + part_indices;
        const std::size_t indices = scan(owner, grey, survivor, first, end);
        work += (std::min(indices, end) - std::min(indices, first)) / 4;
        const bool goes_on = indices > end;
        if constexpr (Config::incremental_update) {
            if (part == 0) stamp->cleaned().write(owner);
        } else {
            const OwnerStamp done =
                (Config::has_young_cycles ? stamp->cleaned() : *stamp).done_in(turn);
            has_locks ? stamp->unlock(owner, goes_on ? *stamp : done)
                      : (goes_on ? *stamp : done).write(owner);
        }
        return goes_on;
    }

    /// For whoever has the owner to itself. Returns how many indices it has.
    std::size_t scan(Address owner, KeepAlive grey, Survivor survivor, std::size_t first = 0,
                     std::size_t end = SIZE_MAX) {
        const PlacePass found = mark(owner, grey, survivor, first, end);
        if (found.wants_revisit && !undecided.add(owner)) objects_.relocate_places(owner, grey);
        return found.indices;
    }

    /// Greys what is strongly held, and the values of ephemerons whose keys are marked.
    PlacePass mark(Address owner, KeepAlive grey, Survivor survivor, std::size_t first = 0,
                   std::size_t end = SIZE_MAX) const {
        PlacePass pass{.strong = grey, .first = first, .end = end};
        const auto note = [&](void* object, bool /*is_late*/) {
            void* current = survivor(object);
            pass.wants_revisit |= current == nullptr;
            return current != nullptr ? current : object;
        };
        const auto is_alive = [&](void* key) { return survivor(key) != nullptr; };
        pass.weak = note;
        pass.is_alive = is_alive;
        objects_.scan_places(owner, pass);
        return {.strong = {}, .indices = pass.indices, .wants_revisit = pass.wants_revisit};
    }

    /// In a pause, once marking is complete. After the late ones, nothing is undecided.
    void clear_dead(Survivor survivor, bool late_ones_too) {
        const auto leave = [](void* object) { return object; };
        const auto judge = [&](void* object, bool is_late) {
            return is_late && !late_ones_too ? object : survivor(object);
        };
        const auto is_alive = [](void* /*key*/) { return false; };
        undecided.for_each([&](Address owner) {
            PlacePass pass{leave, judge, is_alive};
            objects_.scan_places(owner, pass);
        });
        if (late_ones_too) undecided.clear();
    }

    /// Whether the running marking has yet to scan it.
    [[nodiscard]] bool is_due(OwnerStamp stamp) const {
        return stamp.is_before(turn, now.load(relaxed));
    }

    // These two change only in pauses.
    std::atomic<std::uint32_t> now = 1;
    std::uint32_t turn = 1;  ///< in which the marking began

    OwnerList undecided;  ///< they have weak places whose referents were not yet marked
    OwnerList reopened;   ///< with `incremental_update`: since they were scanned

private:
    static constexpr bool has_locks = Config::concurrent_marking && !Config::incremental_update;

    const ErasedModel& objects_;
};

}  // namespace tricolor::engine
