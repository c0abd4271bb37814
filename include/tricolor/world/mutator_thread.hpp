// The collector's state for one mutator.
#pragma once

#include <tricolor/model/construction.hpp>
#include <tricolor/model/root_tracer.hpp>
#include <tricolor/space/claims.hpp>
#include <tricolor/threads/root_set.hpp>
#include <tricolor/threads/source_list.hpp>

namespace tricolor::engine {

/// The part of a `ParkedRootSource` that the thread which has entered it knows.
struct EnteredSource {
    SourceList<RootTracer>::Source* source;
    detail::RootStack* resumer_roots;
    EnteredSource* outer = nullptr;
    bool is_orphan = false;  // that thread has detached, or has vanished in a fork
};

template <class Config>
struct MutatorThread : RootedThread<typename Config::Stack> {
    using RootedThread<typename Config::Stack>::RootedThread;

    void owe(std::size_t bytes) {
        debt += bytes;
        if (no_collection_scopes == 0) claims.interrupt();
    }

    /// Has its next safepoint, if that is an allocation, take the slow path.
    void end_no_collection() {
        if (--no_collection_scopes == 0 && debt != 0) [[unlikely]] {
            claims.interrupt();
        }
    }

    Claims<Config> claims;
    std::uint64_t open_stamp = 0;  ///< of the owners that it may use
    /// The marking is complete but weak slots are not yet cleared, so reads must test the marks.
    bool hides_dead_referents = false;
    unsigned no_collection_scopes = 0;
    /// What it has taken, with no safepoint since, that the collector has yet to keep pace with.
    std::size_t debt = 0;
    detail::HeaderWatch placed_header;
    EnteredSource* innermost_entered = nullptr;

    /// For `checked`: the last object allocated, until the next safepoint.
    AddressRange newest_object;
    bool is_newest_published = false;
    unsigned safepoints_since_stress = 0;
    bool has_many_new = false;  // instead: allocating inside `NoCollection` is no safepoint

    [[TRICOLOR_OVERLAPS]] typename Config::Barrier::template Local<Config> barrier;
};

}  // namespace tricolor::engine
