// All the places outside the heap that refer into it.
#pragma once

#include <type_traits>

#include <tricolor/space/object_starts.hpp>
#include <tricolor/threads/native_stack.hpp>
#include <tricolor/threads/root_blocks.hpp>
#include <tricolor/threads/root_stack.hpp>
#include <tricolor/threads/root_visitor.hpp>
#include <tricolor/threads/safepoint.hpp>
#include <tricolor/threads/source_list.hpp>

namespace tricolor::detail {

/// A thread with its scoped roots, and with ambiguous roots its native stack.
template <class Value, class Stack>
class RootedThread : public Participant {
    static constexpr bool reads_stack = !std::is_same_v<Stack, NoNativeStack>;

public:
    RootedThread(std::string name, const auto& starts, AddressRange not_roots, const auto& os)
        : Participant(std::move(name), os.thread_id()), stack(starts, not_roots, os) {
        scoped.reserve();
        if constexpr (reads_stack) {
            before_blocking = [](Participant& self) {
                static_cast<RootedThread&>(self).stack.capture();
            };
        }
    }

    void visit_roots(auto& visit) {
        scoped.visit_all(visit);
        visit_stack(visit);
    }

    void visit_stack(auto& visit) {
        if constexpr (reads_stack) {
            if (has_ended()) return;
            const AddressRange words = stack.words();
            visit.ambiguous(words.begin, words.size());
        }
    }

    RootStack<Value> scoped;
    std::atomic<bool> roots_unscanned = false;
    [[no_unique_address]] Stack stack;
};

/// What mutators read with no barrier is scanned in the pause that starts a marking, except for
/// stable sources: those are scanned before they change. What they read through a barrier that
/// keeps the value alive can be scanned at any time.
template <class Encoding, class Starts, class Os>
class RootSet {
    static constexpr bool is_ambiguous = Starts::finds_roots;

public:
    using Value = typename Encoding::Value;
    using Thread =
        RootedThread<Value,
                     std::conditional_t<is_ambiguous, NativeStack<Starts, Os>, NoNativeStack>>;
    using Blocks = RootBlocks<Value, Os>;
    using Visitor = RootVisitor<Encoding>;
    using Scan = FunctionRef<void(Visitor&)>;
    using Sources = SourceList<Visitor>;
    using WeakSources = SourceList<WeakRootVisitor<Encoding>>;

    RootSet(Lifetime& heap, Safepoints& safepoints, const Starts& starts, const Os& os)
        : pins(heap, os),
          globals(heap, os),
          weak_globals(heap, os),
          safepoints_(safepoints),
          starts_(starts) {}

    /// In a pause. Returns about how many pieces of work `scan_thread_roots` has to share out.
    std::size_t begin_scan() {
        globals.begin_scan();
        stable_sources.begin_scan();
        return begin_thread_scan() + pins.begin_scan() / 16;
    }

    /// In the same pause, on any number of workers.
    void scan_thread_roots(Visitor& visit) {
        claim_thread_roots([&](Scan scan) { scan(visit); });
        while (pins.scan_one(cell_visitor(visit)) != 0) {
        }
    }

    /// Offers the scoped roots and the ordinary sources to `claim_thread_roots`, in a pause.
    std::size_t begin_thread_scan() {
        for (Participant& thread : safepoints_.stopped_threads()) {
            static_cast<Thread&>(thread).roots_unscanned.store(true, relaxed);
        }
        orphans.drop_unused();
        are_orphans_unscanned_.store(!orphans.empty(), relaxed);
        sources.begin_scan();
        return safepoints_.stopped_threads().size() + sources.size();
    }

    /// Passes to `handle` a way to scan each thread or source that this worker gets.
    void claim_thread_roots(FunctionRef<void(Scan)> handle) {
        for (Participant& participant : safepoints_.stopped_threads()) {
            auto& thread = static_cast<Thread&>(participant);
            if (thread.roots_unscanned.load(relaxed) &&
                thread.roots_unscanned.exchange(false, relaxed)) {
                handle([&](Visitor& visit) { thread.visit_roots(visit); });
            }
        }
        if (are_orphans_unscanned_.exchange(false, relaxed)) {
            handle([&](Visitor& visit) { orphans.visit_all(visit); });
        }
        while (sources.claim_one([&](const auto& source, std::size_t part) {
            handle([&](Visitor& visit) { source.scan(visit, part); });
        })) {
        }
    }

    [[nodiscard]] bool has_unscanned_shared_roots() const {
        return stable_sources.has_unscanned() || globals.has_unscanned();
    }

    /// Beside the mutators. Returns false if nothing was left to claim.
    bool scan_some_shared_roots(Visitor& visit) {
        return stable_sources.scan_one(visit) || globals.scan_one(cell_visitor(visit)) != 0;
    }

    /// What must not move, in a pause and before anything has. Some of the addresses may be of
    /// no object in the heap. Ambiguous words count if their object is one that can `matter`.
    void for_each_pinned(
        FunctionRef<void(Address)> visit, Scan scan_stable_sources,
        FunctionRef<bool(Address)> matter = [](Address /*object*/) { return true; }) {
        pins.for_each([&](Cell<Value>& cell) { visit(address_of<Encoding>(cell.load())); });
        if constexpr (is_ambiguous) {
            const auto skip = [](std::span<Value> /*values*/) {};
            const auto resolve = [&](AddressRange words) {
                starts_.for_each_object(words, matter, visit);
            };
            Inside<Visitor> visitor(skip, std::nullopt, resolve);
            for (Participant& thread : safepoints_.stopped_threads())
                static_cast<Thread&>(thread).visit_stack(visitor);
            sources.scan_all(visitor);
            scan_stable_sources(visitor);
        }
    }

    /// Every strong root, in a pause, without taking part in a scan.
    void visit_all(Visitor& visit) {
        visit_all_but_cells(visit);
        pins.for_each(cell_visitor(visit));
        globals.for_each(cell_visitor(visit));
    }

    void visit_all_but_cells(Visitor& visit) {
        visit_thread_roots(visit);
        stable_sources.scan_all(visit);
    }

    void visit_thread_roots(Visitor& visit) {
        visit_threads(visit);
        sources.scan_all(visit);
    }

    void visit_threads(Visitor& visit) {
        for (Participant& thread : safepoints_.stopped_threads()) {
            static_cast<Thread&>(thread).visit_roots(visit);
        }
        orphans.visit_all(visit);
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

    OrphanedRoots<Value> orphans;
    Blocks pins;
    Blocks globals;
    Blocks weak_globals;
    Sources sources;
    Sources stable_sources;
    WeakSources weak_sources;

private:
    static auto cell_visitor(Visitor& visit) {
        return [&visit](Cell<Value>& cell) {
            Value seen = cell.load();
            Value value = seen;
            if (Encoding::address_of(value) == nullptr) return;
            visit(value);
            // It gives way to a mutator, which only ever stores new copies.
            if (cell.to_bits(value) != cell.to_bits(seen)) cell.compare_exchange(seen, value);
        };
    }

    Safepoints& safepoints_;
    const Starts& starts_;
    std::atomic<bool> are_orphans_unscanned_ = false;
};

}  // namespace tricolor::detail
