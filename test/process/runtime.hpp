// A preset with its default parts, and the cases of a program that runs one of them and ends.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include <tricolor/tricolor.hpp>

namespace process {

namespace tc = tricolor;

struct Link;
using Pointers = tc::PlainPointers<Link>;
struct Link {
    tc::Header header;
    tc::Slot<Pointers> next;
    long id;
};

using Map = tc::WeakMap<Pointers>;
inline constexpr std::uint64_t map_header = 4;

/// The header of a link holds its size.
struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* object, std::uint64_t header) {
        return header == map_header ? Map::size(object) : header;
    }
    static void trace(void* object, std::uint64_t header, auto& visit) {
        header == map_header ? Map::trace(object, visit) : visit(static_cast<Link*>(object)->next);
    }
};

#ifndef PRESET
#define PRESET G1Heap
#endif
#ifdef AMBIGUOUS
struct Parts : tc::DefaultParts {
    static constexpr bool ambiguous_roots = true;
};
#else
using Parts = tc::DefaultParts;
#endif
using Heap = tc::PRESET<Model, Parts>;
using Mutator = Heap::Mutator;
using Root = Heap::Root;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = kib * kib;

inline void expect(bool holds, const char* what, int line) {
    if (holds) return;
    std::printf("line %d: %s does not hold\n", line, what);
    std::fflush(stdout);
    std::_Exit(1);
}
#define EXPECT(...) process::expect(__VA_ARGS__, #__VA_ARGS__, __LINE__)

/// With ids from `length` down to 1.
inline Link* list(Mutator& m, long length) {
    Root head(m, nullptr);
    for (long id = 1; id <= length; ++id) {
        Link* link = m.allocate<Link>(sizeof(Link));
        link->id = id;
        m.init(link->next, head.get());
        head.set(link);
    }
    return head.get();
}

inline bool is_list(Mutator& m, Link* head, long length) {
    for (; head != nullptr && head->id == length; --length) head = m.load(head->next);
    return head == nullptr && length == 0;
}

inline void churn(Mutator& m, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes; done += 64) m.allocate<Link>(64, 64)->id = -1;
}

/// Enough to start every kind of worker, and to leave a cycle running.
inline void work(Mutator& m) {
    const Root kept(m, list(m, 200'000));
    churn(m, 40 * mib);
    m.collect();
    m.start_collection();
    EXPECT(is_list(m, kept.get(), 200'000));
}

inline int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

inline std::map<std::string, void (*)()>& cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

#define CASE(name)                                                            \
    inline void name();                                                       \
    inline const bool name##_is_listed = cases().emplace(#name, name).second; \
    inline void name()

/// Without an argument it lists the cases.
inline int run_case(int count, char** arguments) {
    if (count > 1) return cases().at(arguments[1])(), 0;
    for (const auto& [name, run] : cases()) std::puts(name.c_str());
    return 0;
}

}  // namespace process
