// Buffering and UTF-8 for ports.
#include "port.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "errors.hpp"
#include "system.hpp"

namespace scheme {

std::string to_utf8(std::u32string_view text) {
    std::string bytes;
    for (const char32_t c : text) {
        if (c < 0x80) {
            bytes += static_cast<char>(c);
            continue;
        }
        int more = (std::bit_width(std::uint32_t{c}) > 11 ? 2 : 1) + (c > 0xffff ? 1 : 0);
        bytes += static_cast<char>((0xff80U >> more) | (c >> (6 * more)));
        while (more-- != 0) bytes += static_cast<char>(0x80U | ((c >> (6 * more)) & 0x3fU));
    }
    return bytes;
}

std::u32string from_utf8(std::string_view bytes) {
    const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
    if (std::all_of(bytes.begin(), bytes.end(), is_ascii)) return {bytes.begin(), bytes.end()};
    Port port(Port::Direction::input, bytes);
    std::u32string text;
    for (char32_t c = port.read_char(); c != Port::end; c = port.read_char()) text += c;
    return text;
}

bool Port::is_ready() const {
    return !may_wait() || has_input(file_);
}

bool Port::refill() {
    if (file_ == nullptr || is_at_end_) return false;
    if (file_ == stdin) std::fflush(stdout);  // a prompt shows before its answer is awaited

    std::array<char, 4096> chunk{};
    const std::ptrdiff_t count = read_some(file_, chunk);
    if (count < 0) fail("read");
    buffer_.erase(0, position_).append(chunk.data(), static_cast<std::size_t>(count));
    position_ = 0;
    is_at_end_ = count == 0;
    return !is_at_end_;
}

char32_t Port::peek_byte(std::size_t ahead) {
    while (position_ + ahead >= buffer_.size()) {
        if (!refill()) return end;
    }
    return static_cast<unsigned char>(buffer_[position_ + ahead]);
}

char32_t Port::read_byte() {
    const char32_t byte = peek_byte();
    if (byte == end) {
        is_at_end_ = false;
    } else {
        ++position_;
    }
    return byte;
}

Port::Decoded Port::decode() {
    constexpr Decoded malformed{U'\ufffd', 1};
    const char32_t first = peek_byte();
    if (first == end) return {end, 0};
    if (first < 0x80) return {first, 1};
    const auto bytes = static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(first)));
    if (first < 0xc2 || bytes > 4) return malformed;
    char32_t character = first & (0x7fU >> bytes);
    for (std::size_t i = 1; i < bytes; ++i) {
        if ((peek_byte(i) & 0xc0U) != 0x80) return malformed;
        character = (character << 6) | (peek_byte(i) & 0x3fU);
    }
    return character <= 0x10ffff ? Decoded{character, bytes} : malformed;
}

char32_t Port::read_char() {
    const Decoded next = decode();
    position_ += next.bytes;
    if (next.character == end) is_at_end_ = false;
    return next.character;
}

char32_t Port::read_text() {
    const char32_t c = read_char();
    if (c != '\r' && c != '\n') return c;
    if (c == '\r' && peek_byte() == '\n') read_byte();
    ++line_;
    return '\n';
}

void Port::skip_line() {
    for (char32_t c = 0; c != '\n' && peek_byte() != end;) c = read_text();
}

void Port::write(std::string_view bytes) {
    if (file_ == nullptr) {
        buffer_ += bytes;
    } else if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) {
        fail("write");
    }
}

void Port::flush() {
    if (file_ != nullptr && !is_input() && std::fflush(file_) != 0) fail("write");
}

void Port::close() {
    flush();
    release();
}

void Port::release() {
    if (file_ != nullptr && file_ != stdin && file_ != stdout && file_ != stderr) {
        std::fclose(file_);
    }
    file_ = nullptr;
    is_open_ = false;
}

void Port::fail(const char* action) const {
    const std::string cause = std::generic_category().message(errno);
    throw Error("cannot " + (action + (" " + name_)) + ": " + cause, Error::Kind::file);
}

}  // namespace scheme
