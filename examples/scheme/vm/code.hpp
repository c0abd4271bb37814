// The compiled program, which all threads share: its functions, globals and constants.
#pragma once

#include <atomic>
#include <mutex>

#include "front/compiler.hpp"
#include "runtime.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

/// The tables never move, so a machine keeps its own copy of their addresses. It needs no lock:
/// code names only entries that were there before it was published.
struct Tables {
    [[nodiscard]] Value global(std::size_t index) const {
        return std::atomic_ref(globals[index]).load(std::memory_order_acquire);
    }
    /// It publishes the object, as a store into the heap would.
    void set_global(std::size_t index, Value value) const {
        std::atomic_ref(globals[index]).store(value, std::memory_order_release);
    }
    /// Whether a global still holds the builtin `original`, which never changes.
    [[nodiscard]] bool is_original(std::size_t index, std::size_t original) const {
        return std::atomic_ref(globals[index]).load(std::memory_order_relaxed) == globals[original];
    }

    Value* globals;
    const Value* constants;
    const Function* const* functions;
};

/// Its lock is never held at a safepoint.
class Code {
public:
    explicit Code(Heap::Mutator& mutator)
        : global_roots_(mutator, [this](Heap::RootVisitor& visit) { visit(globals_.elements()); }),
          constant_roots_(mutator,
                          [this](Heap::RootVisitor& visit) { visit(constants_.elements()); }) {}

    [[nodiscard]] Tables tables() const {
        return {globals_.data(), constants_.data(), functions_.data()};
    }

    /// A procedure that evaluates `form`. A safepoint. Throws `SyntaxError`.
    Value compile(Runtime& vm, const Syntax& form) {
        std::unique_lock lock(mutex_);
        const CompiledForm compiled = compiler_.compile(form);
        link(vm.mutator);
        lock.unlock();
        std::size_t index = compiled.first_constant;
        for (const Syntax& datum : compiled.constants) {
            const Value value = vm.make_datum(*datum);
            const std::lock_guard relock(mutex_);
            constant_roots_.will_change(vm.mutator);
            constants_.elements()[index++] = value;
        }
        return vm.make_closure(*compiled.function, {});
    }

    /// The index of the global that `name` means in the prelude.
    std::size_t original(std::string_view name) {
        const std::lock_guard lock(mutex_);
        const std::size_t index = compiler_.original(name);
        add_globals();
        return index;
    }

    Value original_value(std::string_view name) { return tables().global(original(name)); }

    /// Gives the program its own copy of each global.
    void end_prelude() {
        const std::lock_guard lock(mutex_);
        compiler_.end_prelude();
        for (const Value value : globals_.elements()) globals_.push_back(value);
    }

    [[nodiscard]] std::string global_name(std::size_t index) const {
        const std::lock_guard lock(mutex_);
        return compiler_.program.global_names[index];
    }
    [[nodiscard]] std::string box_name(std::size_t index) const {
        const std::lock_guard lock(mutex_);
        return compiler_.program.box_names[index];
    }

private:
    void add_globals() {
        while (globals_.size() < compiler_.program.global_names.size()) {
            globals_.push_back(unassigned);
        }
    }

    void link(Heap::Mutator& mutator) {
        const Program& program = compiler_.program;
        add_globals();
        while (functions_.size() < program.functions.size()) {
            functions_.push_back(&program.functions[functions_.size()]);
        }
        constant_roots_.will_change(mutator);
        while (constants_.size() < program.constant_count) constants_.push_back(unassigned);
    }

    StableArray<Value> globals_{1 << 22, "globals"};
    StableArray<Value> constants_{1 << 25, "constants"};
    StableArray<const Function*> functions_{1 << 24, "functions"};
    mutable std::mutex mutex_;
    Compiler compiler_;

    // Globals change all the time, so they are scanned in a pause.
    Heap::RootSource global_roots_;
    // Constants change only when code is loaded, so they are scanned while the program runs.
    Heap::StableRootSource constant_roots_;
};

}  // namespace scheme::COLLECTOR_NAMESPACE
