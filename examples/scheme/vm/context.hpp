// All that a builtin procedure can reach, and the table in which each is defined.
#pragma once

#include "arguments.hpp"
#include "finalization.hpp"
#include "front/compiler.hpp"
#include "options.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

struct Context;

struct Builtin {
    using Body = Value (*)(Context&, Arguments);

    std::string name;
    std::size_t least, most;  // arguments
    Body body;
};

inline constexpr std::size_t many = SIZE_MAX;

/// Thrown to end the program.
struct Exit {
    int status;
};

struct Context : Runtime {
    Context(Heap& its_heap, const Options& its_options)
        : Runtime(its_heap, its_options.stack_bytes), heap(its_heap), options(its_options) {}

    [[gnu::noinline]] void define(std::string_view name, std::size_t least, std::size_t most,
                                  Builtin::Body body) {
        builtins.push_back({std::string(name), least, most, body});
        const std::uint32_t index = compiler.global(builtins.back().name);
        link(compiler.program);
        globals[index] = immediate(Immediate::builtin, builtins.size() - 1);
    }

    /// The next datum, or null. With `compiled`, also compiles it. A syntax error names its place.
    Syntax read(Port& port, const Function** compiled = nullptr) {
        try {
            Syntax datum = read_datum(port);
            if (datum && compiled != nullptr) *compiled = &compiler.compile(datum);
            return datum;
        } catch (const SyntaxError& error) {
            throw Error(port.name() + ":" + std::to_string(error.line) + ": " + error.what(),
                        Error::Kind::read);
        }
    }

    /// A procedure that evaluates the next form, or `#f` if there is none.
    Value compile_next(Port& port) {
        const Function* function = nullptr;
        if (!read(port, &function)) return false_value;
        link(compiler.program);
        return make_closure(*function, {});
    }

    /// The number of pairs in a proper list, and nothing for any other value.
    [[nodiscard]] std::optional<std::size_t> list_length(Value list) const {
        std::size_t length = 0;
        for (Value behind = list; is_pair(list);) {
            list = cdr(list);
            if (++length % 2 == 0) behind = cdr(behind);
            if (list == behind) return std::nullopt;
        }
        return list == empty_list ? std::optional(length) : std::nullopt;
    }

    /// Pushes the elements of a proper list, and returns how many there are.
    std::size_t push_elements(Value list) {
        const auto length = list_length(list);
        if (!length) expected("a list", list);
        for (; is_pair(list); list = cdr(list)) stack.push(car(list));
        return *length;
    }

    Heap& heap;
    const Options& options;
    Compiler compiler;
    Finalization finalization{*this};
    std::vector<Builtin> builtins;
};

}  // namespace scheme::COLLECTOR_NAMESPACE
