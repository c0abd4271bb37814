// The first word of every object.
#pragma once

#include <cstdint>

#include <tricolor/base/atomic.hpp>

namespace tricolor {

namespace detail {
/// Takes no room, but lets the compiler tell whether a class starts with its header.
struct HeaderBase {};
}  // namespace detail

/// Its two low bits belong to the collector. The other 62 are given to `allocate`.
class Header : detail::HeaderBase {
public:
    static constexpr std::uint64_t reserved_bits = 3;

    Header() = default;
    Header(const Header&) = delete;
    Header& operator=(const Header&) = delete;
    ~Header() = default;

    [[nodiscard]] std::uint64_t get() const {
        return engine::as_atomic(word_).load(engine::relaxed) & ~reserved_bits;
    }

private:
    alignas(8) std::uint64_t word_;
};

namespace engine {

inline std::uint64_t& header_word(void* object) {
    return *static_cast<std::uint64_t*>(object);
}

inline std::uint64_t load_header(const void* object) {
    return static_cast<const Header*>(object)->get();
}

}  // namespace engine
}  // namespace tricolor
