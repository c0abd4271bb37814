// The roots that are scanned outside pauses: stable and parked sources, and the depths of a stack.
#pragma once

#include <tricolor/heap/heap_core.hpp>
#include <tricolor/plan/code_roots.hpp>

namespace tricolor::detail {

/// A source that is scanned outside pauses, and in those that move what it points to.
template <class Config>
class SharedSource : public Hold {
    using Sources = SourceList<RootTracer>;

public:
    SharedSource(HeapCore<Config>& heap_core, typename Sources::Source::Callback callback,
                 bool is_parked)
        : Hold(heap_core),
          core(heap_core),
          source(1, std::move(callback)),
          code_root_(source, is_parked) {}

    /// By a running mutator, or for one that is stopped.
    void add(MutatorThread<Config>& thread) {
        list().add(source);
        note_change(thread);
    }

    /// Returns whether its values may be stale copies that no worker has got to.
    bool remove() {
        const auto unregister = [this] { list().remove(source, scan_now()); };
        if (auto* code_roots = core.roots->code_roots)
            return code_roots->remove(code_root_, unregister);
        return unregister(), false;
    }

    /// For a running mutator that is to use the values with no barrier.
    void remove_and_heal(MutatorThread<Config>& thread) {
        if (!remove()) return;
        relocate_roots(
            core.layout.heap(), [this](RootTracer& tracer) { source.scan(tracer, 0); },
            [&](void* object) -> void* { return thread.barrier.current(to_address(object)); });
    }

    void will_change(MutatorThread<Config>& thread) {
        list().withdraw_from_scan(source, scan_now());
        note_change(thread);
    }

    HeapCore<Config>& core;
    typename Sources::Source source;

private:
    Sources& list() { return core.roots->stable_sources; }

    void note_change(MutatorThread<Config>& thread) {
        auto* code_roots = core.roots->code_roots;
        if (code_roots == nullptr) return;
        code_roots->note_change(code_root_);
        if (code_roots->has_too_many_changed() && !thread.is_blocked()) thread.owe(1);
    }

    /// A running marking has to see the values as they were when it began.
    auto scan_now() {
        return [this] {
            core.collector().world.marking.marker.grey_as_guest(
                [this](RootTracer& tracer) { source.scan(tracer, 0); });
        };
    }

    typename CodeRoots<Config>::Entry code_root_;
};

template <class Config>
class FrozenChunk final : public FrozenRoots {
public:
    FrozenChunk(HeapCore<Config>& core, MutatorThread<Config>& thread, RootChunk& chunk)
        : thread_(thread),
          shared_(
              core,
              [&core, &chunk](RootTracer& tracer, std::size_t /*part*/) {
                  core.objects->trace_roots({chunk.begin(), RootChunk::entries}, tracer);
              },
              /*is_parked=*/true) {
        shared_.add(thread);
    }

    ~FrozenChunk() override {
        if (!is_thawed_ && !shared_.has_lost_threads()) shared_.remove();
    }

    void thaw() override {
        is_thawed_ = true;
        if (!shared_.has_lost_threads()) shared_.remove_and_heal(thread_);
    }

    [[nodiscard]] Address current(Address object) const override {
        return thread_.barrier.current(object);
    }

private:
    MutatorThread<Config>& thread_;
    SharedSource<Config> shared_;
    bool is_thawed_ = false;
};

}  // namespace tricolor::detail
