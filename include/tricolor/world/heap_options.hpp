// What is chosen when a heap is made, and the checks on it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/observe/observer.hpp>
#include <tricolor/refs/soft_policy.hpp>
#include <tricolor/work/worker_pool.hpp>

namespace tricolor {

struct HeapOptions {
    /// Bounds the pages of objects, and is rounded down to whole regions. Side tables come on top.
    /// With 0, it is three quarters of the memory that the process may use, or less if addresses
    /// are short.
    std::size_t max_bytes = 0;
    /// Committed at the start, and kept. Between this and `max_bytes` the heap sizes itself.
    std::size_t min_bytes = 0;

    /// Unless 0, the heap acts as if this were `max_bytes`, until `on_soft_limit` raises it.
    std::size_t soft_limit_bytes = 0;
    /// Called on an allocating thread instead of failing at the soft limit. It returns a new one,
    /// which counts up to `max_bytes`; if that is no higher, the allocation fails. Several threads
    /// may call it at once. It must not use the heap.
    std::function<std::size_t(const OutOfMemory&)> on_soft_limit{};

    /// The threads that work in a pause, the one that began it included. Also how many mutators
    /// can help at once outside pauses. By default one for each processor, up to 16.
    std::optional<unsigned> pause_workers{};
    /// The threads that work beside the mutators. By default one for every four processors, up to
    /// 8; and none on a single processor, or without `concurrent_marking`.
    std::optional<unsigned> concurrent_workers{};
    /// Makes the first `min_bytes` resident at once, so that no allocation there faults.
    bool pretouch = false;

    /// A heap that evacuates in pauses sizes them so that most end within this. One that evacuates
    /// concurrently stops the world once an allocation has waited this long.
    Duration pause_goal = std::chrono::milliseconds(10);
    /// With `checked`, unless 0: each thread collects at every so many of its safepoints. That
    /// moves all the small objects that can move; on a generational heap the young, and none grows
    /// old.
    unsigned stress = 0;

    SoftPolicy soft_policy = SoftPolicy::least_recently_used;
    /// For `least_recently_used`: how long an unused soft slot is kept, for each free MiB.
    Duration soft_lifetime_per_free_mib = std::chrono::seconds(1);

    LogOptions log{};
    /// How long a thread may keep a pause waiting before the observer is told of it.
    Duration stuck_thread_warning = std::chrono::seconds(1);
    /// Called before `allocate` throws, or without exceptions aborts. It must not allocate.
    std::function<void(const OutOfMemory&)> on_out_of_memory{};

    /// After between one and two of these with hardly any allocation, memory is given back: by a
    /// concurrent worker, or else in `step`.
    Duration idle_delay = std::chrono::seconds(5);

    /// Supplies the workers' threads, in place of threads of the heap's own: a `WorkerPool` that
    /// heaps share, or a function that hands tasks to the host's.
    Executor executor{};

    /// Off, a collection starts only when a mutator asks for one, and only `soft_policy` and `step`
    /// go by the clock. The heap grows instead, and at its limit an allocation fails.
    bool pacer = true;

