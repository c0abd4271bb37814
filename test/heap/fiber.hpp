// A fiber on a stack of its own, as a parked root source.
#pragma once

#include <ucontext.h>

#include <functional>
#include <vector>

#include "fixture.hpp"

namespace test {

class Fiber {
public:
    Fiber(Thread& m, std::function<void(Fiber&)> body)
        : body_(std::move(body)),
          source_(
              m,
              [this](Heap::RootVisitor& visit) {
                  if (Parts::ambiguous_roots) visit.ambiguous(&context_, sizeof context_);
              },
              stack_) {
        getcontext(&context_);
        context_.uc_stack = {stack_.data(), 0, stack_.size()};
        context_.uc_link = &resumer_;
        makecontext(
            &context_, [] { starting->body_(*starting); }, 0);
    }

    void resume(Thread& m) {
        source_.enter(m);
        starting = this;
        swapcontext(&resumer_, &context_);
        source_.park(m);
    }

    void yield() { swapcontext(&context_, &resumer_); }

private:
    static inline thread_local Fiber* starting = nullptr;

    std::function<void(Fiber&)> body_;
    std::vector<std::byte> stack_ = std::vector<std::byte>(256 << 10);
    ucontext_t context_{};
    ucontext_t resumer_{};
    Heap::ParkedRootSource source_;
};

}  // namespace test
