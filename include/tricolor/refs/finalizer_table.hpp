// The objects that are registered for finalization, from registration to the user's poll.
#pragma once

#include <algorithm>
#include <mutex>

#include <tricolor/base/contract.hpp>
#include <tricolor/refs/ready_queue.hpp>
#include <tricolor/refs/referent.hpp>
#include <tricolor/refs/worker_lists.hpp>

namespace tricolor::detail {

/// A chunk passes from `candidates` through `judged` and `revived` back to the registrations. Its
/// dead entries are those from `split` on, so no step before the last needs memory.
template <class Encoding, std::size_t ChunkEntries, class Os>
class FinalizerTable {
    using Value = typename Encoding::Value;
    using Bits = typename Cell<Value>::Bits;  // a Value need not have a default constructor
    using Lists = WorkerLists<Bits, ChunkEntries, Os>;

public:
    using Chunk = typename Lists::Chunk;

    FinalizerTable(unsigned workers, const Os& os)
        : candidates(workers, os),
          judged(workers, os),
          revived(workers, os),
          ready(os),
          registered_(os) {}

    [[nodiscard]] bool add(Value value) {
        const std::lock_guard lock(mutex_);
        return registered_.push(Cell<Value>::to_bits(value)) != nullptr;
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
    std::size_t judge(unsigned worker, Chunk& chunk, Survivor survivor) {
        chunk.split = 0;
        for (Bits& entry : chunk.entries()) {
            if (relocate(entry, survivor)) std::swap(entry, chunk.storage[chunk.split++]);
        }
        judged[worker].link(&chunk);
        return chunk.size - chunk.split;
    }

    void revive(unsigned worker, Chunk& chunk, KeepAlive keep_alive) {
        for (Bits& entry : chunk.entries().subspan(chunk.split)) relocate(entry, keep_alive);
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

    /// Registered or queued.
    void relocate_all(KeepAlive locate) {
        const auto update = [&](Bits& entry) { relocate(entry, locate); };
        const std::lock_guard lock(mutex_);
        for (Lists* in_process : {&candidates, &judged, &revived}) {
            require(in_process->chunks() == 0, "finalizers were moved while being processed");
        }
        registered_.for_each(update);
        ready.for_each(update);
    }

    /// One chunk of the candidates, which become registrations again. False if none was left.
    bool relocate_some(unsigned worker, KeepAlive locate) {
        Chunk* chunk = candidates.claim(worker);
        if (chunk == nullptr) return false;
        for (Bits& entry : chunk->entries()) relocate(entry, locate);
        const std::lock_guard lock(mutex_);
        registered_.absorb(chunk);
        return true;
    }

    /// The same, but the entries keep their places.
    bool list_some(unsigned worker, FunctionRef<void(Bits&)> visit) {
        Chunk* chunk = candidates.claim(worker);
        if (chunk == nullptr) return false;
        for (Bits& entry : chunk->entries()) visit(entry);
        const std::lock_guard lock(mutex_);
        registered_.link(chunk);
        return true;
    }

    void promote_to(FinalizerTable& old, FunctionRef<bool(void*)> is_old) {
        const auto qualify = [&](Bits entry) {
            return is_old(Encoding::address_of(Cell<Value>::from_bits(entry)));
        };
        ready.move_whole_chunks(old.ready, qualify);
        const std::scoped_lock lock(mutex_, old.mutex_);
        registered_.move_whole_chunks(old.registered_, qualify);
    }

    /// Stores back the address that `locate` gives, unless that is null: then it returns false.
    static bool relocate(Bits& entry, Survivor locate) {
        const Value value = Cell<Value>::from_bits(entry);
        void* current = locate(Encoding::address_of(value));
        if (current != nullptr) {
            entry = Cell<Value>::to_bits(Encoding::with_address(value, current));
        }
        return current != nullptr;
    }

    Lists candidates;
    Lists judged;
    Lists revived;
    ReadyQueue<Bits, ChunkEntries, Os> ready;

private:
    std::mutex mutex_;
    typename Lists::List registered_;
};

}  // namespace tricolor::detail
