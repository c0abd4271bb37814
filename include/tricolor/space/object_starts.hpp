// Where the objects begin that have not been found dead, so that any word can be taken as a root.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <tricolor/base/contract.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/base/valgrind.hpp>
#include <tricolor/model/encoding.hpp>
#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/space/snapshot.hpp>

namespace tricolor::detail {

[[noreturn]] inline void refuse_ambiguous_range() {
    fail("a root source visited an ambiguous range, but Parts::ambiguous_roots is off");
}

/// For a heap with neither `ambiguous_roots` nor `checked`.
struct NoObjectStarts {
    static constexpr bool finds_roots = false;
    explicit NoObjectStarts(const auto&... /*unused*/) {}
    static void add(AddressRange /*object*/) {}
    static void add_small(Address /*object*/) {}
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

/// Neighbouring objects can belong to different threads, so every change is atomic.
template <class Layout, class Objects, bool FindsRoots, class Os>
class ObjectStarts {
    using Encoding = typename Objects::Encoding;
    using Value = typename Encoding::Value;

public:
    static constexpr bool finds_roots = FindsRoots;

    ObjectStarts(const Layout& layout, Objects objects, const Os& os)
        : os_(os),
          layout_(layout),
          objects_(objects),
          codec_(layout.heap()),
          starts_(WholeHeap{layout.heap()}, os),
          covering_(per_region(layout), Use::sparse, os) {}

    void add(AddressRange object) {
        add_small(object.begin);
        layout_.for_each_piece(object, [&](RegionIndex region, AddressRange piece) {
            if (piece.begin != object.begin) covering(region).store(object.begin, relaxed);
        });
    }

    /// For an object within one region.
    void add_small(Address object) { starts_.mark(object); }

    void remove(Address object) { starts_.clear_range({object, object + Objects::alignment}); }

    /// `range` lies within one region.
    void forget(AddressRange range) {
        if (range.empty()) return;
        starts_.clear_range(range);
        covering(layout_.region_of(range.begin)).store(nullptr, relaxed);
    }

    /// `range` starts at a region's bottom.
    void forget_dead(AddressRange range, const auto& marks) {
        clear_dead(Access::view(starts_), range, marks);
    }

    [[nodiscard]] bool may_refer(std::uint64_t word) const {
        bool any = false;
        for_each_reading(word, [&](Address /*address*/) { any = true; });
        return any;
    }

    /// Calls `visit(start, address)` for each address in `words` and the last start up to it. It
    /// reads no object, and so is safe while objects are being built or moved.
    template <class Visit>
    void for_each_near(AddressRange words, const Visit& visit) const {
        if (!FindsRoots) refuse_ambiguous_range();
        peek_words(words, [&](Address /*at*/, std::uint64_t word) {
            for_each_reading(word, [&](Address address) {
                if (Address start = start_before(address)) visit(start, address);
            });
        });
    }

    /// Visits the objects that `words` point into, or just past. Only those that `matter` are
    /// sized.
    template <class Matters, class Visit>
    void for_each_object(AddressRange words, const Matters& matter, const Visit& visit) const {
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
        return Access::view(starts_).find_last_marked(
            {layout_.range_of(region).begin,
             align_down(address, Objects::alignment) + Objects::alignment});
    }

private:
    [[nodiscard]] auto covering(RegionIndex region) const {
        return as_atomic(covering_[to_position(region)]);
    }

    /// A compiler may keep a reference as an address, as a value, or as a slot stores it.
    template <class Visit>
    void for_each_reading(std::uint64_t word, const Visit& visit) const {
        const auto offer = [&](Address address) {
            if (layout_.contains(address)) visit(address);
        };
        const auto offer_value = [&](Value value) {
            Address address = address_of<Encoding>(value);
            if (address != from_integer(word)) offer(address);
        };
        offer(from_integer(word));
        // A loop may keep nothing of an array but its end.
        if (word % Objects::alignment == 0) offer(from_integer(word - 1));
        for (const Value value : parts_of<Value>(word)) offer_value(value);
        if constexpr (NarrowEncoding<Encoding>) {
            for (const auto stored : parts_of<typename Encoding::Stored>(word))
                offer_value(codec_.decode(stored));
        }
    }

    template <class Part>
    static auto parts_of(std::uint64_t word) {
        return std::bit_cast<std::array<Part, sizeof word / sizeof(Part)>>(word);
    }

    Os os_;
    Layout layout_;
    Objects objects_;
    Codec<Encoding> codec_;
    MarkBitmapT<Objects::alignment, Os> starts_;
    Table<Address, Os> covering_;  // the large object that reaches into each region
};

}  // namespace tricolor::detail
