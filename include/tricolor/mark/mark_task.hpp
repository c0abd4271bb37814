// A unit of marking work, in one word.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <tricolor/base/address.hpp>

namespace tricolor::engine {

/// Arrays of more fields than this are scanned in slices.
inline constexpr std::size_t long_array = 512;

/// A part of an object's long arrays. The object is cut in halves, and those again; `node` numbers
/// the parts as in a binary heap, with 1 for the whole.
struct Slice {
    static constexpr unsigned node_bits = 23;
    static constexpr std::size_t min_bytes = 4 * kib;

    std::size_t object_offset;  // from the start of the heap
    std::size_t node = 1;

    /// The deepest nodes stand for the parts of an owner's places instead.
    static constexpr std::size_t first_part = std::size_t{1} << (node_bits - 1);
    [[nodiscard]] bool is_of_places() const { return node >= first_part; }

    [[nodiscard]] bool can_halve(std::size_t object_bytes) const {
        return depth() + 2 < node_bits && width(object_bytes) > min_bytes;
    }
    [[nodiscard]] Slice lower_half() const { return {object_offset, 2 * node}; }
    [[nodiscard]] Slice upper_half() const { return {object_offset, 2 * node + 1}; }

    /// Empty for a part that lies beyond the end of the object.
    [[nodiscard]] AddressRange window(Address object, std::size_t object_bytes) const {
        const std::size_t from = (node - std::bit_floor(node)) * width(object_bytes);
        return {object + std::min(from, object_bytes),
                object + std::min(from + width(object_bytes), object_bytes)};
    }

    /// Gives upper halves to `offer` for as long as it takes them, and returns the window left.
    template <class Offer>
    AddressRange split(Address object, std::size_t object_bytes, Offer offer) const {
        Slice rest = *this;
        for (; rest.can_halve(object_bytes); rest = rest.lower_half()) {
            const Slice upper = rest.upper_half();
            if (!upper.window(object, object_bytes).empty() && !offer(upper)) break;
        }
        return rest.window(object, object_bytes);
    }

private:
    [[nodiscard]] unsigned depth() const { return static_cast<unsigned>(std::bit_width(node)) - 1; }
    [[nodiscard]] std::size_t width(std::size_t object_bytes) const {
        return std::bit_ceil(object_bytes) >> depth();
    }
};

class MarkTask {
public:
    [[TRICOLOR_HIDDEN]] static constexpr std::size_t max_heap_bytes =
        saturated_size(std::uint64_t{8} << (64 - 2 - Slice::node_bits));

    MarkTask() = default;

    /// For the worker that set the mark bit: the object is still to be counted, and scanned.
    static MarkTask newly_marked(Address object) { return MarkTask(to_integer(object)); }
    /// For an object that was met in the bitmap, and that someone else counts.
    static MarkTask found(Address object) { return MarkTask(to_integer(object) | found_tag); }
    /// The same, for an object whose mark is in a worker's batch.
    static MarkTask batched(Address object) { return MarkTask(to_integer(object) | tags); }
    static MarkTask of(Slice slice) {
        return MarkTask(
            ((std::uint64_t{slice.object_offset / 8} << Slice::node_bits | slice.node) << 2) |
            slice_tag);
    }

    [[nodiscard]] bool is_newly_marked() const { return (bits_ & tags) == 0; }
    [[nodiscard]] bool is_slice() const { return (bits_ & tags) == slice_tag; }
    /// `span` is a power of two, and `begin` a multiple of it.
    [[nodiscard]] bool is_batched_in(Address begin, std::size_t span) const {
        return (bits_ & ~(span - tags - 1)) == to_integer(begin) + tags;
    }

    /// Of a task that is no slice.
    [[nodiscard]] Address object() const { return from_integer(word() & ~std::uintptr_t{tags}); }
    [[nodiscard]] Slice slice() const {
        return {static_cast<std::size_t>(bits_ >> (Slice::node_bits + 2)) * 8,
                (word() >> 2) % (std::size_t{1} << Slice::node_bits)};
    }

    /// Whether this task's object is so close to that one's that it is as good as in the cache.
    [[nodiscard]] bool is_near(MarkTask other) const {
        return bits_ - other.bits_ + reach <= 2 * reach;
    }

    /// Harmless for a slice, whose bits are no address.
    void prefetch() const {
        fetch(from_integer(word()));
        fetch(from_integer(word() + first_fields));
    }

private:
    static constexpr std::uint64_t slice_tag = 1;
    static constexpr std::uint64_t found_tag = 2;
    static constexpr std::uint64_t tags = slice_tag | found_tag;
    static constexpr std::uint64_t reach = 768;
    static constexpr std::size_t first_fields = 40;  // which may lie in the next cache line

    explicit MarkTask(std::uint64_t bits) : bits_(bits) {}
    [[nodiscard]] std::uintptr_t word() const { return static_cast<std::uintptr_t>(bits_); }

    alignas(8) std::uint64_t bits_;
};

}  // namespace tricolor::engine
