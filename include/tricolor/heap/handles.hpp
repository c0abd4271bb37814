// The handles that keep values across safepoints, and the guards that change what those are.
#pragma once

#include <tricolor/heap/mutator.hpp>

namespace tricolor::detail {

template <class Config>
auto acquire_cell(Mutator<Config>& mutator, auto& blocks, typename Config::Value value) {
    Access::check_value(mutator, value);
    auto handle = blocks.acquire(to_bits(value));
    if (!handle) Access::core(mutator).raise_out_of_memory(OutOfMemory(sizeof value));
    return handle;
}

/// `Heap::Root`: for a scope, on its mutator's thread. Roots are quickest when they are destroyed
/// in the reverse order of their making.
template <class Config>
class Root {
    using Value = typename Config::Value;

public:
    [[TRICOLOR_INLINE]] Root(Mutator<Config>& mutator, Value value)
        : entry_(Access::thread(mutator).scoped, value) {
        Access::check_value(mutator, value);
    }
    [[TRICOLOR_INLINE]] ~Root() = default;

    [[nodiscard, TRICOLOR_INLINE]] Value get() const {
        if constexpr (decltype(Config::Thread::barrier)::tests_loads) {
            return entry_.template current_value<typename Config::Encoding>();
        }
        return entry_.value();
    }

    [[TRICOLOR_INLINE]] void set(Value value) { entry_.set(value); }

private:
    ScopedRoot<Value> entry_;
};

/// `Heap::RootMark`: made before `setjmp`, it can undo the scopes that a `longjmp` leaves open.
template <class Config>
class RootMark {
    using Value = typename Config::Value;

public:
    explicit RootMark(Mutator<Config>& mutator)
        : mutator_(mutator),
          entry_(running(mutator).scoped, Cell<Value>::zero()),
          no_collection_scopes_(Access::thread(mutator).no_collection_scopes),
          entered_(Access::thread(mutator).running.size()) {}

    /// Ends each `Root`, `RootMark`, `NoCollection` and `Blocked` that is newer than this mark, and
    /// none of those may be used or destroyed afterwards. Leaves the owners that were entered
    /// since. A safepoint if it ends a `Blocked`.
    void restore() const {
        auto& thread = Access::thread(mutator_);
        if (thread.is_blocked()) Access::core(mutator_).safepoints->unblock(thread);
        thread.no_collection_scopes = no_collection_scopes_;
        thread.running.resize(std::min(entered_, thread.running.size()));
        thread.scoped.pop_all_above(entry_.entry());
    }

private:
    static auto& running(Mutator<Config>& mutator) {
        Access::thread(mutator).require_running();
        return Access::thread(mutator);
    }

    Mutator<Config>& mutator_;
    ScopedRoot<Value> entry_;  // keeps the stack from sinking below the mark
    unsigned no_collection_scopes_;
    std::size_t entered_;
};

/// `Heap::GlobalRoot` and `Heap::WeakRoot`: moved, assigned and destroyed on any thread. One that
/// is default-constructed or moved from holds zero.
///
/// Reading keeps the value alive, which is why neither writing nor destroying needs a barrier.
template <class Config, bool Strong>
class CellRoot {
    using Value = typename Config::Value;

public:
    CellRoot() = default;
    CellRoot(Mutator<Config>& mutator, Value value) { set(mutator, value); }

    [[nodiscard]] Value get(Mutator<Config>& mutator) const {
        if (!handle_) return Cell<Value>::zero();
        check_heap(mutator);
        return mutator.read_root(handle_.cell());
    }

    void set(Mutator<Config>& mutator, Value value) {
        if (!handle_) {
            handle_ = acquire_cell(mutator, blocks_of(mutator), value);
        } else {
            check_heap(mutator);
            Access::check_value(mutator, value);
            handle_.cell().store(to_bits(value));
        }
        if (Access::thread(mutator).barrier.remembers(address_of<typename Config::Encoding>(value)))
            handle_.remember();
    }

private:
    static auto& blocks_of(Mutator<Config>& mutator) {
        auto& roots = *Access::core(mutator).roots;
        return Strong ? roots.globals : roots.weak_globals;
    }

    void check_heap(Mutator<Config>& mutator) const {
        require(handle_.belongs_to(blocks_of(mutator)),
                "a root was used with another heap's mutator");
    }

    typename RootBlocks<typename Config::Os>::Handle handle_;
};

/// `Heap::Pin`: keeps an object alive and in place. Its bytes, but not its slots, may be used
/// inside `Blocked`. It may be moved and destroyed on any thread.
template <class Config>
class Pin {
    using Value = typename Config::Value;

public:
    Pin() = default;
    Pin(Mutator<Config>& mutator, Value value)
        : handle_(acquire_cell(mutator, Access::core(mutator).roots->pins, value)) {}

    [[nodiscard]] Value get() const {
        return from_bits<Value>(handle_ ? handle_.cell().load() : 0);
    }

private:
    typename RootBlocks<typename Config::Os>::Handle handle_;
};

/// `Heap::Blocked`: collections go on without this thread, which must leave the heap and its own
/// roots alone. Both ends of the scope are safepoints.
template <class Config>
class Blocked : BlockedScope {
public:
    explicit Blocked(Mutator<Config>& mutator)
        : BlockedScope(*Access::core(mutator).safepoints, at_safepoint(mutator)) {}

private:
    static Participant& at_safepoint(Mutator<Config>& mutator) {
        Access::core(mutator).reach_safepoint(Access::thread(mutator));
        Access::core(mutator).pay_any_debt(Access::thread(mutator));
        return Access::thread(mutator);
    }
};

/// `Heap::Unblocked`: inside `Blocked`, lets a callback use the heap for a scope. Both ends of the
/// scope are safepoints.
template <class Config>
class Unblocked : Stationary {
public:
    explicit Unblocked(Mutator<Config>& mutator)
        : core_(Access::core(mutator)), thread_(Access::thread(mutator)) {
        require(thread_.is_blocked(), "Unblocked was used outside Blocked");
        core_.safepoints->unblock(thread_);
    }

    ~Unblocked() {
        core_.reach_safepoint(thread_);
        core_.safepoints->block(thread_);
    }

private:
    typename Config::Core& core_;
    typename Config::Thread& thread_;
};

/// `Heap::NoCollection`: for a scope, allocating and polling are no safepoints, so values stay
/// valid outside roots. No collection can start, and every thread that needs one waits; so keep it
/// short. An allocation fails if the heap can neither meet it nor grow.
template <class Config>
class NoCollection : Stationary {
public:
    explicit NoCollection(Mutator<Config>& mutator) : thread_(Access::thread(mutator)) {
        thread_.require_running();
        ++thread_.no_collection_scopes;
    }
    ~NoCollection() { thread_.end_no_collection(); }

private:
    typename Config::Thread& thread_;
};

}  // namespace tricolor::detail
