// The command line of the Scheme interpreter.
#include <unistd.h>

#include <clocale>
#include <cstdio>

#include <CLI/CLI.hpp>
#include <collectors/registry.hpp>

#include "options.hpp"

namespace {

std::size_t physical_memory() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

void print_stats(const tricolor::HeapStats& stats) {
    using Millis = std::chrono::duration<double, std::milli>;
    const tricolor::PauseHistogram& pauses = stats.pauses;
    std::fprintf(stderr,
                 "collections: %s\npauses: %s, median %.3f ms, p99 %.3f ms, longest %.3f ms\n",
                 std::to_string(stats.collections).c_str(), std::to_string(pauses.count()).c_str(),
                 Millis(pauses.percentile(50)).count(), Millis(pauses.percentile(99)).count(),
                 Millis(pauses.longest()).count());
}

}  // namespace

int main(int argc, char** argv) try {
    const auto& interpreters = collectors::registry<scheme::Interpreter>();
    std::string collector = "mark-region";
    scheme::Options options{
        .heap_bytes = 256 << 20, .stack_bytes = physical_memory() / 4, .command_line = {}};
    bool wants_stats = false;

    CLI::App app("Runs a Scheme program on one of tricolor's collectors.");
    const CLI::AsSizeValue size(/*kb_is_1000=*/false);
    app.add_option("--collector", collector)
        ->check(CLI::IsMember(interpreters))
        ->capture_default_str();
    app.add_option("--heap", options.heap_bytes, "The most that the heap may take (256M)")
        ->transform(size);
    app.add_option("--stack", options.stack_bytes, "The same for the stack (a quarter of memory)")
        ->transform(size)
        ->check(CLI::Range(std::size_t{1} << 20, SIZE_MAX).description(""));
    app.add_flag("--stress", options.stress,
                 "Move objects at every safepoint (checked builds only)");
    app.add_flag("--stats", wants_stats, "Report collections and pauses on stderr at exit");
    app.add_option("FILE", options.command_line, "The program, and its own arguments")->required();
    app.positionals_at_end();
    CLI11_PARSE(app, argc, argv);

    std::setlocale(LC_CTYPE, "C.UTF-8");  // for the case and class of characters beyond ASCII
    const scheme::Outcome outcome = interpreters.at(collector)(options);
    if (wants_stats) print_stats(outcome.stats);
    return outcome.status;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
