// Runs one workload on one of the toolkit's collectors.
#include <collectors/registry.hpp>

#include "command_line.hpp"

namespace {

/// Bisects to the nearest MiB below the given size, which has to be enough.
workloads::Report in_smallest_heap(workloads::Runner run, workloads::Arguments arguments) {
    workloads::Report report = run(arguments);
    std::size_t enough = arguments.heap_bytes >> 20;
    for (std::size_t too_few = 0; enough - too_few > 1;) {
        const std::size_t mib = (too_few + enough) / 2;
        arguments.heap_bytes = mib << 20;
        try {
            report = run(arguments);
            enough = mib;
        } catch (const std::bad_alloc&) {
            too_few = mib;
        }
    }
    report.figures["smallest_heap_mib"] = static_cast<double>(enough);
    return report;
}

}  // namespace

int main(int argc, char** argv) try {
    const auto& runners = collectors::registry<workloads::Runner>();
    std::string collector = "mark-region";
    bool smallest = false;
    CLI::App app("Runs one workload on one of tricolor's collectors.");
    app.add_option("--collector", collector)->check(CLI::IsMember(runners))->capture_default_str();
    app.add_flag("--smallest-heap", smallest, "Find the smallest heap, up to --heap, that will do");
    return workloads::run_command_line(app, argc, argv, [&](const workloads::Arguments& arguments) {
        const workloads::Runner run = runners.at(collector);
        return smallest ? in_smallest_heap(run, arguments) : run(arguments);
    });
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
