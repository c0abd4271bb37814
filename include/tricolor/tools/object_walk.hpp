// Calls a function for each live object.
#pragma once

#include <vector>

#include <tricolor/heap/root_sources.hpp>
#include <tricolor/tools/heap_walk.hpp>

namespace tricolor {

/// A safepoint. It lists what is reachable in a pause, and then calls `visit(void* object)` for
/// each, which may use the heap. All of them stay alive meanwhile. Throws `OutOfMemory`.
template <class Config>
void for_each_object(detail::Mutator<Config>& mutator, auto&& visit) {
    std::vector<void*> objects;
    const detail::RootSource<Config> source(mutator, [&](auto& roots) {
        roots.places([&](Places& places) {
            for (void*& object : objects) places.strong(object);
        });
    });
    {
        detail::HeapWalk<Config> walk(mutator);
        walk.in_pause([&] {
            walk.find_all();
            for (const auto& node : walk.graph().nodes) objects.push_back(node.link.object);
        });
    }
    for (; !objects.empty(); objects.pop_back()) visit(static_cast<void*>(objects.back()));
}

}  // namespace tricolor
