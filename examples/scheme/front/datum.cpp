// The lexical syntax of R7RS, in both directions.
#include "datum.hpp"

#include <strings.h>

#include <array>
#include <charconv>
#include <cwctype>

#include "errors.hpp"
#include "system.hpp"

namespace scheme {
namespace {

using Kind = Datum::Kind;

constexpr std::array<std::pair<std::string_view, char32_t>, 9> character_names{{{"alarm", 7},
                                                                                {"backspace", 8},
                                                                                {"delete", 127},
                                                                                {"escape", 27},
                                                                                {"newline", 10},
                                                                                {"null", 0},
                                                                                {"return", 13},
                                                                                {"space", 32},
                                                                                {"tab", 9}}};
constexpr std::string_view escape_letters = "abtnr";
constexpr std::string_view escaped_characters = "\a\b\t\n\r";

bool is_space(char32_t c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == U'\u00a0' || c == U'\ufeff';
}

bool is_delimiter(char32_t c) {
    return c == Port::end || is_space(c) ||
           std::u32string_view(U"()[]\";|").find(c) != std::u32string_view::npos;
}

std::optional<char32_t> parse_code_point(std::string_view hex) {
    std::uint32_t code = 0;
    const auto [stop, error] = std::from_chars(hex.data(), hex.data() + hex.size(), code, 16);
    const bool is_valid =
        error == std::errc() && stop == hex.data() + hex.size() && code < 0x110000;
    return is_valid ? std::optional<char32_t>(code) : std::nullopt;
}

class Reader {
public:
    explicit Reader(Port& port) : port_(port) {}

    /// Null before a closing bracket or the end of the input.
    Syntax next(std::size_t depth) {
        skip_blanks(depth);
        const char32_t c = port_.peek_char();
        return c == Port::end || c == ')' || c == ']' ? nullptr : datum(depth);
    }

private:
    [[noreturn]] void fail(const std::string& message) const {
        throw SyntaxError(port_.line(), message);
    }

    bool accept(std::string_view prefix) {
        for (std::size_t i = 0; i < prefix.size(); ++i) {
            if (port_.peek_byte(i) != static_cast<char32_t>(prefix[i])) return false;
        }
        for (std::size_t i = 0; i < prefix.size(); ++i) port_.read_byte();
        return true;
    }

    /// Skips spaces, comments and directives.
    void skip_blanks(std::size_t depth) {
        check_nesting(depth, port_.line());
        for (;;) {
            if (is_space(port_.peek_char())) {
                port_.read_text();
            } else if (accept("#!fold-case")) {
                port_.folds_case = true;
            } else if (accept("#!no-fold-case")) {
                port_.folds_case = false;
            } else if (accept(";") || accept("#!/") || accept("#! ")) {
                port_.skip_line();
            } else if (accept("#|")) {
                skip_block_comment();
            } else if (accept("#;")) {
                required(depth + 1, "#;");
            } else {
                return;
            }
        }
    }

    void skip_block_comment() {
        const int line = port_.line();
        for (std::size_t open = 1; open != 0;) {
            if (accept("#|")) {
                ++open;
            } else if (accept("|#")) {
                --open;
            } else if (port_.read_text() == Port::end) {
                throw SyntaxError(line, "this comment is never closed");
            }
        }
    }

    Syntax required(std::size_t depth, std::string_view after) {
        Syntax found = next(depth);
        if (!found) fail("expected a datum after " + std::string(after));
        return found;
    }

    Syntax datum(std::size_t depth) {
        static constexpr std::array<std::pair<const char*, const char*>, 4> abbreviations{
            {{"'", "quote"}, {"`", "quasiquote"}, {",@", "unquote-splicing"}, {",", "unquote"}}};
        const int line = port_.line();
        for (const auto& [prefix, name] : abbreviations) {
            if (!accept(prefix)) continue;
            return make_list({make_symbol(name, line), required(depth + 1, prefix)}, line);
        }
        if (accept("(")) return sequence(Kind::list, ")", depth);
        if (accept("[")) return sequence(Kind::list, "]", depth);
        if (accept("#(")) return sequence(Kind::vector, ")", depth);
        if (accept("#u8(")) return bytevector(*sequence(Kind::vector, ")", depth));
        return atom();
    }

    Syntax sequence(Kind kind, std::string_view closer, std::size_t depth) {
        const int line = port_.line();
        Forms items;
        Syntax tail;
        for (;;) {
            skip_blanks(depth + 1);
            if (kind == Kind::list && !items.empty() && !tail && at_dot()) {
                port_.read_byte();
                tail = required(depth + 1, "a dot");
                continue;
            }
            Syntax item = next(depth + 1);
            if (!item) break;
            if (tail) fail("only one datum may follow a dot");
            items.push_back(std::move(item));
        }
        if (port_.peek_char() == Port::end) throw SyntaxError(line, "this list is never closed");
        if (!accept(closer)) fail("expected " + std::string(closer));
        if (kind == Kind::list) return make_list(std::move(items), line, tail);
        return share({.kind = kind, .line = line, .items = std::move(items)});
    }

    bool at_dot() { return port_.peek_byte() == '.' && is_delimiter(port_.peek_byte(1)); }

