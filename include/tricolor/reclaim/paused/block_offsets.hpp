// Where the object starts that covers the first byte of each card.
#pragma once

#include <type_traits>

#include <tricolor/space/card_table.hpp>

namespace tricolor::engine {

template <class Layout, class Os>
class BlockOffsets {
public:
    BlockOffsets(const Layout& layout, const Os& os)
        : begin_(layout.heap().begin), offsets_(per_bytes(layout, card_bytes), Use::dense, os) {}

    /// For an object or filler that lies within one region.
    void record(AddressRange block) const {
        const std::size_t begin = offset_from(begin_, block.begin);
        for (std::size_t card = align_up(begin, card_bytes); card < begin + block.size();
             card += card_bytes) {
            offsets_[card / card_bytes] = static_cast<Offset>((card - begin) / unit);
        }
    }

    [[nodiscard]] Address block_over(Address card_begin) const {
        return card_begin -
               std::size_t{offsets_[offset_from(begin_, card_begin) / card_bytes]} * unit;
    }

    void prefetch(Address card_begin) const {
        fetch(&offsets_[offset_from(begin_, card_begin) / card_bytes]);
    }

    [[nodiscard]] std::size_t table_bytes() const { return offsets_.bytes(); }

private:
    static constexpr std::size_t unit = 8;
    using Offset =
        std::conditional_t<Layout::region_bytes / unit <= 0x10000, std::uint16_t, std::uint32_t>;

    Address begin_;
    Table<Offset, Os> offsets_;
};

}  // namespace tricolor::engine
