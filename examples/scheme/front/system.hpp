// What the interpreter needs of the system beyond standard C++ and the collector's `SystemOs`.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cwctype>
#include <span>

namespace scheme {

/// The standard streams take bytes as they are, and the locale knows characters beyond ASCII.
void use_utf8();

/// What is there, or else the first to come. Returns 0 at the end, and -1 with `errno`.
std::ptrdiff_t read_some(std::FILE* file, std::span<char> room);
/// Whether that would return at once.
bool has_input(std::FILE* file);
bool is_terminal(std::FILE* file);

/// Call it before there is a second thread. Throws `std::system_error`.
void make_reads_interruptible();
/// From now on `read_some` throws `Stop`, on any thread.
void interrupt_reads();

bool file_exists(const char* path);
/// Sets `errno` if it fails.
bool delete_file(const char* path);
std::span<char*> environment();

inline bool fits_wide(char32_t c) {
    return static_cast<char32_t>(static_cast<std::wint_t>(c)) == c;
}

/// On Windows the C library knows only the first 65,536 characters.
inline bool is_in_class(char32_t c, int (*test)(std::wint_t)) {
    return fits_wide(c) && test(static_cast<std::wint_t>(c)) != 0;
}
inline char32_t in_case(char32_t c, std::wint_t (*convert)(std::wint_t)) {
    if (!fits_wide(c)) return c;
    return static_cast<char32_t>(convert(static_cast<std::wint_t>(c)));
}

}  // namespace scheme
