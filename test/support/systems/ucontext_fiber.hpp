// A stack to switch to, where the C library has `ucontext`.
#pragma once

#ifdef __APPLE__
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#define _XOPEN_SOURCE 700
#endif
#include <ucontext.h>

#include <span>
#include <vector>

namespace test {

class NativeFiber {
public:
    /// `entry` never returns.
    explicit NativeFiber(void (*entry)()) {
        getcontext(&context_);
        context_.uc_stack.ss_sp = stack_.data();
        context_.uc_stack.ss_size = stack_.size();
        makecontext(&context_, entry, 0);
    }

    void resume() { swapcontext(&resumer_, &context_); }
    void yield() { swapcontext(&context_, &resumer_); }

    [[nodiscard]] std::span<const std::byte> stack() const { return stack_; }
    /// Those that are not saved on the stack.
    [[nodiscard]] std::span<const std::byte> registers() const {
        return std::as_bytes(std::span(&context_, 1));
    }

private:
    std::vector<std::byte> stack_ = std::vector<std::byte>(256 << 10);
    ucontext_t context_{};
    ucontext_t resumer_{};
};

}  // namespace test
