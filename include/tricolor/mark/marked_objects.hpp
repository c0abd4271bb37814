// The objects of a finished marking, as a liveness policy sees them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <tricolor/model/erased_model.hpp>

namespace tricolor::engine {

/// `Marks` is a handle, such as a `BitmapView`.
template <class Marks>
class MarkedObjects {
public:
    MarkedObjects(Marks marks, const ErasedModel& objects) : marks_(marks), objects_(objects) {}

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
        std::array<AddressRange, 64> fetching;  // from an object to the next mark
        std::size_t count = 0;
        const auto offer_fetched = [&] {
            const std::span batch(fetching.data(), std::exchange(count, 0));
            objects_.skip_objects(batch);
            for (const AddressRange gap : batch) offer(gap, min_bytes, visit);
        };
        Address last = nullptr;
        const auto offer_up_to = [&](Address next) {
            if (last == nullptr) return offer({range.begin, next}, min_bytes, visit);
            const AddressRange from{last, next};
            if (from.size() <= min_bytes) return;
            fetch(last);
            fetching[count++] = from;
            if (count == fetching.size()) offer_fetched();
        };
        const std::size_t reach = std::min<std::size_t>(min_bytes / Marks::granule, 64);
        marks_.for_each_bits(range, [&](Address begin, std::uint64_t marks) {
            const auto lowest = [begin](std::uint64_t bits) {
                return begin + static_cast<std::size_t>(std::countr_zero(bits)) * Marks::granule;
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
        offer_fetched();
    }

private:
    template <class Visit>
    static void offer(AddressRange gap, std::size_t min_bytes, Visit& visit) {
        if (!gap.empty() && gap.size() >= min_bytes) visit(gap);
    }

    Marks marks_;
    const ErasedModel& objects_;
};

}  // namespace tricolor::engine
