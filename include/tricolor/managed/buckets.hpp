// The array behind a hash table, whose buckets point to its entries.
#pragma once

#include <bit>

#include <tricolor/managed/make.hpp>

namespace tricolor::managed::detail {

/// Probed linearly. A bucket that has been used, and has no entry now, was erased or has lost its
/// key.
template <bool IsWeak>
struct Buckets : Collected {
    struct Bucket {
        std::conditional_t<IsWeak, Ephemeron<Encoding>, Slot<Encoding>> link;
        std::uint64_t hash;  // odd once it has been used
    };

    explicit Buckets(std::size_t count) : capacity(count) {}

    Bucket& operator[](std::size_t index) const {
        return reinterpret_cast<Bucket*>(const_cast<Buckets*>(this) + 1)[index];
    }

    void trace(Visitor& visit) const {
        Internals::add_array(visit, IsWeak ? FieldKind::ephemeron : FieldKind::strong, &(*this)[0],
                             capacity, sizeof(Bucket));
    }

    [[nodiscard]] std::size_t home_of(std::uint64_t hash) const {
        return static_cast<std::size_t>(hash * multiplier_ >> (64 - std::countr_zero(capacity)));
    }
    [[nodiscard]] std::size_t after(std::size_t index) const {
        return (index + 1) & (capacity - 1);
    }

    /// It does not keep the entry alive.
    [[nodiscard]] bool is_filled(std::size_t index) const {
        if constexpr (IsWeak) {
            return !context().mutator.refers_to((*this)[index].link, 0);
        } else {
            return cell_of((*this)[index].link).load() != 0;
        }
    }

    [[nodiscard]] Bits entry(std::size_t index) const {
        if constexpr (IsWeak) {
            return context().mutator.value((*this)[index].link);
        } else {
            return cell_of((*this)[index].link).load(acquire);
        }
    }

    void set(std::size_t index, [[maybe_unused]] Bits key, Bits held) {
        if constexpr (IsWeak) {
            context().mutator.store((*this)[index].link, key, held);
        } else {
            context().mutator.store((*this)[index].link, held);
        }
    }

    std::size_t add(std::uint64_t hash, Bits key, Bits held) {
        std::size_t index = home_of(hash);
        while (is_filled(index)) index = after(index);
        used += std::exchange((*this)[index].hash, hash) == 0 ? 1U : 0U;
        set(index, key, held);
        if (index < first.load(relaxed)) first.store(index, relaxed);
        count_.store(count_.load(relaxed) + 1, relaxed);
        return index;
    }

    void erase(std::size_t index) {
        set(index, 0, 0);
        count_.store(count_.load(relaxed) - 1, relaxed);
    }

    /// Weak keys are counted again once after each collection. Readers may race here.
    std::size_t size() {
        if (IsWeak && counted_after_.load(acquire) != context().homes.collections()) {
            const std::uint64_t collections = context().homes.collections();
            std::size_t filled = 0;
            for (std::size_t i = 0; i < capacity; ++i) filled += is_filled(i) ? 1U : 0U;
            count_.store(filled, relaxed);
            counted_after_.store(collections, release);
        }
        return count_.load(relaxed);
    }

    const std::size_t capacity;
    std::size_t used = 0;
    std::atomic<std::size_t> first = 0;  ///< no bucket before it is filled

private:
    /// Its own, or entries that come in the order of another table would all cluster.
    const std::uint64_t multiplier_ = engine::mix_bits(to_integer(this)) | 1;
    std::atomic<std::size_t> count_ = 0;
    std::atomic<std::uint64_t> counted_after_ = context().homes.collections();
};

}  // namespace tricolor::managed::detail
