// One JSON object for the log, on one line.
#pragma once

#include <cinttypes>

#include <boost/locale/utf.hpp>

#include <tricolor/observe/log_line.hpp>

namespace tricolor::detail {

/// Its numbers are integers, which no locale changes, and it is all ASCII.
class JsonLine {
public:
    explicit JsonLine(const char* type) { line_.add(R"({"type":"%s")", type); }

    [[TRICOLOR_NOINLINE]] JsonLine& add(const char* key, std::uint64_t number) {
        return line_.add(R"(,"%s":%)" PRIu64, key, number), *this;
    }
    /// Bytes that are not UTF-8 become U+FFFD. A long text is cut, so that the line never is.
    [[TRICOLOR_NOINLINE]] JsonLine& add(const char* key, std::string_view text) {
        namespace utf = boost::locale::utf;
        line_.add(R"(,"%s":")", key);
        const std::size_t most = line_.text().size() + max_text_bytes;
        const char* const end = text.data() + text.size();
        for (const char* at = text.data(); at != end && line_.text().size() < most;) {
            const char* const first = at;
            utf::code_point code = utf::utf_traits<char>::decode(at, end);
            if (code == utf::illegal || code == utf::incomplete) code = 0xfffd, at = first + 1;
            if (code >= ' ' && code < 0x7f && code != '"' && code != '\\') {
                line_.add("%c", static_cast<char>(code));
                continue;
            }
            std::array<char16_t, 2> units{};
            const char16_t* const last = utf::utf_traits<char16_t>::encode(code, units.data());
            for (const char16_t* unit = units.data(); unit != last; ++unit)
                line_.add("\\u%04x", unsigned{*unit});
        }
        return line_.add("\""), *this;
    }

    [[nodiscard]] const LogLine& close() { return line_.add("}"); }

private:
    static constexpr std::size_t max_text_bytes = 384;

    LogLine line_;
};

}  // namespace tricolor::detail
