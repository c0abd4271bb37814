// The VM's stack: values grow up from one end of a mapping, and return addresses down from the
// other.
#pragma once

#include <span>

#include "front/bytecode.hpp"
#include "mapping.hpp"
#include "value.hpp"

namespace scheme {

/// It never moves, so a reference to one of its slots survives a safepoint, and sees the new
/// address if the object has moved.
class Stack {
public:
    struct Return {
        const Instruction* next;
        Value* frame;
        std::int64_t mark;  ///< nonzero once a continuation leads here
    };

    static Mapping map(std::size_t bytes) {
        return {bytes, "no room for the stack; lower --stack"};
    }

    explicit Stack(Mapping memory)
        : memory_(std::move(memory)),
          base_(static_cast<Value*>(memory_.data())),
          end_(static_cast<Return*>(memory_.data()) + memory_.size() / sizeof(Return)) {
        clear();
    }

    /// Also gives back the pages, of which an overflow has touched all.
    void clear() {
        top = frame = base_;
        returns = end_;
        memory_.discard_contents();
    }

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

    Value* top = nullptr;
    Value* frame = nullptr;
    Return* returns = nullptr;

private:
    [[noreturn, gnu::noinline]] void overflow() const {
        throw std::runtime_error("recursion is too deep: the stack has reached " +
                                 std::to_string(memory_.size() >> 20) + " MiB (see --stack)");
    }

    Mapping memory_;
    Value* base_;
    Return* end_;
    std::int64_t marks_ = 0;
};

}  // namespace scheme
