// What happens after an object dies: guardians get it back, and a port is closed.
#pragma once

#include <mutex>
#include <unordered_map>

#include "runtime.hpp"
#include "shared_port.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

/// Any thread may use it. The lock covers the two maps, and is never held at a safepoint.
class Finalization {
public:
    /// A handle for `port`. It is watched by a phantom slot, not a finalizer, so that a port that a
    /// guardian brings back is still open.
    Value adopt(Runtime& vm, std::unique_ptr<SharedPort> port) {
        const std::size_t number = next_port_++;
        const Heap::Root handle(vm.mutator, vm.make(Type::port));
        as<PortHandle>(handle.get())->port = port.get();
        Heap::GlobalRoot registration = watch(vm, handle.get(), fixnum(number));
        const std::lock_guard lock(mutex_);
        ports_[number] = {std::move(port), std::move(registration)};
        return handle.get();
    }

    /// Once `object` is dead, `run` adds it to the list in the car of `queue`.
    void guard(Runtime& vm, Value object, Value queue) {
        if (Encoding::address_of(object) == nullptr) return;
        const Heap::Root kept(vm.mutator, object);
        Heap::GlobalRoot registration = watch(vm, object, queue);
        const std::lock_guard lock(mutex_);
        guarded_.emplace(vm.mutator.identity_hash(kept.get()), std::move(registration));
        vm.mutator.register_finalizer(kept.get());
    }

    /// Deals with whatever the collections so far have found dead. A safepoint.
    void run(Runtime& vm) {
        while (const auto object = vm.mutator.next_finalizable()) {
            const Heap::Root queue(vm.mutator, take_queue(vm, *object));
            const Value link = vm.cons(*object, empty_list);
            Value rest = vm.car(queue.get());
            do {
                vm.mutator.store(as<Pair>(link)->cdr, rest);
            } while (!vm.mutator.compare_exchange(as<Pair>(queue.get())->car, rest, link));
        }
        while (const auto holder = vm.mutator.next_cleared()) {
            const Value owner = vm.mutator.load(static_cast<Watch*>(*holder)->owner);
            if (!is_fixnum(owner)) continue;
            std::unique_ptr<SharedPort> port = take_port(owner);
            const Heap::Blocked blocked(vm.mutator);  // closing may wait
            port.reset();
        }
    }

    void collect(Runtime& vm) {
        vm.mutator.collect();
        run(vm);
    }

    /// For when the other threads have ended. Throws if what was written cannot be saved, which a
    /// destructor could not report.
    void flush_ports() const {
        for (const auto& [number, entry] : ports_) {
            entry.port->use([](Port& port) { port.flush(); });
        }
    }

private:
    struct WatchedPort {
        std::unique_ptr<SharedPort> port;
        Heap::GlobalRoot watch;
    };

    static Heap::GlobalRoot watch(Runtime& vm, Value target, Value owner) {
        const Heap::Root kept_target(vm.mutator, target);
        const Heap::Root kept_owner(vm.mutator, owner);
        const Value made = vm.make(Type::watch);
        vm.mutator.init(as<Watch>(made)->target, kept_target.get());
        vm.mutator.init(as<Watch>(made)->owner, kept_owner.get());
        return {vm.mutator, made};
    }

    std::unique_ptr<SharedPort> take_port(Value number) {
        const std::lock_guard lock(mutex_);
        const auto entry = ports_.extract(static_cast<std::size_t>(integer_of(number)));
        return entry ? std::move(entry.mapped().port) : nullptr;
    }

    /// Ends one registration of `object`. A weak map would have forgotten it by now.
    Value take_queue(Runtime& vm, Value object) {
        const std::lock_guard lock(mutex_);
        const auto [first, last] = guarded_.equal_range(vm.mutator.identity_hash(object));
        for (auto entry = first; entry != last; ++entry) {
            const Watch* registration = as<Watch>(entry->second.get(vm.mutator));
            if (!vm.mutator.refers_to(registration->target, object)) continue;
            guarded_.erase(entry);
            return vm.mutator.load(registration->owner);
        }
        throw std::logic_error("an object was finalized that no guardian knows");
    }

    std::mutex mutex_;
    std::unordered_map<std::size_t, WatchedPort> ports_;
    std::atomic<std::size_t> next_port_ = 0;
    std::unordered_multimap<std::uint64_t, Heap::GlobalRoot> guarded_;  // by identity hash
};

}  // namespace scheme::COLLECTOR_NAMESPACE
