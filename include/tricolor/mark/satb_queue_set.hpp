// The log of references that mutators overwrite while a marking runs.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include <tricolor/base/os.hpp>
#include <tricolor/work/buffer_exchange.hpp>

namespace tricolor {

namespace detail {

struct AnyFilter {
    bool operator()(void* /*entry*/) const { return true; }
};
struct AnyUse {
    void operator()(std::span<void* const> /*entries*/) const {}
};

}  // namespace detail

/// What a heap needs of `Parts::SATBQueueSet<Os>`, which it makes from `(os)`. Each mutator has a
/// default-constructed `Queue`, which one thread uses at a time. The callbacks are function
/// objects of several types, so take them as `auto&&`.
///
/// - `set_active` comes in a pause. `queue.active()` follows it from the next `synchronize(queue)`.
/// - `enqueue` and `flush` take a filter `keep(entry)`, and `refused(entries)`. By the time that
///   `flush` returns, each entry of an active queue has failed the filter, gone to `refused`, or
///   is ready for `consume` to give out once. Neither may throw, or wait for a consumer.
/// - `consume(use)` passes some entries to `use`, on any worker. It returns false if it has none.
/// - `waiting()` is a hint while threads are busy. Otherwise it is 0 exactly when `consume` has
///   nothing, so it leaves out what the mutators' queues still hold.
template <class Log, class Os = SystemOs>
concept SATBQueueSetPart = requires(Log log, const Log reader, const Os os,
                                    typename Log::Queue queue, void* entry) {
    Log(os);
    log.set_active(true);
    log.synchronize(queue);
    { queue.active() } -> std::same_as<bool>;
    log.enqueue(queue, entry, detail::AnyFilter{}, detail::AnyUse{});
    log.flush(queue, detail::AnyFilter{}, detail::AnyUse{});
    { log.consume(detail::AnyUse{}) } -> std::same_as<bool>;
    { reader.waiting() } -> std::same_as<std::size_t>;
};

/// Each thread logs into its own `Queue`. Entries that pass a filter are handed over in buffers, of
/// which there are at most `MaxBuffers`. When none is free the thread deals with its entries
/// itself, so the log is bounded and never drops one.
///
/// The functions that can hand over take `keep(entry)`, the filter, and `refused(entries)`.
template <std::size_t BufferEntries = 256, std::size_t MaxBuffers = 256, OsLayer Os = SystemOs>
class SATBQueueSetT {
    static_assert(BufferEntries >= 2, "a SATB buffer needs room for at least 2 entries");

public:
    using Entries = std::span<void* const>;

    class Queue {
    public:
        /// The barrier's test: this thread's own copy of the set's state.
        [[nodiscard]] bool active() const { return active_; }
        [[nodiscard]] std::size_t size() const { return size_; }

    private:
        friend SATBQueueSetT;

        bool active_ = false;
        std::size_t size_ = 0;
        std::array<void*, BufferEntries> entries_;
    };

    explicit SATBQueueSetT(const Os& os = {}) : buffers_(MaxBuffers, os) {}

    /// Each queue follows when it is given to `synchronize`, by its thread or in a pause.
    void set_active(bool active) { active_.store(active, engine::relaxed); }
    [[nodiscard]] bool active() const { return active_.load(engine::relaxed); }
    void synchronize(Queue& queue) const { queue.active_ = active(); }

    /// Does nothing to an inactive queue.
    template <class Keep, class Refused>
    void enqueue(Queue& queue, void* entry, Keep&& keep, Refused&& refused) {
        if (!queue.active_) return;
        queue.entries_[queue.size_++] = entry;
        if (queue.size_ == BufferEntries) [[unlikely]] {
            hand_over(queue, BufferEntries / 2, keep, refused);
        }
    }

    /// Leaves the queue empty.
    template <class Keep, class Refused>
    void flush(Queue& queue, Keep&& keep, Refused&& refused) {
        hand_over(queue, 0, keep, refused);
    }

    /// Passes one buffer to `use(entries)`, and then reuses it. Returns false if there was none.
    template <class Use>
    bool consume(Use&& use) {
        return buffers_.consume(use);
    }

    /// How many buffers have been handed over and not yet consumed.
    [[nodiscard]] std::size_t waiting() const { return buffers_.waiting(); }

private:
    /// If the filter leaves no more than `few` entries, the thread goes on with the same buffer.
    template <class Keep, class Refused>
    [[TRICOLOR_NOINLINE]] void hand_over(Queue& queue, std::size_t few, Keep& keep,
                                         Refused& refused) {
        std::size_t kept = 0;
        for (void* entry : Entries(queue.entries_.data(), queue.size_)) {
            queue.entries_[kept] = entry;
            kept += static_cast<std::size_t>(keep(entry));
        }
        queue.size_ = kept;
        if (kept <= few) return;
        const Entries entries(queue.entries_.data(), kept);
        const bool taken = buffers_.produce([&](std::span<void*> buffer) {
            std::copy(entries.begin(), entries.end(), buffer.begin());
            return kept;
        });
        if (!taken) refused(entries);
        queue.size_ = 0;
    }

    detail::BufferExchange<void*, BufferEntries, Os> buffers_;
    std::atomic<bool> active_ = false;
};

}  // namespace tricolor
