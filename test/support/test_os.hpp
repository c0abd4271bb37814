// An OS layer that fails on demand, counts what is outstanding, and can run its own clock.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <tricolor/base/os.hpp>

namespace test {

/// Has every layer act as macOS may: with 16 KiB pages, which hold anything once they are given
/// back.
inline bool has_dirty_pages() {
    static const bool is_so = std::getenv("TRICOLOR_TEST_DIRTY_PAGES") != nullptr;
    return is_so;
}

struct OsControl {
    static constexpr long unlimited = std::numeric_limits<long>::max();

    // How many more of each will be granted.
    std::atomic<long> reserves_left = unlimited;
    std::atomic<long> commits_left = unlimited;
    std::atomic<long> records_left = unlimited;
    std::atomic<long> threads_left = unlimited;
    /// Otherwise every request after the first refused one is refused too.
    bool refuses_once = false;

    std::atomic<long> refusals = 0;
    std::atomic<long> mappings = 0;
    std::atomic<long> records = 0;
    std::atomic<long> threads = 0;

    // What the machine is like, unless 0.
    std::size_t page_bytes = has_dirty_pages() ? 16 << 10 : 0;
    std::size_t memory_limit = 0;

    std::size_t huge_page_bytes = std::size_t{2} << 20;
    /// As after `mlockall`.
    bool keeps_pages = false;
    bool dirties_pages = has_dirty_pages();

    /// If set, each look at the clock takes a millisecond, so every turn of work is one quantum.
    std::atomic<bool> ticking = false;
    std::atomic<tricolor::Duration::rep> clock_offset = 0;

    void advance_clock(tricolor::Duration time) { clock_offset.fetch_add(time.count(), order); }
    bool grant(std::atomic<long>& left) {
        const long before = left.fetch_sub(1, order);
        if (before > 0 || (refuses_once && before < 0)) return true;
        refusals.fetch_add(1, order);
        return false;
    }

    [[nodiscard]] long outstanding() const { return mappings + records + threads; }

    /// Relaxed, so that the counting adds no ordering that would hide a race from ThreadSanitizer.
    static constexpr auto order = std::memory_order_relaxed;
};

class TestOs : public tricolor::SystemOs {
public:
    explicit TestOs(OsControl& control) : control_(&control) {}

    [[nodiscard]] void* reserve(std::size_t bytes, std::size_t alignment) const {
        if (!grant(control_->reserves_left)) return nullptr;
        count(control_->mappings, 1);
        return SystemOs::reserve(bytes, alignment);
    }
    [[nodiscard]] bool commit(void* memory, std::size_t bytes) const {
        return grant(control_->commits_left) && SystemOs::commit(memory, bytes);
    }
    /// As a kernel with larger pages would, it takes every page that the range touches.
    [[nodiscard]] bool decommit(void* memory, std::size_t bytes) const {
        if (control_->keeps_pages) return false;
        auto* const begin = tricolor::detail::to_address(memory);
        const tricolor::AddressRange pages{tricolor::detail::align_down(begin, page_bytes()),
                                           tricolor::detail::align_up(begin + bytes, page_bytes())};
        if (!control_->dirties_pages) return SystemOs::decommit(pages.begin, pages.size());
        tricolor::detail::allow_access(pages);
        std::memset(pages.begin, 0xa5, pages.size());
        return true;
    }
    void discard(void* memory, std::size_t bytes) const {
        if (!control_->dirties_pages) SystemOs::discard(memory, bytes);
    }
    [[nodiscard]] std::size_t huge_page_bytes() const { return control_->huge_page_bytes; }
    [[nodiscard]] std::size_t page_bytes() const {
        return std::max(control_->page_bytes, SystemOs::page_bytes());
    }
    [[nodiscard]] std::size_t memory_limit() const {
        return control_->memory_limit != 0 ? control_->memory_limit : SystemOs::memory_limit();
    }
    void release(void* memory, std::size_t bytes) const {
        count(control_->mappings, -1);
        SystemOs::release(memory, bytes);
    }

    [[nodiscard]] void* allocate(std::size_t bytes) const {
        if (!grant(control_->records_left)) return nullptr;
        count(control_->records, 1);
        return SystemOs::allocate(bytes);
    }
    void deallocate(void* memory) const {
        count(control_->records, -1);
        SystemOs::deallocate(memory);
    }

    [[nodiscard]] std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) const {
        if (!grant(control_->threads_left)) return std::nullopt;
        count(control_->threads, 1);
        return SystemOs::start_thread(entry, argument);
    }
    void join_thread(Thread thread) const {
        SystemOs::join_thread(thread);
        count(control_->threads, -1);
    }

    [[nodiscard]] tricolor::Duration now() const {
        const bool ticking = control_->ticking.load(OsControl::order);
        if (ticking) control_->advance_clock(std::chrono::milliseconds(1));
        const tricolor::Duration offset(control_->clock_offset.load(OsControl::order));
        return ticking ? offset : offset + SystemOs::now();
    }

private:
    static void count(std::atomic<long>& counter, long change) {
        counter.fetch_add(change, OsControl::order);
    }

    bool grant(std::atomic<long>& left) const { return control_->grant(left); }

    OsControl* control_;
};

}  // namespace test
