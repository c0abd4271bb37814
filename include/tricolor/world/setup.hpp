// What is fixed when a heap is made.
#pragma once

#include <tricolor/base/heap_os.hpp>
#include <tricolor/mark/mark_task.hpp>
#include <tricolor/threads/moving_roots.hpp>
#include <tricolor/world/heap_options.hpp>
#include <tricolor/world/model_binding.hpp>

namespace tricolor::engine {

/// Workers are numbered: those of pauses first, then the concurrent ones, and last the marker's
/// guest. Outside pauses, mutators that help borrow the numbers of the pause workers.
template <class Config>
struct Setup : Stationary {
    using Os = typename Config::Os;

    Setup(detail::ForkWatch& fork_watch, const HeapOptions& given,
          const ModelBinding<Config>& binding, const typename Config::UserOs& given_os)
        : shared_by_os{detail::SideTables(given_os), fork_watch},
          os(given_os, shared_by_os),
          limits{Config::Layout::region_bytes,
                 std::min({binding.max_heap_bytes, MarkTask::max_heap_bytes, max_addresses}),
                 Config::has_background_threads, Config::checked,
                 Config::Spaces::addresses_per_byte},
          options(detail::resolve_on(os, given, limits)),
          pause_workers(options.pause_workers.value_or(1)),
          concurrent_workers(options.concurrent_workers.value_or(0)),
          workers(pause_workers + concurrent_workers + 1),
          objects(binding),
          reporter(workers, options.log, os) {}

    [[nodiscard]] bool is_stressed() const { return Config::checked && options.stress != 0; }

    typename Os::Shared shared_by_os;
    Os os;
    const detail::HeapLimits limits;
    const HeapOptions options;
    const unsigned pause_workers;
    const unsigned concurrent_workers;
    const unsigned workers;
    const ModelBinding<Config>& objects;
    Reporter<typename Config::Observer, Os> reporter;
};

}  // namespace tricolor::engine
