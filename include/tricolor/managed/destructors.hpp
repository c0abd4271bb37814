// Gets each dead object to the thread that is to run its destructor.
#pragma once

#include <list>
#include <mutex>

#include <tricolor/managed/model.hpp>

namespace tricolor::managed::detail {

/// Stands for the thread that made an object. Once that has detached, any thread runs its
/// destructors, until the next one to attach takes it over.
struct Home {
    std::atomic<bool>* call = nullptr;  ///< tells its thread that destructors are due
    AddressRange stack;
    CoreHeap::GlobalRoot first_dead;  ///< of those that other threads have passed on
};

class Homes {
public:
    Home& move_in(CoreHeap::Mutator& mutator, std::atomic<bool>& call, AddressRange stack) {
        const std::lock_guard lock(mutex_);
        auto home = std::find_if(homes_.begin(), homes_.end(),
                                 [](const Home& one) { return one.call == nullptr; });
        if (home == homes_.end()) home = homes_.insert(home, {nullptr, {}, {mutator, 0}});
        home->call = &call;
        home->stack = stack;
        return *home;
    }

    void move_out(Home& home) {
        const std::lock_guard lock(mutex_);
        home.call = nullptr;
        home.stack = {};
        may_have_orphans_ = true;
    }

    void after_collection() {
        collections_.fetch_add(1, relaxed);
        const std::lock_guard lock(mutex_);
        for (const Home& home : homes_) {
            if (home.call != nullptr) home.call->store(true, relaxed);
        }
    }

    /// Fills `dead` with objects for this thread, but stops after so many in all. Returns those, or
    /// nothing if no thread has any left to take from the heap.
    std::optional<std::span<void*>> take(CoreHeap::Mutator& mutator, Home& own,
                                         std::span<void*> dead) {
        const std::lock_guard lock(mutex_);
        std::size_t count = 0;
        Home* holder = first_with_dead(mutator, own);
        for (std::size_t turn = 0; turn < dead.size(); ++turn) {
            void* object = nullptr;
            if (holder != nullptr) {
                object = Encoding::address_of(holder->first_dead.get(mutator));
                holder->first_dead.set(mutator, mutator.exchange(link_of(object), 0));
                holder = first_with_dead(mutator, own);
            } else {
                object = Encoding::address_of(mutator.next_finalizable().value_or(0));
                if (object == nullptr && turn == 0) return std::nullopt;
                if (object == nullptr) break;
                if (homes_.size() != 1 && pass_on(mutator, own, object)) continue;
            }
            dead[count++] = object;
        }
        return dead.first(count);
    }

    [[nodiscard]] std::uint64_t collections() const { return collections_.load(relaxed); }

    [[nodiscard]] std::size_t threads() {
        return count([](const Home& home) { return home.call != nullptr; });
    }
    [[nodiscard]] bool is_on_a_stack(const void* address) {
        return count([=](const Home& home) { return home.stack.contains(address); }) != 0;
    }

private:
    static Slot<Encoding>& link_of(void* object) {
        return Layout::link_of(object, Layout::header_of(object));
    }

    std::size_t count(const auto& matches) {
        const std::lock_guard lock(mutex_);
        return static_cast<std::size_t>(std::count_if(homes_.begin(), homes_.end(), matches));
    }

    /// Its own, or else one that no thread has.
    Home* first_with_dead(CoreHeap::Mutator& mutator, Home& own) {
        if (own.first_dead.get(mutator) != 0) return &own;
        if (!may_have_orphans_) return nullptr;
        for (Home& home : homes_) {
            if (home.call == nullptr && home.first_dead.get(mutator) != 0) return &home;
        }
        may_have_orphans_ = false;
        return nullptr;
    }

    static bool pass_on(CoreHeap::Mutator& mutator, const Home& own, void* object) {
        Home& home = *static_cast<Home*>(Encoding::pointer_in(mutator.load(link_of(object))));
        if (&home == &own || home.call == nullptr) return false;
        mutator.store(link_of(object), home.first_dead.get(mutator));
        home.first_dead.set(mutator, Encoding::with_address(0, object));
        home.call->store(true, relaxed);
        return true;
    }

    std::mutex mutex_;  // never held at a safepoint
    std::list<Home> homes_;
    bool may_have_orphans_ = false;
    std::atomic<std::uint64_t> collections_ = 0;
};

}  // namespace tricolor::managed::detail
