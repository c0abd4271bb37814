// How large a heap is to be: the concept that a sizing policy meets, and the default.
#pragma once

#include <cmath>

#include <tricolor/observe/events.hpp>

namespace tricolor {

/// What one collection came to.
struct SizingMeasures {
    CollectionCause cause;
    /// Without what grows with the room itself, and so would feed on it: objects that wait for
    /// their finalizers, dead entries of weak maps, and what was allocated during the marking.
    std::size_t live_bytes;
    std::size_t revived_bytes;  ///< for finalizers: the last cycle's room, still in use
    /// Allocated, at the rate since the last collection, in the time that this one took. With the
    /// pacer off it is 0.
    double bytes_per_collection_time;
};

/// What a heap needs of `Parts::Sizing`, which it default-constructs and calls on one thread at a
/// time.
///
/// - `room_after(measures)`, after each collection that has marked: how many bytes to allow beyond
///   those that are live. The heap keeps within its options, leaves at least an eighth of what is
///   in use, and shrinks by steps while it is busy.
/// - `most_room(live_bytes)`: beyond this, or that room if it is more, mutators wait for a
///   collection rather than let garbage grow the heap.
template <class Sizing>
concept SizingPolicy = requires(Sizing sizing, const SizingMeasures measures,
                                std::size_t live_bytes) {
    Sizing();
    { sizing.room_after(measures) } -> std::convertible_to<std::size_t>;
    { sizing.most_room(live_bytes) } -> std::convertible_to<std::size_t>;
};

/// The square-root rule of MemBalancer (Kirisame, Shenoy and Panchekha, 2022): the room is the root
/// of what is allocated in the time of one collection, times a constant. That spends memory where
/// it saves the most time, among several heaps too.
class SquareRootSizing {
public:
    std::size_t room_after(const SizingMeasures& last) {
        if (last.cause == CollectionCause::idle) pressure_ = 0;
        pressure_ = std::max(last.bytes_per_collection_time,
                             (pressure_ + last.bytes_per_collection_time) / 2);
        const std::size_t least = last.live_bytes / 2;
        const std::size_t most =
            std::max(most_room(last.live_bytes), least + last.revived_bytes) - last.revived_bytes;
        return std::clamp(static_cast<std::size_t>(std::sqrt(pressure_ * exchange_rate)), least,
                          most);
    }

    /// With side tables and growth past its target, a heap stays within three times its live size.
    static std::size_t most_room(std::size_t live_bytes) {
        return live_bytes + live_bytes / 4 + 4 * engine::mib;
    }

private:
    static constexpr double exchange_rate = 2048.0 * engine::mib;

    double pressure_ = 0;
};

}  // namespace tricolor
