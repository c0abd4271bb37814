// Whether a plan that marks has young cycles: the option of `Sweep` and `ConcurrentEvacuation`.
#pragma once

#include <tricolor/plan/card_barriers.hpp>

namespace tricolor {

/// Most cycles keep the marks of those before, and judge only what has been allocated since. Where
/// that does not pay, the heap goes back to whole cycles for a while.
struct StickyMarks {
    template <class Barrier>
    using Extend = typename Barrier::template With<engine::StickyMarksBarrier>;
};

/// Every cycle marks all that is live, and stores set no cards.
struct NoGenerations {
    template <class Barrier>
    using Extend = Barrier;
};

}  // namespace tricolor
