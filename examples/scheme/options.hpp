// What `main` hands to the build of the interpreter for the chosen collector.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tricolor/observe/stats.hpp>

#include "report.hpp"

namespace scheme {

struct Options {
    std::size_t heap_bytes = 0;  ///< with 0, the heap sizes itself
    std::size_t stack_bytes = 0;
    unsigned stress = 0;
    std::unique_ptr<Report> trace;
    std::unique_ptr<Report> snapshot;
    std::vector<std::string> command_line;  ///< the program's file, then its arguments
};

struct Outcome {
    int status = 0;
    tricolor::HeapStats stats;
};

using Interpreter = Outcome (*)(const Options&);

/// The files of prelude/, joined at build time.
std::string_view prelude();

}  // namespace scheme
