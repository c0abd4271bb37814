// The five parts that every collector is made of.
#pragma once

#include <tricolor/cycle/mutators.hpp>
#include <tricolor/work/workers.hpp>

namespace tricolor::detail {

template <class Config>
struct World {
    World(Lifetime& lifetime, const HeapOptions& options, typename Config::Model model,
          const typename Config::UserOs& os)
        : setup(lifetime.fork_watch, options, std::move(model), os),
          memory(setup),
          marking(setup, memory),
          mutators(lifetime, setup, memory, marking.marker),
          workers(setup.pause_workers, setup.concurrent_workers, setup.options.executor,
                  lifetime.fork_watch, setup.os) {}

    Setup<Config> setup;
    Memory<Config> memory;
    MarkingContext<Config> marking;
    Mutators<Config> mutators;
    Workers<typename Config::Os> workers;
};

}  // namespace tricolor::detail
