// What this layer keeps for each attached thread.
#pragma once

#include <vector>

#include <tricolor/base/stack_words.hpp>
#include <tricolor/managed/destructors.hpp>

namespace tricolor::managed::detail {

struct Range {
    std::uintptr_t begin = 0;
    std::size_t bytes = 0;

    [[nodiscard]] bool contains(const void* address) const {
        return to_integer(address) - begin < bytes;
    }
    /// In Microsoft's layout an empty base may lie just past the end.
    [[nodiscard]] bool has_base(const void* base) const {
        return to_integer(base) - begin <= bytes;
    }
};

/// An object that cannot be traced for now, so that each pause takes all its words for roots.
struct Frame {
    Range object;
    const void* collected;  ///< where its `Collected` is to lie, or null if that is a virtual base
    const Frame* outer;
};

/// A closure that is being copied into the heap, and learns which of its words are `WeakMember`s.
struct Captures {
    Range words;
    bool* is_weak;
};

/// What the fast paths read. A thread that is not attached has one that sends it to the slow paths.
struct ThreadState {
    std::atomic<bool> needs_attention = true;
    Range heap;
    /// The newest object, until a pause comes. A field of it is initialised with no barrier.
    Range fresh;
    const Frame* frame = nullptr;
    const Captures* captures = nullptr;
};

inline constinit ThreadState unattached;
inline constinit thread_local ThreadState* this_thread = &unattached;

/// It lies on the free store: on a stack, `fresh` would keep the newest object alive.
class Context : public ThreadState {
public:
    Context(CoreHeap& core, Homes& all_homes, std::uint64_t id)
        : mutator(core),
          homes(all_homes),
          heap_id(id),
          frames_(mutator,
                  [this](CoreHeap::RootVisitor& visit) {
                      fresh = {};
                      for (const Frame* one = frame; one != nullptr; one = one->outer) {
                          visit.ambiguous(engine::from_integer(one->object.begin),
                                          one->object.bytes);
                      }
                  }),
          home_(homes.move_in(mutator, needs_attention,
                              checked ? SystemOs::stack_bounds() : AddressRange{})) {
        heap = {to_integer(core.addresses().begin), core.addresses().size()};
        this_thread = this;
    }

    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    /// The destructors that it may not run now are left to other threads.
    // NOLINTNEXTLINE(bugprone-exception-escape): as for any destructor that throws
    ~Context() {
        run_destructors();
        homes.move_out(home_);
        if (this_thread == this) this_thread = &unattached;
    }

    [[nodiscard]] Bits home() const { return to_integer(&home_); }

    /// Runs a few, so that no call takes long. Returns whether more may be due.
    [[TRICOLOR_NOINLINE]] bool run_some_destructors() {
        if (!may_destroy()) return false;
        std::array<void*, 64> room{};  // where the scan of the stack finds them
        needs_attention.store(false, relaxed);
        const std::optional<std::span<void*>> dead = homes.take(mutator, home_, room);
        if (!dead) return false;
        is_destroying_ = true;
        for (void* object : *dead) engine::fetch_for_writing(to_address(object));
        for (void*& object : *dead) {
            retire(object);
            Layout::type_in(Layout::header_of(object)).destroy(object);
            *static_cast<void* volatile*>(&object) = nullptr;
        }
        is_destroying_ = false;
        needs_attention.store(true, relaxed);
        return true;
    }

    /// Returns whether there were any.
    bool run_destructors() {
        bool has_run = false;
        while (run_some_destructors()) has_run = true;
        return has_run;
    }

    [[nodiscard]] bool is_blocked() const { return blocked.has_value(); }
    [[nodiscard]] bool may_destroy() const {
        return this_thread == this && held_mutexes == 0 && !is_blocked() && !is_destroying_;
    }

    CoreHeap::Mutator mutator;
    Homes& homes;
    const std::uint64_t heap_id;
    unsigned held_mutexes = 0;
    bool is_ending = false;  ///< it is destroying the heap
    std::optional<CoreHeap::Blocked> blocked;
    /// In a checked build: the `Member`s that have been set in objects which are not yet whole.
    std::vector<const void*> unchecked;

private:
    CoreHeap::RootSource frames_;
    Home& home_;
    bool is_destroying_ = false;
};

inline Context* context_if_attached() {
    return this_thread != &unattached ? static_cast<Context*>(this_thread) : nullptr;
}

inline Context& context() {
    require(this_thread != &unattached,
            "a collected object was used on a thread that is not attached; make a gc::Heap or a "
            "gc::Attached first");
    return static_cast<Context&>(*this_thread);
}

using tricolor::detail::wipe_stack;

[[TRICOLOR_NOINLINE]] inline void attend_slowly() {
    if (context().run_some_destructors()) wipe_stack();
}

/// Where it is safe for destructors to run.
[[TRICOLOR_INLINE]] inline void attend() {
    if (this_thread->needs_attention.load(relaxed)) [[unlikely]] {
        attend_slowly();
    }
}

class FrameScope {
public:
    [[TRICOLOR_INLINE]] FrameScope(ThreadState& thread, Range object, const void* collected)
        : thread_(thread), frame_{object, collected, thread.frame} {
        thread.frame = &frame_;
    }
    FrameScope(const FrameScope&) = delete;
    FrameScope& operator=(const FrameScope&) = delete;
    [[TRICOLOR_INLINE]] ~FrameScope() { thread_.frame = frame_.outer; }

private:
    ThreadState& thread_;
    Frame frame_;
};

}  // namespace tricolor::managed::detail
