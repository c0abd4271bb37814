// What happens after an object dies: guardians get it back, and a port is closed.
#pragma once

#include <unordered_map>

#include "runtime.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

class Finalization {
public:
    explicit Finalization(Runtime& vm) : vm_(vm) {}

    /// A handle for `port`. It is watched by a phantom slot, not a finalizer, so that a port that a
    /// guardian brings back is still open.
    Value adopt(std::unique_ptr<Port> port) {
        const std::size_t index = next_port_++;
        const Heap::Root handle(vm_.mutator, vm_.make(Type::port));
        as<PortHandle>(handle.get())->index = index;
        ports_[index] = {std::move(port), watch(handle.get(), fixnum(index))};
        return handle.get();
    }

    [[nodiscard]] Port& port_of(Value handle) const {
        return *ports_.at(as<PortHandle>(handle)->index).port;
    }

    /// Once `object` is dead, `run` adds it to the list in the car of `queue`.
    void guard(Value object, Value queue) {
        if (Encoding::address_of(object) == nullptr) return;
        const Heap::Root kept(vm_.mutator, object);
        Heap::GlobalRoot registration = watch(object, queue);
        guarded_.emplace(vm_.mutator.identity_hash(kept.get()), std::move(registration));
        vm_.mutator.register_finalizer(kept.get());
    }

    /// Deals with whatever the collections so far have found dead. A safepoint.
    void run() {
        while (const auto object = vm_.mutator.next_finalizable()) {
            const Heap::Root queue(vm_.mutator, take_queue(*object));
            const Value list = vm_.cons(*object, vm_.car(queue.get()));
            vm_.mutator.store(as<Pair>(queue.get())->car, list);
        }
        while (const auto holder = vm_.mutator.next_cleared()) {
            const Value owner = vm_.mutator.load(static_cast<Watch*>(*holder)->owner);
            if (is_fixnum(owner)) ports_.erase(static_cast<std::size_t>(integer_of(owner)));
        }
    }

    void collect() {
        vm_.mutator.collect();
        run();
    }

    /// Throws if what was written cannot be saved, which a destructor could not report.
    void flush_ports() const {
        for (const auto& [index, entry] : ports_) entry.port->flush();
    }

private:
    struct WatchedPort {
        std::unique_ptr<Port> port;
        Heap::GlobalRoot watch;
    };

    Heap::GlobalRoot watch(Value target, Value owner) {
        const Heap::Root kept_target(vm_.mutator, target);
        const Heap::Root kept_owner(vm_.mutator, owner);
        const Value made = vm_.make(Type::watch);
        vm_.mutator.init(as<Watch>(made)->target, kept_target.get());
        vm_.mutator.init(as<Watch>(made)->owner, kept_owner.get());
        return {vm_.mutator, made};
    }

    /// Ends one registration of `object`. A weak map would have forgotten it by now.
    Value take_queue(Value object) {
        const auto [first, last] = guarded_.equal_range(vm_.mutator.identity_hash(object));
        for (auto entry = first; entry != last; ++entry) {
            const Watch* registration = as<Watch>(entry->second.get(vm_.mutator));
            if (!vm_.mutator.refers_to(registration->target, object)) continue;
            guarded_.erase(entry);
            return vm_.mutator.load(registration->owner);
        }
        throw std::logic_error("an object was finalized that no guardian knows");
    }

    Runtime& vm_;
    std::unordered_map<std::size_t, WatchedPort> ports_;
    std::size_t next_port_ = 0;
    std::unordered_multimap<std::uint64_t, Heap::GlobalRoot> guarded_;  // by identity hash
};

}  // namespace scheme::COLLECTOR_NAMESPACE
