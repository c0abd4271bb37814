// A copy of a heap's shape, which stays readable when the objects move or die.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory_resource>
#include <string>
#include <vector>

#include <tricolor/base/contract.hpp>
#include <tricolor/observe/events.hpp>

namespace tricolor {

enum class RootKind {
    scoped,  ///< a `Root`, or with `ambiguous_roots` a word on the stack
    pin,
    global,
    source,
    stable_source,  ///< a parked one too
    finalizable,    ///< queued for `next_finalizable`
    cleared         ///< queued for `next_cleared`
};

/// How an object is held by what comes before it on a path.
enum class LinkKind {
    root,
    slot,
    soft_slot,
    immovable,         ///< through `visit.immovable`
    ephemeron_holder,  ///< as the value of its ephemeron, whose key is alive
    ephemeron_key      ///< as the value of an ephemeron of which it is the key, in a live object
};

namespace detail {

template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<RootKind>{"scoped roots",
                                                                "pins",
                                                                "global roots",
                                                                "root sources",
                                                                "stable root sources",
                                                                "queued finalizables",
                                                                "queued holders of cleared slots"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<LinkKind>{
    "root", "slot", "soft slot", "immovable", "ephemeron", "key of ephemeron"};

/// Its memory comes from a resource that throws `OutOfMemory`. It never follows an address.
class HeapGraph {
public:
    using Index = std::uint32_t;
    static constexpr Index none = std::numeric_limits<Index>::max();

    struct RootGroup {
        RootKind kind;
        Index thread_name;
        long thread_id;  // 0 unless the roots are a thread's
    };

    /// One reference that keeps its object alive.
    struct Link {
        Address object = nullptr;
        std::uint64_t value = 0;  // its bits; zero where there is only the address
        std::size_t offset = 0;
        Index from = none;  // a node, or for a root its group
        LinkKind kind = LinkKind::root;
    };

    struct Node {
        Link link;  // the last of a shortest path
        std::size_t bytes;
        Index type_name;
        Index depth;
    };

    enum class EdgeKind : std::uint8_t {
        root,
        slot,
        soft,
        weak,
        phantom,
        immovable,
        key,
        value,        // of an ephemeron whose key cannot die first
        paired_value  // of one in `pairs`, which its offset then indexes
    };

    /// Its target is no node if nothing keeps that alive.
    struct Edge {
        Address to;
        std::size_t offset;
        Index from;
        EdgeKind kind;
    };

    /// An ephemeron whose value needs both its holder and its key.
    struct Pair {
        Address key;
        Address value;
        std::size_t offset;
        Index holder;
    };

    HeapGraph(Address heap_begin, std::pmr::memory_resource& memory)
        : groups(&memory),
          nodes(&memory),
          edges(&memory),
          pairs(&memory),
          names(&memory),
          heap_begin_(heap_begin),
          pages_(&memory),
          name_indices_(&memory) {}

    [[nodiscard]] Index find(Address object) const {
        const std::size_t word = word_of(object);
        const std::size_t page = word / page_words;
        return page < pages_.size() && !pages_[page].empty() ? pages_[page][word % page_words]
                                                             : none;
    }

    void add(const Node& node) {
        if (nodes.size() == none) raise(std::length_error("the heap has too many objects to walk"));
        const std::size_t word = word_of(node.link.object);
        const std::size_t page = word / page_words;
        if (page >= pages_.size()) pages_.resize(page + 1);
        pages_[page].resize(page_words, none);
        pages_[page][word % page_words] = static_cast<Index>(nodes.size());
        nodes.push_back(node);
    }

    Index intern(std::string_view name) {
        auto found = name_indices_.find(name);
        if (found == name_indices_.end()) {
            found = name_indices_.emplace(name, static_cast<Index>(names.size())).first;
            names.emplace_back(found->first);
        }
        return found->second;
    }

    std::pmr::vector<RootGroup> groups;
    std::pmr::vector<Node> nodes;
    std::pmr::vector<Edge> edges;
    std::pmr::vector<Pair> pairs;
    std::pmr::vector<std::string_view> names;

private:
    static constexpr std::size_t page_words = 4096;

    [[nodiscard]] std::size_t word_of(Address object) const {
        return offset_from(heap_begin_, object) / sizeof(std::uint64_t);
    }

    Address heap_begin_;
    // The node at each word. It takes less than a hash table would, and keeps the heap's locality.
    std::pmr::vector<std::pmr::vector<Index>> pages_;
    std::pmr::map<std::pmr::string, Index, std::less<>> name_indices_;
};

inline std::string describe_roots(RootKind kind, ThreadLabel thread) {
    std::string text = name_of(kind);
    if (thread.id != 0) text += " of thread " + std::to_string(thread.id);
    if (!thread.name.empty()) text.append(" ").append(thread.name);
    return text;
}

}  // namespace detail
}  // namespace tricolor
