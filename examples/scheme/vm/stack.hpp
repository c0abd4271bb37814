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
          end_(reinterpret_cast<Return*>(bytes_at(base_) + memory_.size())),
          values_end_(bytes_at(base_)),
          returns_begin_(bytes_at(end_)) {
        clear();
    }

    /// Also gives back the pages, of which an overflow has touched all.
    void clear() {
        top = frame = base_;
        returns = end_;
        Mapping::discard(base_, distance(base_, values_end_));
        Mapping::discard(returns_begin_, distance(returns_begin_, end_));
        values_end_ = bytes_at(base_);
        returns_begin_ = bytes_at(end_);
        reserve(0);
    }

    [[nodiscard]] std::span<Value> values() const { return {base_, top}; }
    [[nodiscard]] std::span<Value> last(std::size_t count) const { return {top - count, count}; }

    /// Makes sure of room for `slots` more values and one return address.
    [[gnu::always_inline]] void reserve(std::size_t slots) {
        if (lacks_values(slots) || lacks_returns()) [[unlikely]] {
            grow(slots);
        }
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
    static std::byte* bytes_at(void* address) { return static_cast<std::byte*>(address); }
    static std::size_t distance(void* from, void* to) {
        return static_cast<std::size_t>(bytes_at(to) - bytes_at(from));
    }

    [[nodiscard]] bool lacks_values(std::size_t slots) const {
        return distance(top, values_end_) / sizeof(Value) < slots;
    }
    [[nodiscard]] bool lacks_returns() const {
        return distance(returns_begin_, returns) < 2 * sizeof(Return);
    }

    [[gnu::noinline]] void grow(std::size_t slots) {
        while (lacks_values(slots) || lacks_returns()) {
            if (values_end_ == returns_begin_) {
                throw std::runtime_error("recursion is too deep: the stack has reached " +
                                         std::to_string(memory_.size() >> 20) +
                                         " MiB (see --stack)");
            }
            // A deep recursion asks the system seldom, and either end can still have most of the
            // rest.
            const std::size_t rest = distance(values_end_, returns_begin_);
            const std::size_t bytes =
                (std::min(memory_.size() - rest, rest) / 8 / Mapping::step + 1) * Mapping::step;
            if (lacks_returns()) {
                memory_.commit(returns_begin_ - bytes, bytes);
                returns_begin_ -= bytes;
            } else {
                memory_.commit(values_end_, bytes);
                values_end_ += bytes;
            }
        }
    }

    Mapping memory_;
    Value* base_;
    Return* end_;
    // Nothing between these two is committed.
    std::byte* values_end_;
    std::byte* returns_begin_;
    std::int64_t marks_ = 0;
};

}  // namespace scheme
