// The reclamation policy that never moves an object: new ones fill the holes between the old.
#pragma once

#include <tricolor/alloc/allocator.hpp>
#include <tricolor/alloc/sweeper.hpp>
#include <tricolor/base/inside.hpp>
#include <tricolor/cycle/pacer.hpp>
#include <tricolor/reclaim/reclamation.hpp>

namespace tricolor {

/// Holes are whole lines of `LineBytes`.
template <std::size_t LineBytes = 64>
struct Sweep {};

template <std::size_t LineBytes>
struct detail::Inside<Sweep<LineBytes>> : ReclamationDefaults {
    static_assert(std::has_single_bit(LineBytes) && LineBytes >= 16 && LineBytes <= 1024,
                  "LineBytes must be a power of two from 16 to 1024");

    static constexpr std::size_t line_bytes = LineBytes;

    template <class Config>
    using Local = Claims<Config>;

    template <class Config>
    class Reclaimer {
    public:
        /// Nothing moves, so a stable root source need not be listed anywhere.
        struct CodeRoot {
            CodeRoot(const auto& /*source*/, bool /*is_parked*/) {}
        };

        Reclaimer(World<Config>& world, Spaces<Config>& spaces, Allocator<Config>& allocator)
            : world_(world), spaces_(spaces), allocator_(allocator), sweeper_(world, spaces) {
            set_reserve();
        }

        static void attach(Local<Config>& /*local*/) {}
        static void detach(Local<Config>& /*local*/) {}
        void retire_buffers() { allocator_.retire_all(); }

        RegionRun take_regions(Destination destination, std::size_t bytes, bool /*may_pause*/) {
            auto& budget = world_.memory.budget;
            if (destination == Destination::large) {
                const RegionRun run = spaces_.large.take(bytes);
                large_bytes_ += run.range.size();
                return set_reserve(), run;
            }
            const auto take = [&] {
                return world_.memory.regions.take(bytes, RegionKind::lines,
                                                  budget.unreserved_bytes());
            };
            const RegionRun run = take();
            if (run.outcome != Refill::no_room || failed_at_ != allocated_bytes()) return run;
            max_reserve_ = 0;  // a whole collection has left nothing else
            set_reserve();
            return take();
        }

        void begin_sweep(const SweepOrders& orders) {
            failed_at_ = orders.has_failed() && orders.kind == CollectionKind::full
                             ? allocated_bytes()
                             : never;
            max_reserve_ = orders.left_free / 4;
            set_reserve();
            live_bytes_.store(0, relaxed);
            sweeper_.begin(orders);
        }

        /// Returns 0 if nothing was left.
        std::size_t sweep_some(unsigned /*worker*/) {
            std::size_t regions = 0;
            std::size_t live = 0;
            const auto sweep = [&](RegionIndex region) { live += sweeper_.sweep(region); };
            while (regions < regions_per_step && sweeper_.claim(sweep)) ++regions;
            live_bytes_.fetch_add(live, relaxed);
            return regions;
        }

        static void end_sweep() {}
        [[nodiscard]] std::size_t live_bytes() const { return live_bytes_.load(relaxed); }

        [[nodiscard]] std::size_t available_bytes() const { return spaces_.available_bytes(); }
        [[nodiscard]] std::uint64_t allocated_bytes() const { return allocator_.allocated_bytes(); }
        [[nodiscard]] std::uint64_t pressure() const { return allocated_bytes(); }
        static std::size_t table_bytes() { return 0; }
        [[nodiscard]] Occupancy occupancy() const {
            return {world_.setup.os.now(), pressure(), available_bytes(), spaces_.used_bytes(),
                    spaces_.lines.hole_bytes()};
        }

    private:
        static constexpr std::size_t regions_per_step = 4;
        static constexpr std::uint64_t never = ~std::uint64_t{0};

        /// Small objects leave some pages alone, or in time each would hold a survivor, and no
        /// large object could be had. The more of those a program has asked for, the more pages.
        void set_reserve() {
            auto& budget = world_.memory.budget;
            budget.set_reserve(
                std::min(std::max(large_bytes_, budget.capacity() / 32), max_reserve_));
        }

        World<Config>& world_;
        Spaces<Config>& spaces_;
        Allocator<Config>& allocator_;
        Sweeper<Config> sweeper_;
        std::atomic<std::size_t> live_bytes_ = 0;
        std::size_t max_reserve_ = world_.memory.budget.capacity() / 4;
        std::size_t large_bytes_ = 0;      // ever handed out
        std::uint64_t failed_at_ = never;  // the bytes allocated when a full collection was needed
    };
};

}  // namespace tricolor
