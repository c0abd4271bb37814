// One list of chunks for each worker: filled privately, then balanced and claimed.
#pragma once

#include <mutex>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/refs/chunk_list.hpp>

namespace tricolor::detail {

template <class Entry, std::size_t ChunkEntries, class Os>
class WorkerLists {
public:
    using List = ChunkList<Entry, ChunkEntries, Os>;
    using Chunk = typename List::Chunk;

    WorkerLists(unsigned workers, const Os& os) : lists_(workers, os) {}

    /// Only for that worker, and not while chunks are being claimed.
    [[nodiscard]] List& operator[](unsigned worker) { return lists_[worker].list; }

    [[nodiscard]] std::size_t chunks() const {
        std::size_t sum = 0;
        for (const Padded& own : lists_) sum += own.list.chunks();
        return sum;
    }

    /// Leaves an even share with each of the first `workers`. Returns how many chunks moved.
    std::size_t balance(unsigned workers) {
        const std::size_t share = divide_up(chunks(), workers);
        std::size_t moved = 0;
        unsigned receiver = 0;
        for (unsigned giver = 0; giver < lists_.size(); ++giver) {
            for (List& list = (*this)[giver]; list.chunks() > (giver < workers ? share : 0);
                 ++moved) {
                while ((*this)[receiver].chunks() >= share) ++receiver;
                (*this)[receiver].link(list.take());
            }
        }
        return moved;
    }

    /// From the worker's own list, and then from the others, whose workers may never turn up.
    [[nodiscard]] Chunk* claim(unsigned worker) {
        const std::lock_guard lock(mutex_);
        for (std::size_t i = 0; i < lists_.size(); ++i) {
            if (Chunk* chunk = lists_[(worker + i) % lists_.size()].list.take()) return chunk;
        }
        return nullptr;
    }

private:
    struct alignas(cache_line_bytes) Padded {
        explicit Padded(const Os& os) : list(os) {}
        List list;
    };

    FixedArray<Padded> lists_;
    std::mutex mutex_;
};

}  // namespace tricolor::detail
