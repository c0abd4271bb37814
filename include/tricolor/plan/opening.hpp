// What a mutator does before it uses the places of an owner, and what workers do about those beside
// it.
#pragma once

#include <tricolor/world/world.hpp>

namespace tricolor::engine {

template <class Config>
bool may_hold_stale_copies(World<Config>& world, OwnerStamp stamp) {
    return world.mutators.are_owners_stale.load(acquire) &&
           stamp.is_before(world.mutators.healing_turn,
                           world.marking.marker.owners().now.load(relaxed));
}

/// For a worker, once every live object has been copied. An open owner was healed when it was
/// opened.
template <class Config>
void heal_places(World<Config>& world, Address owner, KeepAlive locate) {
    if (!may_hold_stale_copies(world, OwnerStamp::of(owner))) return;
    const OwnerStamp stamp = OwnerStamp::lock(owner);
    const bool is_stale = may_hold_stale_copies(world, stamp);
    if (is_stale) world.setup.objects.relocate_places(owner, locate);
    stamp.unlock(owner, is_stale ? stamp.done_in(world.mutators.healing_turn) : stamp);
}

/// For a running thread, or one that is stopped. It first does the duty that no worker has done
/// yet.
template <class Config>
void open_owner(World<Config>& world, MutatorThread<Config>& thread, Address owner) {
    auto& marker = world.marking.marker;
    auto& owners = marker.owners();
    const OwnerStamp open = OwnerStamp::open_in(owners.now.load(relaxed));
    if (!world.memory.layout.contains(owner)) return open.write(owner);
    const auto& record = *world.marking.building;
    const auto snapshot = record.snapshot.view();
    const bool is_marking = thread.barrier.is_logging();
    const OwnerStamp stamp = OwnerStamp::lock(owner);
    if constexpr (Config::incremental_update) {
        if (is_marking && !stamp.is_dirty() && snapshot.is_live(owner) &&
            !owners.reopened.add(owner))
            marker.rescan(owner);
    } else if (is_marking && owners.is_due(stamp) &&
               (snapshot.in_snapshot(owner) || (record.is_young && stamp.is_dirty()))) {
        marker.grey_as_guest(
            [&](RootTracer& tracer) { owners.scan(owner, tracer.locate, marker.survivor()); });
    }
    // A marking that does the healing leaves out what is weakly held, until it has ended.
    if (may_hold_stale_copies(world, stamp) ||
        (is_marking && world.mutators.are_owners_stale.load(acquire))) {
        world.setup.objects.relocate_places(owner, [&](void* object) -> void* {
            return thread.barrier.current(to_address(object));
        });
    }
    stamp.unlock(owner, open);
    thread.barrier.after_open(owner);
}

}  // namespace tricolor::engine
