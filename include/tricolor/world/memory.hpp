// A heap's pages and regions, under the one lock that every space takes.
#pragma once

#include <mutex>

#include <tricolor/space/page_budget.hpp>
#include <tricolor/space/region_table.hpp>
#include <tricolor/world/external_bytes.hpp>
#include <tricolor/world/setup.hpp>

namespace tricolor::engine {

template <class Config>
struct Memory : Stationary {
    using Budget = PageBudget<Config::Layout::region_bytes, Config::checked, typename Config::Os>;

    explicit Memory(const Setup<Config>& setup)
        : budget({address_bytes(setup), setup.options.max_bytes, setup.options.soft_limit_bytes,
                  setup.options.min_bytes, setup.is_stressed() ? 4U : 1U},
                 setup.options.pretouch, setup.os),
          layout(budget.layout()),
          regions(budget, setup.is_stressed(), setup.os),
          starts(layout, setup.objects, setup.os) {}

    /// A smaller heap is collected before another thread could wake.
    [[nodiscard]] bool is_worth_sharing() const {
        return budget.used_bytes() > 4 * Config::Layout::region_bytes;
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return budget.table_bytes() + regions.table_bytes() + starts.table_bytes();
    }

    Budget budget;
    const typename Config::Layout layout;
    RegionTable<Budget, typename Config::Os> regions;
    [[TRICOLOR_OVERLAPS]] typename Config::Starts starts;
    ExternalBytes external;
    std::mutex mutex;

private:
    /// Four times `max_bytes`, and for a very large heap twice, as far as there are so many.
    static std::size_t address_bytes(const Setup<Config>& setup) {
        const detail::HeapLimits limits = setup.limits;
        const std::size_t max = setup.options.max_bytes;
        const std::size_t left = setup.os.address_limit();
        const std::size_t least = limits.addresses_per_byte * max;
        if (max > left / limits.addresses_per_byte) {
            raise(OutOfMemory(OutOfMemory::Cause::address_limit, least, 0, max));
        }
        // A region that shares a page cannot be given back alone.
        if (setup.os.page_bytes() > limits.region_bytes) return max;
        const std::size_t wanted =
            saturated_size(max + std::clamp<std::uint64_t>(16ULL * kib * mib, max, 3ULL * max));
        return align_down(std::min({wanted, std::max(least, left / 4), limits.max_bytes}),
                          limits.region_bytes);
    }
};

}  // namespace tricolor::engine
