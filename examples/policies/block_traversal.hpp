// Marking a block at a time, as Go's collector does with its spans.
#pragma once

#include <mutex>

#include <tricolor/tricolor.hpp>

namespace example {

/// A newly marked object waits in its block, and blocks wait in line. By the time that a block has
/// its turn it may hold several such objects, which are then scanned together.
template <std::size_t BlockBytes = 4096>
struct BlockTraversal {
    static constexpr std::size_t prefetch_depth = 16;

    template <class Layout, class Os>
    class Frontier {
        static constexpr std::size_t granule = 8;
        static constexpr std::size_t word_span = 64 * granule;
        static_assert(BlockBytes % word_span == 0 && Layout::region_bytes % BlockBytes == 0);

        struct Block {
            std::array<std::uint64_t, BlockBytes / word_span> waiting;  // a bit for each granule
            Block* next;
            bool is_in_line;
        };

    public:
        Frontier(const Layout& layout, const Os& os)
            : layout_(layout),
              blocks_(tricolor::engine::per_bytes(layout, BlockBytes), tricolor::engine::Use::dense,
                      os) {}

        static void reset(std::size_t /*regions*/) {}  // the last marking has left it empty

        /// This sets the bit and then looks at the flag; `take` clears the flag and then takes the
        /// bits. All four are sequentially consistent, so the object is never left behind.
        bool defer(tricolor::Address object, tricolor::AddressRange /*scanning*/) {
            const std::size_t offset = layout_.offset_of(object);
            Block& block = blocks_[offset / BlockBytes];
            std::atomic_ref(block.waiting[offset % BlockBytes / word_span])
                .fetch_or(std::uint64_t{1} << (offset / granule % 64));
            const std::atomic_ref is_in_line(block.is_in_line);
            if (!is_in_line.load() && !is_in_line.exchange(true)) join_line(block);
            return true;
        }

        bool take(auto& worker) {
            Block* block = leave_line();
            if (block == nullptr) return false;
            std::atomic_ref(block->is_in_line).store(false);
            tricolor::Address begin = layout_.heap().begin +
                                      static_cast<std::size_t>(block - blocks_.data()) * BlockBytes;
            for (std::uint64_t& word : block->waiting) {
                std::uint64_t bits =
                    std::atomic_ref(word).load() != 0 ? std::atomic_ref(word).exchange(0) : 0;
                for (; bits != 0; bits &= bits - 1)
                    worker.scan(begin + static_cast<std::size_t>(std::countr_zero(bits)) * granule);
                begin += word_span;
            }
            return true;
        }

        [[nodiscard]] bool has_work() const { return first_.load() != nullptr; }

    private:
        void join_line(Block& block) {
            const std::lock_guard lock(mutex_);
            block.next = nullptr;
            has_work() ? void(last_->next = &block)
                       : first_.store(&block, std::memory_order_relaxed);
            last_ = &block;
        }

        Block* leave_line() {
            const std::lock_guard lock(mutex_);
            Block* block = first_.load();
            if (block != nullptr) first_.store(block->next, std::memory_order_relaxed);
            return block;
        }

        Layout layout_;
        tricolor::engine::Table<Block, Os> blocks_;
        std::mutex mutex_;
        std::atomic<Block*> first_ = nullptr;
        Block* last_ = nullptr;
    };
};

}  // namespace example
