// Where the objects begin that have not been found dead, so that any word can be taken as a root.
#pragma once

#include <cstdint>

#include <tricolor/base/stack_words.hpp>
#include <tricolor/model/erased_model.hpp>
#include <tricolor/space/snapshot.hpp>

namespace tricolor::engine {

[[noreturn]] inline void refuse_ambiguous_range() {
    fail("a root source visited an ambiguous range, but Parts::ambiguous_roots is off");
}

/// For a heap with neither `ambiguous_roots` nor `checked`.
struct NoObjectStarts {
    static constexpr bool finds_roots = false;
    explicit NoObjectStarts(const auto&... /*unused*/) {}
    static void add(AddressRange /*object*/) {}
    static void add_small(Address /*object*/) {}
    static void add_in_own_line(Address /*object*/) {}
    static void remove(Address /*object*/) {}
    static void forget(AddressRange /*range*/) {}
    static void forget_dead(AddressRange /*range*/, const auto& /*marks*/) {}
    static std::size_t table_bytes() { return 0; }
    static void for_each_near(AddressRange /*words*/, const auto& /*visit*/) {
        refuse_ambiguous_range();
    }
    static void for_each_object(AddressRange /*words*/, const auto&... /*unused*/) {
        refuse_ambiguous_range();
    }
};

/// Neighbouring objects can belong to different threads.
template <class Layout, std::size_t Alignment, bool FindsRoots, class Os>
class ObjectStarts {
public:
    static constexpr bool finds_roots = FindsRoots;

    ObjectStarts(const Layout& layout, const ErasedModel& objects, const Os& os)
        : os_(os),
          layout_(layout),
          objects_(objects),

          starts_(layout.heap(), os),
          covering_(per_region(layout), Use::sparse, os) {}

    void add(AddressRange object) {
        add_small(object.begin);
        layout_.for_each_piece(object, [&](RegionIndex region, AddressRange segment) {
            if (segment.begin != object.begin) covering(region).store(object.begin, relaxed);
        });
    }

    /// For an object within one region.
    void add_small(Address object) { starts_.mark(object); }

    /// For the one thread that allocates in the eight granules around it, whose bits are one byte.
    [[TRICOLOR_INLINE]] void add_in_own_line(Address object) {
        static_assert(std::endian::native == std::endian::little);
        const std::size_t bit = layout_.offset_of(object) / Alignment;
        const auto byte =
            as_atomic(reinterpret_cast<std::uint8_t*>(starts_.view().words())[bit / 8]);
        byte.store(static_cast<std::uint8_t>(byte.load(relaxed) | 1U << bit % 8), release);
    }

    void remove(Address object) { starts_.clear_range({object, object + Alignment}); }

    /// `range` lies within one region.
    void forget(AddressRange range) {
        if (range.empty()) return;
        starts_.clear_range(range);
        covering(layout_.region_of(range.begin)).store(nullptr, relaxed);
    }

    /// `range` starts at a region's bottom.
    void forget_dead(AddressRange range, const auto& marks) {
        clear_dead(starts_.view(), range, marks);
    }

    /// Each address in the heap that one of the `words` may stand for.
    void for_each_address(std::span<const std::uintptr_t> words,
                          FunctionRef<void(std::size_t index, Address)> visit) const {
        objects_.for_each_address(words, layout_.heap(), visit);
    }

    /// Calls `visit(start, address)` for each address in `words` and the last start up to it. It
    /// reads no object, and so is safe while objects are being built or moved.
    void for_each_near(AddressRange words, FunctionRef<void(Address start, Address)> visit) const {
        if (!FindsRoots) refuse_ambiguous_range();
        detail::peek_words(words, [&](Address /*at*/, std::span<const std::uintptr_t> copies) {
            for_each_address(copies, [&](std::size_t /*index*/, Address address) {
                if (Address start = start_before(address)) visit(start, address);
            });
        });
    }

    /// Visits the objects that `words` point into, or just past. Only those that `matter` are
    /// sized.
    void for_each_object(AddressRange words, FunctionRef<bool(Address)> matter,
                         FunctionRef<void(Address)> visit) const {
        for_each_near(words, [&](Address start, Address address) {
            if (matter(start) && offset_from(start, address) < objects_.size(start)) visit(start);
        });
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return starts_.table_bytes() + covering_.bytes();
    }

    /// The last object that starts up to any `address` in the heap, if it can reach that far.
    [[nodiscard]] Address start_before(Address address) const {
        if (!os_.side_tables().covers(layout_.offset_of(address))) return nullptr;
        const RegionIndex region = layout_.region_of(address);
        if (Address large = covering(region).load(relaxed)) return large;
        return starts_.view().find_last_marked(
            {layout_.range_of(region).begin, align_down(address, Alignment) + Alignment});
    }

private:
    [[nodiscard]] auto covering(RegionIndex region) const {
        return as_atomic(covering_[to_position(region)]);
    }

    Os os_;
    Layout layout_;
    const ErasedModel& objects_;
    MarkBitmapT<Alignment, Os> starts_;
    Table<Address, Os> covering_;  // the large object that reaches into each region
};

}  // namespace tricolor::engine
