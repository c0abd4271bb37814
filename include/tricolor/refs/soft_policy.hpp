// Which soft slots a collection treats as strong.
#pragma once

#include <algorithm>
#include <chrono>

#include <tricolor/base/os.hpp>

namespace tricolor {

enum class SoftPolicy {
    least_recently_used,  ///< keep those used lately; the more memory is free, the longer
    always_clear,         ///< keep none
    until_out_of_memory   ///< keep all
};

/// The policy as it applies to one collection.
struct SoftRule {
    /// Slots that are used from now on get this time.
    Duration now{};
    /// A slot is kept if, when the last collection began, it had been unused for less than this.
    Duration lifetime{};

    static SoftRule of(SoftPolicy policy, Duration now, std::size_t free_bytes,
                       Duration lifetime_per_free_mib) {
        if (policy == SoftPolicy::always_clear) return {now, Duration::zero()};
        if (policy == SoftPolicy::until_out_of_memory) return {now, Duration::max()};
        const auto lifetime =
            lifetime_per_free_mib * (static_cast<double>(free_bytes) / engine::mib);
        return {now, std::chrono::duration_cast<Duration>(
                         std::min<decltype(lifetime)>(lifetime, Duration::max() / 2))};
    }
};

}  // namespace tricolor
