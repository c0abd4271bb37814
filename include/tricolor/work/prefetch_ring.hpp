// Holds items back for a while, so that the memory which they need can arrive.
#pragma once

#include <array>
#include <bit>
#include <utility>

namespace tricolor::engine {

template <class Item, std::size_t Size>
class PrefetchRing {
    static_assert(std::has_single_bit(Size), "a prefetch depth must be a power of two");

public:
    [[nodiscard]] bool empty() const { return entered_ == left_; }

    /// Takes `item`. If the ring was full, `item` becomes the oldest one, and it returns true.
    [[nodiscard]] bool exchange(Item& item) {
        std::swap(item, items_[entered_++ % Size]);
        if (entered_ - left_ <= Size) return false;
        ++left_;
        return true;
    }

    Item take_oldest() { return items_[left_++ % Size]; }
    Item take_newest() { return items_[--entered_ % Size]; }

private:
    std::array<Item, Size> items_{};
    std::size_t entered_ = 0;
    std::size_t left_ = 0;
};

}  // namespace tricolor::engine
