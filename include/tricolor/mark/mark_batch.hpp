// Marks that a worker collects for one word of the bitmap, to set them all with one atomic.
#pragma once

#include <bit>
#include <cstdint>

#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

/// Where objects lie in order, the atomic on each mark costs as much as all the rest of marking.
/// An object in the batch may be scanned at once, but is counted only by whoever wins its bit.
template <std::size_t Granule>
class MarkBatch {
public:
    static constexpr std::size_t span = 64 * Granule;

    /// `marked` is what the word holds now, and the bits of what is exempt.
    void open(Address begin, std::uint64_t marked) {
        begin_ = to_integer(begin);
        before_ = seen_ = marked;
    }
    void close() { *this = {}; }

    [[nodiscard]] bool covers(const void* address) const {
        return to_integer(address) - begin_ < span;
    }

    /// Returns false if the object is known to be marked.
    bool add(Address object) {
        const std::size_t bit = (to_integer(object) - begin_) / Granule;
        if (((seen_ >> bit) & 1) != 0) return false;
        seen_ |= std::uint64_t{1} << bit;
        return true;
    }

    [[nodiscard]] Address begin() const { return from_integer(begin_); }
    [[nodiscard]] std::uint64_t pending() const { return seen_ ^ before_; }

    /// Sets the pending `marks` in the bitmap, and counts the objects whose marks it wins, which it
    /// returns.
    static std::uint64_t commit(auto& state, auto& worker, auto objects, Address begin,
                                std::uint64_t marks) {
        const auto snapshot = state.record->snapshot.view();
        // These loads do not depend on the objects' addresses, and must not come before those.
        if constexpr (!engine::thread_sanitizer) std::atomic_thread_fence(engine::acquire);
        marks &= ~snapshot.exempt_at(begin);  // in a hole handed out since the batch opened
        const std::uint64_t won =
            marks & ~snapshot.marks().word_at(begin).fetch_or(marks, engine::seq_cst);
        const RegionIndex region = snapshot.layout().region_of(begin);
        std::size_t total = 0;
        for_each(begin, won,
                 [&, counter = state.record->liveness.counter(worker.id)](Address object) {
                     const std::size_t bytes = objects.size(object);
                     if (bytes > snapshot.layout().region_bytes)
                         return state.count(worker.id, object, bytes);
                     counter.add(region, {object, object + bytes});
                     total += bytes;
                 });
        worker.marked_bytes += total;
        return won;
    }

    static void for_each(Address begin, std::uint64_t marks, auto action) {
        for (; marks != 0; marks &= marks - 1)
            action(begin + static_cast<std::size_t>(std::countr_zero(marks)) * Granule);
    }

private:
    // When closed, it covers addresses that are in no heap, and has seen them all.
    std::uintptr_t begin_ = 0 - span;
    std::uint64_t before_ = ~std::uint64_t{0};
    std::uint64_t seen_ = before_;
};

}  // namespace tricolor::detail
