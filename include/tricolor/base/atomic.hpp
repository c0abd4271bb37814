// Atomic access to plain memory, and the orders that depend on the build.
#pragma once

#include <atomic>
#include <thread>

#include <tricolor/base/sanitizers.hpp>

namespace tricolor::engine {

inline constexpr std::memory_order relaxed = std::memory_order_relaxed;
inline constexpr std::memory_order acquire = std::memory_order_acquire;
inline constexpr std::memory_order release = std::memory_order_release;
inline constexpr std::memory_order acq_rel = std::memory_order_acq_rel;
inline constexpr std::memory_order seq_cst = std::memory_order_seq_cst;

/// For loading a reference that is then followed; pairs with the release that stored it. The
/// processors we support order a load after the load of its address. ThreadSanitizer does not.
inline constexpr std::memory_order dependent = thread_sanitizer ? acquire : relaxed;

template <class T>
std::atomic_ref<T> as_atomic(const T& plain) {
    return std::atomic_ref<T>(const_cast<T&>(plain));
}

/// Waits a moment for another thread: first on the core, then by giving the core away.
class Backoff {
public:
    void wait() {
        if (++rounds_ > spins) {
            std::this_thread::yield();
            return;
        }
        detail::relax_processor();
    }

    /// Whether the wait has gone on for so long that sleeping would be cheaper.
    [[nodiscard]] bool is_long() const { return rounds_ > spins + yields; }

private:
    static constexpr unsigned spins = 256;
    static constexpr unsigned yields = 64;

    unsigned rounds_ = 0;
};

}  // namespace tricolor::engine
