// Cells for handles that outlive any scope, in blocks that workers claim one at a time.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <utility>

#include <tricolor/base/contract.hpp>
#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/model/cell.hpp>

namespace tricolor::detail {

/// A free cell holds zero and blocks last as long as the heap, so a scan takes no lock.
template <class Value, class Os>
class RootBlocks : Stationary {
    static constexpr std::size_t cells_per_block = 64;

    struct Block {
        std::array<Cell<Value>, cells_per_block> cells{};
        std::uint64_t free = ~std::uint64_t{0};
        RootBlocks* owner = nullptr;
        Block* older = nullptr;
        Block* next_with_room = nullptr;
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
        [[nodiscard]] Cell<Value>& cell() const { return block_->cells[index_]; }
        [[nodiscard]] bool belongs_to(const RootBlocks& blocks) const {
            return block_->owner == &blocks;
        }

    private:
        friend RootBlocks;
        Handle(Block& block, unsigned index) : block_(&block), index_(index) {}

        Block* block_ = nullptr;
        unsigned index_ = 0;
    };

    explicit RootBlocks(const Os& os) : os_(os) {}

    ~RootBlocks() {
        require(!in_use(), "a heap was destroyed before its GlobalRoots, WeakRoots and Pins");
        while (newest_ != nullptr) os_.deallocate(std::exchange(newest_, newest_->older));
    }

    Handle acquire(Value value) {
        const std::lock_guard lock(mutex_);
        if (with_room_ == nullptr) grow();
        Block& block = *with_room_;
        const auto index = static_cast<unsigned>(std::countr_zero(block.free));
        block.free &= block.free - 1;
        if (block.free == 0) with_room_ = block.next_with_room;
        ++handles_;
        block.cells[index].store(value);
        return Handle(block, index);
    }

    [[nodiscard]] bool in_use() {
        const std::lock_guard lock(mutex_);
        return handles_ != 0;
    }

    /// Offers the blocks that exist now to `scan_one`, while no scan is under way.
    void begin_scan() {
        const std::lock_guard lock(mutex_);
        unscanned_.store(handles_ == 0 ? nullptr : newest_, detail::release);
    }

    [[nodiscard]] bool has_unscanned() const { return unscanned_.load(relaxed) != nullptr; }

    /// Claims a block and calls `visit(cell)` for its cells. Returns how many, or 0 at the end.
    template <class Visit>
    std::size_t scan_one(Visit&& visit) {
        Block* block = unscanned_.load(detail::acquire);  // pairs with `begin_scan`
        while (block != nullptr &&
               !unscanned_.compare_exchange_weak(block, block->older, acq_rel)) {
        }
        if (block == nullptr) return 0;
        for (Cell<Value>& cell : block->cells) visit(cell);
        return cells_per_block;
    }

    template <class Visit>
    void for_each(Visit&& visit) {
        const std::lock_guard lock(mutex_);
        for (Block* block = newest_; block != nullptr; block = block->older) {
            for (Cell<Value>& cell : block->cells) visit(cell);
        }
    }

private:
    void grow() {
        void* memory = os_.allocate(sizeof(Block));
        if (memory == nullptr) raise(OutOfMemory(sizeof(Block)));
        newest_ = with_room_ = new (memory) Block{.owner = this, .older = newest_};
    }

    void release(Block& block, unsigned index) {
        const std::lock_guard lock(mutex_);
        block.cells[index].store(Cell<Value>::zero(), relaxed);
        if (block.free == 0) block.next_with_room = std::exchange(with_room_, &block);
        block.free |= std::uint64_t{1} << index;
        --handles_;
    }

    [[no_unique_address]] Os os_;
    std::mutex mutex_;
    Block* newest_ = nullptr;
    Block* with_room_ = nullptr;
    std::size_t handles_ = 0;
    std::atomic<Block*> unscanned_ = nullptr;
};

}  // namespace tricolor::detail
