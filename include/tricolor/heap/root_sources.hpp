// Callbacks over values that the user keeps outside the heap.
#pragma once

#include <tricolor/heap/mutator.hpp>

namespace tricolor::detail {

// A callback may run on any thread, several times in a collection. It must not throw, nor use the
// heap. Declare a source after the data that it visits, so that it is destroyed first; that may
// happen on any thread.

auto in_one_part(auto visit_all) {
    return [visit_all](auto& visitor, std::size_t /*part*/) mutable { visit_all(visitor); };
}

/// `Heap::RootSource`: for a VM stack or the like. The callback runs while every mutator is
/// stopped, so running mutators read and write the values freely.
template <class Config>
class RootSource {
    using Sources = typename World<Config>::Roots::Sources;

public:
    /// `visit_all(Heap::RootVisitor&)`.
    template <class Callback>
    RootSource(Mutator<Config>& mutator, Callback visit_all)
        : list_(Access::core(mutator).world.roots.sources),
          source_(1, in_one_part(std::move(visit_all))) {
        list_.add(source_);
    }
    ~RootSource() {
        list_.remove(source_, [] {});
    }

private:
    Sources& list_;
    typename Sources::Source source_;
};

/// `Heap::StableRootSource`: for values that rarely change, such as the constants of compiled code.
/// The callback runs beside the mutators, which may read the values at any time.
template <class Config>
class StableRootSource {
    using Sources = typename World<Config>::Roots::Sources;

public:
    template <class Callback>
    StableRootSource(Mutator<Config>& mutator, Callback visit_all)
        : core_(Access::core(mutator)),
          source_(1, in_one_part(std::move(visit_all))),
          code_root_(source_) {
        list().add(source_);
        will_change(mutator);
    }
    ~StableRootSource() {
        const auto unregister = [this] { list().remove(source_, scan_now()); };
        if constexpr (Config::moves_objects) {
            core_.reclaimer.code_roots().remove(code_root_, unregister);
        } else {
            unregister();
        }
    }

    /// Call this before changing anything that the callback reads, with no safepoint in between.
    void will_change(Mutator<Config>& /*running*/) {
        list().settle(source_, scan_now());
        if constexpr (Config::moves_objects) core_.reclaimer.code_roots().note_change(code_root_);
    }

private:
    Sources& list() { return core_.world.roots.stable_sources; }

    /// A running marking has to see the values as they were when it began.
    auto scan_now() {
        return [this] {
            core_.world.marker.grey_as_guest([this](auto& visitor) { source_.scan(visitor, 0); });
        };
    }

    HeapCore<Config>& core_;
    typename Sources::Source source_;
    [[no_unique_address]] typename Config::Reclaimer::CodeRoot code_root_;
};

/// `Heap::WeakRootSource`: for a table of `WeakCell`s, in `parts` that workers visit in parallel.
/// The callback runs beside the mutators, so it takes whatever lock guards its part; no mutator may
/// hold that lock at a safepoint. A value must stay within one part.
template <class Config>
class WeakRootSource {
    using Sources = typename World<Config>::Roots::WeakSources;

public:
    /// `visit_part(Heap::WeakRootVisitor&, std::size_t part)`.
    WeakRootSource(Mutator<Config>& mutator, std::size_t parts,
                   typename Sources::Source::Callback visit_part)
        : list_(Access::core(mutator).world.roots.weak_sources),
          source_(parts, std::move(visit_part)) {
        require(parts != 0, "a WeakRootSource needs at least one part");
        list_.add(source_);
    }
    ~WeakRootSource() {
        list_.remove(source_, [] {});
    }

private:
    Sources& list_;
    typename Sources::Source source_;
};

}  // namespace tricolor::detail
