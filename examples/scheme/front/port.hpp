// A source or sink of bytes and UTF-8 characters: a file, or a string in memory.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace scheme {

std::string to_utf8(std::u32string_view text);
std::u32string from_utf8(std::string_view bytes);

class Port {
public:
    enum class Direction { input, output };
    static constexpr char32_t end = 0xffff'ffff;

    /// Takes over `file`, but never closes a standard stream.
    Port(Direction direction, std::FILE* file, std::string name)
        : direction_(direction), file_(file), name_(std::move(name)) {}
    Port(Direction direction, std::string_view contents)
        : direction_(direction), buffer_(contents) {}
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() { release(); }

    [[nodiscard]] bool is_input() const { return direction_ == Direction::input; }
    [[nodiscard]] bool is_open() const { return is_open_; }
    [[nodiscard]] bool is_file() const { return file_ != nullptr; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] int line() const { return line_; }
    /// What was written to a port in memory.
    [[nodiscard]] const std::string& contents() const { return buffer_; }
    /// Whether the next read has to ask the operating system.
    [[nodiscard]] bool may_wait() const {
        return file_ != nullptr && position_ == buffer_.size() && !is_at_end_;
    }
    /// Whether it would get an answer at once.
    [[nodiscard]] bool is_ready() const;

    char32_t peek_byte(std::size_t ahead = 0);
    char32_t read_byte();
    char32_t peek_char() { return decode().character; }
    char32_t read_char();
    /// Like `read_char`, but CRLF and a lone CR come as one LF, and count as a line.
    char32_t read_text();
    void skip_line();

    void write(std::string_view bytes);
    void flush();
    void close();

    bool folds_case = false;  ///< set by `#!fold-case`

private:
    struct Decoded {
        char32_t character;
        std::size_t bytes;
    };

    Decoded decode();
    bool refill();
    void release();
    [[noreturn]] void fail(const char* action) const;

    Direction direction_;
    std::FILE* file_ = nullptr;
    std::string name_ = "string port";
    std::string buffer_;
    std::size_t position_ = 0;
    int line_ = 1;
    bool is_open_ = true;
    bool is_at_end_ = false;  // kept until it is read, since a terminal reports it only once
};

}  // namespace scheme
