// Builtins for files, the clock and the process.
#pragma once

#include <chrono>

#include "front/system.hpp"
#include "port_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

template <class Strings>
Value list_of_strings(Context& vm, const Strings& strings) {
    for (const auto& string : strings) vm.stack.push(vm.make_string(string));
    return vm.pop_list(strings.size());
}

inline void define_system_builtins(Context& to) {
    to.define("file-exists?", 1, 1,
              [](Context&, Arguments args) { return boolean(file_exists(args.utf8(0).c_str())); });
    to.define("delete-file", 1, 1, [](Context&, Arguments args) {
        const std::string path = args.utf8(0);
        if (delete_file(path.c_str())) return unspecified;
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
    to.define("command-line", 0, 0, [](Context& vm, Arguments) {
        return list_of_strings(vm, vm.shared.options.command_line);
    });
    to.define("%environment", 0, 0,
              [](Context& vm, Arguments) { return list_of_strings(vm, environment()); });
    to.define("%exit", 1, 1, [](Context& vm, Arguments args) -> Value {
        vm.shared.threads.stop(static_cast<int>(checked_index(args[0], 0, 256)));
        throw Stop();
    });
}

}  // namespace scheme::COLLECTOR_NAMESPACE
