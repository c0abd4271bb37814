// The remembered sets of all regions, which any number of workers add to.
#pragma once

#include <array>
#include <mutex>
#include <utility>

#include <tricolor/reclaim/paused/remembered_set.hpp>

namespace tricolor::engine {

template <class Layout, class Os>
class RememberedSets : Stationary {
    struct Entry {
        RegionIndex target;
        CardIndex card;
    };

public:
    using Set = RememberedSet<Layout::region_bytes / card_bytes, Os>;

    RememberedSets(const Layout& layout, std::size_t max_bytes, unsigned workers, const Os& os)
        : row_(per_region(layout, workers).row_length()),
          workers_(workers),
          memory_(std::max(max_bytes / 64, 256 * kib), os),
          sets_(per_region(layout), Use::sparse, os),
          last_added_(per_region(layout, workers), Use::sparse, os) {}

    ~RememberedSets() {
        for (std::size_t i = 0; memory_.used() != 0; ++i) clear(RegionIndex{i});
    }

    /// One worker's way into the sets. It holds entries back while their places are fetched.
    class Writer {
    public:
        Writer(RememberedSets& sets, unsigned worker)
            : all_(sets), last_added_(&sets.last_added_[worker * sets.row_]) {}

        /// A card's fields often point into the same region, so a repeat is dropped at once.
        void add(RegionIndex target, CardIndex card) {
            const std::size_t key = static_cast<std::size_t>(card) + 1;
            if (std::exchange(last_added_[to_position(target)], key) != key) queue({target, card});
        }

        void flush() {
            while (!fetching_.empty()) all_.add_locked(fetching_.take_oldest());
        }

    private:
        [[gnu::noinline]] void queue(Entry entry) {
            all_.sets_[to_position(entry.target)].prefetch(entry.card);
            if (fetching_.exchange(entry)) all_.add_locked(entry);
        }

        RememberedSets& all_;
        std::size_t* last_added_;
        PrefetchRing<Entry, 8> fetching_;
    };

    // The rest is for when every writer has been flushed.

    [[nodiscard]] const Set& operator[](RegionIndex region) const {
        return sets_[to_position(region)];
    }

    void clear(RegionIndex region) {
        Set& set = sets_[to_position(region)];
        if (set.cards() == 0 && set.is_complete()) return;
        set.clear(memory_);
        for (unsigned worker = 0; worker < workers_; ++worker) {
            last_added_[worker * row_ + to_position(region)] = 0;
        }
    }

    /// Any thread may ask these two.
    [[nodiscard]] std::size_t set_bytes() const { return memory_.used(); }
    [[nodiscard]] std::size_t table_bytes() const {
        return sets_.bytes() + last_added_.bytes() + set_bytes();
    }

private:
    struct alignas(cache_line_bytes) Lock : std::mutex {};

    void add_locked(Entry entry) {
        const std::lock_guard<std::mutex> lock(locks_[to_position(entry.target) % locks_.size()]);
        sets_[to_position(entry.target)].add(entry.card, memory_);
    }

    std::array<Lock, 64> locks_;
    std::size_t row_;
    unsigned workers_;
    SetMemory<Os> memory_;
    Table<Set, Os> sets_;
    Table<std::size_t, Os> last_added_;  // the from-card cache: a row for each worker
};

}  // namespace tricolor::engine
