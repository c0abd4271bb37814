// The workloads on one collector. It is compiled once for each.
#include <policies/all.hpp>  // first, since a composition may name them

#include <collectors/chosen.hpp>

#include "driver.hpp"
#include "runtime.hpp"

namespace COLLECTOR_NAMESPACE {
namespace {

using Heap = ChosenHeap<workloads::Model>;

double millis(tricolor::Duration time) {
    return workloads::Stalls::Millis(time).count();
}

workloads::Report run(const workloads::Arguments& arguments) {
    Heap heap({.max_bytes = arguments.heap_bytes,
               .min_bytes = arguments.heap_bytes,
               .pretouch = arguments.heap_bytes != 0,
               .room_factor = arguments.room_factor});
    workloads::Report report;
    report.mutators = workloads::on_threads(arguments, [&](unsigned mutator) {
        workloads::Runtime<Heap> runtime(heap);
        return workloads::run_mutator(runtime, arguments, mutator);
    });
    const tricolor::HeapStats stats = heap.stats();
    report.figures = {
        {"collections", stats.collections},
        {"full_collections", stats.collections_by_kind[tricolor::CollectionKind::full]},
        {"degenerate_collections", stats.collections_by_kind[tricolor::CollectionKind::degenerate]},
        {"pause_p95_ms", millis(stats.pauses.percentile(95))},
        {"pause_p99_ms", millis(stats.pauses.percentile(99))},
        {"pause_max_ms", millis(stats.pauses.longest())},
        {"handshake_p99_ms", millis(stats.handshakes.percentile(99))},
        {"assist_ms", millis(stats.assist_time)},
        {"allocated_mib", static_cast<double>(stats.allocated_bytes) / (1 << 20)},
        {"side_table_mib", static_cast<double>(stats.side_table_bytes) / (1 << 20)}};
    for (const tricolor::Activity activity : decltype(stats.work_time)::keys()) {
        const tricolor::Duration time = stats.work_time[activity];
        if (time.count() != 0) report.work_ms[name_of(activity)] = millis(time);
    }
    return report;
}

const bool offered = offer<workloads::Model, workloads::Runner>(&run);

}  // namespace
}  // namespace COLLECTOR_NAMESPACE
