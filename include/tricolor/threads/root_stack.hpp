// The values of one thread's, or one fiber's, scoped roots.
#pragma once

#include <utility>

#include <tricolor/base/contract.hpp>
#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/threads/root_chunk.hpp>

namespace tricolor::detail {

class Participant;

class RootFreezer {
public:
    /// For a full chunk of a thread that is running, or stopped in a pause. Null if memory is
    /// refused.
    virtual std::unique_ptr<FrozenRoots> freeze(Participant& thread, RootChunk& chunk) = 0;

protected:
    ~RootFreezer() = default;
};

/// The values lie in chunks on the side, so a `longjmp` over a root leaves nothing dangling.
/// All chunks but the newest are full, and have an entry that is not released.
///
/// Pauses scan only the *warm* chunks. Beyond a few of those the oldest are frozen, and a frozen
/// one is thawed before anything in it changes. The newest is always warm, and
/// the one before it is not frozen, since `construct` reads its arguments with no barrier.
class RootStack : RootTop, Stationary {
    using Chunk = RootChunk;

public:
    RootStack() = default;
    ~RootStack() {
        while (newest_ != nullptr) recycle(*std::exchange(newest_, newest_->older));
        delete spare_;
    }

    /// So that pushes cannot fail before the stack is deep.
    void reserve() { spare_ = new_chunk(); }

    void freeze_with(RootFreezer& freezer, Participant& thread) {
        freezer_ = &freezer;
        thread_ = &thread;
    }

    /// `root` is whatever owns the entry. Its distance stands for it, because with its address
    /// given away g++ would keep it in memory.
    [[TRICOLOR_INLINE]] RootEntry* push(void* root) {
        RootEntry* entry = top;
        if (entry == limit_) [[unlikely]] {
            entry = grow(to_address(root) - to_address(this));
        } else {
            top = entry + 1;
        }
        return entry;
    }

    [[TRICOLOR_INLINE]] static void pop(RootEntry* entry) {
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
        while (newest_ != &chunk && newest_->older != &chunk)
            recycle(*std::exchange(newest_, newest_->older));
        if (newest_ != &chunk) drop_newest();
        while (top > entry + 1) pop_top();
    }

    [[nodiscard]] bool holds_chunks() const { return newest_ != nullptr; }

    void trace(const ErasedModel& objects, RootTracer& tracer) const {
        for (Chunk& chunk : identity_->warm_) {
            objects.trace_roots(
                {chunk.begin(), &chunk == newest_ ? chunk.index_of(top) : Chunk::entries}, tracer);
        }
    }

    /// On its thread, or at the end of a pause.
    void freeze_excess() {
        auto& warm = identity_->warm_;
        auto next = warm.begin();
        for (unsigned kept = 0; kept < warm_chunks && next != warm.end(); ++kept) ++next;
        while (freezer_ != nullptr && next != warm.end()) {
            Chunk& chunk = *next++;
            if (&chunk == newest_ || &chunk == newest_->older) continue;
            chunk.frozen = freezer_->freeze(*thread_, chunk);
            if (chunk.frozen != nullptr) chunk.warm.unlink();
        }
    }

    [[TRICOLOR_INLINE]] static void before_change(Chunk& chunk) {
        if (chunk.frozen != nullptr) [[unlikely]] {
            thaw(chunk);
        }
    }

    /// On its thread, or in a pause between cycles.
    void thaw_all() {
        for (Chunk* chunk = newest_; chunk != nullptr; chunk = chunk->older) before_change(*chunk);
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
        thaw_all();
        identity_->warm_.clear();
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

    /// A pause scans so many in a few tens of microseconds.
    static constexpr unsigned warm_chunks = 32;

    [[TRICOLOR_NOINLINE]] static void thaw(Chunk& chunk) noexcept {
        std::exchange(chunk.frozen, nullptr)->thaw();
        static_cast<RootStack*>(chunk.fiber)->warm_.push_front(chunk);
    }

    static Chunk* new_chunk() {
        Chunk* chunk = nullptr;
        if (!try_allocating([&] { chunk = new Chunk; })) raise(OutOfMemory(sizeof(Chunk)));
        return chunk;
    }

    [[TRICOLOR_NOINLINE]] RootEntry* grow(std::ptrdiff_t root) {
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
        identity_->warm_.push_front(*chunk);
        if (is_fresh) watch(root), freeze_excess();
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

    [[TRICOLOR_NOINLINE]] static void pop_out_of_order(RootEntry* entry) noexcept {
        Chunk& chunk = Chunk::of(entry);
        chunk.is_orphan() ? chunk.drop_holder()
                          : static_cast<RootStack*>(chunk.owner)->release(chunk, entry);
    }

    void release(Chunk& chunk, RootEntry* entry) {
        before_change(chunk);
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
        if (newest_ != nullptr) before_change(*newest_);
        top = limit_ = newest_ != nullptr ? newest_->end() : nullptr;
    }

    void recycle(Chunk& chunk) {
        chunk.frozen.reset();
        chunk.warm.unlink();
        chunk.fiber = nullptr;
        chunk.first_root = 0;
        chunk.released.reset();
        delete std::exchange(spare_, &chunk);
    }

    RootEntry* limit_ = nullptr;
    Chunk* newest_ = nullptr;
    RootStack* identity_ = this;
    Chunk* spare_ = nullptr;
    unsigned watched_ = 0;
    /// Of the chunks that were made for this stack, wherever they are. The last to be warmed comes
    /// first.
    boost::intrusive::list<Chunk, boost::intrusive::member_hook<Chunk, WarmHook, &Chunk::warm>,
                           boost::intrusive::constant_time_size<false>>
        warm_;
    RootFreezer* freezer_ = nullptr;
    Participant* thread_ = nullptr;
};

/// One entry, for a scope.
template <class Value>
class ScopedRoot : Stationary {
public:
    [[TRICOLOR_INLINE]] ScopedRoot(RootStack& stack, Value value)
        : value_(new (stack.push(this)) Value(value)) {}
    [[TRICOLOR_INLINE]] ~ScopedRoot() { RootStack::pop(entry()); }

    /// For a heap that does not move objects beside its mutators, or for the newest roots.
    [[nodiscard, TRICOLOR_INLINE]] Value value() const { return *value_; }

    template <class Encoding>
    [[nodiscard, TRICOLOR_INLINE]] Value current_value() const {
        if (RootChunk::of(entry()).frozen != nullptr) [[unlikely]] {
            return load_frozen<Encoding>(entry());
        }
        return *value_;
    }

    [[TRICOLOR_INLINE]] void set(Value value) {
        RootStack::before_change(RootChunk::of(entry()));
        *value_ = value;
    }

    [[nodiscard, TRICOLOR_INLINE]] RootEntry* entry() const {
        return reinterpret_cast<RootEntry*>(value_);
    }

private:
    /// A worker may be healing it.
    template <class Encoding>
    [[TRICOLOR_NOINLINE]] static Value load_frozen(RootEntry* entry) {
        const Value value = reinterpret_cast<Cell<Value>*>(entry)->load();
        Address object = address_of<Encoding>(value);
        Address current = RootChunk::of(entry).frozen->current(object);
        return current != object ? Encoding::with_address(value, current) : value;
    }

    Value* value_;
};

}  // namespace tricolor::detail
