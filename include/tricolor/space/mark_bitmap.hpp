// A bitmap over an address range that owns its memory.
#pragma once

#include <tricolor/base/mapping.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/space/bitmap_view.hpp>

namespace tricolor {

/// One bit for each `Granule` bytes, all clear at first. It never touches the covered memory.
template <std::size_t Granule = 8, OsLayer Os = SystemOs>
class MarkBitmapT : engine::BitmapView<Granule> {
    using View = engine::BitmapView<Granule>;

public:
    /// A heap may use `view()` in place of this very class, but not of one that is derived from it.
    using ViewedClass = MarkBitmapT;

    explicit MarkBitmapT(AddressRange covered, const Os& os = {})
        : MarkBitmapT(covered, engine::Use::dense, os) {}
    MarkBitmapT(AddressRange covered, engine::Use use, const Os& os)
        : words_(engine::PerHeap{covered.size(), View::word_span}, use, os) {
        static_cast<View&>(*this) = View(covered.begin, words_.data());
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

    /// A copyable handle with operations on whole words, for a hot loop to keep in registers.
    [[nodiscard]] View view() const { return *this; }
    [[nodiscard]] std::size_t table_bytes() const { return words_.bytes(); }

private:
    engine::Table<typename View::Word, Os> words_;
};

}  // namespace tricolor
