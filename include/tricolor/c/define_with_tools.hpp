// As c/define.hpp, and with the tools, which need nlohmann/json.
#pragma once

#include <fstream>
#include <sstream>

#include <tricolor/c/define.hpp>
#include <tricolor/tools/heap_snapshot.hpp>
#include <tricolor/tools/why_alive.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): that is its job

namespace tricolor::detail::c {

static tc_status write_file(tc_mutator* m, const char* path, const auto& write) {
    return attempt(&state(m).error, [&] {
        std::ofstream out(path);
        if (out) write(out);
        out.close();
        if (!out) throw std::system_error(errno, std::generic_category(), path);
    });
}

static tc_status write_timeline(tc_mutator* m, const char* path, const auto& observer) {
    if constexpr (requires(std::ostream & out) { observer.write_timeline(out); }) {
        return write_file(m, path, [&](std::ostream& out) { observer.write_timeline(out); });
    } else {
        return attempt(&state(m).error,
                       [] { throw std::runtime_error("the heap's observer keeps no timeline"); });
    }
}

extern "C" {

tc_status tc_write_heap_snapshot(tc_mutator* m, const char* path) {
    return write_file(m, path,
                      [&](std::ostream& out) { write_heap_snapshot(*AtSafepoint(m), out); });
}

tc_status tc_write_timeline(tc_mutator* m, const char* path) {
    return write_timeline(m, path,
                          Access::core(mutator(m)).collector().world.setup.reporter.observer());
}

tc_status tc_print_why_alive(tc_mutator* m, tc_value value, FILE* out) {
    return attempt(&state(m).error, [&] {
        std::ostringstream text;
        if (const auto path = why_alive(*AtSafepoint(m), C::value(value))) text << *path;
        if (std::fputs(text.str().c_str(), out) < 0)
            throw std::system_error(errno, std::generic_category());
    });
}

}  // extern "C"
}  // namespace tricolor::detail::c

// NOLINTEND(misc-definitions-in-headers)
