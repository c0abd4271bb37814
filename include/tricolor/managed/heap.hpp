// The heap of collected classes, and the guards with which threads use it.
#pragma once

#include <tuple>

#include <tricolor/managed/context.hpp>

namespace tricolor::managed {

class Attached;

namespace detail {

inline constinit std::atomic<std::uint64_t> heaps_made = 0;

/// A template, so that only a file which makes a heap compiles the collector.
template <class Core>
class BasicHeap {
public:
    /// Attaches this thread. Throws as `HeapT` does.
    explicit BasicHeap(const HeapOptions& options = {}) : core_(options) {
        require(this_thread == &unattached,
                "a gc::Heap was made on a thread that is attached to one");
        core_.observer().after_collection = [this] { homes_.after_collection(); };
        own_ = attach();
    }

    BasicHeap(const BasicHeap&) = delete;
    BasicHeap& operator=(const BasicHeap&) = delete;

    /// Runs the destructors of all that is left, in no order.
    // NOLINTNEXTLINE(bugprone-exception-escape): as for any destructor that throws
    ~BasicHeap() {
        // After `exit` from a thread or a scope that cannot run them.
        if (!own_->may_destroy()) {
            std::ignore = own_.release();
            return;
        }
        require(homes_.threads() == 1,
                "a gc::Heap was destroyed while another thread was attached to it");
        own_->run_destructors();
        own_->mutator.stop_collecting();
        own_->is_ending = true;
        do {
            own_->mutator.queue_all_finalizers();
        } while (own_->run_destructors());
    }

    /// One whole collection. On return, the destructors of what it has found dead have run, but for
    /// those of other attached threads, and unless this one holds a `Mutex` or is in a destructor.
    [[TRICOLOR_INLINE]] void collect() {
        wipe_stack();
        collect_now();
    }

    /// The same for the young objects.
    void collect_young() {
        attached().mutator.collect_young();
        attached().run_destructors();
    }

    // As the functions of a `Mutator`.
    CollectionTicket start_collection() { return attached().mutator.start_collection(); }
    bool step(Duration budget) { return attend(), attached().mutator.step(budget); }

    [[nodiscard]] HeapStats stats() const { return core_.stats(); }

private:
    friend Attached;

    std::unique_ptr<Context> attach() { return std::make_unique<Context>(core_, homes_, id_); }

    [[nodiscard]] Context& attached() const {
        require(context().heap_id == id_,
                "a gc::Heap was used on a thread that is attached to another");
        return context();
    }

    [[TRICOLOR_NOINLINE]] void collect_now() {
        attached().mutator.collect();
        attached().run_destructors();
    }

    const std::uint64_t id_ = heaps_made.fetch_add(1, relaxed) + 1;
    Homes homes_;  // the heap's threads use it until they end
    Core core_;
    std::unique_ptr<Context> own_;
};

}  // namespace detail

using Heap = detail::BasicHeap<detail::CoreHeap>;

/// Lets this thread use the heap for a scope. On a thread that is attached to it, it does nothing.
class Attached {
public:
    template <class Core>
    explicit Attached(detail::BasicHeap<Core>& heap) {
        if (detail::context_if_attached() == nullptr) own_ = heap.attach();
        detail::require(!heap.attached().is_blocked(), "gc::Attached was used inside gc::Blocked");
    }

private:
    std::unique_ptr<detail::Context> own_;
};

/// Around anything that waits: collections go on without this thread, which must leave collected
/// objects and `Persistent`s alone. These nest, and do nothing on a thread that is not attached.
class Blocked {
public:
    Blocked() : context_(detail::context_if_attached()) {
        if (context_ != nullptr && context_->is_blocked()) context_ = nullptr;
        if (context_ != nullptr) context_->blocked.emplace(context_->mutator);
    }
    Blocked(const Blocked&) = delete;
    Blocked& operator=(const Blocked&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): as for any destructor that throws
    ~Blocked() {
        if (context_ == nullptr) return;
        context_->blocked.reset();
        detail::attend();
    }

private:
    detail::Context* context_;  // null unless this is the outermost
};

/// Lets a pause begin, and destructors run. For a long loop that makes no object.
inline void poll() {
    detail::attend();
    detail::context().mutator.poll();
}

/// Has memory that objects own outside the heap count toward the next collection.
inline void add_external_bytes(std::ptrdiff_t delta) {
    detail::context().mutator.add_external_bytes(delta);
}

}  // namespace tricolor::managed
