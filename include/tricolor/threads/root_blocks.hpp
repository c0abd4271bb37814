// Cells for handles that outlive any scope, in blocks that workers claim one at a time.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <utility>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/lifetime.hpp>
#include <tricolor/model/cell.hpp>

namespace tricolor::engine {

/// A free cell holds zero and blocks are only freed between scans, so a scan takes no lock.
template <class Os>
class RootBlocks : Stationary {
    static constexpr std::size_t cells_per_block = 64;
    static constexpr std::uint64_t all_free = ~std::uint64_t{0};

    struct Block {
        std::array<RootCell, cells_per_block> cells{};
        std::uint64_t free = all_free;
        RootBlocks* owner = nullptr;
        Block* older = nullptr;
        Block* next_with_room = nullptr;
        Block* next_remembered = nullptr;
        std::atomic<bool> remembered = false;
    };

public:
    /// Owns one cell. It may be moved and destroyed on any thread.
    class Handle {
    public:
        Handle() = default;
        Handle(Handle&& other) noexcept
            : block_(std::exchange(other.block_, nullptr)), index_(other.index_) {}
        Handle& operator=(Handle&& other) noexcept {
            Handle taken(std::move(other));
            std::swap(block_, taken.block_);
            std::swap(index_, taken.index_);
            return *this;
        }
        ~Handle() {
            if (block_ != nullptr) block_->owner->release(*block_, index_);
        }

        explicit operator bool() const { return block_ != nullptr; }
        [[nodiscard]] RootCell& cell() const { return block_->cells[index_]; }
        /// Has `scan_one_remembered` visit the cell's block.
        void remember() const {
            if (block_->remembered.load(relaxed)) return;
            const std::lock_guard lock(block_->owner->mutex_);
            block_->owner->remember(*block_);
        }

        [[nodiscard]] bool belongs_to(const RootBlocks& blocks) const {
            return block_->owner == &blocks;
        }

    private:
        friend RootBlocks;
        Handle(Block& block, unsigned index) : block_(&block), index_(index) {}

        Block* block_ = nullptr;
        unsigned index_ = 0;
    };

    /// Each handle holds `heap`.
    RootBlocks(detail::Lifetime& heap, const Os& os) : heap_(heap), os_(os) {}

    ~RootBlocks() {
        while (newest_ != nullptr) os_.deallocate(std::exchange(newest_, newest_->older));
    }

    /// An empty handle if memory was refused.
    Handle acquire(ValueBits value) {
        const std::lock_guard lock(mutex_);
        if (with_room_ == nullptr && !grow()) return {};
        Block& block = *with_room_;
        if (block.free == all_free) --empty_blocks_;
        const auto index = static_cast<unsigned>(std::countr_zero(block.free));
        block.free &= block.free - 1;
        if (block.free == 0) with_room_ = block.next_with_room;

        block.cells[index].store(value);
        heap_.retain();
        return Handle(block, index);
    }

    [[nodiscard]] bool in_use() {
        const std::lock_guard lock(mutex_);
        return empty_blocks_ != blocks_;
    }

    [[nodiscard]] std::mutex& mutex() { return mutex_; }

    /// Offers the blocks that exist now to `scan_one`, while no scan is under way.
    /// Returns how many they are.
    std::size_t begin_scan() {
        const std::lock_guard lock(mutex_);
        if (2 * empty_blocks_ > blocks_) free_empty_blocks();
        unscanned_.store(newest_, engine::release);
        return blocks_;
    }

    [[nodiscard]] bool has_unscanned() const { return unscanned_.load(relaxed) != nullptr; }

    /// Claims a block and visits its cells. Returns how many, or 0 at the end.
    std::size_t scan_one(FunctionRef<void(RootCell&)> visit) {
        Block* block = unscanned_.load(engine::acquire);  // pairs with `begin_scan`
        while (block != nullptr &&
               !unscanned_.compare_exchange_weak(block, block->older, acq_rel)) {
        }
        if (block == nullptr) return 0;
        for (RootCell& cell : block->cells) visit(cell);
        return cells_per_block;
    }

    void for_each(FunctionRef<void(RootCell&)> visit) {
        const std::lock_guard lock(mutex_);
        for (Block* block = newest_; block != nullptr; block = block->older) {
            for (RootCell& cell : block->cells) visit(cell);
        }
    }

    // A heap that evacuates looks only at the blocks that may point to what it moves. These two
    // are for its pauses.

    void begin_remembered_scan() {
        const std::lock_guard lock(mutex_);
        remembered_unscanned_.store(std::exchange(remembered_, nullptr), relaxed);
    }

    /// Like `scan_one`. The block stays remembered if `visit` returns true for any cell.
    std::size_t scan_one_remembered(FunctionRef<bool(RootCell&)> visit) {
        if (remembered_unscanned_.load(relaxed) == nullptr) return 0;
        std::unique_lock lock(mutex_);
        Block* block = remembered_unscanned_.load(relaxed);
        if (block == nullptr) return 0;
        remembered_unscanned_.store(block->next_remembered, relaxed);
        block->remembered.store(false, relaxed);
        lock.unlock();
        bool still_matters = false;
        for (RootCell& cell : block->cells) still_matters |= visit(cell);
        lock.lock();
        if (still_matters) remember(*block);
        return cells_per_block;
    }

private:
    void remember(Block& block) {
        if (!block.remembered.exchange(true, relaxed)) {
            block.next_remembered = std::exchange(remembered_, &block);
        }
    }

    bool grow() {
        void* memory = os_.allocate(sizeof(Block));
        if (memory == nullptr) return false;
        newest_ = with_room_ = new (memory) Block{.owner = this, .older = newest_};
        ++blocks_;
        ++empty_blocks_;
        return true;
    }

    void free_empty_blocks() {
        with_room_ = nullptr;
        for (Block** link = &newest_; *link != nullptr;) {
            Block* block = *link;
            if (block->free == all_free && !block->remembered.load(relaxed)) {
                --empty_blocks_;
                *link = block->older;
                os_.deallocate(block);
                --blocks_;
                continue;
            }
            if (block->free != 0) block->next_with_room = std::exchange(with_room_, block);
            link = &block->older;
        }
    }

    void release(Block& block, unsigned index) {
        // Asking about a fork takes a system call, and a lock that is free says enough.
        std::unique_lock lock(mutex_, std::try_to_lock);
        if (!lock && heap_.fork_watch.has_lost_threads()) return;
        if (!lock) lock.lock();
        block.cells[index].store(0, relaxed);
        if (block.free == 0) block.next_with_room = std::exchange(with_room_, &block);
        block.free |= std::uint64_t{1} << index;
        if (block.free == all_free) ++empty_blocks_;
        lock.unlock();
        heap_.release();
    }

    detail::Lifetime& heap_;
    [[TRICOLOR_OVERLAPS]] Os os_;
    std::mutex mutex_;
    Block* newest_ = nullptr;
    Block* with_room_ = nullptr;
    Block* remembered_ = nullptr;
    std::atomic<Block*> remembered_unscanned_ = nullptr;
    std::size_t blocks_ = 0;
    std::size_t empty_blocks_ = 0;
    std::atomic<Block*> unscanned_ = nullptr;
};

}  // namespace tricolor::engine
