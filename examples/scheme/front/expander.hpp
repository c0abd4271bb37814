// Rewrites derived forms, such as `cond` and `do`, into those that the compiler knows.
#pragma once

#include <functional>

#include "datum.hpp"

namespace scheme {

/// Starts each name that a rewriting brings in. It is not UTF-8, so no program can write such a
/// name, and so none can capture or redefine it.
inline constexpr char hidden_mark = '\xff';

/// The name of a symbol that has its standard meaning at this point, and otherwise nothing.
using KeywordOf = std::function<std::string_view(const Syntax&)>;

/// Rewrites the outermost form of a non-empty list once. Null if that is not a derived form.
Syntax expand(const Syntax& form, const KeywordOf& keyword_of);

/// `shape`, with `$N` replaced by `parts[N]`, `@N` by its items, and every other name hidden.
Syntax fill(const char* shape, const Forms& parts, int line);

/// The items of a proper list that has from `least` to `most`. Otherwise `what` is malformed.
const Forms& items_of(const Syntax& list, std::string_view what, std::size_t least,
                      std::size_t most = SIZE_MAX);

/// The items from `first` on, and the tail.
Syntax drop(const Syntax& list, std::size_t first);

/// The symbols of a parameter list, with that of the rest parameter last.
Forms parameters_of(const Syntax& formals);

}  // namespace scheme
