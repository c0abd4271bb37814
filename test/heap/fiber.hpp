// A fiber on a stack of its own, as a parked root source.
#pragma once

#include <functional>

#include "fixture.hpp"

#ifdef _WIN32
#include "../support/systems/windows_fiber.hpp"
#elif defined(__GLIBC__) || defined(__APPLE__)
#include "../support/systems/ucontext_fiber.hpp"
#else
#include "../support/systems/musl_fiber.hpp"
#endif

namespace test {

class Fiber {
public:
    Fiber(Thread& m, std::function<void(Fiber&)> body)
        : body_(std::move(body)),
          source_(
              m,
              [this](Heap::RootVisitor& visit) {
                  const std::span registers = native_.registers();
                  if (Parts::ambiguous_roots) visit.ambiguous(registers.data(), registers.size());
              },
              native_.stack()) {}

    void resume(Thread& m) {
        source_.enter(m);
        starting = this;
        native_.resume();
        source_.park(m);
    }

    void yield() { native_.yield(); }

private:
    static void run() {
        Fiber& self = *starting;
        self.body_(self);
        self.yield();
    }

    static inline thread_local Fiber* starting = nullptr;

    std::function<void(Fiber&)> body_;
    NativeFiber native_{run};
    Heap::ParkedRootSource source_;
};

}  // namespace test
