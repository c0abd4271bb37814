// The fuzzer's properties on seeded inputs: random data, and mutations of the sample programs.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "fuzz/properties.hpp"

namespace scheme {
namespace {

using Kind = Datum::Kind;

class Generator {
public:
    Syntax datum(int depth) {
        switch (below(depth == 0 ? 7 : 9)) {
        case 0: return share({Kind::boolean, 1, exact(static_cast<std::int64_t>(below(2)))});
        case 1:
            return share(
                {Kind::number, 1, exact(static_cast<std::int64_t>(random_()) >> (2 + below(62)))});
        case 2: return share({Kind::number, 1, inexact(std::bit_cast<double>(random_()))});
        case 3: return share({Kind::character, 1, exact(character())});
        case 4: return share({.kind = Kind::string, .text = text()});
        case 5: return make_symbol(text(), 1);
        case 6: return share({.kind = Kind::bytevector, .text = text()});
        case 7: return share({.kind = Kind::vector, .items = data(depth - 1)});
        default: break;
        }
        const Forms items = data(depth - 1);
        return make_list(items, 1, below(4) == 0 ? datum(depth - 1) : nullptr);
    }

    /// A few lines of `source`, with words dropped, replaced by others, or joined by a random byte.
    std::string mutation(const std::string& source) {
        std::string part = source.substr(source.rfind("\n(", below(source.size())) + 1, 600);
        for (std::size_t edits = below(4); edits != 0; --edits) {
            const auto [start, length] = word(part);
            const auto [other_start, other_length] = word(source);
            const std::array choices{std::string(" "), source.substr(other_start, other_length),
                                     std::string(" . x"), std::string(" ()"),
                                     std::string(1, static_cast<char>(random_()))};
            part.replace(start, length, choices.at(below(choices.size())));
        }
        return part;
    }

private:
    std::size_t below(std::size_t limit) { return static_cast<std::size_t>(random_() % limit); }

    char32_t character() {
        constexpr std::u32string_view awkward = U"()[]\"|;#\\'`,@.+-/019exif \u00a0\ufeff";
        if (below(2) == 0) return awkward[below(awkward.size())];
        return static_cast<char32_t>(below(below(2) == 0 ? 0x100 : 0x110000));
    }

    std::string text() {
        std::u32string characters(below(5), 0);
        for (char32_t& c : characters) c = character();
        return to_utf8(characters);
    }

    Forms data(int depth) {
        Forms items(below(5));
        for (Syntax& item : items) item = datum(depth);
        return items;
    }

    /// Where one starts, and its length.
    std::pair<std::size_t, std::size_t> word(const std::string& source) {
        const std::size_t start = source.find_last_of(" (", below(source.size())) + 1;
        return {start, std::min(source.find_first_of(" ()", start), source.size()) - start};
    }

    std::mt19937_64 random_{18};
};

TEST_CASE("random data read back as they were written") {
    Generator generate;
    for (int i = 0; i < 20000; ++i) REQUIRE_NOTHROW(check_round_trip(*generate.datum(3)));
}

TEST_CASE("a variable is boxed wherever its assignment stands") {
    CHECK(check_source("(lambda (x) `(a . #(,(set! x 1))))") == 1);
    CHECK(check_source("(lambda (x) `(a . ,(set! x 1)))") == 1);
    CHECK(check_source("(let loop () `(a . #(,(set! loop 1))))") == 1);
}

TEST_CASE("mutated programs compile to sound code or give a syntax error") {
    std::set<std::filesystem::path> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(SCHEME_SOURCES)) {
        if (entry.path().extension() == ".scm") paths.insert(entry.path());
    }
    Generator generate;
    std::size_t compiled = 0;
    for (const auto& path : paths) {
        std::ostringstream source;
        source << std::ifstream(path).rdbuf();
        for (int i = 0; i < 300; ++i) {
            const std::string program = generate.mutation(source.str());
            INFO(program);
            REQUIRE_NOTHROW(compiled += check_source(program));
        }
    }
    CHECK(compiled > 3000);
}

}  // namespace
}  // namespace scheme
