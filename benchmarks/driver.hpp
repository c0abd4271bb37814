// Runs a workload by name, once on each mutator thread.
#pragma once

#include <array>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "fragment_workload.hpp"
#include "hostile_workloads.hpp"
#include "hot_cards_workload.hpp"
#include "language_workloads.hpp"
#include "weak_workload.hpp"
#include "workloads.hpp"

namespace workloads {

inline constexpr std::array names{"trees",      "splay",    "ring",      "cache",     "graph",
                                  "persistent", "vectors",  "script",    "mark-tree", "mark-graph",
                                  "weak",       "fragment", "hot-cards", "phases",    "queue",
                                  "mesh",       "buffers",  "stack"};

struct Arguments {
    std::string workload;
    std::size_t heap_bytes = std::size_t{480} << 20;
    unsigned mutators = 1;
    double room_factor = 1;
    Size size;
};

struct Result {
    std::uint64_t checksum = 0;
    std::uint64_t cleared = 0;  // weak references
    Stalls stalls;
};

struct Report {
    std::vector<Result> mutators;
    std::map<std::string, double> figures;  // whatever else the collector can tell
    std::map<std::string, double> work_ms;  // by the collector's activity
};

using Runner = Report (*)(const Arguments&);

template <class R>
Result run_mutator(R& runtime, const Arguments& arguments, unsigned mutator) {
    static const std::map<std::string, std::uint64_t (*)(R&, Size, Stalls&)> by_name{
        {"trees", trees<R>},           {"splay", splay<R>},       {"ring", ring<R>},
        {"cache", cache<R>},           {"graph", graph<R>},       {"persistent", persistent<R>},
        {"vectors", vectors<R>},       {"script", script<R>},     {"mark-tree", mark_tree<R>},
        {"mark-graph", mark_graph<R>}, {"fragment", fragment<R>}, {"hot-cards", hot_cards<R>},
        {"phases", phases<R>},         {"queue", queue<R>},       {"mesh", mesh<R>},
        {"buffers", buffers<R>},       {"stack", stack<R>}};
    Result result;
    const Size size{arguments.size.live, arguments.size.seed + mutator};
    result.checksum = arguments.workload == "weak"
                          ? weak(runtime, size, result.stalls, result.cleared)
                          : by_name.at(arguments.workload)(runtime, size, result.stalls);
    return result;
}

/// Calls `body(mutator)` on a new thread for each mutator.
template <class Body>
std::vector<Result> on_threads(const Arguments& arguments, Body body) {
    std::vector<std::future<Result>> threads;
    threads.reserve(arguments.mutators);
    for (unsigned mutator = 0; mutator < arguments.mutators; ++mutator) {
        threads.push_back(std::async(std::launch::async, body, mutator));
    }
    std::vector<Result> results;
    results.reserve(threads.size());
    for (std::future<Result>& thread : threads) results.push_back(thread.get());
    return results;
}

}  // namespace workloads
