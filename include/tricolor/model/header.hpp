// The first word of every object.
#pragma once

#include <cstdint>
#include <cstring>

#include <tricolor/base/address.hpp>
#include <tricolor/base/atomic.hpp>

namespace tricolor {

/// Its two low bits belong to the collector. The other 62 are given to `allocate`.
class Header {
public:
    static constexpr std::uint64_t reserved_bits = 3;

    Header() = default;
    Header(const Header&) = delete;
    Header& operator=(const Header&) = delete;
    ~Header() = default;

    [[nodiscard]] std::uint64_t get() const {
        return detail::as_atomic(word_).load(detail::relaxed) & ~reserved_bits;
    }

private:
    std::uint64_t word_;
};

namespace detail {

inline std::uint64_t& header_word(void* object) {
    return *static_cast<std::uint64_t*>(object);
}

inline std::uint64_t load_header(const void* object) {
    return static_cast<const Header*>(object)->get();
}

/// What `checked` writes over dead objects. Its low bits make it no valid header.
inline constexpr std::uint64_t poison_word = 0xdfdfdfdfdfdfdfdf;

/// Makes a later use of dead memory show, in the builds that look for that.
template <bool Checked>
void poison(AddressRange dead) {
    if (Checked && !dead.empty()) {
        allow_access(dead);
        std::memset(dead.begin, static_cast<std::uint8_t>(poison_word), dead.size());
    }
    forbid_access(dead);
}

inline bool is_poisoned(void* object) {
    return peek(object) == poison_word;
}

}  // namespace detail
}  // namespace tricolor
