// Marks as a byte for each granule, so that marking an object never touches the marks of another.
#pragma once

#include <cstring>

#include <tricolor/tricolor.hpp>

namespace example {

template <std::size_t Granule, class Os = tricolor::SystemOs>
class ByteMarkTable {
public:
    ByteMarkTable(tricolor::AddressRange covered, const Os& os)
        : begin_(covered.begin),
          bytes_(tricolor::engine::PerHeap{covered.size(), Granule}, tricolor::engine::Use::dense,
                 os) {}

    bool mark(const void* object) {
        return !is_marked(object) && std::atomic_ref(*byte_of(object)).exchange(1) == 0;
    }
    [[nodiscard]] bool is_marked(const void* object) const {
        return std::atomic_ref(*byte_of(object)).load() != 0;
    }

    [[nodiscard]] tricolor::Address find_marked(tricolor::AddressRange range) const {
        while (!range.empty() && !is_marked(range.begin)) range.begin += Granule;
        return range.begin;
    }

    void clear_range(tricolor::AddressRange range) {
        std::memset(byte_of(range.begin), 0, range.size() / Granule);
    }

    /// The address may lie outside the table, so no pointer into that is formed.
    void prefetch(const void* address) const {
        using namespace tricolor::engine;  // NOLINT(google-build-using-namespace)
        fetch(from_integer(to_integer(bytes_.data()) + offset_from(begin_, address) / Granule));
    }

    [[nodiscard]] std::size_t table_bytes() const { return bytes_.bytes(); }

private:
    [[nodiscard]] std::uint8_t* byte_of(const void* object) const {
        return &bytes_[tricolor::engine::offset_from(begin_, object) / Granule];
    }

    tricolor::Address begin_;
    tricolor::engine::Table<std::uint8_t, Os> bytes_;
};

template <class Base = tricolor::DefaultParts>
struct WithByteMarks : Base {
    template <std::size_t Granule, class AnyOs>
    using MarkBitmap = ByteMarkTable<Granule, AnyOs>;
};

}  // namespace example
