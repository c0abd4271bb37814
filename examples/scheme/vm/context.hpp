// All that a builtin procedure can reach, and the table in which each is defined.
#pragma once

#include "arguments.hpp"
#include "code.hpp"
#include "finalization.hpp"
#include "options.hpp"
#include "threads.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

struct Context;

struct Builtin {
    using Body = Value (*)(Context&, Arguments);

    std::string name;
    std::size_t least, most;  // arguments
    Body body;
};

inline constexpr std::size_t many = SIZE_MAX;

inline void print_error(const char* message) {
    std::fflush(stdout);
    std::fprintf(stderr, "error: %s\n", message);
}

inline Error located(const SyntaxError& error, const std::string& source) {
    return Error(source + ":" + std::to_string(error.line) + ": " + error.what(),
                 Error::Kind::read);
}

/// What all the threads of a program have in common.
struct Shared {
    /// `founder` only registers the root sources, and may then be detached.
    Shared(Heap& its_heap, Heap::Mutator&& founder, const Options& its_options)
        : symbols(founder), code(founder), heap(its_heap), options(its_options) {}

    /// Any failure that reaches here ends the program.
    void run_until_stopped(auto&& body) {
        try {
            body();
        } catch (const Stop&) {  // whoever stopped the program has set its status
        } catch (const std::exception& error) {
            print_error(error.what());
            threads.stop(1);
        }
    }

    Symbols symbols;
    Code code;
    Heap& heap;
    const Options& options;
    Finalization finalization;
    std::vector<Builtin> builtins;  ///< complete before a second thread starts
    std::mutex weak_tables_mutex;
    Threads threads;  ///< last, so that they have ended before the rest is destroyed
};

/// What belongs to one thread.
struct Context : Runtime {
    Context(Shared& its_shared, Mapping stack_memory, const char* name)
        : Runtime(its_shared.heap, its_shared.symbols, std::move(stack_memory), name),
          shared(its_shared) {}

    [[gnu::noinline]] void define(std::string_view name, std::size_t least, std::size_t most,
                                  Builtin::Body body) {
        shared.code.tables().set_global(shared.code.original(name),
                                        immediate(Immediate::builtin, shared.builtins.size()));
        shared.builtins.push_back({std::string(name), least, most, body});
    }

    /// A procedure that evaluates `form`, which was read from `source`.
    Value compile(const Syntax& form, const std::string& source) {
        try {
            return shared.code.compile(*this, form);
        } catch (const SyntaxError& error) {
            throw located(error, source);
        }
    }

    /// Calls `visit` on each pair, and returns their number if the list is proper. It reads each
    /// cdr once, because another thread may be changing it; cycles are found by Brent's method.
    std::optional<std::size_t> walk_list(Value list, auto&& visit) const {
        std::size_t length = 0;
        for (Value milestone = list; is_pair(list);) {
            visit(list);
            list = cdr(list);
            if (list == milestone) return std::nullopt;
            if (std::has_single_bit(++length)) milestone = list;
        }
        return list == empty_list ? std::optional(length) : std::nullopt;
    }

    /// The number of pairs in a proper list, and nothing for any other value.
    [[nodiscard]] std::optional<std::size_t> list_length(Value list) const {
        return walk_list(list, [](Value /*pair*/) {});
    }

    /// Pushes the elements of a proper list, and returns how many there are.
    std::size_t push_elements(Value list) {
        const auto length = walk_list(list, [this](Value pair) { stack.push(car(pair)); });
        if (!length) expected("a list", list);
        return *length;
    }

    Shared& shared;
};

}  // namespace scheme::COLLECTOR_NAMESPACE
