// The error for memory that cannot be had.
#pragma once

#include <array>
#include <cstdio>
#include <new>

namespace tricolor {

class OutOfMemory : public std::bad_alloc {
public:
    enum class Cause {
        heap_full,      ///< a whole collection left no room for the request
        too_large,      ///< the request exceeds `max_bytes`, so no collection was tried
        address_limit,  ///< the heap needs more addresses than `RLIMIT_AS` or `RLIMIT_DATA` leave
        os_refused      ///< the operating system refused memory that the limit would allow
    };

    OutOfMemory(Cause cause, std::size_t requested, std::size_t live, std::size_t limit)
        : cause_(cause), requested_bytes_(requested), live_bytes_(live), limit_bytes_(limit) {
        std::snprintf(message_.data(), message_.size(),
                      "out of memory: %s (%zu bytes requested, %zu live, limit %zu)",
                      describe(cause), requested, live, limit);
    }

    /// For the collector's own tables and records, which lie outside the heap.
    explicit OutOfMemory(std::size_t requested) : requested_bytes_(requested) {
        std::snprintf(message_.data(), message_.size(), "out of memory: %s (%zu bytes requested)",
                      describe(cause_), requested);
    }

    [[nodiscard]] const char* what() const noexcept override { return message_.data(); }
    [[nodiscard]] Cause cause() const { return cause_; }
    [[nodiscard]] std::size_t requested_bytes() const { return requested_bytes_; }
    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
    /// The soft limit as it stands, or without one `max_bytes`.
    [[nodiscard]] std::size_t limit_bytes() const { return limit_bytes_; }

private:
    static const char* describe(Cause cause) {
        switch (cause) {
        case Cause::heap_full: return "the heap is full";
        case Cause::too_large: return "the object is larger than the heap";
        case Cause::address_limit:
            return "the process's limit on addresses (ulimit -v or -d) is too low";
        case Cause::os_refused: break;
        }
        return "the operating system refused memory";
    }

    Cause cause_ = Cause::os_refused;
    std::size_t requested_bytes_;
    std::size_t live_bytes_ = 0;
    std::size_t limit_bytes_ = 0;
    std::array<char, 224> message_{};  // inline, because there may be no memory for a string
};

}  // namespace tricolor
