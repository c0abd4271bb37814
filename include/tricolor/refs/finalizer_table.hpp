// The objects that are registered for finalization, from registration to the user's poll.
#pragma once

#include <mutex>
#include <utility>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/model/cell.hpp>
#include <tricolor/refs/ready_queue.hpp>
#include <tricolor/refs/worker_lists.hpp>

namespace tricolor::detail {

/// A chunk passes from `candidates` through `judged` and `revived` back to the registrations. Its
/// dead entries are those from `split` on, so no step before the last needs memory.
template <std::size_t ChunkEntries, class Os>
class FinalizerTable {
    using Lists = WorkerLists<ValueBits, ChunkEntries, Os>;

public:
    using Chunk = typename Lists::Chunk;

    FinalizerTable(unsigned workers, const Os& os)
        : candidates(workers, os),
          judged(workers, os),
          revived(workers, os),
          ready(os),
          registered_(os) {}

    [[nodiscard]] bool add(ValueBits value) {
        const std::lock_guard lock(mutex_);
        return registered_.push(value) != nullptr;
    }

    [[nodiscard]] bool has_registrations() {
        const std::lock_guard lock(mutex_);
        return !registered_.empty();
    }

    /// Later registrations are of live objects, and wait for the next collection.
    void gather_candidates() {
        const std::lock_guard lock(mutex_);
        candidates[0].append(registered_);
    }

    /// Returns how many are dead. All are judged before any is revived.
    std::size_t judge(unsigned worker, Chunk& chunk, FunctionRef<bool(ValueBits&)> survives) {
        chunk.split = 0;
        for (ValueBits& entry : chunk.entries()) {
            if (survives(entry)) std::swap(entry, chunk.storage[chunk.split++]);
        }
        judged[worker].link(&chunk);
        return chunk.size - chunk.split;
    }

    void revive(unsigned worker, Chunk& chunk, FunctionRef<bool(ValueBits&)> keep_alive) {
        for (ValueBits& entry : chunk.entries().subspan(chunk.split)) keep_alive(entry);
        revived[worker].link(&chunk);
    }

    /// Returns how many were queued. Any for which there is no memory stay registered.
    std::size_t enqueue(Chunk& chunk) {
        const std::size_t before = chunk.size;
        ready.add([&](auto& queue) {
            while (chunk.size > chunk.split && queue.push(chunk.storage[chunk.size - 1])) {
                --chunk.size;
            }
        });
        const std::size_t queued = before - chunk.size;
        const std::lock_guard lock(mutex_);
        registered_.absorb(&chunk);
        return queued;
    }

    /// Between collections.
    void enqueue_all() {
        const std::lock_guard lock(mutex_);
        ready.add([this](auto& queue) { queue.append(registered_); });
    }

    /// One chunk of the candidates, which become registrations again in the same places. False if
    /// none was left.
    bool visit_some(unsigned worker, FunctionRef<void(ValueBits&)> visit) {
        Chunk* chunk = candidates.claim(worker);
        if (chunk == nullptr) return false;
        for (ValueBits& entry : chunk->entries()) visit(entry);
        const std::lock_guard lock(mutex_);
        registered_.link(chunk);
        return true;
    }

    void promote_to(FinalizerTable& old, FunctionRef<bool(ValueBits)> qualify) {
        ready.move_whole_chunks(old.ready, qualify);
        const std::scoped_lock lock(mutex_, old.mutex_);
        registered_.move_whole_chunks(old.registered_, qualify);
    }

    Lists candidates;
    Lists judged;
    Lists revived;
    ReadyQueue<ValueBits, ChunkEntries, Os> ready;

private:
    std::mutex mutex_;
    typename Lists::List registered_;
};

}  // namespace tricolor::detail
