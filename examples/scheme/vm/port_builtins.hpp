// Builtins for ports. The prelude supplies the default ones.
#pragma once

#include <system_error>

#include "data_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

using Direction = Port::Direction;

/// The result lies outside the heap, and lasts while the handle is in a root.
inline SharedPort& port_of(Value handle) {
    return *as<PortHandle>(checked(handle, Type::port))->port;
}

/// Returns `action(port)`, which must leave the heap alone. A safepoint, so that no collection
/// waits for a file, or for another user of one.
auto use_port(Context& vm, Value handle, auto&& action) {
    SharedPort& port = port_of(handle);
    if (!port.is_file()) return port.use(action);
    const Heap::Blocked blocked(vm.mutator);
    return port.use(action);
}

/// The same for the port in argument `i`, which must be open.
template <Direction D>
auto use_open_port(Context& vm, Arguments args, std::size_t i, auto&& action) {
    struct Unusable {};  // a `WrongValue` would not survive the end of `Blocked`
    try {
        return use_port(vm, args[i], [&](Port& port) {
            if (port.is_input() != (D == Direction::input) || !port.is_open()) throw Unusable();
            return std::invoke(action, port);
        });
    } catch (const Unusable&) {
        expected(D == Direction::input ? "an open input port" : "an open output port", args[i]);
    }
}

Value make_port(Context& vm, auto&&... arguments) {
    return vm.shared.finalization.adopt(vm, std::make_unique<SharedPort>(arguments...));
}

[[noreturn]] inline void file_error(const std::string& action, const std::string& path, int cause) {
    throw Error("cannot " + action + " " + path + ": " + std::generic_category().message(cause),
                Error::Kind::file);
}

template <Direction D>
Value open_file(Context& vm, Arguments args) {
    const std::string path = args.utf8(0);
    int cause = 0;
    const auto open = [&] {
        const Heap::Blocked blocked(vm.mutator);
        std::FILE* opened = std::fopen(path.c_str(), D == Direction::input ? "rb" : "wb");
        cause = errno;
        return opened;
    };
    vm.shared.finalization.run(vm);
    std::FILE* file = open();
    if (file == nullptr && (cause == EMFILE || cause == ENFILE)) {
        vm.shared.finalization.collect(vm);  // unreachable ports may be holding the descriptors
        file = open();
    }
    if (file == nullptr) file_error("open", path, cause);
    return make_port(vm, D, file, path);
}

template <Direction D>
Value open_memory(Context& vm, Arguments args) {
    vm.shared.finalization.run(vm);
    return make_port(vm, D, args.empty() ? "" : byte_view(args.get(0, Type::bytevector)));
}

inline void define_ports(Context& to) {
    to.define("port?", 1, 1, has_type<Type::port>);
    to.define("%input?", 1, 1,
              [](Context&, Arguments args) { return boolean(port_of(args[0]).is_input()); });
    to.define("%open?", 1, 1, [](Context& vm, Arguments args) {
        return boolean(use_port(vm, args[0], std::mem_fn(&Port::is_open)));
    });
    to.define("open-input-file", 1, 1, open_file<Direction::input>);
    to.define("open-output-file", 1, 1, open_file<Direction::output>);
    to.define("open-input-bytevector", 1, 1, open_memory<Direction::input>);
    to.define("open-output-bytevector", 0, 0, open_memory<Direction::output>);
    to.define("get-output-bytevector", 1, 1, [](Context& vm, Arguments args) {
        return vm.make_bytes(Type::bytevector, use_port(vm, args[0], std::mem_fn(&Port::contents)));
    });
    to.define("close-port", 1, 1, [](Context& vm, Arguments args) {
        use_port(vm, args[0], std::mem_fn(&Port::close));
        return unspecified;
    });
    to.define("%standard-ports", 0, 0, [](Context& vm, Arguments) {
        vm.stack.push(make_port(vm, Direction::input, stdin, "stdin"));
        vm.stack.push(make_port(vm, Direction::output, stdout, "stdout"));
        vm.stack.push(make_port(vm, Direction::output, stderr, "stderr"));
        return vm.pop_list(3);
    });
}

template <char32_t (Port::*Read)()>
Value read_character(Context& vm, Arguments args) {
    const char32_t c = use_open_port<Direction::input>(vm, args, 0, Read);
    return c == Port::end ? eof_object : character(c);
}

inline Value byte_or_eof(char32_t byte) {
    return byte == Port::end ? eof_object : fixnum(byte);
}

/// The next datum of the port in argument 0, or null.
inline Syntax read_syntax(Context& vm, Arguments args) {
    try {
        return use_open_port<Direction::input>(vm, args, 0, read_datum);
    } catch (const SyntaxError& error) {
        throw located(error, port_of(args[0]).name());
    }
}

inline void define_input(Context& to) {
    to.define("eof-object", 0, 0, [](Context&, Arguments) { return eof_object; });
    to.define("%read-char", 1, 1, read_character<&Port::read_char>);
    to.define("%peek-char", 1, 1, read_character<&Port::peek_char>);
    to.define("%read-text", 1, 1, read_character<&Port::read_text>);
    to.define("%read-u8", 1, 1, [](Context& vm, Arguments args) {
        return byte_or_eof(use_open_port<Direction::input>(vm, args, 0, &Port::read_byte));
    });
    to.define("%peek-u8", 1, 1, [](Context& vm, Arguments args) {
        const auto peek = [](Port& port) { return port.peek_byte(); };
        return byte_or_eof(use_open_port<Direction::input>(vm, args, 0, peek));
    });
    to.define("%char-ready?", 1, 1, [](Context& vm, Arguments args) {
        return boolean(use_port(vm, args[0], std::mem_fn(&Port::is_ready)));
    });
    to.define("%read", 1, 1, [](Context& vm, Arguments args) {
        const Syntax datum = read_syntax(vm, args);
        return datum ? vm.make_datum(*datum) : eof_object;
    });
    // A procedure that evaluates the next form, or #f if there is none.
    to.define("%compile-next", 1, 1, [](Context& vm, Arguments args) {
        const Syntax form = read_syntax(vm, args);
        return form ? vm.compile(form, port_of(args[0]).name()) : false_value;
    });
}

/// To the port in argument 1.
inline Value write_bytes(Context& vm, Arguments args, const std::string& bytes) {
    use_open_port<Direction::output>(vm, args, 1, [&](Port& port) { port.write(bytes); });
    return unspecified;
}

template <Printer::Style S>
Value print(Context& vm, Arguments args) {
    return write_bytes(vm, args, Printer::print(vm, args[0], S));
}

inline void define_output(Context& to) {
    to.define("%display", 2, 2, print<Printer::Style::display>);
    to.define("%write", 2, 2, print<Printer::Style::write>);
    to.define("%write-shared", 2, 2, print<Printer::Style::write_shared>);
    to.define("%write-bytevector", 2, 2, [](Context& vm, Arguments args) {
        return write_bytes(vm, args, std::string(byte_view(args.get(0, Type::bytevector))));
    });
    to.define("%flush-output-port", 1, 1, [](Context& vm, Arguments args) {
        use_open_port<Direction::output>(vm, args, 0, &Port::flush);
        return unspecified;
    });
}

inline void define_port_builtins(Context& to) {
    define_ports(to);
    define_input(to);
    define_output(to);
}

}  // namespace scheme::COLLECTOR_NAMESPACE
