// The regions into which one worker copies: an old one, and one for survivors of each age.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>

#include <tricolor/plan/copy_buffer.hpp>
#include <tricolor/reclaim/paused/generations.hpp>
#include <tricolor/reclaim/paused/predictor.hpp>

namespace tricolor::engine {

/// Age 0 stands for old. A buffer owns the rest of its region, so it leaves no gap.
template <class Config>
class Destinations {
public:
    using TakeRegion = RegionRun (*)(Generations<Config>&, std::size_t bytes, unsigned age);

    /// `take` is `take_region`, which code that knows the model need not compile.
    Destinations(Generations<Config>& generations, TakeRegion take)
        : generations_(generations), take_region_(take) {}

    static RegionRun take_region(Generations<Config>& generations, std::size_t bytes,
                                 unsigned age) {
        const std::lock_guard lock(generations.world.memory.mutex);
        generations.world.memory.budget.ensure_free_region();
        return generations.take(bytes, age == 0 ? RegionKind::movable : RegionKind::young,
                                static_cast<std::uint8_t>(age));
    }

    CopyBuffer& operator[](unsigned age) { return buffers_[age]; }

    /// When there is no region for survivors, they go to what is left of the old buffer.
    [[TRICOLOR_NOINLINE]] bool find_room(unsigned& age, std::size_t bytes) {
        if (!out_of_regions_) {
            const RegionRun run = take_region_(generations_, bytes, age);
            if (run.outcome == Refill::done) {
                record_top(buffers_[age]);
                buffers_[age] = {{run.range.begin, run.range.end}};
                return true;
            }
        }
        out_of_regions_ = true;
        age = 0;
        return buffers_[0].fits(bytes);
    }

    /// Old objects go on into the same region in the next pause.
    void end_pause() {
        for (const CopyBuffer& buffer : buffers_) record_top(buffer);
        std::fill(buffers_.begin() + 1, buffers_.end(), CopyBuffer{});
        out_of_regions_ = false;
    }

private:
    void record_top(const CopyBuffer& buffer) {
        if (buffer.limit == nullptr) return;
        generations_.world.memory.regions.raise_top(generations_.layout.region_of(buffer.limit - 1),
                                                    buffer.top);
    }

    Generations<Config>& generations_;
    TakeRegion take_region_;
    std::array<CopyBuffer, max_age + 1> buffers_{};
    bool out_of_regions_ = false;
};

}  // namespace tricolor::engine
