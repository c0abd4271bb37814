// The parts of the mark bitmap that may hold marked objects which nobody has a task for.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

/// It never needs memory, so it takes the tasks that the queues refuse, and also the rest of a
/// region whose scan a worker had to put down.
template <class Layout, class Os>
class RescanSet {
public:
    RescanSet(const Layout& layout, const Os& os)
        : layout_(layout),
          listed_(layout.heap(), Use::whole, os),
          from_(per_region(layout), Use::sparse, os) {}

    /// Asks for a scan from `address` to the end of its region.
    void add(Address address) {
        const std::lock_guard lock(mutex_);
        Address& from = from_[to_position(layout_.region_of(address))];
        if (listed_.template mark<Sharing::alone>(address)) {
            from = address;
            size_.fetch_add(1, relaxed);
        }
        from = std::min(from, address);
    }

    [[nodiscard]] bool empty() const { return size_.load(relaxed) == 0; }

    /// Where a scan has to start, or null.
    Address take() {
        if (empty()) return nullptr;
        const std::lock_guard lock(mutex_);
        if (empty()) return nullptr;
        const RegionIndex region = layout_.region_of(listed_.find_marked(layout_.heap()));
        listed_.template clear_range<Sharing::alone>(layout_.range_of(region));
        size_.fetch_sub(1, relaxed);
        return from_[to_position(region)];
    }

    [[nodiscard]] std::size_t table_bytes() const { return listed_.table_bytes() + from_.bytes(); }

private:
    Layout layout_;
    std::mutex mutex_;
    MarkBitmapT<Layout::region_bytes, Os> listed_;
    Table<Address, Os> from_;
    std::atomic<std::size_t> size_ = 0;
};

}  // namespace tricolor::detail
