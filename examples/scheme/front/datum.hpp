// Source text as a plain C++ tree, which the compiler can walk with no thought of the collector.
#pragma once

#include <memory>
#include <vector>

#include "numbers.hpp"
#include "port.hpp"

namespace scheme {

struct Datum;
using Syntax = std::shared_ptr<const Datum>;
using Forms = std::vector<Syntax>;

struct Datum {
    enum class Kind { boolean, number, character, string, symbol, list, vector, bytevector };

    Kind kind;
    int line = 0;
    Number number{};     ///< also the code of a character, and 0 or 1 for a boolean
    std::string text{};  ///< of a string, symbol or bytevector
    Forms items{};
    Syntax tail{};  ///< what follows the dot of a list; never itself a list

    [[nodiscard]] bool is_symbol() const { return kind == Kind::symbol; }
    [[nodiscard]] bool is_list() const { return kind == Kind::list && !tail; }
};

inline Syntax share(Datum datum) {
    return std::make_shared<const Datum>(std::move(datum));
}

inline Syntax make_symbol(std::string name, int line) {
    return share({.kind = Datum::Kind::symbol, .line = line, .text = std::move(name)});
}

/// Splices a `tail` that is a list.
Syntax make_list(Forms items, int line, Syntax tail = nullptr);

/// Null at the end of the input. Throws `SyntaxError`.
Syntax read_datum(Port& port);

// The forms that `write` gives and `read_datum` takes.
std::string write_character(char32_t character);
std::string write_string(std::string_view text, char quote = '"');
std::string write_symbol(std::string_view name);

}  // namespace scheme
