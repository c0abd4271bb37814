// What the compiler gives the VM. It holds no value of the heap, only indices of them.
#pragma once

#include <deque>

#include "datum.hpp"

namespace scheme {

/// A frame holds the arguments, then the running closure, then local variables and operands.
enum class Op : std::uint8_t {
    constant,     ///< pushes constant `a`
    unspecified,  ///< pushes the value of a form that has none
    unassigned,   ///< pushes the content of a variable that is not yet defined
    local,        ///< pushes slot `a` of the frame
    captured,     ///< pushes value `b` of the closure in slot `a`
    global,       ///< pushes global `a`
    set_global,   ///< moves the top to global `a`, which must be defined unless `b`
    box,          ///< puts slot `a` into a box, which closures can share
    unbox,        ///< replaces the box on top, whose name is `a`, by its content
    set_box,      ///< pops a box, and moves the top into it
    pop,
    slide,          ///< drops `a` values from under the top
    jump,           ///< skips `a` instructions
    jump_if_false,  ///< the same, after popping a condition
    closure,        ///< makes one of function `a` from `b` values
    call,           ///< calls the top on `a` arguments; before `leave` it is a tail call
    leave,          ///< returns the top
    halt,
    // Calls of global `a`, done in line for as long as it equals the original, global `b`.
    car,
    cdr,
    is_null,
    is_pair,
    is_false,
    cons,
    is_eq,
    add,
    subtract,
    equal,
    less,
    greater,
    vector_ref
};

constexpr std::uint32_t operand_count(Op in_line) {
    return in_line < Op::cons ? 1 : 2;
}

struct Instruction {
    Op op;
    std::uint32_t a = 0;
    std::uint32_t b = 0;
};

struct Function {
    std::string name;
    std::size_t required = 0;
    bool has_rest = false;
    std::size_t frame_size = 0;
    std::vector<Instruction> code;

    [[nodiscard]] bool accepts(std::size_t count) const {
        return count == required || (has_rest && count > required);
    }
};

struct Program {
    std::deque<Function> functions;  // closures point at them, so they must not move
    std::vector<std::string> global_names;
    std::vector<std::string> box_names;
    std::size_t constant_count = 0;
};

struct CompiledForm {
    const Function* function = nullptr;  ///< of no arguments
    std::size_t first_constant = 0;
    Forms constants;  ///< the VM must make values of them before it runs the function
};

}  // namespace scheme
