// A stretch of memory that one thread allocates from, and what an allocation asks for.
#pragma once

#include <tricolor/base/address.hpp>

namespace tricolor {

struct alignas(4) AllocationOptions {  // so that it is passed as one word
    /// The object never moves. Classes and shapes that `size` or `trace` read need this.
    bool immovable = false;
    /// A promise that `trace` visits nothing in it.
    bool pointer_free = false;
    /// Its bytes need not be zero. Only with `pointer_free`.
    bool uninitialized = false;
    /// It is an owner, and starts out open.
    bool open = false;
};

/// The arguments of `allocate`, for `construct`.
struct Allocation {
    std::uint64_t header = 0;
    std::size_t bytes = 0;  ///< 0 stands for the size of the type
    AllocationOptions options{};
};

namespace engine {

struct AllocationBuffer {
    /// Memory is zeroed at most this far ahead, so that it is still in the cache when it is used.
    static constexpr std::size_t zeroed_ahead = 4 * kib;

    Address top = nullptr;
    Address limit = nullptr;

    [[nodiscard]] bool fits(std::size_t bytes) const {
        return bytes <= static_cast<std::size_t>(limit - top);
    }

    Address take(std::size_t bytes) {
        Address object = top;
        top += bytes;
        return object;
    }
};

/// How an attempt to get more memory from the shared space ended.
enum class Refill { no_room, os_refused, needs_pause, done };

}  // namespace engine
}  // namespace tricolor
