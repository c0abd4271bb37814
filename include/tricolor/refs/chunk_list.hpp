// A list of entries in chunks, which move between lists without copying or allocating.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include <boost/intrusive/slist.hpp>

#include <tricolor/base/address.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// Not synchronised. An entry keeps its address for as long as its chunk is only moved.
template <class Entry, std::size_t Capacity, class Os>
class ChunkList : Stationary {
public:
    struct Chunk : boost::intrusive::slist_base_hook<> {
        std::size_t size = 0;
        std::size_t split = 0;  // for a user that sorts the entries into two kinds
        std::array<Entry, Capacity> storage;

        [[nodiscard]] std::span<Entry> entries() { return {storage.data(), size}; }
    };

    explicit ChunkList(const Os& os) : os_(os) {}

    ~ChunkList() {
        while (Chunk* chunk = take()) free(chunk);
    }

    [[nodiscard]] bool empty() const { return chunks_.empty(); }
    [[nodiscard]] std::size_t chunks() const { return chunks_.size(); }

    /// The entry's place, or null if memory was refused.
    [[nodiscard]] Entry* push(const Entry& entry) {
        if (room() == 0 && !grow()) return nullptr;
        Chunk& chunk = chunks_.back();
        return &(chunk.storage[chunk.size++] = entry);
    }

    std::optional<Entry> pop() {
        if (empty()) return std::nullopt;
        Chunk& chunk = chunks_.front();
        const Entry entry = chunk.storage[--chunk.size];
        if (chunk.size == 0) free(take());
        return entry;
    }

    /// The first chunk, which the caller must link, absorb or free; or null.
    [[nodiscard]] Chunk* take() {
        if (empty()) return nullptr;
        Chunk* chunk = &chunks_.front();
        chunks_.pop_front();
        return chunk;
    }

    void link(Chunk* chunk) { chunks_.push_back(*chunk); }

    /// Like `link`, but fills the last chunk first, so that the list stays dense.
    void absorb(Chunk* chunk) {
        for (std::size_t moved = std::min(room(), chunk->size); moved != 0; --moved) {
            Chunk& last = chunks_.back();
            last.storage[last.size++] = chunk->storage[--chunk->size];
        }
        chunk->size == 0 ? free(chunk) : link(chunk);
    }

    void free(Chunk* chunk) const {
        chunk->~Chunk();
        os_.deallocate(chunk);
    }

    void append(ChunkList& other) {
        if (!other.empty()) chunks_.splice(chunks_.end(), other.chunks_);
    }

    /// Passes on the chunks whose entries all `qualify`.
    template <class Qualifies>
    void move_whole_chunks(ChunkList& to, Qualifies qualify) {
        for (std::size_t left = chunks(); left != 0; --left) {
            Chunk* chunk = take();
            const std::span<Entry> entries = chunk->entries();
            std::all_of(entries.begin(), entries.end(), qualify) ? to.absorb(chunk) : link(chunk);
        }
    }

    template <class Visit>
    void for_each(Visit&& visit) {
        for (Chunk& chunk : chunks_) std::for_each_n(chunk.storage.begin(), chunk.size, visit);
    }

private:
    [[nodiscard]] std::size_t room() const { return empty() ? 0 : Capacity - chunks_.back().size; }

    [[TRICOLOR_NOINLINE]] bool grow() {
        void* memory = os_.allocate(sizeof(Chunk));
        if (memory != nullptr) link(new (memory) Chunk);
        return memory != nullptr;
    }

    [[TRICOLOR_OVERLAPS]] Os os_;
    boost::intrusive::slist<Chunk, boost::intrusive::cache_last<true>> chunks_;
};

}  // namespace tricolor::detail
