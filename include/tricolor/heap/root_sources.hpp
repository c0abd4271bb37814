// Callbacks over values that the user keeps outside the heap.
#pragma once

#include <span>

#include <tricolor/heap/mutator.hpp>

namespace tricolor::detail {

// A callback may run on any thread, several times in a collection. It must not throw, nor use the
// heap, nor wait for a lock that a thread holds while it makes, changes, enters, parks or destroys
// a source, or a `Root` on a deep stack. Declare a source after the data that it visits, so that it
// is destroyed first; that may happen on any thread.

template <class Encoding>
auto in_one_part(auto visit_all) {
    return [visit_all](RootTracer& tracer, std::size_t /*part*/) mutable {
        RootVisitor<Encoding> visitor(tracer);
        visit_all(visitor);
    };
}

/// Keeps a source in a list for a scope.
template <class List>
class ListedSource {
public:
    ListedSource(Lifetime& heap, List& list, std::size_t parts,
                 typename List::Source::Callback callback)
        : hold_(heap), list_(list), source_(parts, std::move(callback)) {
        list_.add(source_);
    }
    ~ListedSource() {
        if (!hold_.has_lost_threads()) list_.remove(source_);
    }

private:
    Hold hold_;
    List& list_;
    typename List::Source source_;
};

/// `Heap::RootSource`: for a VM stack or the like. The callback runs while every mutator is
/// stopped, so running mutators read and write the values freely.
template <class Config>
class RootSource {
public:
    /// `visit_all(Heap::RootVisitor&)`.
    template <class Callback>
    RootSource(Mutator<Config>& mutator, Callback visit_all)
        : listed_(Access::core(mutator), Access::core(mutator).roots->sources, 1,
                  in_one_part<typename Config::Encoding>(std::move(visit_all))) {}

private:
    ListedSource<SourceList<RootTracer>> listed_;
};

/// `Heap::StableRootSource`: for values that rarely change, such as the constants of compiled code.
/// The callback runs beside the mutators, which may read the values at any time.
template <class Config>
class StableRootSource {
public:
    template <class Callback>
    StableRootSource(Mutator<Config>& mutator, Callback visit_all)
        : shared_(Access::core(mutator),
                  in_one_part<typename Config::Encoding>(std::move(visit_all)),
                  /*is_parked=*/false) {
        shared_.add(Access::thread(mutator));
    }

    ~StableRootSource() {
        if (!shared_.has_lost_threads()) shared_.remove();
    }

    /// Call this before changing anything that the callback reads, with no safepoint in between.
    void will_change(Mutator<Config>& mutator) { shared_.will_change(Access::thread(mutator)); }

private:
    SharedSource<typename Config::Untyped> shared_;
};

/// `Heap::ParkedRootSource`: for a fiber or a coroutine. It starts parked, and then nobody may use
/// its values. It takes along the `Root`s that are made while it is entered.
template <class Config>
class ParkedRootSource {
public:
    /// With `ambiguous_roots`, `stack` is the fiber's own, if any. All of it must be readable, but
    /// for the part that Windows has not yet committed.
    template <class Callback>
    ParkedRootSource(Mutator<Config>& mutator, Callback visit_all,
                     std::span<const std::byte> stack = {})
        : stack_(Config::ambiguous_roots ? stack : stack.first(0)),
          shared_(
              Access::core(mutator),
              [this, visit_all](RootTracer& tracer, std::size_t /*part*/) mutable {
                  this->trace_own(tracer);
                  RootVisitor<typename Config::Encoding> visitor(tracer);
                  visit_all(visitor);
              },
              /*is_parked=*/true) {
        shared_.add(Access::thread(mutator));
    }

    /// It is still entered if its fiber has called `exit`.
    ~ParkedRootSource() {
        if (entered_.is_orphan || shared_.has_lost_threads()) return;
        if (is_entered_) {
            require(thread_->is_calling_thread(),
                    "a ParkedRootSource was destroyed while another thread had entered it");
            park_on(*thread_);
        }
        shared_.remove();
    }

    /// On the resumer's side, right before the switch to the fiber. No safepoint.
    void enter(Mutator<Config>& mutator) {
        auto& thread = Access::thread(mutator);
        thread.require_running();
        require(!is_entered_, "a ParkedRootSource was entered twice");
        require(!other_roots_.holds_chunks() || thread_ == &thread,
                "a fiber that holds Roots was entered with another mutator; use GlobalRoots");
        shared_.remove_and_heal(thread);
        is_entered_ = true;
        thread_ = &thread;
        thread.scoped.exchange_with(other_roots_);
        entered_.outer = std::exchange(thread.innermost_entered, &entered_);
        shared_.core.roots->sources.add(shared_.source);
        if constexpr (Config::ambiguous_roots) {
            Address bottom = detail::to_address(stack_.data());
            if (!stack_.empty()) thread.stack.switch_to({bottom, bottom + stack_.size()}, resumer_);
        }
    }

    /// On the resumer's side, right after the fiber has switched back. No safepoint.
    void park(Mutator<Config>& mutator) { park_on(Access::thread(mutator)); }

private:
    void park_on(typename Config::Thread& thread) {
        thread.require_running();
        require(thread.innermost_entered == &entered_,
                "a ParkedRootSource was parked by a mutator that had not entered it last");
        thread.innermost_entered = entered_.outer;
        if constexpr (Config::ambiguous_roots) {
            if (!stack_.empty()) thread.stack.switch_back();
        }
        shared_.core.roots->sources.remove(shared_.source);
        is_entered_ = false;
        thread.scoped.exchange_with(other_roots_);
        shared_.add(thread);
    }

    void trace_own(RootTracer& tracer) {
        other_roots_.trace(*shared_.core.objects, tracer);
        if (is_entered_ || stack_.empty() || !tracer.ambiguous) return;
        Address bottom = detail::to_address(stack_.data());
        tracer.ambiguous(readable_part({bottom, bottom + stack_.size()}));
    }

    std::span<const std::byte> stack_;
    /// The fiber's while it is parked, and else the resumer's.
    RootStack other_roots_;
    typename Config::Thread* thread_ = nullptr;
    bool is_entered_ = false;
    SuspendedStack resumer_;
    SharedSource<typename Config::Untyped> shared_;
    EnteredSource entered_{.source = &shared_.source, .resumer_roots = &other_roots_};
};

/// `Heap::WeakRootSource`: for a table of `WeakCell`s, in `parts` that workers visit in parallel.
/// The callback runs beside the mutators, so it takes whatever lock guards its part; no mutator may
/// hold that lock at a safepoint. A value must stay within one part.
template <class Config>
class WeakRootSource {
    using Sources = SourceList<const WeakTracer>;
    using Visitor = WeakRootVisitor<typename Config::Encoding>;

public:
    /// `visit_part(Heap::WeakRootVisitor&, std::size_t part)`.
    WeakRootSource(Mutator<Config>& mutator, std::size_t parts,
                   std::function<void(Visitor&, std::size_t)> visit_part)
        : listed_(Access::core(mutator), Access::core(mutator).roots->weak_sources, parts,
                  [visit_part = std::move(visit_part)](const WeakTracer& tracer, std::size_t part) {
                      Visitor visitor(tracer);
                      visit_part(visitor, part);
                  }) {
        require(parts != 0, "a WeakRootSource needs at least one part");
    }

private:
    ListedSource<Sources> listed_;
};

}  // namespace tricolor::detail
