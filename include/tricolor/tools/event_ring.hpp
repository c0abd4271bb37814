// Keeps the newest of a heap's events, in memory that is taken once.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include <tricolor/observe/interruptions.hpp>

namespace tricolor::detail {

// The events that refer to other memory, without those references.

struct KeptPause {
    PauseKind kind;
    Duration requested, stopped, resumed;
    KeptLabel last_to_stop;
};

/// An assist or a handshake.
struct KeptChore {
    const char* name;
    Duration begin, end;
    KeptLabel thread;
};

struct KeptMutator {
    Duration time;
    bool attached;
    KeptLabel thread;
};

struct KeptCollection {
    std::uint64_t number;
    CollectionKind kind;
    CollectionCause cause;
    Duration begin, end;
    std::size_t used_bytes_before, used_bytes_after, live_bytes;
    bool is_young_or_mixed;
};

using KeptEvent =
    std::variant<WorkEvent, PhaseEvent, KeptPause, KeptChore, KeptMutator, KeptCollection>;

/// Any thread may use it. If it is refused its memory, it drops every event.
class EventRing {
public:
    struct Contents {
        std::vector<KeptEvent> events;  // the oldest first
        std::uint64_t dropped = 0;
    };

    /// The memory is left untouched, so that it is not resident before it is needed.
    explicit EventRing(std::size_t capacity)
        : events_(static_cast<KeptEvent*>(std::calloc(capacity, sizeof(KeptEvent)))),
          capacity_(events_ ? capacity : 0) {}

    void add(const KeptEvent& event) noexcept {
        const std::lock_guard lock(mutex_);
        if (capacity_ != 0) std::construct_at(events_.get() + added_ % capacity_, event);
        ++added_;
    }

    /// In the child of a fork.
    void forget_threads() { renew(mutex_); }

    [[nodiscard]] Contents contents() const {
        Contents copy;
        copy.events.reserve(capacity_);  // before the lock, for which a pause may be waiting
        const std::lock_guard lock(mutex_);
        copy.dropped = added_ - std::min<std::uint64_t>(added_, capacity_);
        for (std::uint64_t i = copy.dropped; i < added_; ++i) {
            copy.events.push_back(events_.get()[i % capacity_]);
        }
        return copy;
    }

private:
    static_assert(std::is_trivially_destructible_v<KeptEvent>);

    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };

    std::unique_ptr<KeptEvent, Free> events_;
    std::size_t capacity_;
    mutable std::mutex mutex_;
    std::uint64_t added_ = 0;
};

}  // namespace tricolor::detail
