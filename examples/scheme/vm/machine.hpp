// The bytecode interpreter. Between instructions, every value that it needs is on the stack.
#pragma once

#include "context.hpp"
#include "graphs.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

class Machine {
public:
    explicit Machine(Context& vm)
        : vm_(vm), stack_(vm.stack), shared_(vm.shared), tables_(vm.shared.code.tables()) {}

    /// Calls a procedure on the top `count` values of the stack. An `Error` is raised in the
    /// program, through `%fail`.
    void run(Value procedure, std::size_t count = 0) {
        stack_.push(procedure);
        for (;; count = 2) {
            try {
                return interpret(count);
            } catch (const Error& error) {
                const std::size_t fail = shared_.code.original("%fail");
                if (tables_.global(fail) == unassigned) throw;
                stack_.push(fixnum(static_cast<int>(error.kind)));
                stack_.push(vm_.make_string(error.what()));
                stack_.push(tables_.global(fail));
            }
        }
    }

    /// The same for a procedure of the prelude.
    void run(std::string_view name, std::size_t count = 0) {
        run(shared_.code.original_value(name), count);
    }

private:
    using Next = const Instruction*;

    [[gnu::noinline]] void interpret(std::size_t argument_count) {
        static constexpr Instruction halt{Op::halt};
        for (Next next = call_value(stack_.pop(), argument_count, &halt);;) {
            next = push_operands(next);
            const auto& [op, a, b] = *next++;
            switch (op) {
            case Op::local:
            case Op::captured:
            case Op::constant:
            case Op::unbox: break;  // done above
            case Op::unspecified: push(unspecified); break;
            case Op::unassigned: push(unassigned); break;
            case Op::global: push(global(a)); break;
            case Op::set_global: set_global(a, b != 0); break;
            case Op::box: stack_.frame[a] = vm_.make_from(Type::box, {stack_.frame + a, 1}); break;
            case Op::set_box: set_box(); break;
            case Op::pop: stack_.pop(); break;
            case Op::slide: replace(a + 1, top()); break;
            case Op::jump: next += a; break;
            case Op::jump_if_false: next += stack_.pop() == false_value ? a : 0; break;
            case Op::closure:
                replace(b, vm_.make_closure(*tables_.functions[a], stack_.last(b)));
                break;
            case Op::call: next = call(a, next); break;
            case Op::leave: next = leave(); break;
            case Op::halt: stack_.pop(); return;
            case Op::car: next = call_global<Op::car>(a, b, next); break;
            case Op::cdr: next = call_global<Op::cdr>(a, b, next); break;
            case Op::is_null: next = call_global<Op::is_null>(a, b, next); break;
            case Op::is_pair: next = call_global<Op::is_pair>(a, b, next); break;
            case Op::is_false: next = call_global<Op::is_false>(a, b, next); break;
            case Op::cons: next = call_global<Op::cons>(a, b, next); break;
            case Op::is_eq: next = call_global<Op::is_eq>(a, b, next); break;
            case Op::add: next = call_global<Op::add>(a, b, next); break;
            case Op::subtract: next = call_global<Op::subtract>(a, b, next); break;
            case Op::equal: next = call_global<Op::equal>(a, b, next); break;
            case Op::less: next = call_global<Op::less>(a, b, next); break;
            case Op::greater: next = call_global<Op::greater>(a, b, next); break;
            case Op::vector_ref: next = call_global<Op::vector_ref>(a, b, next); break;
            }
        }
    }

    /// These are half of all instructions, and plain branches are predicted better than the switch.
    [[gnu::always_inline]] Next push_operands(Next next) {
        for (;; ++next) {
            if (next->op == Op::local) {
                push(stack_.frame[next->a]);
            } else if (next->op == Op::captured) {
                push(vm_.mutator.load(captures_of(stack_.frame[next->a])[next->b]));
            } else if (next->op == Op::unbox) {
                unbox(next->a);
            } else if (next->op == Op::constant) {
                push(tables_.constants[next->a]);
            } else {
                return next;
            }
        }
    }

    template <Op Operation>
    [[gnu::always_inline]] Next call_global(std::uint32_t index, std::uint32_t original,
                                            Next next) {
        if (tables_.is_original(index, original) && in_line(Operation)) [[likely]]
            return next;
        return call_value(tables_.global(index), operand_count(Operation), next);
    }

    [[gnu::noinline]] Next call_value(Value procedure, std::size_t count, Next next) {
        push(procedure);
        return call(count, next);
    }

    /// Does the common case of a common builtin, or returns false.
    [[gnu::always_inline]] bool in_line(Op op) {
        const Value last = top();
        switch (op) {
        case Op::car: return is_pair(last) && replace(1, vm_.car(last));
        case Op::cdr: return is_pair(last) && replace(1, vm_.cdr(last));
        case Op::is_null: return replace(1, boolean(last == empty_list));
        case Op::is_pair: return replace(1, boolean(is_pair(last)));
        case Op::is_false: return replace(1, boolean(last == false_value));
        case Op::cons: vm_.cons(); return true;
        case Op::is_eq: return replace(2, boolean(stack_.top[-2] == last));
        default: return is_fixnum(last) && in_line(op, stack_.top[-2], integer_of(last));
        }
    }

    [[gnu::always_inline]] bool in_line(Op op, Value first, std::int64_t y) {
        if (op == Op::vector_ref) {
            const auto index = static_cast<std::size_t>(y);
            return is(first, Type::vector) && index < length_of(first) &&
                   replace(2, vm_.slot(first, index));
        }
        if (!is_fixnum(first)) return false;
        const std::int64_t x = integer_of(first);
        switch (op) {
        case Op::add: return fits_fixnum(x + y) && replace(2, fixnum(x + y));
        case Op::subtract: return fits_fixnum(x - y) && replace(2, fixnum(x - y));
        case Op::equal: return replace(2, boolean(x == y));
        case Op::less: return replace(2, boolean(x < y));
        default: return replace(2, boolean(x > y));
        }
    }

