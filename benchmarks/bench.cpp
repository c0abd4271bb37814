// Runs one workload on one of the toolkit's collectors.
#include <collectors/registry.hpp>

#include "command_line.hpp"

int main(int argc, char** argv) try {
    const auto& runners = collectors::registry<workloads::Runner>();
    std::string collector = "mark-region";
    CLI::App app("Runs one workload on one of tricolor's collectors.");
    app.add_option("--collector", collector)->check(CLI::IsMember(runners))->capture_default_str();
    return workloads::run_command_line(app, argc, argv, [&](const workloads::Arguments& arguments) {
        return runners.at(collector)(arguments);
    });
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
