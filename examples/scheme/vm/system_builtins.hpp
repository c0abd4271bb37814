// Builtins for ports, files, the clock and the process. The prelude supplies default ports.
#pragma once

#include <unistd.h>

#include <chrono>
#include <system_error>

#include "data_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

using Direction = Port::Direction;

inline Port& any_port(Context& vm, Value handle) {
    return vm.finalization.port_of(checked(handle, Type::port));
}

inline Port& output_port(Context& vm, Value handle) {
    Port& port = any_port(vm, handle);
    if (port.is_input() || !port.is_open()) expected("an open output port", handle);
    return port;
}

/// A safepoint. The result lies outside the heap, and lasts while the handle is in a root.
inline Port& input_port(Context& vm, Value handle) {
    Port& port = any_port(vm, handle);
    if (!port.is_input() || !port.is_open()) expected("an open input port", handle);
    if (port.may_wait()) {
        const Heap::Blocked blocked(vm.mutator);  // a collection need not wait for the input too
        port.peek_byte();
    }
    return port;
}

[[noreturn]] inline void file_error(const std::string& action, const std::string& path, int cause) {
    throw Error("cannot " + action + " " + path + ": " + std::generic_category().message(cause),
                Error::Kind::file);
}

template <Direction D>
Value open_file(Context& vm, Arguments args) {
    const std::string path = args.utf8(0);
    const auto open = [&] { return std::fopen(path.c_str(), D == Direction::input ? "rb" : "wb"); };
    vm.finalization.run();
    std::FILE* file = open();
    if (file == nullptr && (errno == EMFILE || errno == ENFILE)) {
        vm.finalization.collect();  // unreachable ports may be holding the descriptors
        file = open();
    }
    if (file == nullptr) file_error("open", path, errno);
    return vm.finalization.adopt(std::make_unique<Port>(D, file, path));
}

template <Direction D>
Value open_memory(Context& vm, Arguments args) {
    vm.finalization.run();
    const std::string_view contents = args.empty() ? "" : byte_view(args.get(0, Type::bytevector));
    return vm.finalization.adopt(std::make_unique<Port>(D, contents));
}

inline void define_ports(Context& to) {
    to.define("port?", 1, 1, has_type<Type::port>);
    to.define("%input?", 1, 1, [](Context& vm, Arguments args) {
        return boolean(any_port(vm, args[0]).is_input());
    });
    to.define("%open?", 1, 1,
              [](Context& vm, Arguments args) { return boolean(any_port(vm, args[0]).is_open()); });
    to.define("open-input-file", 1, 1, open_file<Direction::input>);
    to.define("open-output-file", 1, 1, open_file<Direction::output>);
    to.define("open-input-bytevector", 1, 1, open_memory<Direction::input>);
    to.define("open-output-bytevector", 0, 0, open_memory<Direction::output>);
    to.define("get-output-bytevector", 1, 1, [](Context& vm, Arguments args) {
        return vm.make_bytes(Type::bytevector, any_port(vm, args[0]).contents());
    });
    to.define("close-port", 1, 1, [](Context& vm, Arguments args) {
        any_port(vm, args[0]).close();
        return unspecified;
    });
    to.define("%standard-ports", 0, 0, [](Context& vm, Arguments) {
        vm.stack.push(
            vm.finalization.adopt(std::make_unique<Port>(Direction::input, stdin, "stdin")));
        vm.stack.push(
            vm.finalization.adopt(std::make_unique<Port>(Direction::output, stdout, "stdout")));
        vm.stack.push(
            vm.finalization.adopt(std::make_unique<Port>(Direction::output, stderr, "stderr")));
        return vm.pop_list(3);
    });
}

template <char32_t (Port::*Read)()>
Value read_character(Context& vm, Arguments args) {
    const char32_t c = (input_port(vm, args[0]).*Read)();
    return c == Port::end ? eof_object : character(c);
}

