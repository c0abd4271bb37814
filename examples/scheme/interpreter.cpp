// Runs a program on one collector. This is the only file that is compiled once for each.
#include "vm/machine.hpp"
#include "vm/sequence_builtins.hpp"
#include "vm/system_builtins.hpp"
#include "vm/weak_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {
namespace {

void load_prelude(Context& vm, Machine& machine) {
    Port source(Direction::input, prelude());
    for (Value form = vm.compile_next(source); form != false_value;
         form = vm.compile_next(source)) {
        machine.run(form);
    }
    vm.compiler.end_prelude();
    const std::vector<Value> originals = vm.globals;
    vm.globals.insert(vm.globals.end(), originals.begin(), originals.end());
}

int run_program(Heap& heap, const Options& options) {
    Context vm(heap, options);
    Machine machine(vm);
    define_data_builtins(vm);
    define_sequence_builtins(vm);
    define_system_builtins(vm);
    define_weak_builtins(vm);
    int status = 0;
    try {
        load_prelude(vm, machine);
        machine.run(vm.globals[vm.compiler.original("%main")]);
    } catch (const Exit& exit) {
        status = exit.status;
    } catch (const std::exception&) {
        write_snapshot(vm.mutator, options);
        throw;
    }
    write_snapshot(vm.mutator, options);
    vm.finalization.flush_ports();
    return status;
}

Outcome run(const Options& options) {
    Heap heap({.max_bytes = options.heap_bytes, .stress = options.stress});
    start_trace(heap, options);
    int status = 1;
    try {
        status = run_program(heap, options);
    } catch (const std::exception& error) {  // a full heap or stack, which no handler could run in
        std::fflush(stdout);
        std::fprintf(stderr, "error: %s\n", error.what());
    }
    write_trace(heap, options);
    return {status, heap.stats()};
}

const bool offered = ::COLLECTOR_NAMESPACE::offer<Model, Interpreter>(&run);

}  // namespace
}  // namespace scheme::COLLECTOR_NAMESPACE
