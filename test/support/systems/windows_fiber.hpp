// A fiber of Windows, as docs/platforms.md says to use one. See ucontext_fiber.hpp.
#pragma once

#include <windows.h>

#include <span>

#include <tricolor/base/os.hpp>

namespace test {

class NativeFiber : tricolor::detail::Stationary {
public:
    /// A first turn only finds the stack.
    explicit NativeFiber(void (*entry)())
        : entry_(entry), fiber_(CreateFiberEx(0, 1 << 20, 0, begin, this)) {
        resume();
    }
    ~NativeFiber() { DeleteFiber(fiber_); }

    void resume() {
        const bool converts = IsThreadAFiber() == 0;
        resumer_ = converts ? ConvertThreadToFiber(nullptr) : running;
        running = fiber_;
        SwitchToFiber(fiber_);
        running = resumer_;
        if (converts) ConvertFiberToThread();
    }

    [[gnu::noinline]] void yield() {
        RtlCaptureContext(&context_);
        SwitchToFiber(resumer_);
    }

    [[nodiscard]] std::span<const std::byte> stack() const { return {stack_.begin, stack_.end}; }
    [[nodiscard]] std::span<const std::byte> registers() const {
        return std::as_bytes(std::span(&context_, 1));
    }

private:
    static void begin(void* given) {
        auto& self = *static_cast<NativeFiber*>(given);
        self.stack_ = tricolor::SystemOs::stack_bounds();
        self.yield();
        self.entry_();
    }

    static inline thread_local void* running = nullptr;

    void (*entry_)();
    void* fiber_;
    void* resumer_ = nullptr;
    tricolor::AddressRange stack_;
    CONTEXT context_{};
};

}  // namespace test
