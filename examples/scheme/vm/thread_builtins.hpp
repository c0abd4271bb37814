// The builtins on which prelude/threads.scm builds SRFI 18.
#pragma once

#include "data_builtins.hpp"
#include "machine.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

/// A full heap or stack ends only this thread, and `thread-join!` raises it.
inline void run_thread(Context& vm, Value thread) {
    vm.locals[Runtime::current_thread] = thread;
    std::string cause;
    try {
        return Machine(vm).run("%run-thread");
    } catch (const std::exception& error) {
        cause = error.what();
    }
    vm.reset();
    try {
        vm.stack.push(vm.make_string(cause));
    } catch (const std::bad_alloc&) {
        vm.stack.push(false_value);
    }
    Machine(vm).run("%abort-thread", 1);
}

inline Value start_thread(Context& parent, Arguments args) {
    Shared& shared = parent.shared;
    // The stack is made here, so that the caller hears of a refusal.
    auto body = [&shared, stack = Stack::map(shared.options.stack_bytes),
                 root = Heap::GlobalRoot(parent.mutator, args[0])]() mutable {
        shared.run_until_stopped([&] {
            Context vm(shared, std::move(stack), "thread");
            run_thread(vm, root.get(vm.mutator));
        });
    };
    try {
        const Heap::Blocked blocked(parent.mutator);
        shared.threads.start(std::move(body));
    } catch (const std::system_error& error) {
        throw Error("the system refuses another thread: " + error.code().message());
    }
    return unspecified;
}

/// For the arguments: object, ticket, seconds. The caller allows for waking early.
inline Value wait_for_waking(Context& vm, Arguments args) {
    constexpr double longest_seconds = 3600;  // so that the deadline cannot overflow
    const std::uint64_t key = vm.mutator.identity_hash(args[0]);
    const auto ticket = static_cast<std::uint32_t>(integer_of(args[1]));
    const std::chrono::duration<double> limit(std::min(longest_seconds, args.number(2).real));
    const Heap::Blocked blocked(vm.mutator);
    vm.shared.threads.wait(key, ticket, limit);
    return unspecified;
}

template <Runtime::Local Index>
void define_local(Context& to, const std::string& name) {
    to.define("%" + name, 0, 0, [](Context& vm, Arguments) { return vm.locals[Index]; });
    to.define("%set-" + name + "!", 1, 1,
              [](Context& vm, Arguments args) { return vm.locals[Index] = args[0]; });
}

inline void define_thread_builtins(Context& to) {
    define_local<Runtime::current_thread>(to, "thread");
    define_local<Runtime::handlers>(to, "handlers");
    define_local<Runtime::winds>(to, "winds");
    define_local<Runtime::bindings>(to, "bindings");
    to.define("%thread-start!", 1, 1, start_thread);
    to.define("thread-yield!", 0, 0, [](Context& vm, Arguments) {
        const Heap::Blocked blocked(vm.mutator);
        std::this_thread::yield();
        return unspecified;
    });
    to.define("%compare-and-set-car!", 3, 3, [](Context& vm, Arguments args) {
        Slot& car = as<Pair>(args.get(0, Type::pair))->car;
        return boolean(vm.mutator.compare_exchange(car, args[1], args[2]));
    });
    to.define("%ticket", 1, 1, [](Context& vm, Arguments args) {
        return fixnum(vm.shared.threads.ticket(vm.mutator.identity_hash(args[0])));
    });
    to.define("%wait", 3, 3, wait_for_waking);
    to.define("%wake", 1, 1, [](Context& vm, Arguments args) {
        vm.shared.threads.wake(vm.mutator.identity_hash(args[0]));
        return unspecified;
    });
    to.define("%wake-all", 0, 0, [](Context& vm, Arguments) {
        vm.shared.threads.wake_all();
        return unspecified;
    });
}

}  // namespace scheme::COLLECTOR_NAMESPACE
