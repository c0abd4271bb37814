// The VM trusts the compiler's code, so this verifies it as a loader of foreign code would.
#include "properties.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "front/compiler.hpp"
#include "front/errors.hpp"

namespace scheme {
namespace {

using Kind = Datum::Kind;

void require(bool holds, const char* property) {
    if (!holds) throw std::logic_error(std::string("violated: ") + property);
}

std::string written(const Datum& datum) {
    std::string text;
    switch (datum.kind) {
    case Kind::boolean: return datum.number.integer != 0 ? "#t" : "#f";
    case Kind::number: return format_number(datum.number, 10);
    case Kind::character: return write_character(static_cast<char32_t>(datum.number.integer));
    case Kind::string: return write_string(datum.text);
    case Kind::symbol: return write_symbol(datum.text);
    case Kind::bytevector:
        for (const char byte : datum.text) {
            text += std::to_string(static_cast<unsigned char>(byte)) + " ";
        }
        return "#u8(" + text + ")";
    case Kind::list:
    case Kind::vector: break;
    }
    for (const Syntax& item : datum.items) text += (text.empty() ? "" : " ") + written(*item);
    if (datum.tail) text += " . " + written(*datum.tail);
    return (datum.kind == Kind::list ? "(" : "#(") + text + ")";
}

bool is_same(Number a, Number b) {
    if (std::isnan(a.real)) return std::isnan(b.real);
    return a.is_exact == b.is_exact && a.integer == b.integer &&
           std::bit_cast<std::uint64_t>(a.real) == std::bit_cast<std::uint64_t>(b.real);
}

bool is_same(const Datum& a, const Datum& b) {
    const auto are_same = [](const Syntax& x, const Syntax& y) {
        return x && y ? is_same(*x, *y) : x == y;
    };
    return a.kind == b.kind && is_same(a.number, b.number) && a.text == b.text &&
           are_same(a.tail, b.tail) &&
           std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), are_same);
}

/// What a slot holds. The VM would take any value for a box, and give any box to the program.
enum class Content { value, box };
using Frame = std::vector<Content>;

/// Follows every path through a function. Jumps only go forwards, so one pass does it.
class Verifier {
public:
    Verifier(const Program& program, const Function& function, Frame captures)
        : program_(program),
          function_(function),
          captures_(std::move(captures)),
          closure_slot_(function.required + (function.has_rest ? 1 : 0)),
          frame_(closure_slot_ + 1) {}

    void run() {
        reach(0);
        while (!pending_.empty()) {
            const std::size_t place = pending_.begin()->first;
            frame_ = std::move(pending_.extract(place).mapped());
            const Instruction& instruction = function_.code[place];
            simulate(instruction);
            if (instruction.op == Op::jump || instruction.op == Op::jump_if_false) {
                reach(place + 1 + instruction.a);
            }
            if (instruction.op != Op::jump && instruction.op != Op::leave) reach(place + 1);
        }
    }

private:
    void reach(std::size_t place) {
        require(place < function_.code.size(), "control stays in the function");
        require(frame_.size() <= function_.frame_size, "the frame is large enough");
        require(pending_.try_emplace(place, frame_).first->second == frame_,
                "paths meet with the same frame");
    }

    Frame take(std::size_t count) {
        require(frame_.size() > closure_slot_ + count, "operands lie above the closure");
        Frame taken(frame_.end() - static_cast<std::ptrdiff_t>(count), frame_.end());
        frame_.resize(frame_.size() - count);
        return taken;
    }

    void take(std::size_t count, Content content) {
        require(take(count) == Frame(count, content), "boxes and values are not confused");
    }

    void compute(std::size_t operands) {
        take(operands, Content::value);
        frame_.push_back(Content::value);
    }

    void simulate(const Instruction& instruction) {
        const auto& [op, a, b] = instruction;
        const std::size_t globals = program_.global_names.size();
        switch (op) {
        case Op::constant: require(a < program_.constant_count, "the constant exists"); break;
        case Op::unspecified:
        case Op::unassigned: break;
        case Op::local: return frame_.push_back(frame_.at(a));
        case Op::captured:
            require(a == closure_slot_, "captures come from the running closure");
            return frame_.push_back(captures_.at(b));
        case Op::global:
        case Op::set_global:
            require(a < globals, "the global exists");
            return compute(op == Op::global ? 0 : 1);
        case Op::box:
            return require(std::exchange(frame_.at(a), Content::box) == Content::value,
                           "a slot is boxed once");
        case Op::unbox:
            require(a < program_.box_names.size(), "the box has a name");
            take(1, Content::box);
            break;
        case Op::set_box: take(1, Content::box); return compute(1);
        case Op::pop:
        case Op::jump_if_false:
        case Op::leave: return take(1, Content::value);
        case Op::slide:
            take(1, Content::value);
            take(a);
            break;
        case Op::jump:
        case Op::halt: return;
        case Op::closure: Verifier(program_, program_.functions.at(a), take(b)).run(); break;
        case Op::call: return compute(a + std::size_t{1});
        default:
            require(a < globals && b < globals && frame_.size() < function_.frame_size,
                    "a call in line has its globals, and room to push one");
            return compute(operand_count(op));
        }
        compute(0);
    }

    const Program& program_;
    const Function& function_;
    Frame captures_;
    std::size_t closure_slot_;
    Frame frame_;
    std::map<std::size_t, Frame> pending_;  // by place in the code
};

}  // namespace

void check_round_trip(const Datum& datum) {
    const std::string text = written(datum);
    Port port(Port::Direction::input, text);
    try {
        const Syntax again = read_datum(port);
        if (again && is_same(datum, *again) && !read_datum(port)) return;
    } catch (const SyntaxError&) {  // reported below, with the text
    }
    throw std::logic_error("this does not read back as what was written: " + text);
}

std::size_t check_source(std::string_view source) {
    Port port(Port::Direction::input, source);
    Compiler compiler;
    compiler.end_prelude();
    for (std::size_t compiled = 0;;) {
        try {
            const Syntax form = read_datum(port);
            if (!form) return compiled;
            check_round_trip(*form);
            Verifier(compiler.program, *compiler.compile(form).function, {}).run();
            ++compiled;
        } catch (const SyntaxError& error) {
            require(error.line >= 1 && error.line <= port.line(), "an error names a real line");
            port.skip_line();  // and go on, as the REPL does
        }
    }
}

}  // namespace scheme
