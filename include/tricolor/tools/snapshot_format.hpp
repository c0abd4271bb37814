// Writes a heap's graph in the `.heapsnapshot` format of V8 and Chrome DevTools.
#pragma once

#include <algorithm>
#include <tuple>

#include <tricolor/tools/heap_graph.hpp>
#include <tricolor/tools/json_output.hpp>

namespace tricolor::detail {

/// The file's nodes are its root, the groups of roots, and the objects. Its strings are the graph's
/// names, one for each group, and one for each named edge, which is thus never kept in memory.
class SnapshotWriter {
    using Index = HeapGraph::Index;
    using Edge = HeapGraph::Edge;
    using EdgeKind = HeapGraph::EdgeKind;

public:
    /// Rearranges the graph's edges.
    SnapshotWriter(HeapGraph& graph, std::ostream& out)
        : graph_(graph), out_(out), root_name_(graph.intern("")) {
        add_ephemeron_edges();
        std::erase_if(graph_.edges,
                      [&](const Edge& edge) { return graph.find(edge.to) == HeapGraph::none; });
        std::sort(graph_.edges.begin(), graph_.edges.end(), [this](const Edge& a, const Edge& b) {
            return std::tuple(source_of(a), a.offset, a.kind) <
                   std::tuple(source_of(b), b.offset, b.kind);
        });
    }

    void write() {
        out_.raw(R"({"snapshot":)");
        out_.item({{"meta", Json::parse(meta)},
                   {"node_count", node_of(graph_.nodes.size())},
                   {"edge_count", graph_.groups.size() + graph_.edges.size()},
                   {"trace_function_count", 0}});
        out_.raw(",\n\"nodes\":[");
        write_nodes();
        out_.raw("],\n\"edges\":[");
        write_edges();
        out_.raw("],\n\"strings\":[");
        write_strings();
        out_.raw("]}\n");
        out_.finish("the heap snapshot could not be written to its stream");
    }

private:
    // DevTools knows some of these types by their positions.
    static constexpr std::string_view meta = R"({
        "node_fields": ["type", "name", "id", "self_size", "edge_count"],
        "node_types": [["hidden", "array", "string", "object", "code", "closure", "regexp",
                        "number", "native", "synthetic", "concatenated string", "sliced string"],
                       "string", "number", "number", "number"],
        "edge_fields": ["type", "name_or_index", "to_node"],
        "edge_types": [["context", "element", "property", "internal", "hidden", "shortcut", "weak"],
                       "string_or_number", "node"]})";
    static constexpr std::uint64_t node_fields = 5;
    static constexpr std::uint64_t object_node = 3;
    static constexpr std::uint64_t synthetic_node = 9;
    static constexpr std::uint64_t element_edge = 1;
    static constexpr std::uint64_t internal_edge = 3;
    static constexpr std::uint64_t weak_edge = 6;

    /// DevTools keeps each number in 32 bits.
    static std::uint64_t clamp(std::size_t number) {
        return std::min<std::uint64_t>(number, std::numeric_limits<std::uint32_t>::max());
    }
    /// V8 gives odd ids to the objects of its own heap.
    static std::uint64_t id_of(std::size_t node) { return 2 * node + 1; }
    [[nodiscard]] std::size_t node_of(std::size_t object) const {
        return 1 + graph_.groups.size() + object;
    }
    [[nodiscard]] std::size_t source_of(const Edge& edge) const {
        return edge.kind == EdgeKind::root ? 1 + std::size_t{edge.from} : node_of(edge.from);
    }

    static std::uint64_t type_of(EdgeKind kind) {
        if (kind == EdgeKind::root || kind == EdgeKind::slot) return element_edge;
        const bool weak =
            kind == EdgeKind::weak || kind == EdgeKind::phantom || kind == EdgeKind::key;
        return weak ? weak_edge : internal_edge;
    }

    /// As for a JavaScript `WeakMap`, both the holder and the key get an edge to the value.
    void add_ephemeron_edges() {
        for (std::size_t i = 0; i < graph_.pairs.size(); ++i) {
            const HeapGraph::Pair& pair = graph_.pairs[i];
            const Index key = graph_.find(pair.key);
            if (key == HeapGraph::none) continue;
            graph_.edges.push_back({pair.value, i, pair.holder, EdgeKind::paired_value});
            graph_.edges.push_back({pair.value, i, key, EdgeKind::paired_value});
        }
    }

    void write_nodes() {
        std::size_t node = 0;
        auto edge = graph_.edges.begin();
        const auto write_node = [&](std::uint64_t type, std::size_t name, std::size_t bytes) {
            std::size_t edges = node == 0 ? graph_.groups.size() : 0;
            for (; edge != graph_.edges.end() && source_of(*edge) == node; ++edge) ++edges;
            out_.row({type, name, id_of(node++), clamp(bytes), edges});
        };
        write_node(synthetic_node, root_name_, 0);
        for (std::size_t group = 0; group < graph_.groups.size(); ++group) {
            write_node(synthetic_node, graph_.names.size() + group, 0);
        }
        for (const HeapGraph::Node& object : graph_.nodes) {
            write_node(object_node, object.type_name, object.bytes);
        }
    }

    void write_edges() {
        for (std::size_t node = 1; node <= graph_.groups.size(); ++node) {
            out_.row({element_edge, node, node * node_fields});
        }
        std::size_t next_name = graph_.names.size() + graph_.groups.size();
        for (const Edge& edge : graph_.edges) {
            const std::uint64_t type = type_of(edge.kind);
            out_.row({type, type == element_edge ? clamp(edge.offset) : next_name++,
                      node_of(graph_.find(edge.to)) * node_fields});
        }
    }

    void write_strings() {
        for (const std::string_view name : graph_.names) out_.item(name);
        for (const HeapGraph::RootGroup& group : graph_.groups) {
            const ThreadLabel thread{graph_.names[group.thread_name], group.thread_id};
            out_.item("(" + describe_roots(group.kind, thread) + ")");
        }
        for (const Edge& edge : graph_.edges) {
            if (type_of(edge.kind) != element_edge) out_.item(name_edge(edge));
        }
    }

    [[nodiscard]] std::string name_edge(const Edge& edge) const {
        const std::string offset = " +" + std::to_string(edge.offset);
        switch (edge.kind) {
        case EdgeKind::soft: return "soft" + offset;
        case EdgeKind::weak: return "weak" + offset;
        case EdgeKind::phantom: return "phantom" + offset;
        case EdgeKind::key: return "ephemeron key" + offset;
        case EdgeKind::value: return "ephemeron value" + offset;
        case EdgeKind::paired_value: return name_pair(graph_.pairs[edge.offset]);
        default: return "immovable";
        }
    }

    /// By this wording DevTools pairs the two edges, and charges the value to the key.
    [[nodiscard]] std::string name_pair(const HeapGraph::Pair& pair) const {
        const auto id = [this](Index object) { return std::to_string(id_of(node_of(object))); };
        return "1 / part of key (ephemeron +" + std::to_string(pair.offset) + " @" +
               id(graph_.find(pair.key)) + ") -> value (object @" + id(graph_.find(pair.value)) +
               ") pair in WeakMap (table @" + id(pair.holder) + ")";
    }

    HeapGraph& graph_;
    JsonOutput out_;
    Index root_name_;
};

}  // namespace tricolor::detail