    static Syntax bytevector(const Datum& vector) {
        std::string bytes;
        for (const Syntax& item : vector.items) {
            const Number& byte = item->number;
            if (item->kind != Kind::number || !byte.is_exact || byte.integer >> 8 != 0) {
                throw SyntaxError(item->line, "a bytevector holds integers from 0 to 255");
            }
            bytes += static_cast<char>(byte.integer);
        }
        return share({.kind = Kind::bytevector, .line = vector.line, .text = bytes});
    }

    Syntax atom() {
        const int line = port_.line();
        if (accept("\"")) return share({.kind = Kind::string, .line = line, .text = quoted('"')});
        if (accept("|")) return make_symbol(quoted('|'), line);
        if (accept("#\\")) return share({Kind::character, line, exact(character())});
        const std::string text = token({});
        const auto spells = [&](const char* word) { return strcasecmp(text.c_str(), word) == 0; };
        if (spells("#t") || spells("#true")) return share({Kind::boolean, line, exact(1)});
        if (spells("#f") || spells("#false")) return share({Kind::boolean, line, exact(0)});
        try {
            if (const auto number = parse_number(text, 10)) {
                return share({Kind::number, line, *number});
            }
        } catch (const Error& error) {
            fail(error.what());
        }
        if (text == "." || text.starts_with('#')) fail("unexpected " + text);
        return make_symbol(text, line);
    }

    std::string token(std::u32string text) {
        while (!is_delimiter(port_.peek_char())) {
            const char32_t c = port_.read_char();
            if (c < ' ') fail("unexpected " + write_character(c) + "; the source must be UTF-8");
            text += port_.folds_case ? in_case(c, std::towlower) : c;
        }
        return to_utf8(text);
    }

    char32_t character() {
        const char32_t first = port_.read_text();
        if (first == Port::end) fail("expected a character after #\\");
        if (is_delimiter(first) || is_delimiter(port_.peek_char())) return first;
        const std::string name = token({in_case(first, std::towlower)});
        for (const auto& [known, code] : character_names) {
            if (name == known) return code;
        }
        const auto code = name[0] == 'x' ? parse_code_point(name.substr(1)) : std::nullopt;
        if (!code) fail("unknown character #\\" + name);
        return *code;
    }

    std::string quoted(char32_t quote) {
        const int line = port_.line();
        std::u32string text;
        for (char32_t c = port_.read_text(); c != quote; c = port_.read_text()) {
            if (c == Port::end) throw SyntaxError(line, "this quotation is never closed");
            text += c == '\\' ? escape() : std::u32string{c};
        }
        return to_utf8(text);
    }

    std::u32string escape() {
        char32_t c = port_.read_text();
        if (c == '\\' || c == '"' || c == '|') return {c};
        if (c == 'x') {
            const auto code = parse_code_point(token({}));
            if (!code || !accept(";")) fail("expected hexadecimal digits and ; after \\x");
            return {*code};
        }
        const std::size_t letter = escape_letters.find(c < 0x80 ? static_cast<char>(c) : '?');
        if (letter != std::string_view::npos) {
            return {static_cast<char32_t>(escaped_characters[letter])};
        }
        while (c == ' ' || c == '\t') c = port_.read_text();
        if (c != '\n') fail("unknown escape after a backslash");
        while (port_.peek_byte() == ' ' || port_.peek_byte() == '\t') port_.read_byte();
        return {};
    }

    Port& port_;
};

}  // namespace

Syntax make_list(Forms items, int line, Syntax tail) {
    if (tail && items.empty()) return tail;
    if (tail && tail->kind == Kind::list) {
        items.insert(items.end(), tail->items.begin(), tail->items.end());
        tail = Syntax(tail->tail);
    }
    return share({.kind = Kind::list, .line = line, .items = std::move(items), .tail = tail});
}

Syntax read_datum(Port& port) {
    Syntax datum = Reader(port).next(0);
    if (!datum && port.read_char() != Port::end) {
        throw SyntaxError(port.line(), "this closing parenthesis has no opening one");
    }
    return datum;
}

std::string write_character(char32_t character) {
    for (const auto& [name, code] : character_names) {
        if (character == code) return "#\\" + std::string(name);
    }
    if (character < ' ') return "#\\x" + format_number(exact(character), 16);
    return "#\\" + to_utf8({&character, 1});
}

std::string write_string(std::string_view text, char quote) {
    std::string written(1, quote);
    for (const char c : text) {
        if (c == quote || c == '\\') {
            written += {'\\', c};
        } else if (const auto place = escaped_characters.find(c); place != std::string_view::npos) {
            written += {'\\', escape_letters[place]};
        } else if (static_cast<unsigned char>(c) < ' ') {
            written += "\\x" + format_number(exact(c), 16) + ";";
        } else {
            written += c;
        }
    }
    return written + quote;
}

std::string write_symbol(std::string_view name) {
    Port port(Port::Direction::input, name);
    try {
        const Syntax datum = read_datum(port);
        if (datum && datum->is_symbol() && datum->text == name) return std::string(name);
    } catch (const SyntaxError&) {  // it would not read back without bars
    }
    return write_string(name, '|');
}

}  // namespace scheme
