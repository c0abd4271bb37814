// Runs the workload that the command line names, and prints one line of figures.
#pragma once

#include <sys/resource.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>

#include "workloads.hpp"

namespace classes {

using ByName = std::map<std::string, std::function<std::uint64_t(Stalls&)>>;

template <class G>
ByName all_for() {
    using W = Workloads<G>;
    return {{"trees", W::trees}, {"splay", W::splay}, {"ring", W::ring},
            {"cache", W::cache}, {"graph", W::graph}, {"dom", W::dom}};
}

/// Taking the objects down is not measured.
[[noreturn]] inline void run(const ByName& all, const char* name) {
    const auto found = all.find(name != nullptr ? name : "");
    if (found == all.end()) std::_Exit(2);
    Stalls stalls;
    const std::uint64_t checksum = found->second(stalls);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("%" PRIx64 " %f %f %ld\n", checksum, stalls.wall_ms(), stalls.max_ms,
                usage.ru_maxrss / 1024);
    std::fflush(stdout);
    std::_Exit(0);
}

}  // namespace classes
