// The five parts that every collector is made of.
#pragma once

#include <tricolor/work/workers.hpp>
#include <tricolor/world/marking_context.hpp>
#include <tricolor/world/mutators.hpp>

namespace tricolor::engine {

template <class Config>
struct World {
    World(detail::Lifetime& lifetime, const HeapOptions& options,
          const ModelBinding<Config>& binding, const typename Config::UserOs& os)
        : setup(lifetime.fork_watch, options, binding, os),
          memory(setup),
          marking(setup, memory),
          mutators(lifetime, setup, memory, marking.marker.owners().now),
          workers(setup.pause_workers, setup.concurrent_workers, setup.options.executor,
                  lifetime.fork_watch, setup.os) {}

    Setup<Config> setup;
    Memory<Config> memory;
    MarkingContext<Config> marking;
    Mutators<Config> mutators;
    Workers<typename Config::Os> workers;
};

}  // namespace tricolor::engine
