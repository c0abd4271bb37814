// Builtins that show the collector: weak boxes, ephemerons, weak hash tables and guardians.
#pragma once

#include "data_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

inline void define_weak_boxes(Context& to) {
    to.define("weak-box?", 1, 1, has_type<Type::weak_box>);
    to.define("make-weak-box", 1, 1, [](Context& vm, Arguments args) {
        const Value box = vm.make(Type::weak_box);
        vm.mutator.init(as<WeakBox>(box)->content, args[0]);
        return box;
    });
    to.define("weak-box-value", 1, 1, [](Context& vm, Arguments args) {
        return vm.mutator.load(as<WeakBox>(args.get(0, Type::weak_box))->content);
    });
}

inline void define_ephemerons(Context& to) {
    to.define("ephemeron?", 1, 1, has_type<Type::ephemeron>);
    to.define("make-ephemeron", 2, 2, [](Context& vm, Arguments args) {
        const Value made = vm.make(Type::ephemeron);
        as<Ephemeron>(made)->has_false_key = args[0] == false_value;
        vm.mutator.store(as<Ephemeron>(made)->entry, args[0], args[1]);
        return made;
    });
    to.define("ephemeron-key", 1, 1, [](Context& vm, Arguments args) {
        return vm.mutator.key(as<Ephemeron>(args.get(0, Type::ephemeron))->entry);
    });
    to.define("ephemeron-datum", 1, 1, [](Context& vm, Arguments args) {
        return vm.mutator.value(as<Ephemeron>(args.get(0, Type::ephemeron))->entry);
    });
    to.define("ephemeron-broken?", 1, 1, [](Context& vm, Arguments args) {
        const Ephemeron* ephemeron = as<Ephemeron>(args.get(0, Type::ephemeron));
        return boolean(!ephemeron->has_false_key &&
                       vm.mutator.refers_to(ephemeron->entry, false_value));
    });
}

/// A safepoint. `WeakMap::set` allocates, so the holder of this lock may be waiting for a
/// collection; that cannot deadlock, because all who wait for the lock are `Blocked`.
inline std::unique_lock<std::mutex> lock_weak_tables(Context& vm) {
    std::unique_lock lock(vm.shared.weak_tables_mutex, std::try_to_lock);
    if (!lock) {
        const Heap::Blocked blocked(vm.mutator);
        lock.lock();
    }
    return lock;
}

inline void define_weak_hash_tables(Context& to) {
    constexpr Type type = Type::weak_table;
    to.define("weak-hash-table?", 1, 1, has_type<type>);
    to.define("make-weak-hash-table", 0, 0, [](Context& vm, Arguments) { return vm.make(type); });
    to.define("weak-hash-table-ref", 2, 3, [](Context& vm, Arguments args) {
        const auto lock = lock_weak_tables(vm);
        return WeakHashTable::get(vm.mutator, args.get(0, type), args[1])
            .value_or(args.get_or(2, false_value));
    });
    to.define("weak-hash-table-set!", 3, 3, [](Context& vm, Arguments args) {
        const auto lock = lock_weak_tables(vm);
        WeakHashTable::set(vm.mutator, args.get(0, type), args[1], args[2]);
        return unspecified;
    });
    to.define("weak-hash-table-delete!", 2, 2, [](Context& vm, Arguments args) {
        const auto lock = lock_weak_tables(vm);
        return boolean(WeakHashTable::erase(vm.mutator, args.get(0, type), args[1]));
    });
    to.define("weak-hash-table-count", 1, 1, [](Context& vm, Arguments args) {
        const auto lock = lock_weak_tables(vm);
        return fixnum(WeakHashTable::count(vm.mutator, args.get(0, type)));
    });
    to.define("weak-hash-table-keys", 1, 1, [](Context& vm, Arguments args) {
        auto lock = lock_weak_tables(vm);
        std::size_t count = 0;
        // The walk must not allocate, so the keys wait on the stack.
        WeakHashTable::for_each(vm.mutator, args.get(0, type), [&](Value key, Value /*value*/) {
            vm.stack.push(key);
            ++count;
        });
        lock.unlock();
        return vm.pop_list(count);
    });
}

inline void define_weak_builtins(Context& to) {
    define_weak_boxes(to);
    define_ephemerons(to);
    define_weak_hash_tables(to);
    to.define("%guard!", 2, 2, [](Context& vm, Arguments args) {
        vm.shared.finalization.guard(vm, args[0], args[1]);
        return unspecified;
    });
    to.define("%finalize", 0, 0, [](Context& vm, Arguments) {
        vm.shared.finalization.run(vm);
        return unspecified;
    });
    to.define("gc", 0, 0, [](Context& vm, Arguments) {
        vm.shared.finalization.collect(vm);
        return unspecified;
    });
    to.define("gc-count", 0, 0,
              [](Context& vm, Arguments) { return fixnum(vm.shared.heap.stats().collections); });
}

}  // namespace scheme::COLLECTOR_NAMESPACE
