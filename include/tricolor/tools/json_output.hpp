// Writes JSON piece by piece, so that no tree of a whole file is ever built.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <tricolor/base/address.hpp>
#include <tricolor/base/contract.hpp>

namespace tricolor::detail {

using Json = nlohmann::json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Its writes are unformatted, so the stream's locale and flags cannot change a number.
class JsonOutput {
public:
    explicit JsonOutput(std::ostream& out) : out_(out) {}

    /// Punctuation and keys. The next item is the first of its array.
    void raw(std::string_view text) {
        put(text);
        separator_ = "\n";
    }

    void item(const Json& value) {
        put(std::exchange(separator_, ",\n"));
        put(to_text(value));
    }

    /// Items of a flat array of numbers.
    void row(std::initializer_list<std::uint64_t> numbers) {
        for (const std::uint64_t number : numbers) {
            std::array<char, 20> digits{};
            put(std::exchange(separator_, ","));
            put({digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
        }
        separator_ = ",\n";
    }

    /// Without exceptions only the stream's state tells: a full disk is no reason to abort.
    void finish(const char* complaint) {
        out_.flush();
        if (has_exceptions && !out_) raise(std::ios_base::failure(complaint));
    }

private:
    void put(std::string_view text) {
        out_.write(text.data(), static_cast<std::streamsize>(text.size()));
    }

    std::ostream& out_;
    std::string_view separator_;
};

}  // namespace tricolor::detail
