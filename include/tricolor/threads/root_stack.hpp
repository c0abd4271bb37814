// The values of one thread's, or one fiber's, scoped roots.
#pragma once

#include <array>
#include <bitset>
#include <new>
#include <span>
#include <utility>

#include <tricolor/base/address.hpp>
#include <tricolor/base/contract.hpp>
#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/base/stationary.hpp>
#include <tricolor/model/cell.hpp>

namespace tricolor::detail {

/// The values lie in chunks on the side, so a `longjmp` over a root leaves nothing dangling.
///
/// An entry that is popped out of order is `released`: it holds zero until the top comes down to
/// it. All chunks but the newest are full, and have an entry that is not released.
template <class Value>
class RootStack : Stationary {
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
    [[gnu::always_inline]] Value* push(Value value, const void* root) {
        Value* entry = top_;
        if (entry == limit_) [[unlikely]] {
            entry = grow(to_address(root) - to_address(this));
        } else {
            top_ = entry + 1;
        }
        return new (entry) Value(value);
    }

    [[gnu::always_inline]] void pop(Value* entry) {
        if (top_ != entry + 1) [[unlikely]] {
            return release(entry);
        }
        top_ = entry;
    }

    /// For the entries that a `longjmp` has left behind.
    void pop_all_above(Value* entry) {
        Chunk& chunk = chunk_of(entry);
        require(chunk.stack == identity_,
                "a RootMark was restored inside another fiber's turn; park its source first");
        while (newest_ != &chunk) drop_newest();
        while (top_ > entry + 1) pop_top();
    }

    [[nodiscard]] bool holds_chunks() const { return newest_ != nullptr; }

    void visit_all(auto& visit) const {
        for (Chunk* chunk = newest_; chunk != nullptr; chunk = chunk->older) {
            visit(std::span(chunk->begin(), chunk == newest_ ? top_ : chunk->end()));
        }
    }

    /// For a thread, which takes on another fiber's roots. It keeps its spare chunk, and leaves
    /// `other` no chunk that is not in use.
    void exchange_with(RootStack& other) {
        trim();
        std::swap(top_, other.top_);
        std::swap(limit_, other.limit_);
        std::swap(newest_, other.newest_);
        std::swap(identity_, other.identity_);
    }

    /// When its mutator goes first, as at `exit`: each chunk is freed with the last of its entries.
    void abandon() {
        trim();
        if (newest_ != nullptr) {
            for (; top_ != limit_; ++top_) newest_->released.set(newest_->index_of(top_));
        }
        for (; newest_ != nullptr; newest_ = newest_->older) newest_->stack = newest_;
        static_cast<Value* volatile&>(top_) = nullptr;  // the roots read it after its life
    }

private:
    static constexpr std::size_t chunk_bytes = kib;
    static constexpr std::size_t chunk_entries = 120;
    /// How many chunks back a new root is compared with those that began them.
    static constexpr unsigned compared_chunks = 32;

    struct alignas(chunk_bytes) Chunk {
        Chunk* older = nullptr;
        Chunk* newer = nullptr;
        const void* stack = nullptr;    // its identity; or this chunk, once it is abandoned
        std::ptrdiff_t first_root = 0;  // known only while the second entry is released
        std::bitset<chunk_entries> released;
        alignas(Value) std::array<std::byte, chunk_entries * sizeof(Value)> storage;

        Value* begin() { return reinterpret_cast<Value*>(storage.data()); }
        Value* end() { return begin() + chunk_entries; }
        std::size_t index_of(Value* entry) { return static_cast<std::size_t>(entry - begin()); }

        void release(Value* entry) {
            new (entry) Value(Cell<Value>::zero());
            released.set(index_of(entry));
        }
    };
    static_assert(sizeof(Chunk) == chunk_bytes);

    static Chunk& chunk_of(Value* entry) {
        return *reinterpret_cast<Chunk*>(align_down(to_address(entry), chunk_bytes));
    }

    static Chunk* new_chunk() {
        Chunk* chunk = nullptr;
        if (!finds_memory([&] { chunk = new Chunk; })) raise(OutOfMemory(chunk_bytes));
        return chunk;
    }

    [[gnu::noinline]] Value* grow(std::ptrdiff_t root) {
        trim();
        if (top_ != limit_) return top_++;
        const bool is_fresh = spare_ == nullptr;
        Chunk* chunk = is_fresh ? new_chunk() : std::exchange(spare_, nullptr);
        chunk->stack = identity_;
        chunk->older = std::exchange(newest_, chunk);
        if (chunk->older != nullptr) chunk->older->newer = chunk;
        top_ = chunk->begin() + 1;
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
        newest_->release(top_++);
    }

    [[gnu::noinline]] void release(Value* entry) noexcept {
        Chunk& chunk = chunk_of(entry);
        if (chunk.stack == &chunk) {
            if (chunk.released.set(chunk.index_of(entry)).all()) delete &chunk;
            return;
        }
        // The thread's own, while a fiber has its turn: that fiber has called `exit`, say.
        if (chunk.stack == this && identity_ != this) return chunk.release(entry);
        require(chunk.stack == identity_,
                "a Root was destroyed outside the turn of the fiber that made it; enter its "
                "ParkedRootSource first");
        require(&chunk != newest_ || entry < top_,
                "a Root was destroyed after a RootMark that is older had been restored");
        chunk.release(entry);
        if (&chunk == newest_ || !chunk.released.all()) return trim();
        chunk.newer->older = chunk.older;
        if (chunk.older != nullptr) chunk.older->newer = chunk.newer;
        recycle(chunk);
    }

    /// Brings the top down to an entry that is in use.
    void trim() {
        while (newest_ != nullptr) {
            if (top_ == newest_->begin()) {
                drop_newest();
            } else if (newest_->released[newest_->index_of(top_ - 1)]) {
                pop_top();
            } else {
                return;
            }
        }
    }

    void pop_top() {
        const std::size_t index = newest_->index_of(--top_);
        newest_->released.reset(index);
        if (index <= 1) newest_->first_root = 0;
    }

    void drop_newest() {
        recycle(*std::exchange(newest_, newest_->older));
        top_ = limit_ = newest_ != nullptr ? newest_->end() : nullptr;
    }

    void recycle(Chunk& chunk) {
        chunk.stack = nullptr;
        chunk.first_root = 0;
        chunk.released.reset();
        delete std::exchange(spare_, &chunk);
    }

    Value* top_ = nullptr;  // the next free entry
    Value* limit_ = nullptr;
    Chunk* newest_ = nullptr;
    const void* identity_ = this;
    Chunk* spare_ = nullptr;
};

/// One entry, for a scope.
template <class Value>
class ScopedRoot : Stationary {
public:
    [[gnu::always_inline]] ScopedRoot(RootStack<Value>& stack, Value value)
        : stack_(stack), entry_(stack.push(value, this)) {}
    [[gnu::always_inline]] ~ScopedRoot() { stack_.pop(entry_); }

    [[nodiscard, gnu::always_inline]] Value& value() const { return *entry_; }
    void pop_all_above() const { stack_.pop_all_above(entry_); }

private:
    RootStack<Value>& stack_;
    Value* entry_;
};

}  // namespace tricolor::detail