    /// Calls the top of the stack on the `count` values under it.
    [[gnu::always_inline]] Next call(std::size_t count, Next next) {
        while (!is(top(), Type::closure)) {
            const Builtin& builtin = pop_builtin(count);
            if (builtin.body != nullptr) {
                replace(count, call_builtin(builtin, count));
                return next;
            }
            count = spread(count);
        }
        const Function& function = *as<Closure>(top())->function;
        if (count != function.required || function.has_rest) count = gather_rest(function, count);
        Value* const arguments = stack_.top - count - 1;
        if (next->op == Op::leave) {
            for (std::size_t i = 0; i <= count; ++i) stack_.frame[i] = arguments[i];
            stack_.top = stack_.frame + count + 1;
        } else {
            *--stack_.returns = {next, stack_.frame, 0};
            stack_.frame = arguments;
        }
        stack_.reserve(function.frame_size);
        poll();
        return function.code.data();
    }

    /// Every loop is a call, so none can keep the collector waiting, or outlast the program.
    [[gnu::always_inline]] void poll() {
        vm_.mutator.poll();
        shared_.threads.check_stop();
    }

    Next leave() {
        *stack_.frame = top();
        stack_.top = stack_.frame + 1;
        const Stack::Return& caller = *stack_.returns++;
        stack_.frame = caller.frame;
        return caller.next;
    }

    [[gnu::always_inline]] const Builtin& pop_builtin(std::size_t count) {
        if (!is(top(), Immediate::builtin)) not_a_procedure();
        const Builtin& builtin = shared_.builtins[payload_of(stack_.pop())];
        if (count < builtin.least || count > builtin.most) {
            wrong_count(builtin.name, builtin.least, builtin.most, count);
        }
        return builtin;
    }

    Value call_builtin(const Builtin& builtin, std::size_t count) {
        try {
            return builtin.body(vm_, Arguments(stack_.last(count)));
        } catch (const WrongValue& wrong) {
            fail(builtin.name, wrong);
        } catch (const Error& error) {
            if (error.kind != Error::Kind::general) throw;
            throw Error(public_name(builtin.name) + ": " + error.what());
        }
    }

    /// Turns the arguments of `apply` into the call that they describe.
    std::size_t spread(std::size_t count) {
        Value* const first = stack_.top - count;
        std::size_t spread_count = count - 2;
        try {
            spread_count += vm_.push_elements(stack_.pop());
        } catch (const WrongValue& wrong) {
            fail("apply", wrong);
        }
        std::rotate(first, first + 1, stack_.top);
        poll();  // `apply` can loop by applying itself
        return spread_count;
    }

    std::size_t gather_rest(const Function& function, std::size_t count) {
        if (!function.accepts(count)) {
            wrong_count(function.name, function.required,
                        function.has_rest ? many : function.required, count);
        }
        const Heap::Root closure(vm_.mutator, stack_.pop());
        stack_.push(vm_.pop_list(count - function.required));
        stack_.push(closure.get());
        return function.required + 1;
    }

    [[nodiscard, gnu::always_inline]] Value global(std::uint32_t index) const {
        const Value value = tables_.global(index);
        if (value == unassigned) fail("unbound variable: ", &Code::global_name, index);
        return value;
    }

    void set_global(std::uint32_t index, bool is_definition) {
        if (!is_definition && tables_.global(index) == unassigned) {
            fail("set! of an unbound variable: ", &Code::global_name, index);
        }
        tables_.set_global(index, std::exchange(top(), unspecified));
    }

    [[gnu::always_inline]] void unbox(std::uint32_t name) {
        top() = vm_.slot(top(), 0);
        if (top() == unassigned) {
            fail("variable used before its definition: ", &Code::box_name, name);
        }
    }

    void set_box() {
        const Value box = stack_.pop();
        vm_.mutator.store(slots_of(box)[0], std::exchange(top(), unspecified));
    }

    [[nodiscard]] Value& top() const { return stack_.top[-1]; }
    void push(Value value) { stack_.push_reserved(value); }

    /// Puts `value` in the place of the top `count` values. Always true, to end a chain of checks.
    bool replace(std::size_t count, Value value) {
        stack_.top -= count;
        push(value);
        return true;
    }

    static std::string public_name(const std::string& name) {
        return name.substr(name.starts_with('%') ? 1 : 0);
    }

    [[noreturn, gnu::noinline]] void fail(const char* problem,
                                          std::string (Code::*name_of)(std::size_t) const,
                                          std::size_t index) const {
        throw Error(problem + (shared_.code.*name_of)(index));
    }

    [[noreturn]] void fail(const std::string& who, const WrongValue& wrong) const {
        throw Error(public_name(who) + ": expected " + wrong.expected + ", got " +
                    Printer::print(vm_, wrong.value, Printer::Style::write, 200));
    }

    [[noreturn]] void not_a_procedure() const { fail("call", {"a procedure", top()}); }

    [[noreturn]] static void wrong_count(const std::string& name, std::size_t least,
                                         std::size_t most, std::size_t count) {
        std::string wanted = std::to_string(least);
        if (most != least) wanted += most == many ? " or more" : " to " + std::to_string(most);
        throw Error(name + ": wrong number of arguments: expected " + wanted + ", got " +
                    std::to_string(count));
    }

    Context& vm_;
    Stack& stack_;
    Shared& shared_;
    Tables tables_;
};

}  // namespace scheme::COLLECTOR_NAMESPACE
