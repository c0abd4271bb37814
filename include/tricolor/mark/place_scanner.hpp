// The marking loop's way through the places of an owner.
#pragma once

#include <tricolor/mark/mark_state.hpp>

namespace tricolor::detail {

/// Scans one part, queues the next, and returns the units of work.
template <Sharing S, class Config>
[[TRICOLOR_NOINLINE]] std::size_t scan_places(MarkState<Config>& state,
                                              typename MarkState<Config>::Worker& worker,
                                              auto forwarding, Address owner, std::size_t part) {
    const auto snapshot = state.record->snapshot.view();
    const auto grey = [&](void* held) -> void* {
        Address object = forwarding.resolve(to_address(held));
        if (snapshot.template mark<S>(object)) state.queue_marked(worker, object);
        return object;
    };
    const auto survivor = [&](void* held) -> void* {
        Address object = forwarding.resolve(to_address(held));
        return snapshot.is_live(object) ? object : nullptr;
    };
    // A part that the queues refuse is made up for by a rescan, which finds only marked objects.
    const bool takes_all = state.has_overflowed.load(relaxed) || !snapshot.in_snapshot(owner);
    std::size_t work = 0;
    if (state.owners.scan_part(owner, part, takes_all, grey, survivor, work)) {
        state.push(worker,
                   MarkTask::of({state.layout.offset_of(owner), Slice::first_part + part + 1}));
    }
    return work;
}

}  // namespace tricolor::detail
