// What is settled when a heap is made.
#pragma once

#include <tricolor/base/heap_os.hpp>
#include <tricolor/cycle/heap_options.hpp>

namespace tricolor::detail {

/// Workers are numbered: those of pauses first, then the concurrent ones, and last the marker's
/// guest. Outside pauses, mutators that help borrow the numbers of the pause workers.
template <class Config>
struct Setup : Stationary {
    using Os = typename Config::Os;

    Setup(ForkWatch& fork_watch, const HeapOptions& given, typename Config::Model given_model,
          const typename Config::UserOs& given_os)
        : shared_by_os{SideTables(given_os), fork_watch},
          os(given_os, shared_by_os),
          options(resolve_on(os, given, Config::limits)),
          pause_workers(options.pause_workers.value_or(1)),
          concurrent_workers(options.concurrent_workers.value_or(0)),
          workers(pause_workers + concurrent_workers + 1),
          model(std::move(given_model)),
          objects(model),
          reporter(workers, options.log, os) {}

    [[nodiscard]] bool is_stressed() const { return Config::checked && options.stress != 0; }

    typename Os::Shared shared_by_os;
    Os os;
    const HeapOptions options;
    const unsigned pause_workers;
    const unsigned concurrent_workers;
    const unsigned workers;
    const typename Config::Model model;
    const typename Config::Objects objects;
    Reporter<typename Config::Observer, Os> reporter;
};

}  // namespace tricolor::detail
