// What one mutator has claimed of the heap, and how it allocates from that without a lock.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include <tricolor/space/header_state.hpp>
#include <tricolor/space/hole_cursor.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

template <std::size_t LineBytes>
struct HoleClaims {
    /// A larger object would skip too many holes, so it gets a run that it fits in.
    static constexpr std::size_t max_small_bytes = 256;

    /// Null if it has no room. `buffer` is the hole that is being filled.
    Address allocate(AllocationBuffer& buffer, std::size_t bytes, AllocationOptions options) {
        if (bytes <= max_small_bytes) {
            return cursor.advance(buffer, bytes) ? buffer.take(bytes) : nullptr;
        }
        if (!medium.fits(bytes)) return nullptr;
        Address object = medium.take(bytes);
        if (!options.uninitialized) std::memset(object, 0, bytes);
        return object;
    }

    AllocationBuffer medium;
    HoleCursor<LineBytes> cursor;
};

template <class Config>
struct Claims {
    /// Zeroed, for the fast path: the start of what is left of its TLAB, or in a heap
    /// that never moves, of a hole.
    AllocationBuffer buffer;
    /// Some object made since the last safepoint is not young, so `init` needs the barrier.
    bool may_be_old = false;
    bool takes_holes = false;    // for objects that can move, too
    Address tlab_end = nullptr;  // null if it has no TLAB
    AllocationBuffer in_hole;    // where objects move, the fast path cannot use holes
    HoleClaims<Config::line_bytes> holes;
    std::size_t recent_bytes = 0;  // claimed; each pause halves it

    /// Sends the next allocation down the slow path, which calls `resume` before it changes
    /// `buffer`.
    void interrupt() {
        if (real_limit_ == nullptr) real_limit_ = std::exchange(buffer.limit, buffer.top);
    }
    void resume() {
        if (real_limit_ != nullptr) buffer.limit = std::exchange(real_limit_, nullptr);
    }

    /// Null if its TLAB has no room.
    Address allocate_in_tlab(std::size_t bytes, AllocationOptions options) {
        const std::size_t room = offset_from(buffer.top, tlab_end);
        if (bytes > room) return nullptr;
        const std::size_t ahead = options.uninitialized ? 0 : AllocationBuffer::zeroed_ahead / 2;
        Address limit = std::max(buffer.limit, buffer.top + std::min(room, bytes + ahead));
        if (!options.uninitialized) std::memset(buffer.limit, 0, offset_from(buffer.limit, limit));
        buffer.limit = limit;
        return buffer.take(bytes);
    }

    /// Takes on the next TLAB, which goes on from the last if it can.
    void receive(AddressRange tlab, const auto& layout) {
        if (!continues(layout, tlab_end, tlab)) {
            fill_tlab();
            buffer = {tlab.begin, tlab.begin};
        }
        tlab_end = tlab.end;
    }

    /// Unused holes are found again by the next sweep.
    void retire() {
        fill_tlab();
        buffer = in_hole = {};
        holes = {};
        tlab_end = real_limit_ = nullptr;
        takes_holes = false;
        recent_bytes /= 2;
    }

private:
    /// So that the region can be walked.
    void fill_tlab() const {
        if (tlab_end != nullptr) HeaderState::fill({buffer.top, tlab_end});
    }

    Address real_limit_ = nullptr;
};

}  // namespace tricolor::engine
