// One line of text for the log.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <string_view>

#include <tricolor/observe/events.hpp>

namespace tricolor::detail {

/// Built on the stack, because a collection must not need memory. Long lines are cut.
class LogLine {
public:
    [[TRICOLOR_PRINTS(2)]] LogLine& add(const char* format, ...) {
        std::va_list arguments;
        va_start(arguments, format);
        const int written = std::vsnprintf(&text_[size_], text_.size() - size_, format, arguments);
        va_end(arguments);
        size_ = std::min(size_ + static_cast<std::size_t>(std::max(written, 0)), text_.size() - 1);
        return *this;
    }

    /// Control characters are replaced, so that a user's text cannot break the line.
    [[TRICOLOR_NOINLINE]] LogLine& add_quoted(std::string_view text) {
        add("\"");
        for (const char c : text) add("%c", static_cast<unsigned char>(c) < ' ' ? '?' : c);
        return add("\"");
    }

    LogLine& add_thread(ThreadLabel thread) {
        add("thread %ld", thread.id);
        return thread.name.empty() ? *this : add(" ").add_quoted(thread.name);
    }

    [[nodiscard]] std::string_view text() const { return {text_.data(), size_}; }

    /// To standard error. There `fprintf` would take 8 KiB of a mutator's stack for a buffer.
    void print() const {
        auto ended = text_;
        ended[size_] = '\n';
        std::fwrite(ended.data(), 1, size_ + 1, stderr);
    }

private:
    std::array<char, 1024> text_{};
    std::size_t size_ = 0;
};

inline LogLine describe(const StuckThreadEvent& event) {
    LogLine line;
    line.add("[gc] tricolor has waited %.0f ms for ",
             std::chrono::duration<double, std::milli>(event.waited).count());
    return line.add_thread(event.thread)
        .add(", which has neither polled, allocated nor entered Blocked");
}

}  // namespace tricolor::detail
