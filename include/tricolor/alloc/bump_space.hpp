// Regions that are filled in order, and emptied by copying.
#pragma once

#include <algorithm>

#include <tricolor/world/memory.hpp>

namespace tricolor::engine {

/// It has one open region, which threads take a little at a time under the memory's lock. A region
/// that is not open never grows.
template <class Config>
class BumpSpace {
public:
    explicit BumpSpace(Memory<Config>& memory) : memory_(memory) {}

    /// Sees to it that `bytes` fit, in a new region from `take()` if need be.
    template <class Take>
    Refill make_room(std::size_t bytes, Take&& take) {
        if (open_.fits(bytes)) return Refill::done;
        const RegionRun run = take();
        if (run.outcome == Refill::done) open_ = {run.range.begin, run.range.end};
        return run.outcome;
    }

    AddressRange cut(std::size_t most) {
        Address begin = open_.take(std::min(most, offset_from(open_.top, open_.limit)));
        memory_.regions.raise_top(memory_.layout.region_of(begin), open_.top);
        return {begin, open_.top};
    }

    /// In a pause.
    void close() { open_ = {}; }

private:
    Memory<Config>& memory_;
    AllocationBuffer open_;
};

}  // namespace tricolor::engine
