// The command line of the Scheme interpreter.

#include <cstdio>
#include <filesystem>

#include <CLI/CLI.hpp>
#include <collectors/registry.hpp>

#include "front/system.hpp"
#include "options.hpp"

namespace {

/// Each thread has one, and with 32 bits they have to share few addresses.
std::size_t default_stack_bytes() {
    return std::min<std::size_t>(tricolor::SystemOs::memory_limit() / 4, SIZE_MAX / 64);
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

/// `scheme --trace program.scm` is an easy slip, and would overwrite the program.
std::string check_report_path(const std::string& path) {
    if (SCHEME_HAS_TOOLS == 0) return "this interpreter was built without nlohmann/json";
    if (path.empty()) return "the name of the file is empty";
    return path.ends_with(".scm") ? "refusing to overwrite the Scheme source " + path : "";
}

bool is_same_file(const std::string& one, const std::string& other) {
    std::error_code absent;
    return std::filesystem::equivalent(one, other, absent);
}

void open_reports(scheme::Options& options, const std::string& trace, const std::string& snapshot) {
    const std::string program = options.command_line.empty() ? "" : options.command_line[0];
    if (is_same_file(program, trace) || is_same_file(program, snapshot)) {
        throw std::runtime_error("refusing to overwrite the program " + program);
    }
    if (!trace.empty()) options.trace = std::make_unique<scheme::Report>("trace", trace);
    if (is_same_file(trace, snapshot)) {
        throw std::runtime_error("--trace and --snapshot name the same file");
    }
    if (snapshot.empty()) return;
    options.snapshot = std::make_unique<scheme::Report>("snapshot", snapshot);
}

bool has_failed(const std::unique_ptr<scheme::Report>& report) {
    return report && report->has_failed();
}

}  // namespace

int main(int argc, char** argv) try {
    const auto& interpreters = collectors::registry<scheme::Interpreter>();
    std::string collector = "mark-region";
    scheme::Options options;
    options.stack_bytes = default_stack_bytes();
    std::string trace;
    std::string snapshot;
    bool wants_stats = false;

    CLI::App app("Runs a Scheme program on one of tricolor's collectors.");
    const CLI::AsSizeValue size(/*kb_is_1000=*/false);
    app.add_option("--collector", collector)
        ->check(CLI::IsMember(interpreters))
        ->capture_default_str();
    app.add_option("--heap", options.heap_bytes,
                   "The most that the heap may take (it sizes itself)")
        ->transform(size);
    app.add_option("--stack", options.stack_bytes, "The same for a stack (a quarter of memory)")
        ->transform(size)
        ->check(CLI::Range(std::size_t{1} << 20, std::size_t{SIZE_MAX}).description(""));
    app.add_flag("--stress", options.stress,
                 "Collect at every safepoint, or with =N at every Nth (checked builds only)");
    app.add_flag("--stats", wants_stats, "Report collections and pauses on stderr at exit");
    app.add_option("--trace", trace, "Write a timeline of the collector at exit, for Perfetto")
        ->type_name("FILE")
        ->check(check_report_path);
    app.add_option("--snapshot", snapshot, "Write the live objects at exit, for Chrome DevTools")
        ->type_name("FILE")
        ->check(check_report_path);
    app.add_option("FILE", options.command_line,
                   "The program and its arguments; without it, a REPL");
    app.positionals_at_end();
    app.allow_windows_style_options(false);  // a path may begin with a slash
    CLI11_PARSE(app, argc, argv);

    open_reports(options, trace, snapshot);
    scheme::use_utf8();
    const scheme::Outcome outcome = interpreters.at(collector)(options);
    if (wants_stats) print_stats(outcome.stats);
    const bool lost_report = has_failed(options.trace) || has_failed(options.snapshot);
    return outcome.status == 0 && lost_report ? 1 : outcome.status;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
