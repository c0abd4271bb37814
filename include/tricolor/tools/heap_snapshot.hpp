// Writes the live objects of a heap as a `.heapsnapshot` file, for Chrome DevTools.
#pragma once

#include <tricolor/heap/handles.hpp>
#include <tricolor/tools/heap_walk.hpp>
#include <tricolor/tools/snapshot_format.hpp>

namespace tricolor {

/// A safepoint. It copies the graph in a pause and writes it inside `Blocked`, so the stream must
/// not use the heap. Throws `OutOfMemory`, and `std::ios_base::failure` if the stream fails.
template <class Config>
void write_heap_snapshot(detail::Mutator<Config>& mutator, std::ostream& out) {
    detail::HeapWalk<Config> walk(mutator);
    walk.in_pause([&] { walk.find_all(); });
    const detail::Blocked<Config> blocked(mutator);
    detail::SnapshotWriter(walk.graph(), out).write();
}

}  // namespace tricolor
