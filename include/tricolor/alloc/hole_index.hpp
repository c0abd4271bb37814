// The free lines of regions that are partly in use, and how to find a run of them.
#pragma once

#include <array>
#include <bit>

#include <boost/intrusive/list.hpp>

#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

/// Regions are listed by the size class of their longest run. That is an upper bound, which is
/// corrected when a search finds it out. Not synchronised, except that the lines of a region that
/// is not listed belong to whoever sweeps it.
template <class Layout, std::size_t LineBytes, class Os>
class HoleIndex {
public:
    HoleIndex(const Layout& layout, const Os& os)
        : lines(layout.heap(), os),
          layout_(layout),
          entries_(per_region(layout), Use::sparse, os) {}

    /// The longest run of free lines in the region, in bytes.
    [[nodiscard]] std::size_t longest_run(RegionIndex region) const {
        return lines.view().longest_run(layout_.range_of(region)) * LineBytes;
    }

    void list(RegionIndex region, std::size_t longest) {
        if (longest == 0) return;
        Entry& entry = *new (&entries_[to_position(region)]) Entry;
        entry.longest = longest;
        classes_[class_of(longest)].push_back(entry);
    }

    void unlist_all() {
        for (List& regions : classes_) regions.clear();
    }

    /// The start of a run of at least `bytes`, or null. The most broken-up regions are used first,
    /// which saves long runs for those who need them. Only `thoroughly` looks through the class in
    /// which a region may or may not have such a run.
    Address find(std::size_t bytes, bool thoroughly) {
        const std::size_t lowest = class_of(thoroughly ? bytes : std::bit_ceil(bytes));
        for (std::size_t size_class = lowest; size_class < classes_.size(); ++size_class) {
            List& regions = classes_[size_class];
            for (auto entry = regions.begin(); entry != regions.end();) {
                if (entry->longest < bytes) {
                    ++entry;
                    continue;
                }
                const RegionIndex region{static_cast<std::size_t>(&*entry - entries_.data())};
                std::size_t longest = 0;
                if (Address run = first_fit(region, bytes, longest)) return run;
                entry = regions.erase(entry);
                list(region, longest);
            }
        }
        return nullptr;
    }

    [[nodiscard]] std::size_t table_bytes() const { return lines.table_bytes() + entries_.bytes(); }

    MarkBitmapT<LineBytes, Os> lines;

private:
    struct Entry : boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::normal_link>> {
        std::size_t longest = 0;
    };
    using List = boost::intrusive::list<Entry, boost::intrusive::constant_time_size<false>>;

    static constexpr std::size_t class_of(std::size_t bytes) {
        return static_cast<std::size_t>(std::bit_width(bytes / LineBytes)) - 1;
    }

    /// If it finds none, `longest` is that of the region.
    [[TRICOLOR_FLATTEN]] Address first_fit(RegionIndex region, std::size_t bytes,
                                           std::size_t& longest) const {
        for (AddressRange rest = layout_.range_of(region); !rest.empty();) {
            Address begin = lines.find_marked(rest);
            Address enough = begin + std::min(bytes, AddressRange{begin, rest.end}.size());
            rest.begin = lines.find_unmarked({begin, enough});
            longest = std::max(longest, AddressRange{begin, rest.begin}.size());
            if (longest >= bytes) return begin;
        }
        return nullptr;
    }

    Layout layout_;
    Table<Entry, Os> entries_;
    std::array<List, std::bit_width(Layout::region_bytes / LineBytes)> classes_;
};

}  // namespace tricolor::engine
