// What waits for the user to poll it. Its entries are roots until then.
#pragma once

#include <atomic>
#include <mutex>

#include <tricolor/base/atomic.hpp>
#include <tricolor/refs/chunk_list.hpp>

namespace tricolor::detail {

/// Entries come out in no particular order. One that is popped during a marking may not have been
/// scanned, so the caller keeps it alive.
template <class Entry, std::size_t ChunkEntries, class Os>
class ReadyQueue {
public:
    using List = ChunkList<Entry, ChunkEntries, Os>;

    explicit ReadyQueue(const Os& os) : scanned_(os), unscanned_(os) {}

    /// Lets `change(list)` add entries.
    template <class Change>
    void add(Change&& change) {
        const std::lock_guard lock(mutex_);
        change(scanned_);
    }

    std::optional<Entry> pop() {
        const std::lock_guard lock(mutex_);
        return unscanned_.empty() ? scanned_.pop() : unscanned_.pop();
    }

    [[nodiscard]] std::size_t chunks() {
        const std::lock_guard lock(mutex_);
        return scanned_.chunks() + unscanned_.chunks();
    }

    void begin_scan() {
        const std::lock_guard lock(mutex_);
        unscanned_.append(scanned_);
        has_unscanned_.store(!unscanned_.empty(), relaxed);
    }

    /// Stays true until `scan_one` finds nothing, with which it pairs.
    [[nodiscard]] bool has_unscanned() const { return has_unscanned_.load(acquire); }

    /// Visits the entries of one chunk. Returns false if none was left.
    template <class Visit>
    bool scan_one(Visit&& visit) {
        if (!has_unscanned()) return false;
        const std::lock_guard lock(mutex_);
        auto* chunk = unscanned_.take();
        if (chunk == nullptr) return has_unscanned_.store(false, release), false;
        for (Entry& entry : chunk->entries()) visit(entry);
        scanned_.link(chunk);
        return true;
    }

    /// While no scan of this one is under way.
    template <class Qualifies>
    void move_whole_chunks(ReadyQueue& to, Qualifies qualify) {
        const std::scoped_lock lock(mutex_, to.mutex_);
        scanned_.move_whole_chunks(to.scanned_, qualify);
    }

    template <class Visit>
    void for_each(Visit&& visit) {
        const std::lock_guard lock(mutex_);
        scanned_.for_each(visit);
        unscanned_.for_each(visit);
    }

private:
    std::mutex mutex_;
    List scanned_;
    List unscanned_;
    std::atomic<bool> has_unscanned_ = false;
};

}  // namespace tricolor::detail
