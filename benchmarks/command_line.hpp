// The options and the result line that the native runners share.
#pragma once

#include <iomanip>
#include <iostream>
#include <sstream>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "driver.hpp"

namespace workloads {

inline nlohmann::ordered_json summarize(const Report& report) {
    Result all;
    double wall_ms = 0;
    for (const Result& result : report.mutators) {
        all.checksum += result.checksum;
        all.cleared += result.cleared;
        wall_ms = std::max(wall_ms, result.stalls.wall_ms());
        all.stalls.max_ms = std::max(all.stalls.max_ms, result.stalls.max_ms);
        all.stalls.over_1ms_ms = std::max(all.stalls.over_1ms_ms, result.stalls.over_1ms_ms);
    }
    std::ostringstream checksum;
    checksum << std::hex << std::setfill('0') << std::setw(16) << all.checksum;
    nlohmann::ordered_json summary{{"checksum", checksum.str()},
                                   {"wall_ms", wall_ms},
                                   {"max_stall_ms", all.stalls.max_ms},
                                   {"stalled_ms", all.stalls.over_1ms_ms},
                                   {"cleared", all.cleared}};
    for (const auto& [name, figure] : report.figures) summary[name] = figure;
    if (!report.work_ms.empty()) summary["work_ms"] = report.work_ms;
    return summary;
}

template <class Run>
int run_command_line(CLI::App& app, int argc, char** argv, Run run) {
    Arguments arguments;
    bool json = false;
    bool stalls = false;
    app.option_defaults()->always_capture_default();
    app.add_option("--workload", arguments.workload)->required()->check(CLI::IsMember(names));
    app.add_option("--heap", arguments.heap_bytes,
                   "Its fixed size, such as 480M; or 0 to let it size itself")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false));
    app.add_option("--room-factor", arguments.room_factor,
                   "For a heap that sizes itself: --heap 0");
    app.add_option("--mutators", arguments.mutators, "Threads, each with its own copy of the work")
        ->check(CLI::Range(1, 1024));
    app.add_option("--scale", arguments.size.live, "Multiplies live data and work")
        ->check(CLI::Range(1, 200));
    app.add_option("--seed", arguments.size.seed);
    app.add_flag("--json", json, "Print the result as one JSON object");
    app.add_flag("--stalls", stalls, "List each gap of over 0.1 ms too");
    CLI11_PARSE(app, argc, argv);

    const Report report = run(arguments);
    nlohmann::ordered_json summary = summarize(report);
    for (const Result& result : report.mutators) {
        if (!stalls) break;
        summary["mutators"].push_back({{"wall_ms", result.stalls.wall_ms()},
                                       {"ticks", result.stalls.ticks},
                                       {"stalls", result.stalls.listed}});
    }
    if (json) {
        std::cout << summary << '\n';
    } else {
        for (const auto& item : summary.items()) {
            std::cout << item.key() << ": " << item.value() << '\n';
        }
    }
    return 0;
}

}  // namespace workloads
