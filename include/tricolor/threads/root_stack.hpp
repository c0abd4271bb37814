// The values of one thread's, or one fiber's, scoped roots.
#pragma once

#include <utility>

#include <tricolor/base/contract.hpp>
#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/threads/root_chunk.hpp>

namespace tricolor::detail {

/// The values lie in chunks on the side, so a `longjmp` over a root leaves nothing dangling.
/// All chunks but the newest are full, and have an entry that is not released.
class RootStack : RootTop, Stationary {
    using Chunk = RootChunk;

public:
    RootStack() = default;
    ~RootStack() {
        while (newest_ != nullptr) drop_newest();
        delete spare_;
    }

    /// So that pushes cannot fail before the stack is deep.
    void reserve() { spare_ = new_chunk(); }

    /// `root` is whatever owns the entry. Its distance stands for it, because with its address
    /// given away g++ would keep it in memory.
    [[gnu::always_inline]] RootEntry* push(void* root) {
        RootEntry* entry = top;
        if (entry == limit_) [[unlikely]] {
            entry = grow(to_address(root) - to_address(this));
        } else {
            top = entry + 1;
        }
        return entry;
    }

    [[gnu::always_inline]] static void pop(RootEntry* entry) {
        RootEntry*& owners_top = Chunk::of(entry).owner->top;
        if (owners_top != entry + 1) [[unlikely]] {
            return pop_out_of_order(entry);
        }
        owners_top = entry;
    }

    /// For the entries that a `longjmp` has left behind.
    void pop_all_above(RootEntry* entry) {
        Chunk& chunk = Chunk::of(entry);
        require(chunk.fiber == identity_,
                "a RootMark was restored inside another fiber's turn; park its source first");
        while (newest_ != &chunk) drop_newest();
        while (top > entry + 1) pop_top();
    }

    [[nodiscard]] bool holds_chunks() const { return newest_ != nullptr; }

    void trace(const ErasedModel& objects, RootTracer& tracer) const {
        for (Chunk* chunk = newest_; chunk != nullptr; chunk = chunk->older) {
            objects.trace_roots(
                {chunk->begin(), chunk == newest_ ? chunk->index_of(top) : Chunk::entries}, tracer);
        }
    }

    /// For a thread, which takes on another fiber's roots. It keeps its spare chunk, and leaves
    /// `other` no chunk that is not in use.
    void exchange_with(RootStack& other) {
        trim();
        std::swap(top, other.top);
        std::swap(limit_, other.limit_);
        std::swap(newest_, other.newest_);
        std::swap(identity_, other.identity_);
    }

    /// When its mutator goes first, as at `exit`. Returns the chunks, for `OrphanedRoots`.
    Chunk* abandon() {
        trim();
        while (top != limit_) newest_->release(top++);
        for (Chunk* chunk = newest_; chunk != nullptr; chunk = chunk->older) {
            chunk->owner = chunk;
            chunk->holders.store(1 + Chunk::entries - chunk->released.count(), relaxed);
        }
        top = limit_ = nullptr;
        return std::exchange(newest_, nullptr);
    }

private:
    /// How many chunks back a new root is compared with those that began them.
    static constexpr unsigned compared_chunks = 32;

    static Chunk* new_chunk() {
        Chunk* chunk = nullptr;
        if (!try_allocating([&] { chunk = new Chunk; })) raise(OutOfMemory(sizeof(Chunk)));
        return chunk;
    }

    [[gnu::noinline]] RootEntry* grow(std::ptrdiff_t root) {
        trim();
        if (top != limit_) return top++;
        const bool is_fresh = spare_ == nullptr;
        Chunk* chunk = is_fresh ? new_chunk() : std::exchange(spare_, nullptr);
        chunk->owner = this;
        chunk->fiber = identity_;
        chunk->older = std::exchange(newest_, chunk);
        if (chunk->older != nullptr) chunk->older->newer = chunk;
        top = chunk->begin() + 1;
        limit_ = chunk->end();
        if (is_fresh) watch(root);
        return chunk->begin();
    }

    /// Two live roots cannot have one address, so a program that keeps leaving roots behind is soon
    /// found out. The gap sends this one's pop through `release`, so its chunk knows if it lives.
    void watch(std::ptrdiff_t root) {
        unsigned left = compared_chunks;
        for (Chunk* chunk = newest_->older; chunk != nullptr && left-- != 0; chunk = chunk->older) {
            require(chunk->first_root != root || chunk->released[0],
                    "Roots were skipped by longjmp, and keep piling up; make a RootMark before "
                    "setjmp, and restore it after the jump");
        }
        newest_->first_root = root;
        newest_->release(top++);
        // Or a loop could begin every chunk with the one root that it does destroy.
        if (mix_bits(++watched_) % 2 == 0) newest_->release(top++);
    }

    [[gnu::noinline]] static void pop_out_of_order(RootEntry* entry) noexcept {
        Chunk& chunk = Chunk::of(entry);
        chunk.is_orphan() ? chunk.drop_holder()
                          : static_cast<RootStack*>(chunk.owner)->release(chunk, entry);
    }

    void release(Chunk& chunk, RootEntry* entry) {
        // The thread's own, while a fiber has its turn: that fiber has called `exit`, say.
        if (chunk.fiber == this && identity_ != this) return chunk.release(entry);
        require(chunk.fiber == identity_,
                "a Root was destroyed outside the turn of the fiber that made it; enter its "
                "ParkedRootSource first");
        require(&chunk != newest_ || entry < top,
                "a Root was destroyed after a RootMark that is older had been restored");
        chunk.release(entry);
        if (&chunk == newest_ || !chunk.released.all()) return trim();
        chunk.newer->older = chunk.older;
        if (chunk.older != nullptr) chunk.older->newer = chunk.newer;
        recycle(chunk);
    }

    [[nodiscard]] bool is_at_watched_gap() const {
        return newest_->first_root != 0 && top == newest_->begin() + 2 && !newest_->released[0];
    }

    /// Brings the top down to an entry that is in use, or to the gap above one.
    void trim() {
        while (newest_ != nullptr) {
            if (top == newest_->begin()) {
                drop_newest();
            } else if (newest_->released[newest_->index_of(top - 1)] && !is_at_watched_gap()) {
                pop_top();
            } else {
                return;
            }
        }
    }

    void pop_top() {
        const std::size_t index = newest_->index_of(--top);
        newest_->released.reset(index);
        if (index <= 1) newest_->first_root = 0;
    }

    void drop_newest() {
        recycle(*std::exchange(newest_, newest_->older));
        top = limit_ = newest_ != nullptr ? newest_->end() : nullptr;
    }

    void recycle(Chunk& chunk) {
        chunk.fiber = nullptr;
        chunk.first_root = 0;
        chunk.released.reset();
        delete std::exchange(spare_, &chunk);
    }

    RootEntry* limit_ = nullptr;
    Chunk* newest_ = nullptr;
    const void* identity_ = this;
    Chunk* spare_ = nullptr;
    unsigned watched_ = 0;
};

/// One entry, for a scope.
template <class Value>
class ScopedRoot : Stationary {
public:
    [[gnu::always_inline]] ScopedRoot(RootStack& stack, Value value)
        : value_(new (stack.push(this)) Value(value)) {}
    [[gnu::always_inline]] ~ScopedRoot() { RootStack::pop(entry()); }

    [[nodiscard, gnu::always_inline]] Value& value() const { return *value_; }
    [[nodiscard, gnu::always_inline]] RootEntry* entry() const {
        return reinterpret_cast<RootEntry*>(value_);
    }

private:
    Value* value_;
};

}  // namespace tricolor::detail
