// Answers why an object is alive, with a shortest path to it from a root.
#pragma once

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <tricolor/heap/handles.hpp>
#include <tricolor/heap/root_sources.hpp>
#include <tricolor/tools/heap_walk.hpp>
#include <tricolor/tools/json_output.hpp>

namespace tricolor {
namespace detail {

template <class WeakRoot>
struct RetainingPath {
    struct Step {
        LinkKind link;
        /// Of the slot in the object before, or of the ephemeron in its holder; otherwise 0.
        std::size_t offset;
        std::string type_name;
        std::size_t bytes;
        /// It follows the object's moves, but is no new reason for it to live. Unless values are
        /// pointers, it is zero where the link has an address but no value to take the tag from.
        WeakRoot object;
    };

    RootKind root{};
    /// These two are set for scoped roots.
    std::string thread_name{};
    long thread_id = 0;
    /// From the object in the root to the one that was asked about.
    std::vector<Step> steps{};

    /// A line for the root, and one for each step. Names are quoted as in JSON.
    friend std::ostream& operator<<(std::ostream& out, const RetainingPath& path) {
        const std::string thread = path.thread_name.empty() ? "" : to_text(path.thread_name);
        std::string text = describe_roots(path.root, {thread, path.thread_id}) + "\n";
        for (const Step& step : path.steps) {
            text.append("  ").append(name_of(step.link));
            if (step.offset != 0) text += " +" + std::to_string(step.offset);
            text +=
                " -> " + to_text(step.type_name) + ", " + std::to_string(step.bytes) + " bytes\n";
        }
        return out << text;
    }
};

template <class Value>
Value linked_value(const HeapGraph::Link& link) {
    if constexpr (std::is_pointer_v<Value>) {
        if (link.value == 0) return static_cast<Value>(static_cast<void*>(link.object));
    }
    return Cell<Value>::from_bits(static_cast<typename Cell<Value>::Bits>(link.value));
}

/// The nodes from a root to `node`.
inline std::vector<HeapGraph::Node> path_to(const HeapGraph& graph, HeapGraph::Index node) {
    std::vector<HeapGraph::Node> path{graph.nodes[node]};
    while (path.back().link.kind != LinkKind::root) {
        path.push_back(graph.nodes[path.back().link.from]);
    }
    std::reverse(path.begin(), path.end());
    return path;
}

}  // namespace detail

template <class Heap>
using RetainingPath = detail::RetainingPath<typename Heap::WeakRoot>;

/// A shortest `RetainingPath`, with a soft slot only if there is none without. Nothing for an
/// object that is unreachable, or a value that is no object of this heap. The argument does not
/// count as a root, but a `Root` of the caller's does. With ambiguous roots it lies on a stack, so
/// leave those out to find another reason. A safepoint. Throws `OutOfMemory`.
template <class Config>
[[nodiscard]] auto why_alive(detail::Mutator<Config>& mutator, typename Config::Value value,
                             bool with_stacks = true)
    -> std::optional<detail::RetainingPath<detail::CellRoot<Config, false>>> {
    using Value = typename Config::Value;
    using WeakRoot = detail::CellRoot<Config, false>;
    detail::Access::check_value(mutator, value);

    // Other pauses can move objects just before ours and just after it. So this holds the question
    // until the walk begins, and the answer from when it ends.
    std::vector<Value> held{value};
    const detail::RootSource<Config> source(mutator, [&](auto& visit) { visit(std::span(held)); });

    detail::HeapWalk<Config> walk(mutator);
    walk.reads_stacks = with_stacks;
    const detail::HeapGraph& graph = walk.graph();
    std::vector<detail::HeapGraph::Node> nodes;
    walk.in_pause([&] {
        const Value goal = held.front();
        held.clear();
        const detail::HeapGraph::Index found = walk.find(goal);
        if (found == detail::HeapGraph::none) return;
        nodes = detail::path_to(graph, found);
        for (const auto& node : nodes) held.push_back(detail::linked_value<Value>(node.link));
        held.back() = Config::Encoding::with_address(goal, nodes.back().link.object);
    });
    if (nodes.empty()) return std::nullopt;

    const detail::HeapGraph::RootGroup& group = graph.groups[nodes.front().link.from];
    detail::RetainingPath<WeakRoot> path{group.kind, std::string(graph.names[group.thread_name]),
                                         group.thread_id};
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const detail::HeapGraph::Node& node = nodes[i];
        path.steps.push_back({node.link.kind, i == 0 ? 0 : node.link.offset,
                              std::string(graph.names[node.type_name]), node.bytes,
                              WeakRoot(mutator, held[i])});
    }
    return path;
}

}  // namespace tricolor
