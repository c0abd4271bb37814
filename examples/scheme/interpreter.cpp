// Runs a program on one collector. This is the only file that is compiled once for each.
#include "vm/repl.hpp"
#include "vm/sequence_builtins.hpp"
#include "vm/system_builtins.hpp"
#include "vm/thread_builtins.hpp"
#include "vm/weak_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {
namespace {

void load_prelude(Context& vm) {
    vm.define("apply", 2, many, nullptr);  // the machine does it, to make a tail call
    define_data_builtins(vm);
    define_port_builtins(vm);
    define_sequence_builtins(vm);
    define_system_builtins(vm);
    define_thread_builtins(vm);
    define_weak_builtins(vm);
    Port source(Port::Direction::input, prelude());
    while (const Syntax form = read_datum(source)) Machine(vm).run(vm.compile(form, "prelude"));
    vm.shared.code.end_prelude();
}

int run_program(Heap& heap, const Options& options) {
    Shared shared(heap, Heap::Mutator(heap, "main"), options);
    Context vm(shared, Stack::map(options.stack_bytes), "main");
    shared.run_until_stopped([&] {
        load_prelude(vm);
        if (options.command_line.empty()) return Repl(vm).run();
        Machine(vm).run("%main");
    });
    const int status = [&] {
        const Heap::Blocked blocked(vm.mutator);
        return shared.threads.stop_and_join();
    }();
    write_snapshot(vm.mutator, options);
    shared.finalization.flush_ports();
    return status;
}

Outcome run(const Options& options) {
    Heap heap({.max_bytes = options.heap_bytes, .stress = options.stress});
    start_trace(heap, options);
    int status = 1;
    try {
        status = run_program(heap, options);
    } catch (const std::exception& error) {
        print_error(error.what());
    }
    write_trace(heap, options);
    return {status, heap.stats()};
}

const bool offered = ::COLLECTOR_NAMESPACE::offer<Model, Interpreter>(&run);

}  // namespace
}  // namespace scheme::COLLECTOR_NAMESPACE
