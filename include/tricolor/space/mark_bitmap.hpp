// A bitmap over an address range that owns its memory.
#pragma once

#include <tricolor/base/access.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/space/bitmap_view.hpp>

namespace tricolor {

namespace detail {
/// A range that is a whole heap, so that a bitmap over it is committed as the heap grows.
struct WholeHeap {
    AddressRange range;
    Use use = Use::dense;
};
}  // namespace detail

/// One bit for each `Granule` bytes, all clear at first. It never touches the covered memory.
template <std::size_t Granule = 8, OsLayer Os = SystemOs>
class MarkBitmapT : detail::BitmapView<Granule> {
    using View = detail::BitmapView<Granule>;

public:
    explicit MarkBitmapT(AddressRange covered, const Os& os = {})
        : words_(detail::divide_up(covered.size(), View::word_span), detail::Use::dense, os) {
        static_cast<View&>(*this) = View(covered.begin, words_.data());
    }

    MarkBitmapT(detail::WholeHeap heap, const Os& os)
        : words_(detail::PerHeap{heap.range.size(), View::word_span}, heap.use, os) {
        static_cast<View&>(*this) = View(heap.range.begin, words_.data());
    }

    using View::granule;

    using View::clear_range;
    using View::count_marked;
    using View::find_marked;
    using View::find_unmarked;
    using View::for_each_marked;
    using View::is_marked;
    using View::mark;
    using View::set_range;

    [[nodiscard]] std::size_t table_bytes() const { return words_.bytes(); }

private:
    friend detail::Access;

    /// A copyable handle, for a hot loop to keep in registers.
    [[nodiscard]] View view() const { return *this; }

    detail::Table<typename View::Word, Os> words_;
};

}  // namespace tricolor
