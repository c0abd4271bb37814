// Owners of address space: a bare reservation, and a zeroed table on top of one.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <tricolor/base/heap_os.hpp>
#include <tricolor/base/os.hpp>
#include <tricolor/base/out_of_memory.hpp>

namespace tricolor::engine {

/// Huge pages save TLB misses, but make a table that is used here and there wholly resident.
enum class Use {
    dense,
    sparse,
    whole  ///< dense, and read even where the heap has never been used
};

template <class Os>
class Reservation : Stationary {
public:
    Reservation(std::size_t bytes, std::size_t alignment, Use use, const Os& os)
        : os_(os), bytes_(align_up(std::max<std::size_t>(bytes, 1), os.page_bytes())) {
        const std::size_t huge_page = use != Use::sparse ? os_.huge_page_bytes() : detail::no_limit;
        const bool huge = bytes_ >= huge_page;
        alignment = std::max({alignment, os_.page_bytes(), huge ? huge_page : 0});
        begin_ = to_address(os_.reserve(bytes_, alignment));
        if (begin_ == nullptr) raise(OutOfMemory(bytes_));
        if (huge) prefer_huge_pages(true);
    }
    ~Reservation() { os_.release(begin_, bytes_); }

    [[nodiscard]] Address begin() const { return begin_; }
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

    [[nodiscard]] bool commit(std::size_t from, std::size_t to) {
        from = align_down(from, os_.page_bytes());
        return os_.commit(begin_ + from, align_up(to, os_.page_bytes()) - from);
    }

    /// The pages that lie wholly within `range`.
    [[nodiscard]] AddressRange pages_within(AddressRange range) const {
        const std::size_t page = os_.page_bytes();
        const AddressRange pages{align_up(range.begin, page), align_down(range.end, page)};
        return pages.empty() ? AddressRange{} : pages;
    }

    /// Returns false if the system keeps them resident. Either way they may now hold anything.
    bool decommit(AddressRange pages) const {
        if (pages.empty()) return false;
        return os_.decommit(pages.begin, pages.size());
    }

    /// Before pages that were not resident are used.
    void reuse([[maybe_unused]] AddressRange range) const {
        if constexpr (requires { os_.reuse(nullptr, 0); }) {
            Address begin = align_down(range.begin, os_.page_bytes());
            os_.reuse(begin, offset_from(begin, align_up(range.end, os_.page_bytes())));
        }
    }

    void prefer_huge_pages(bool prefer) const { os_.prefer_huge_pages(begin_, bytes_, prefer); }

    /// Makes the first `bytes` resident now. They must be committed and still zero.
    void touch(std::size_t bytes) {
        const std::size_t step = os_.page_bytes();
        for (std::size_t offset = 0; offset < bytes; offset += step) {
            *static_cast<volatile std::byte*>(begin_ + offset) = std::byte{};
        }
    }

private:
    [[TRICOLOR_OVERLAPS]] Os os_;
    std::size_t bytes_;
    Address begin_ = nullptr;
};

/// An array that starts as zeros, and whose pages cost nothing until they are written. No
/// constructor or destructor is run on its elements.
template <class T, class Os>
class Table {
public:
    Table(std::size_t count, Use use, const Os& os) : memory_(count * sizeof(T), 1, use, os) {
        require_memory(memory_.commit(0, memory_.bytes()));
    }

    /// In a heap, only the elements that describe memory which has been in use may be touched.
    Table(PerHeap shape, Use use, const Os& os)
        : memory_(shape.rows * shape.row_length() * sizeof(T), 1, use, os),
          growth_{{}, memory_.begin(), sizeof(T), shape} {
        if constexpr (requires { os.side_tables(); }) {
            if (use != Use::whole) {
                require_memory(os.side_tables().add(growth_));
                return;
            }
        }
        require_memory(memory_.commit(0, memory_.bytes()));
    }

    [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.begin()); }
    T& operator[](std::size_t index) const { return data()[index]; }
    [[nodiscard]] std::size_t bytes() const { return memory_.bytes(); }

private:
    void require_memory(bool is_granted) const {
        if (!is_granted) raise(OutOfMemory(memory_.bytes()));
    }

    Reservation<Os> memory_;
    detail::SideTable growth_;
};

/// A list with room for one element in each place of a table, so that adding never fails.
template <class T, class Os>
class TableList {
public:
    TableList(PerHeap shape, const Os& os) : places_(shape, Use::sparse, os) {}

    [[nodiscard]] T* begin() const { return places_.data(); }
    [[nodiscard]] T* end() const { return begin() + size_; }
    [[nodiscard]] T* data() const { return begin(); }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    T& operator[](std::size_t index) const { return places_[index]; }

    void push_back(const T& element) { places_[size_++] = element; }
    T pop_back() { return places_[--size_]; }
    void end_at(const T* new_end) { size_ = static_cast<std::size_t>(new_end - begin()); }
    void clear() { size_ = 0; }

private:
    Table<T, Os> places_;
    std::size_t size_ = 0;
};

/// A table of objects that are constructed on first use, so that making it costs nothing however
/// large it is. Different threads may use different elements.
template <class T, class Os>
class LazyTable {
public:
    LazyTable(PerHeap shape, const Os& os) : places_(shape, Use::sparse, os) {}
    ~LazyTable() {
        for_each([](T& element) { element.~T(); });
    }

    T& operator[](std::size_t index) {
        Place& place = places_[index];
        if (!std::exchange(place.is_made, true)) {
            new (&place.element) T();
            for (std::size_t end = end_.load(relaxed);
                 end <= index && !end_.compare_exchange_weak(end, index + 1, relaxed);) {
            }
        }
        return place.element;
    }

    /// Null if it has not been used. That touches no new page.
    T* find(std::size_t index) {
        return index < end_.load(relaxed) && places_[index].is_made ? &places_[index].element
                                                                    : nullptr;
    }

    template <class Visit>
    void for_each(Visit&& visit) {
        for (std::size_t i = 0; i < end_.load(relaxed); ++i) {
            if (places_[i].is_made) visit(places_[i].element);
        }
    }

private:
    struct Place {
        T element;
        bool is_made;
    };

    Table<Place, Os> places_;
    std::atomic<std::size_t> end_ = 0;
};

}  // namespace tricolor::engine
