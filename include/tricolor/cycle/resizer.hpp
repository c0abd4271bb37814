// Tells the sizer what a cycle came to, and notices when an idle heap could shrink.
#pragma once

#include <tricolor/cycle/idle_timer.hpp>
#include <tricolor/cycle/pacer.hpp>
#include <tricolor/cycle/sizer.hpp>

namespace tricolor::detail {

template <class Config>
class Resizer {
public:
    Resizer(World<Config>& world, Plan<Config>& plan, Sizer<Config>& sizer)
        : world_(world),
          plan_(plan),
          sizer_(sizer),
          idle_timer_(world.setup.os.now(), world.setup.options.idle_delay) {}

    /// Any thread may ask.
    [[nodiscard]] bool is_time_to_check_idleness() const {
        return sizer_.is_above_floor() && idle_timer_.is_time_to_check(world_.setup.os.now());
    }

    // The rest is for the driver.
    std::optional<CollectionCause> check_idleness() { return idle_timer_.check(reading()); }
    [[nodiscard]] bool has_grown_since_idle() const {
        return sizer_.is_above_floor() && idle_timer_.has_grown_since_idle(reading());
    }

    void before_marking() {
        if (world_.marking.references.queued() == 0) still_queued_bytes_ = 0;
    }

    void resize(CollectionCause cause, Traced found, const Pacer& pacer) {
        const Occupancy now = plan_.occupancy();
        const double time_taken = pacer.unaided_time(now.time);
        sizer_.after_collection(
            {cause, found.live_bytes,
             found.revived_bytes + std::exchange(still_queued_bytes_, found.revived_bytes),
             vacant_bytes(), pacer.allocated_in_cycle(now), now.available, now.holes,
             plan_.spaces.allocator.allocated_bytes(), time_taken, now.time});
        idle_timer_.on_collected(cause, reading(),
                                 Duration(static_cast<Duration::rep>(time_taken)));
    }

private:
    [[nodiscard]] IdleTimer::Reading reading() const {
        const auto& budget = world_.memory.budget;
        return {world_.setup.os.now(), plan_.spaces.allocator.allocated_bytes(), budget.capacity(),
                budget.committed_bytes()};
    }

    [[nodiscard]] std::size_t vacant_bytes() const {
        const std::size_t entry_bytes = 2 * world_.setup.objects.slot_bytes + 8;
        std::uint64_t entries = world_.marking.marker.vacant_ephemerons();
        for (unsigned worker = 0; worker < world_.setup.workers; ++worker) {
            entries += world_.marking.references.stats(worker)[ReferenceKind::ephemeron].cleared;
        }
        return saturated_size(entries * entry_bytes);
    }

    World<Config>& world_;
    Plan<Config>& plan_;
    Sizer<Config>& sizer_;
    IdleTimer idle_timer_;
    std::size_t still_queued_bytes_ = 0;  // at most, of what the last cycle revived
};

}  // namespace tricolor::detail
