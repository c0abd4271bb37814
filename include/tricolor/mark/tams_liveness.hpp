// Liveness as the mark bitmap and a count of live bytes for each region.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// Each worker counts in a private cache of `CacheEntries` regions, and flushes without a lock.
template <std::size_t CacheEntries = 4096>
struct TamsLiveness {
    static_assert(std::has_single_bit(CacheEntries), "CacheEntries must be a power of two");

    template <class Layout, class Os>
    class Record {
        struct Entry {
            std::uint32_t region;
            std::uint32_t bytes;
        };
        using Cache = std::array<Entry, CacheEntries>;

    public:
        class Counter {
        public:
            void add(RegionIndex region, AddressRange segment) const {
                const auto number = static_cast<std::uint32_t>(region);
                Entry& entry = (*cache_)[number % CacheEntries];
                if (entry.region != number) [[unlikely]] {
                    flush(entry, totals_);
                    entry.region = number;
                }
                entry.bytes += static_cast<std::uint32_t>(segment.size());
            }

        private:
            friend Record;
            Counter(Cache& cache, std::size_t* totals) : cache_(&cache), totals_(totals) {}

            Cache* cache_;
            std::size_t* totals_;
        };

        Record(const Layout& layout, unsigned workers, const Os& os)
            : workers_(workers),
              entries_in_use_(std::min(CacheEntries, layout.regions())),
              caches_(workers, engine::Use::sparse, os),
              totals_(engine::per_region(layout), engine::Use::dense, os) {}

        Counter counter(unsigned worker) { return {caches_[worker], totals_.data()}; }

        void complete() {
            for (unsigned worker = 0; worker < workers_; ++worker) {
                for (std::size_t i = 0; i < entries_in_use_; ++i) {
                    Entry& entry = caches_[worker][i];
                    if (entry.bytes != 0) totals_[entry.region] += std::exchange(entry.bytes, 0);
                }
            }
        }

        [[nodiscard]] std::size_t marked_bytes(RegionIndex region) const {
            return totals_[to_position(region)];
        }

        template <class Marked, class Visit>
        void for_each_dead_range(AddressRange range, const Marked& marked, std::size_t min_bytes,
                                 Visit&& visit) const {
            marked.for_each_gap(range, min_bytes, visit);
        }

        void clear(RegionIndex region) { totals_[to_position(region)] = 0; }

        [[nodiscard]] std::size_t table_bytes() const { return caches_.bytes() + totals_.bytes(); }

    private:
        static void flush(Entry& entry, const std::size_t* totals) {
            if (entry.bytes == 0) return;
            engine::as_atomic(totals[entry.region]).fetch_add(entry.bytes, engine::relaxed);
            entry.bytes = 0;
        }

        unsigned workers_;
        std::size_t entries_in_use_;
        engine::Table<Cache, Os> caches_;
        engine::Table<std::size_t, Os> totals_;
    };
};

}  // namespace tricolor
