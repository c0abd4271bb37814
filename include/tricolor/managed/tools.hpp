// The tools of docs/tools.md, for the heap of the calling thread. They need nlohmann/json.
#pragma once

#include <tricolor/managed/member.hpp>
#include <tricolor/tools/heap_snapshot.hpp>
#include <tricolor/tools/why_alive.hpp>

namespace tricolor::managed {

void write_heap_snapshot(std::derived_from<std::ostream> auto& out) {
    tricolor::write_heap_snapshot(detail::context().mutator, out);
}

/// The argument is itself on a stack, so a path from any other root comes first.
template <class T>
[[nodiscard]] auto why_alive(T* object) {
    auto& mutator = detail::context().mutator;
    auto path = tricolor::why_alive(mutator, detail::reference_to(object), /*with_stacks=*/false);
    return path ? std::move(path) : tricolor::why_alive(mutator, detail::reference_to(object));
}

}  // namespace tricolor::managed