    /// Trades memory for time in a heap that sizes itself: it multiplies the room that is kept
    /// beyond the live objects. At 1 that is up to 1.25 times their size. From 0.05 to 100.
    double room_factor = 1;
};

namespace detail {

/// What a composition allows.
struct HeapLimits {
    std::size_t region_bytes;
    std::size_t max_bytes;
    bool concurrent;
    bool can_stress;
    std::size_t addresses_per_byte;  // of `max_bytes`, before side tables
};

inline constexpr unsigned max_workers = 256;

/// Side tables take up to a quarter more addresses, and half are left to the program.
inline std::size_t default_max_bytes(HeapLimits limits, std::size_t memory, std::size_t addresses) {
    const std::size_t addressable = addresses / 2 / limits.addresses_per_byte / 5 * 4;
    return std::max(std::min({memory / 4 * 3, addressable, limits.max_bytes}), limits.region_bytes);
}

/// Refuses options that cannot be met, and fills in the defaults for workers.
inline HeapOptions resolve(HeapOptions options, HeapLimits limits, unsigned processors) {
    const auto need = [](bool holds, const char* name, std::size_t value, const char* rule,
                         std::size_t bound) {
        if (holds) return;
        // `std::to_string` has a unique symbol, which keeps a plug-in from being unloaded.
        std::array<char, 160> message{};
        std::snprintf(message.data(), message.size(), "%s is %zu, but must be %s %zu", name, value,
                      rule, bound);
        reject_option(message.data());
    };
    need(options.max_bytes >= limits.region_bytes, "max_bytes", options.max_bytes,
         "at least one region, which is", limits.region_bytes);
    need(options.max_bytes <= limits.max_bytes, "max_bytes", options.max_bytes,
         "at most what this heap can address, which is", limits.max_bytes);
    need(options.min_bytes <= options.max_bytes, "min_bytes", options.min_bytes,
         "at most max_bytes, which is", options.max_bytes);
    if (options.on_soft_limit && options.soft_limit_bytes == 0) {
        reject_option("on_soft_limit needs soft_limit_bytes");
    }
    if (options.pretouch && options.min_bytes == 0) reject_option("pretouch needs min_bytes");
    if (options.soft_limit_bytes == 0) options.soft_limit_bytes = options.max_bytes;
    need(options.soft_limit_bytes <= options.max_bytes, "soft_limit_bytes",
         options.soft_limit_bytes, "at most max_bytes, which is", options.max_bytes);
    const std::size_t least = std::max(options.min_bytes, limits.region_bytes);
    need(options.soft_limit_bytes >= least, "soft_limit_bytes", options.soft_limit_bytes,
         "at least min_bytes and one region, so", least);
    options.max_bytes = align_down(options.max_bytes, limits.region_bytes);
    options.soft_limit_bytes = align_down(options.soft_limit_bytes, limits.region_bytes);
    options.min_bytes = std::min(options.min_bytes, options.soft_limit_bytes);

    const bool background = limits.concurrent && processors > 1;
    const unsigned pause = options.pause_workers.value_or(std::clamp(processors, 1U, 16U));
    const unsigned concurrent =
        options.concurrent_workers.value_or(background ? std::clamp(processors / 4, 1U, 8U) : 0);
    need(pause >= 1 && pause <= max_workers, "pause_workers", pause, "from 1 to", max_workers);
    need(concurrent <= max_workers, "concurrent_workers", concurrent, "at most", max_workers);
    need(limits.concurrent || concurrent == 0, "concurrent_workers", concurrent,
         "without concurrent_marking", 0);
    options.pause_workers = pause;
    options.concurrent_workers = concurrent;

    const bool is_in_range =
        options.room_factor >= 0.05 && options.room_factor <= 100;  // NaN is not
    if (!is_in_range) reject_option("room_factor must be from 0.05 to 100");
    if (options.pause_goal <= Duration::zero()) {
        reject_option("pause_goal must be longer than zero");
    }
    if (options.stress != 0 && !limits.can_stress) reject_option("stress needs CheckedParts");
    if (options.stuck_thread_warning <= Duration::zero()) {
        reject_option("stuck_thread_warning must be longer than zero");
    }
    options.stuck_thread_warning =
        std::min<Duration>(options.stuck_thread_warning, std::chrono::hours(24));
    if (options.idle_delay <= Duration::zero())
        reject_option("idle_delay must be longer than zero");
    options.idle_delay = std::min<Duration>(options.idle_delay, std::chrono::hours(24 * 365));
    if (options.soft_lifetime_per_free_mib < Duration::zero()) {
        reject_option("soft_lifetime_per_free_mib must not be negative");
    }
    return options;
}

/// Asks the system only for what the options leave open, because that means reading files.
inline HeapOptions resolve_on(const auto& os, HeapOptions options, HeapLimits limits) {
    if (options.max_bytes == 0) {
        options.max_bytes = default_max_bytes(limits, os.memory_limit(), os.address_limit());
    }
    const bool has_workers = options.pause_workers && options.concurrent_workers;
    return resolve(std::move(options), limits, has_workers ? 1 : os.processors());
}

}  // namespace detail
}  // namespace tricolor
