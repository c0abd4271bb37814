// Keeps a heap's insides for as long as anything refers to them.
#pragma once

#include <atomic>

#include <tricolor/base/process.hpp>

namespace tricolor::detail {

/// `exit` destroys a static heap under the mutators, handles and sources that are left, and in any
/// order. So each of them counts as an owner, like the heap itself.
class Lifetime : Stationary {
public:
    virtual ~Lifetime() = default;

    void retain() { owners_.fetch_add(1, relaxed); }

    /// What vanished threads have left half-done cannot be taken apart.
    void release() {
        if (owners_.fetch_sub(1, acq_rel) == 1 && !fork_watch.has_lost_threads()) delete this;
    }

    ForkWatch fork_watch;

private:
    std::atomic<std::size_t> owners_ = 0;
};

/// One owner, for a scope.
class Hold : Stationary {
public:
    explicit Hold(Lifetime& lifetime) : lifetime_(lifetime) { lifetime_.retain(); }
    ~Hold() { lifetime_.release(); }

    /// If so, a destructor leaves the heap alone.
    [[nodiscard]] bool has_lost_threads() const { return lifetime_.fork_watch.has_lost_threads(); }

private:
    Lifetime& lifetime_;
};

}  // namespace tricolor::detail
