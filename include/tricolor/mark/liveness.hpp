// The concept that a liveness policy meets, and the marks that it may consult.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

#include <tricolor/base/os.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor {

/// The objects of a finished marking, as a liveness policy sees them.
template <class Bitmap, class Objects>
class MarkedObjects {
public:
    MarkedObjects(const Bitmap& marks, Objects objects) : marks_(marks), objects_(objects) {}

    /// Calls `visit(extent)` for each marked object that starts in `range`, in order.
    template <class Visit>
    void for_each_object(AddressRange range, Visit&& visit) const {
        marks_.for_each_marked(range, [&](Address object) {
            const std::size_t bytes = objects_.size(object);
            visit(AddressRange{object, object + bytes});
            return bytes;
        });
    }

    /// Calls `visit(gap)` for each stretch of at least `min_bytes` that no marked object covers.
    /// An object is only read if the next mark is far enough away to leave such a gap.
    template <class Visit>
    void for_each_gap(AddressRange range, std::size_t min_bytes, Visit&& visit) const {
        detail::PrefetchRing<AddressRange, 8> fetching;  // from an object to the next mark
        const auto offer_rest = [&](AddressRange from) {
            offer({from.begin + objects_.size(from.begin), from.end}, min_bytes, visit);
        };
        Address last = nullptr;
        const auto offer_up_to = [&](Address next) {
            if (last == nullptr) return offer({range.begin, next}, min_bytes, visit);
            AddressRange from{last, next};
            if (from.size() <= min_bytes) return;
            detail::fetch(last);
            if (fetching.exchange(from)) offer_rest(from);
        };
        const std::size_t reach = std::min<std::size_t>(min_bytes / Objects::alignment, 64);
        marks_.view().for_each_bits(range, [&](Address begin, std::uint64_t marks) {
            const auto lowest = [begin](std::uint64_t bits) {
                return begin +
                       static_cast<std::size_t>(std::countr_zero(bits)) * Objects::alignment;
            };
            if (marks == 0) return;
            offer_up_to(lowest(marks));
            std::uint64_t followed = marks >> 1;  // by another mark within reach
            for (std::size_t width = 1; 2 * width <= reach; width *= 2)
                followed |= followed >> width;
            for (std::uint64_t rest = marks & ~followed; rest != 0; rest &= rest - 1) {
                last = lowest(rest);
                const std::uint64_t above = marks & ~(rest ^ (rest - 1));
                if (above != 0) offer_up_to(lowest(above));
            }
        });
        offer_up_to(range.end);
        while (!fetching.empty()) offer_rest(fetching.take_oldest());
    }

private:
    template <class Visit>
    static void offer(AddressRange gap, std::size_t min_bytes, Visit& visit) {
        if (!gap.empty() && gap.size() >= min_bytes) visit(gap);
    }

    const Bitmap& marks_;
    Objects objects_;
};

/// A liveness policy is a tag with a nested `Record<Layout, Os>`, which holds one marking's result.
/// The heap has two, so the last result can be read while the next is built.
///
/// - `counter(worker)` gives a copyable handle, whose `add(region, piece)` is called once for each
///   marked object, and for a large one once in each region. Workers do so at the same time.
///   An optional `prefetch(address)` comes a little earlier, and must accept any address.
/// - `complete()` is called when the marking has ended, and before any of the following.
/// - `marked_bytes(region)` is the sum of the pieces.
/// - `for_each_dead_range(range, marked, min_bytes, visit)` names, in order, parts of `range` that
///   no marked object touches; `range` starts at a region's bottom. It may leave some out, and
///   should leave out those below `min_bytes`.
/// - `clear(region)` forgets a region. Different regions are read and cleared at the same time.
template <class Record, class Layout, class Marked, class Os>
concept LivenessRecord = std::constructible_from<Record, const Layout&, unsigned, const Os&> &&
    requires(Record record, const Record result, RegionIndex region, AddressRange range,
             const Marked& marked, void (&visit)(AddressRange)) {
    record.counter(0U).add(region, range);
    record.complete();
    { result.marked_bytes(region) } -> std::same_as<std::size_t>;
    result.for_each_dead_range(range, marked, std::size_t{}, visit);
    record.clear(region);
    { result.table_bytes() } -> std::same_as<std::size_t>;
};

}  // namespace tricolor
