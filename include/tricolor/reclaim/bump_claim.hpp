// One mutator's claims in a heap that allocates at the tops of regions.
#pragma once

#include <algorithm>
#include <cstring>

#include <tricolor/reclaim/forwarding.hpp>
#include <tricolor/space/allocation_buffer.hpp>

namespace tricolor::detail {

/// What it leaves unused becomes a filler, so that the region can be walked.
struct BumpClaim {
    TRICOLOR_DETAIL_HIDDEN static constexpr std::size_t piece_bytes = 32 * kib;

    AllocationBuffer buffer;     // the zeroed start of what is left of its piece of a region
    Address end = nullptr;       // of that piece
    AllocationBuffer immovable;  // room for exactly the object that is being allocated

    /// From what has been claimed; or null.
    Address allocate(std::size_t bytes, AllocationOptions options) {
        if (options.immovable) {
            return immovable.fits(bytes) ? to_address(std::memset(immovable.take(bytes), 0, bytes))
                                         : nullptr;
        }
        const std::size_t room = offset_from(buffer.top, end);
        if (bytes > room) return nullptr;
        Address limit =
            std::max(buffer.limit,
                     buffer.top + std::min(room, options.uninitialized
                                                     ? bytes
                                                     : bytes + AllocationBuffer::zeroed_ahead / 2));
        if (!options.uninitialized) std::memset(buffer.limit, 0, offset_from(buffer.limit, limit));
        buffer.limit = limit;
        return buffer.take(bytes);
    }

    /// Takes on the next piece, which goes on from the last if it can.
    void receive(AddressRange piece, AllocationOptions options, const auto& layout) {
        if (options.immovable) {
            immovable = {piece.begin, piece.end};
            return;
        }
        if (!continues(layout, end, piece)) {
            retire();
            buffer = {piece.begin, piece.begin};
        }
        end = piece.end;
    }

    void retire() {
        HeaderState::fill({buffer.top, end});
        HeaderState::fill({immovable.top, immovable.limit});
        buffer = immovable = {};
        end = nullptr;
    }
};

}  // namespace tricolor::detail
