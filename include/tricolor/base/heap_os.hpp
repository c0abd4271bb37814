// The OS layer as the parts of one heap share it, with the tables that grow as that heap does.
#pragma once

#include <algorithm>
#include <atomic>

#include <boost/intrusive/slist.hpp>

#include <tricolor/base/process.hpp>

namespace tricolor::engine {

/// The shape of a table that has, in each of its rows, an element for every `span` bytes of a heap.
struct PerHeap {
    std::size_t heap_bytes;
    std::size_t span;
    std::size_t rows = 1;

    /// Rows do not share a cache line.
    [[nodiscard]] std::size_t row_length() const {
        const std::size_t elements = divide_up(heap_bytes, span);
        return rows == 1 ? elements : align_up(elements, cache_line_bytes);
    }
};

}  // namespace tricolor::engine

namespace tricolor::detail {

struct SideTable : boost::intrusive::slist_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::normal_link>> {
    Address begin = nullptr;
    std::size_t element_bytes = 0;
    PerHeap shape{};
};

/// Writable memory counts under strict overcommit and `mlockall`, even if it is never touched. So a
/// table is committed only as far as it describes the part of the heap that has been used.
template <class Os>
class SideTables : Stationary {
public:
    explicit SideTables(const Os& os) : huge_page_bytes(os.huge_page_bytes()), os_(os) {}

    /// While the heap is being made. The table must stay for as long as the heap can grow.
    [[nodiscard]] bool add(SideTable& table) {
        tables_.push_front(table);
        return commit(table, covered_.load(relaxed));
    }

    /// Commits what describes the first `heap_bytes`. One thread at a time calls this.
    [[nodiscard]] bool cover(std::size_t heap_bytes) {
        const std::size_t before = covered_.load(relaxed);
        if (heap_bytes <= before) return true;
        heap_bytes = std::max(heap_bytes, 2 * before);
        for (const SideTable& table : tables_) {
            if (!commit(table, heap_bytes)) return false;
        }
        covered_.store(heap_bytes, release);
        return true;
    }

    /// Gives back what describes only that part of the heap, in the tables that have more than one
    /// element for each `unit` bytes. Zeros must be right there.
    void discard(std::size_t from, std::size_t to, std::size_t unit) const {
        if constexpr (requires { os_.discard(nullptr, 0); }) {
            for (const SideTable& table : tables_) {
                const std::size_t span = table.shape.span;
                if (span >= unit) continue;
                const AddressRange pages{
                    align_up(table.begin + from / span * table.element_bytes, os_.page_bytes()),
                    align_down(table.begin + to / span * table.element_bytes, os_.page_bytes())};
                if (!pages.empty()) os_.discard(pages.begin, pages.size());
            }
        }
    }

    /// For any thread that has an offset into the heap which may be that of no object.
    [[nodiscard]] bool covers(std::size_t offset) const { return offset < covered_.load(acquire); }

    const std::size_t huge_page_bytes;  // asking the system means reading a file

private:
    [[nodiscard]] bool commit(const SideTable& table, std::size_t heap_bytes) const {
        const PerHeap& shape = table.shape;
        const std::size_t row_bytes = shape.row_length() * table.element_bytes;
        const std::size_t bytes =
            std::min(row_bytes, divide_up(heap_bytes, shape.span) * table.element_bytes);
        const std::size_t page = os_.page_bytes();
        for (std::size_t row = 0; row < shape.rows; ++row) {
            Address first = table.begin + row * row_bytes;
            const AddressRange pages{align_down(first, page), align_up(first + bytes, page)};
            if (!pages.empty() && !os_.commit(pages.begin, pages.size())) return false;
        }
        return true;
    }

    [[TRICOLOR_OVERLAPS]] Os os_;
    boost::intrusive::slist<SideTable> tables_;
    std::atomic<std::size_t> covered_ = 16 * mib;
};

template <class Os>
class HeapOs : public Os {
public:
    struct Shared {
        SideTables<Os> side_tables;
        ForkWatch& fork_watch;
    };

    HeapOs(const Os& os, Shared& shared) : Os(os), shared_(&shared) {}

    [[nodiscard]] SideTables<Os>& side_tables() const { return shared_->side_tables; }
    [[nodiscard]] std::size_t huge_page_bytes() const { return side_tables().huge_page_bytes; }

    [[nodiscard]] auto start_thread(void* (*entry)(void*), void* argument) const {
        shared_->fork_watch.expect_threads();
        return Os::start_thread(entry, argument);
    }

private:
    Shared* shared_;
};

}  // namespace tricolor::detail
