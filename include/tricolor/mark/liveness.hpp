// The concept that a liveness policy meets.
#pragma once

#include <concepts>

#include <tricolor/base/os.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {
namespace detail {

/// Stands for a heap's marks where a record is only checked.
struct AnyMarks {
    void for_each_object(AddressRange /*range*/, auto&& /*visit*/) const {}
    void for_each_gap(AddressRange /*range*/, std::size_t /*min_bytes*/, auto&& /*visit*/) const {}
};

}  // namespace detail

/// A liveness policy is a tag with a nested `Record<Layout, Os>`, which holds one marking's result.
/// The heap makes two from `(layout, workers, os)`, to read the last while the next is built.
///
/// - `counter(worker)` gives a copyable handle, whose `add(region, segment)` is called once for
/// each
///   marked object, and for a large one once in each region. Workers do so at the same time.
///   An optional `prefetch(address)` comes a little earlier, and must accept any address.
/// - `complete()` is called when the marking has ended, before any result is read.
/// - `marked_bytes(region)` is the sum of the segments.
/// - `for_each_dead_range(range, marked, min_bytes, visit)` names, in order, parts of `range` that
///   no marked object touches; `range` starts at a region's bottom. It may leave some out, and
///   should leave out those below `min_bytes`. It can ask `marked.for_each_gap(range, min_bytes,
///   visit)` for all of them, or `marked.for_each_object(range, visit)` for the objects' extents.
/// - `clear(region)` forgets a region. Different regions are read and cleared at the same time.
///   Before `complete()` it comes only for a region that has had no segment.
/// - `table_bytes()` is the memory that the record takes, and may be asked at any time.
/// - Optionally, `is_card_live(address)` says whether a marked object touches the `card_bytes`
///   around `address`. `prefetch_card(address)` hints at that, and may come at any time.
template <class Record, class Layout, class Os = SystemOs>
concept LivenessRecord = std::constructible_from<Record, const Layout&, unsigned, const Os&> &&
    requires(Record record, const Record result, RegionIndex region, AddressRange range,
             const detail::AnyMarks& marked, void (&visit)(AddressRange)) {
    record.counter(0U).add(region, range);
    record.complete();
    { result.marked_bytes(region) } -> std::same_as<std::size_t>;
    result.for_each_dead_range(range, marked, std::size_t{}, visit);
    record.clear(region);
    { result.table_bytes() } -> std::same_as<std::size_t>;
};

}  // namespace tricolor
