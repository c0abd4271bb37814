// All the places outside the heap that refer into it.
#pragma once

#include <type_traits>
#include <vector>

#include <tricolor/space/object_starts.hpp>
#include <tricolor/threads/moving_roots.hpp>
#include <tricolor/threads/native_stack.hpp>
#include <tricolor/threads/root_blocks.hpp>
#include <tricolor/threads/root_stack.hpp>
#include <tricolor/threads/root_visitor.hpp>
#include <tricolor/threads/safepoint.hpp>
#include <tricolor/threads/source_list.hpp>

namespace tricolor::engine {

/// A thread with its scoped roots, and with ambiguous roots its native stack.
template <class Stack>
class RootedThread : public detail::Participant {
    static constexpr bool reads_stack = !std::is_same_v<Stack, detail::NoNativeStack>;

public:
    RootedThread(std::string name, const auto& starts, AddressRange not_roots, const auto& os)
        : detail::Participant(std::move(name), os.thread_id()), stack(starts, not_roots, os) {
        scoped.reserve();
        if constexpr (reads_stack) {
            before_blocking = [](detail::Participant& self) {
                static_cast<RootedThread&>(self).stack.capture();
            };
        }
    }

    void trace(const ErasedModel& objects, RootTracer& tracer) {
        scoped.trace(objects, tracer);
        for (Address& entered : running) {
            if (tracer.locate) entered = to_address(tracer.locate_address(entered));
        }
        trace_stack(tracer);
    }

    void trace_stack([[maybe_unused]] RootTracer& tracer) {
        if constexpr (reads_stack) {
            if (!has_ended() && tracer.ambiguous) tracer.ambiguous(stack.words());
        }
    }

    detail::RootStack scoped;
    std::vector<Address> running;  ///< owners that stay open
    std::atomic<bool> roots_unscanned = false;
    [[TRICOLOR_OVERLAPS]] Stack stack;
};

template <class Config>
class CodeRoots;

/// What mutators read with no barrier is scanned in the pause that starts a marking, except for
/// stable sources: those are scanned before they change. What they read through a barrier that
/// keeps the value alive can be scanned at any time.
template <class Config>
class RootSet {
    using Starts = typename Config::Starts;
    using Os = typename Config::Os;

public:
    using Thread = RootedThread<typename Config::Stack>;
    using Blocks = RootBlocks<Os>;
    using Sources = SourceList<RootTracer>;
    using WeakSources = SourceList<const WeakTracer>;

    RootSet(detail::Lifetime& heap, detail::Safepoints& safepoints, const ErasedModel& objects,
            const Starts& starts, const Os& os)
        : pins(heap, os),
          globals(heap, os),
          weak_globals(heap, os),
          safepoints_(safepoints),
          objects_(objects),
          starts_(starts) {}

    /// In a pause. Returns about how many tasks `scan_thread_roots` has to share out.
    std::size_t begin_scan() {
        globals.begin_scan();
        stable_sources.begin_scan();
        return begin_thread_scan() + pins.begin_scan() / 16;
    }

    /// In the same pause, on any number of workers.
    void scan_thread_roots(RootTracer& tracer) {
        claim_thread_roots([&](RootScan scan) { scan(tracer); });
        while (pins.scan_one(cell_tracer(tracer)) != 0) {
        }
    }

    /// Offers the scoped roots and the ordinary sources to `claim_thread_roots`, in a pause.
    std::size_t begin_thread_scan() {
        for (detail::Participant& thread : safepoints_.stopped_threads()) {
            static_cast<Thread&>(thread).roots_unscanned.store(true, relaxed);
        }
        orphans.drop_unused();
        are_orphans_unscanned_.store(!orphans.empty(), relaxed);
        sources.begin_scan();
        return safepoints_.stopped_threads().size() + sources.size();
    }

    /// Passes to `handle` a way to scan each thread or source that this worker gets.
    void claim_thread_roots(FunctionRef<void(RootScan)> handle) {
        for (detail::Participant& participant : safepoints_.stopped_threads()) {
            auto& thread = static_cast<Thread&>(participant);
            if (thread.roots_unscanned.load(relaxed) &&
                thread.roots_unscanned.exchange(false, relaxed)) {
                handle([&](RootTracer& tracer) { thread.trace(objects_, tracer); });
            }
        }
        if (are_orphans_unscanned_.exchange(false, relaxed)) {
            handle([&](RootTracer& tracer) { orphans.trace(objects_, tracer); });
        }
        while (sources.claim_one([&](const auto& source, std::size_t part) {
            handle([&](RootTracer& tracer) { source.scan(tracer, part); });
        })) {
        }
    }

    [[nodiscard]] bool has_unscanned_shared_roots() const {
        return stable_sources.has_unscanned() || globals.has_unscanned();
    }

