// The VM's stack: values grow up from one end of a mapping, and return addresses down from the
// other.
#pragma once

#include <sys/mman.h>

#include <span>

#include "front/bytecode.hpp"
#include "value.hpp"

namespace scheme {

/// It never moves, so a reference to one of its slots survives a safepoint, and sees the new
/// address if the object has moved. Pages take memory only once they are touched.
class Stack {
public:
    struct Return {
        const Instruction* next;
        Value* frame;
        std::int64_t mark;  ///< nonzero once a continuation leads here
    };

    explicit Stack(std::size_t bytes) : bytes_(bytes - bytes % sizeof(Return)) {
        constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (memory == MAP_FAILED) throw std::runtime_error("no room for the stack; lower --stack");
        base_ = top = frame = static_cast<Value*>(memory);
        end_ = returns = static_cast<Return*>(memory) + bytes_ / sizeof(Return);
    }
    Stack(const Stack&) = delete;
    Stack& operator=(const Stack&) = delete;
    ~Stack() { munmap(base_, bytes_); }

    [[nodiscard]] std::span<Value> values() const { return {base_, top}; }
    [[nodiscard]] std::span<Value> last(std::size_t count) const { return {top - count, count}; }

    /// Makes sure of room for `slots` more values and one return address.
    [[gnu::always_inline]] void reserve(std::size_t slots) const {
        const auto room = static_cast<std::size_t>(reinterpret_cast<Value*>(returns) - top);
        if (room < slots + 2 * sizeof(Return) / sizeof(Value)) [[unlikely]]
            overflow();
    }

    void push_reserved(Value value) { *top++ = value; }
    void push(Value value) {
        reserve(1);
        push_reserved(value);
    }
    Value pop() { return *--top; }

    /// Where the running function will return to, in numbers that a Scheme list can hold.
    struct Continuation {
        std::int64_t depth, frame, mark;
    };

    Continuation capture() {
        if (returns->mark == 0) returns->mark = ++marks_;
        return {end_ - returns, frame - base_, returns->mark};
    }

    /// Makes the running function return there, unless that call has returned already.
    bool unwind(Continuation to) {
        if (to.depth > end_ - returns || (end_ - to.depth)->mark != to.mark) return false;
        returns = end_ - to.depth;
        frame = base_ + to.frame;
        return true;
    }

    Value* top;
    Value* frame;
    Return* returns;

private:
    [[noreturn, gnu::noinline]] void overflow() const {
        throw std::runtime_error("recursion is too deep: the stack has reached " +
                                 std::to_string(bytes_ >> 20) + " MiB (see --stack)");
    }

    std::size_t bytes_;
    Value* base_;
    Return* end_;
    std::int64_t marks_ = 0;
};

}  // namespace scheme
