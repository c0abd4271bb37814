// A stack to switch to on x86-64, since musl has no `ucontext`. See ucontext_fiber.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace test {

class NativeFiber {
public:
    /// As if `entry` had been called, and had pushed itself and six registers.
    explicit NativeFiber(void (*entry)()) {
        other_top_[6] = reinterpret_cast<std::uintptr_t>(entry);
    }

    void resume() { exchange_stacks(&other_top_); }
    void yield() { exchange_stacks(&other_top_); }

    [[nodiscard]] std::span<const std::byte> stack() const {
        return std::as_bytes(std::span(stack_));
    }
    [[nodiscard]] static std::span<const std::byte> registers() { return {}; }

private:
    [[gnu::naked, gnu::noinline]] static void exchange_stacks(std::uintptr_t** /*other_top*/) {
        __asm__(
            "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
            "mov (%rdi), %rax; mov %rsp, (%rdi); mov %rax, %rsp\n"
            "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
    }

    std::vector<std::uintptr_t> stack_ = std::vector<std::uintptr_t>(32 << 10);
    std::uintptr_t* other_top_ = &stack_[stack_.size() - 8];
};

}  // namespace test
