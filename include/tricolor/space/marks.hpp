// The concept that a mark bitmap meets, and the heap's way to use any that does.
#pragma once

#include <tricolor/base/os.hpp>
#include <tricolor/space/bitmap_view.hpp>

namespace tricolor {

/// What a heap needs of `Parts::MarkBitmap<Granule, Os>`. It makes two from `(addresses, os)`, with
/// no mark set. The addresses may be far more than the heap's memory, so keep marks in an
/// `engine::Table`. Objects and the ends of ranges are multiples of `Granule`.
///
/// - `mark(object)` returns true to the one caller that set the mark.
/// - `is_marked(object)`, and `find_marked(range)`, which gives the first mark or the range's end,
///   race with it. All three are sequentially consistent.
/// - `clear_range(range)` comes while no other thread uses that region's marks.
/// - `table_bytes()` is the memory that it takes.
/// - Optionally, `prefetch(address)` comes before `mark`, and must accept any address.
///
/// A class that keeps its marks as `MarkBitmapT` does may offer `view()` and `ViewedClass` too. The
/// heap then works on whole words.
template <class Bitmap, class Os = SystemOs>
concept MarkBitmapPart = requires(Bitmap bitmap, const Bitmap marks, const Os os, Address object,
                                  AddressRange range) {
    Bitmap(range, os);
    { bitmap.mark(object) } -> std::same_as<bool>;
    { marks.is_marked(object) } -> std::same_as<bool>;
    { marks.find_marked(range) } -> std::same_as<Address>;
    bitmap.clear_range(range);
    { marks.table_bytes() } -> std::same_as<std::size_t>;
};

namespace engine {

template <class Bitmap>
concept HasWords = std::same_as<typename Bitmap::ViewedClass, Bitmap>;

/// What a heap asks of a `BitmapView`, done with the few operations of a `MarkBitmapPart`.
template <class Bitmap, std::size_t Granule>
class MarksByCall {
public:
    static constexpr std::size_t granule = Granule;
    static constexpr std::size_t word_span = 64 * Granule;

    explicit MarksByCall(Bitmap& bitmap) : bitmap_(&bitmap) {}

    [[nodiscard]] bool is_marked(Address object, std::memory_order /*at_least*/ = relaxed) const {
        return bitmap_->is_marked(object);
    }
    template <Sharing = Sharing::racing>
    [[nodiscard]] bool mark(Address object) const {
        return bitmap_->mark(object);
    }
    void prefetch([[maybe_unused]] Address address) const {
        if constexpr (requires { bitmap_->prefetch(address); }) bitmap_->prefetch(address);
    }

    template <Sharing>
    void clear_range(AddressRange range) const {
        wipe(range);
    }
    void wipe(AddressRange range) const {
        if (!range.empty()) bitmap_->clear_range(range);
    }
    void subtract(const BitmapView<Granule>& other, AddressRange range) const {
        other.for_each_marked(range, [this](Address object) { wipe({object, object + Granule}); });
    }

    [[nodiscard]] Address find_marked(AddressRange range) const {
        return range.empty() ? range.end : bitmap_->find_marked(range);
    }
    [[nodiscard]] Address find_last_marked(AddressRange range) const {
        while (!range.empty()) {
            Address begin = align_down(range.end - 1, word_span);
            Address last = nullptr;
            for_each_marked({begin, range.end}, [&](Address object) { last = object; });
            if (last != nullptr) return last;
            range.end = begin;
        }
        return nullptr;
    }
    [[nodiscard]] std::size_t count_marked(AddressRange range) const {
        std::size_t count = 0;
        for_each_marked(range, [&](Address /*object*/) { ++count; });
        return count;
    }

    template <class Visit>
    bool for_each_marked(AddressRange range, Visit&& visit) const {
        return visit_marked(*this, range, visit);
    }
    template <class Visit>
    void for_each_unchanging(AddressRange range, Visit&& visit) const {
        visit_marked(*this, range, visit);
    }

    [[nodiscard]] std::uint64_t bits_at(Address begin) const {
        return bits_of({begin, begin + word_span});
    }
    template <class Receive>
    void for_each_bits(AddressRange range, Receive&& receive) const {
        for (Address at = align_down(range.begin, word_span); at < range.end; at += word_span) {
            receive(at, bits_of({std::max(at, range.begin), std::min(at + word_span, range.end)}));
        }
    }

private:
    [[nodiscard]] std::uint64_t bits_of(AddressRange in_one_word) const {
        std::uint64_t bits = 0;
        for_each_marked(in_one_word, [&](Address object) {
            bits |= std::uint64_t{1} << (to_integer(object) / Granule % 64);
        });
        return bits;
    }

    Bitmap* bitmap_;
};

/// A copyable handle to the marks in `bitmap`.
template <std::size_t Granule, class Bitmap>
auto marks_in(Bitmap& bitmap) {
    if constexpr (HasWords<Bitmap>) {
        return BitmapView<Granule>(bitmap.view());
    } else {
        return MarksByCall<Bitmap, Granule>(bitmap);
    }
}

}  // namespace engine

}  // namespace tricolor