    /// Beside the mutators. Returns false if nothing was left to claim.
    bool scan_some_shared_roots(RootTracer& tracer) {
        return stable_sources.scan_one(tracer) || globals.scan_one(cell_tracer(tracer)) != 0;
    }

    /// What must not move, in a pause and before anything has. Some of the addresses may be of no
    /// object in the heap. Ambiguous words count if their object is one that can `matter`; those of
    /// stable and parked sources only as far as `scan_stable` goes over them.
    void for_each_pinned(FunctionRef<void(Address)> visit, [[maybe_unused]] RootScan scan_stable,
                         [[maybe_unused]] FunctionRef<bool(Address)> matter) {
        pins.for_each([&](RootCell& cell) { visit(referent_of(cell)); });
        if constexpr (Starts::finds_roots) {
            const auto resolve = [&](AddressRange words) {
                starts_.for_each_object(words, matter, visit);
            };
            RootTracer tracer{.ambiguous = resolve};
            for (detail::Participant& thread : safepoints_.stopped_threads())
                static_cast<Thread&>(thread).trace_stack(tracer);
            sources.scan_all(tracer);
            if (scan_stable) scan_stable(tracer);
        }
    }
    /// All of them.
    void for_each_pinned(FunctionRef<void(Address)> visit) {
        for_each_pinned(
            visit, [this](RootTracer& tracer) { stable_sources.scan_all(tracer); },
            [](Address /*object*/) { return true; });
    }

    // In a pause, without taking part in a scan.

    /// Has every strong root refer to what `keep` returns for it. Returns their number.
    std::uint64_t relocate_all(AddressRange heap, KeepAlive keep) {
        const auto check_ambiguous = [](AddressRange /*words*/) {
            if (!Starts::finds_roots) refuse_ambiguous_range();
        };
        std::uint64_t roots = relocate_roots(
            heap, [this](RootTracer& tracer) { trace_threads(tracer); }, keep);
        for (Sources* list : {&sources, &stable_sources}) {
            list->for_each_part(
                [&](const auto& source, std::size_t part) {
                    roots += relocate_roots(
                        heap, [&](RootTracer& tracer) { source.scan(tracer, part); }, keep,
                        check_ambiguous);
                },
                std::unique_lock(list->mutex()));
        }
        RootTracer tracer{keep};
        trace_handles(tracer);
        return roots + tracer.roots;
    }

    void trace_threads(RootTracer& tracer) {
        for (detail::Participant& thread : safepoints_.stopped_threads())
            static_cast<Thread&>(thread).trace(objects_, tracer);
        orphans.trace(objects_, tracer);
    }

    void trace_handles(RootTracer& tracer) {
        for (Blocks* blocks : {&pins, &globals}) blocks->for_each(cell_tracer(tracer));
    }

    [[nodiscard]] Address referent_of(const RootCell& cell) const {
        const ValueBits value = cell.load();
        return value != 0 ? objects_.referent(value) : nullptr;
    }

    /// Some cell of a weak root source may now hold an object that a young collection moves or
    /// frees.
    void note_recent_weak_cell() {
        if (!has_recent_weak_cells.load(relaxed)) has_recent_weak_cells.store(true, relaxed);
    }

    void for_each_lock(FunctionRef<void(std::mutex&)> visit) {
        for (Blocks* blocks : {&pins, &globals, &weak_globals}) visit(blocks->mutex());
        for (Sources* list : {&sources, &stable_sources}) visit(list->mutex());
        visit(weak_sources.mutex());
    }

    /// In the child of a fork, which may soon use those `stacks` for new threads.
    void forget_threads(std::span<const AddressRange> stacks) {
        for (Sources* list : {&sources, &stable_sources}) list->forget_threads(stacks);
        weak_sources.forget_threads(stacks);
    }

    detail::OrphanedRoots orphans;
    Blocks pins;
    Blocks globals;
    Blocks weak_globals;
    Sources sources;
    Sources stable_sources;
    WeakSources weak_sources;

    std::atomic<bool> has_recent_weak_cells = false;
    /// Null unless the plan has made one, which then hears of each change to a stable source.
    CodeRoots<Config>* code_roots = nullptr;

private:
    auto cell_tracer(RootTracer& tracer) const {
        return [this, &tracer](RootCell& cell) {
            ValueBits seen = cell.load();
            Address object = seen != 0 ? objects_.referent(seen) : nullptr;
            if (object == nullptr) return;
            ++tracer.roots;
            // It gives way to a mutator, which never stores a stale reference.
            if (void* current = tracer.locate(object); current != object)
                cell.compare_exchange(seen, objects_.retarget(seen, current));
        };
    }

    detail::Safepoints& safepoints_;
    const ErasedModel& objects_;
    const Starts& starts_;
    std::atomic<bool> are_orphans_unscanned_ = false;
};

}  // namespace tricolor::engine