inline Value byte_or_eof(char32_t byte) {
    return byte == Port::end ? eof_object : fixnum(byte);
}

inline void define_input(Context& to) {
    to.define("eof-object", 0, 0, [](Context&, Arguments) { return eof_object; });
    to.define("%read-char", 1, 1, read_character<&Port::read_char>);
    to.define("%peek-char", 1, 1, read_character<&Port::peek_char>);
    to.define("%read-text", 1, 1, read_character<&Port::read_text>);
    to.define("%read-u8", 1, 1, [](Context& vm, Arguments args) {
        return byte_or_eof(input_port(vm, args[0]).read_byte());
    });
    to.define("%peek-u8", 1, 1, [](Context& vm, Arguments args) {
        return byte_or_eof(input_port(vm, args[0]).peek_byte());
    });
    to.define("%char-ready?", 1, 1, [](Context& vm, Arguments args) {
        return boolean(any_port(vm, args[0]).is_ready());
    });
    to.define("%read", 1, 1, [](Context& vm, Arguments args) {
        const Syntax datum = vm.read(input_port(vm, args[0]));
        return datum ? vm.make_datum(*datum) : eof_object;
    });
    to.define("%compile-next", 1, 1,
              [](Context& vm, Arguments args) { return vm.compile_next(input_port(vm, args[0])); });
}

template <Printer::Style S>
Value print(Context& vm, Arguments args) {
    output_port(vm, args[1]).write(Printer::print(vm, args[0], S));
    return unspecified;
}

inline void define_output(Context& to) {
    to.define("%display", 2, 2, print<Printer::Style::display>);
    to.define("%write", 2, 2, print<Printer::Style::write>);
    to.define("%write-shared", 2, 2, print<Printer::Style::write_shared>);
    to.define("%write-bytevector", 2, 2, [](Context& vm, Arguments args) {
        output_port(vm, args[1]).write(byte_view(args.get(0, Type::bytevector)));
        return unspecified;
    });
    to.define("%flush-output-port", 1, 1, [](Context& vm, Arguments args) {
        output_port(vm, args[0]).flush();
        return unspecified;
    });
}

template <class Strings>
Value list_of_strings(Context& vm, const Strings& strings) {
    for (const auto& string : strings) vm.stack.push(vm.make_string(string));
    return vm.pop_list(strings.size());
}

inline void define_system_builtins(Context& to) {
    define_ports(to);
    define_input(to);
    define_output(to);
    to.define("file-exists?", 1, 1, [](Context&, Arguments args) {
        return boolean(access(args.utf8(0).c_str(), F_OK) == 0);
    });
    to.define("delete-file", 1, 1, [](Context&, Arguments args) {
        const std::string path = args.utf8(0);
        if (unlink(path.c_str()) == 0) return unspecified;
        const int cause = errno;
        file_error("delete", path, cause);
    });
    to.define("current-second", 0, 0, [](Context& vm, Arguments) {
        const auto now = std::chrono::system_clock::now().time_since_epoch();
        return vm.make_number(inexact(std::chrono::duration<double>(now).count()));
    });
    to.define("current-jiffy", 0, 0, [](Context&, Arguments) {
        return fixnum(std::chrono::steady_clock::now().time_since_epoch() /
                      std::chrono::microseconds(1));
    });
    to.define("command-line", 0, 0,
              [](Context& vm, Arguments) { return list_of_strings(vm, vm.options.command_line); });
    to.define("%environment", 0, 0, [](Context& vm, Arguments) {
        std::size_t count = 0;
        while (environ[count] != nullptr) ++count;
        return list_of_strings(vm, std::span(environ, count));
    });
    to.define("%exit", 1, 1, [](Context&, Arguments args) -> Value {
        throw Exit{static_cast<int>(checked_index(args[0], 0, 256))};
    });
}

}  // namespace scheme::COLLECTOR_NAMESPACE
