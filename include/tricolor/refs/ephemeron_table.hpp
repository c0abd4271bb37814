// The ephemerons whose keys were not yet marked, each waiting on its key.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include <tricolor/base/mapping.hpp>
#include <tricolor/refs/worker_lists.hpp>

namespace tricolor::detail {

/// Waiters are chained by where their key lies, so waking them takes constant time for each.
///
/// One worker links a waiter and then tests the key's mark; another marks the key and then looks
/// for waiters. All four are sequentially consistent, so at least one of them marks the value.
template <std::size_t ChunkEntries, class Os>
class EphemeronTable {
public:
    struct Waiter {
        void* ephemeron;
        void* key;
        Waiter* next;
    };

    EphemeronTable(AddressRange heap, unsigned workers, const Os& os)
        : waiters(workers, os),
          heap_(heap),

          chains_(PerHeap{heap.size(), chain_span}, Use::sparse, os),
          zones_(PerHeap{heap.size(), zone_span}, Use::sparse, os) {}

    /// Returns false if memory was refused.
    bool wait(unsigned worker, void* ephemeron, void* key) {
        Waiter* waiter = waiters[worker].push({ephemeron, key, nullptr});
        if (waiter == nullptr) return false;
        if (!any_.load(seq_cst)) {
            any_.store(true, seq_cst);
            used_.store(true, relaxed);
        }
        if (!zone_of(key).load(seq_cst)) zone_of(key).store(true, seq_cst);
        const auto chain = chain_of(key);
        waiter->next = chain.load(relaxed);
        while (!chain.compare_exchange_weak(waiter->next, waiter, seq_cst)) {
        }
        return true;
    }

    [[nodiscard]] bool has_waiters() const { return any_.load(seq_cst); }

    template <class Visit>
    void for_each_waiting_on(void* key, Visit&& visit) const {
        if (!zone_of(key).load(seq_cst)) return;
        for (const Waiter* waiter = chain_of(key).load(seq_cst); waiter != nullptr;
             waiter = waiter->next) {
            if (waiter->key == key) visit(waiter->ephemeron);
        }
    }

    /// Before `unlink`, when no worker is marking.
    void stop_waiting() { any_.store(false, relaxed); }

    void unlink(const Waiter& waiter) {
        chain_of(waiter.key).store(nullptr, relaxed);
        zone_of(waiter.key).store(false, relaxed);
    }

    /// The two words cannot be swapped at once, so the collector and a store exclude each other.
    [[nodiscard]] std::unique_lock<std::mutex> lock(const void* ephemeron) {
        return std::unique_lock(locks_[to_integer(ephemeron) / zone_span % locks_.size()]);
    }

    /// The tables cost nothing until an ephemeron has had to wait.
    [[nodiscard]] std::size_t table_bytes() const {
        return used_.load(relaxed) ? zones_.bytes() + chains_.bytes() : 0;
    }

    WorkerLists<Waiter, ChunkEntries, Os> waiters;

private:
    static constexpr std::size_t chain_span = 256;
    static constexpr std::size_t zone_span = 64 * kib;  // spares most objects a look at `chains_`

    [[nodiscard]] auto chain_of(const void* key) const {
        return as_atomic(chains_[offset_from(heap_.begin, key) / chain_span]);
    }
    [[nodiscard]] auto zone_of(const void* key) const {
        return as_atomic(zones_[offset_from(heap_.begin, key) / zone_span]);
    }

    std::array<std::mutex, 16> locks_;
    alignas(cache_line_bytes) std::atomic<bool> any_ = false;
    std::atomic<bool> used_ = false;
    AddressRange heap_;

    Table<Waiter*, Os> chains_;
    Table<bool, Os> zones_;
};

}  // namespace tricolor::detail
