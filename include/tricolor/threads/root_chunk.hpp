// Where the values of scoped roots lie, and who keeps them once their mutator is gone.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <memory>
#include <mutex>
#include <utility>

#include <tricolor/model/erased_model.hpp>

#include <boost/intrusive/list.hpp>

namespace tricolor::detail {

struct RootTop {
    RootEntry* top = nullptr;  // the next free entry
};

/// The heap's hold on a chunk that it scans outside pauses, as it does a parked root source.
class FrozenRoots : Stationary {
public:
    /// Has a running marking see the values first.
    virtual ~FrozenRoots() = default;
    // For the thread that owns the roots.
    /// Takes the values back, and leaves no stale copy among them.
    virtual void thaw() = 0;
    /// The load barrier.
    [[nodiscard]] virtual Address current(Address object) const = 0;
};

using WarmHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// An entry that is popped out of order is `released`: it holds zero until the top comes down to
/// it.

struct alignas(kib) RootChunk : RootTop {
    static constexpr std::size_t entries = 116;

    static RootChunk& of(RootEntry* entry) {
        static_assert(sizeof(RootChunk) == kib);
        return *reinterpret_cast<RootChunk*>(align_down(to_address(entry), kib));
    }

    RootEntry* begin() { return storage.data(); }
    RootEntry* end() { return begin() + entries; }
    std::size_t index_of(RootEntry* entry) { return static_cast<std::size_t>(entry - begin()); }

    void release(RootEntry* entry) {
        std::memset(entry, 0, sizeof(RootEntry));
        released.set(index_of(entry));
    }

    [[nodiscard]] bool is_orphan() const { return owner == this; }
    void drop_holder() {
        if (holders.fetch_sub(1, acq_rel) == 1) delete this;
    }

    RootTop* owner = nullptr;  // its thread's stack; for an orphan, the chunk itself
    RootChunk* older = nullptr;
    RootChunk* newer = nullptr;
    RootTop* fiber = nullptr;  // the stack that it was made for
    std::unique_ptr<FrozenRoots> frozen;
    WarmHook warm;                         // otherwise
    std::ptrdiff_t first_root = 0;         // known only while the second entry is released
    std::atomic<std::size_t> holders = 0;  // of an orphan: its roots, and the heap
    std::bitset<entries> released;
    std::array<RootEntry, entries> storage;
};

/// Roots that outlive their mutator stay roots. Any thread may destroy them, and during a pause
/// too, so a chunk keeps all its values until the last of them has gone.

class OrphanedRoots : Stationary {
    using Chunk = RootChunk;

public:
    ~OrphanedRoots() {
        while (newest_ != nullptr) std::exchange(newest_, newest_->older)->drop_holder();
    }

    /// By a running mutator.
    void adopt(Chunk* chunks) {
        if (chunks == nullptr) return;
        const std::lock_guard lock(mutex_);
        while (chunks != nullptr) {
            Chunk* chunk = std::exchange(chunks, chunks->older);
            chunk->older = std::exchange(newest_, chunk);
        }
    }

    // The rest is for pauses.

    void drop_unused() {
        for (Chunk** link = &newest_; *link != nullptr;) {
            if ((*link)->holders.load(relaxed) == 1) {
                std::exchange(*link, (*link)->older)->drop_holder();
            } else {
                link = &(*link)->older;
            }
        }
    }

    void trace(const ErasedModel& objects, RootTracer& tracer) const {
        for (Chunk* chunk = newest_; chunk != nullptr; chunk = chunk->older) {
            objects.trace_roots({chunk->begin(), Chunk::entries}, tracer);
        }
    }

    [[nodiscard]] bool empty() const { return newest_ == nullptr; }

private:
    std::mutex mutex_;
    Chunk* newest_ = nullptr;
};

}  // namespace tricolor::detail
