// The reclamation policy that never moves an object: new ones fill the holes between the old.
#pragma once

#include <cstring>

#include <tricolor/base/inside.hpp>
#include <tricolor/cycle/pacer.hpp>
#include <tricolor/reclaim/reclamation.hpp>
#include <tricolor/reclaim/sweep/sweeper.hpp>

namespace tricolor {

/// Holes are whole lines of `LineBytes`.
template <std::size_t LineBytes = 64>
struct Sweep {};

template <std::size_t LineBytes>
struct detail::Inside<Sweep<LineBytes>> : ReclamationDefaults {
    static_assert(std::has_single_bit(LineBytes) && LineBytes >= 16 && LineBytes <= 1024,
                  "LineBytes must be a power of two from 16 to 1024");

    static constexpr std::size_t hole_granule = LineBytes;

    /// One mutator's share of the heap.
    template <class Config>
    struct Local {
        AllocationBuffer buffer;  // zeroed: the fast path takes from it
        AllocationBuffer medium;  // for objects that would skip too many holes
        HoleCursor<LineBytes> holes;
    };

    template <class Config>
    class Reclaimer {
        using Claims = Local<Config>;

    public:
        /// Nothing moves, so a stable root source need not be listed anywhere.
        struct CodeRoot {
            CodeRoot(const auto& /*source*/, bool /*is_parked*/) {}
        };

        explicit Reclaimer(World<Config>& world)
            : world_(world), free_(world), sweeper_(world, free_) {}

        static void attach(Claims& /*local*/) {}
        static void retire(Claims& local) { local = {}; }

        /// From what the thread has already claimed; or null.
        static Address allocate(Claims& local, std::size_t bytes, AllocationOptions options) {
            if (bytes <= max_small_bytes) {
                return local.holes.advance(local.buffer, bytes) ? local.buffer.take(bytes)
                                                                : nullptr;
            }
            if (!local.medium.fits(bytes)) return nullptr;
            Address object = local.medium.take(bytes);
            if (!options.uninitialized) std::memset(object, 0, bytes);
            return object;
        }

        /// If it succeeds, so does the next `allocate` of that size.
        Refill refill(Claims& local, std::size_t bytes, AllocationOptions /*options*/,
                      bool /*hopes_for_pause*/) {
            if (bytes > max_small_bytes) return free_.claim_run(local.medium, bytes);
            local.buffer = {};  // or it could run on into the next region
            return free_.claim_holes(local.holes, bytes);
        }

        static bool is_large(std::size_t bytes) { return bytes > Config::Layout::region_bytes; }
        auto claim_regions(std::size_t bytes, bool /*hopes_for_pause*/) {
            return free_.claim_regions(bytes);
        }
        void publish_large(Claims& /*local*/, AddressRange object, AllocationOptions /*options*/) {
            free_.publish_large(object);
        }

        /// `left_free` is what the last sweep came to.
        void begin_sweep(CollectionKind kind, CollectionCause cause, std::size_t left_free) {
            const bool failed = cause == CollectionCause::allocation_failure ||
                                cause == CollectionCause::last_resort;
            free_.forget_holes(left_free, /*urgent=*/failed && kind == CollectionKind::full);
            sweeper_.begin(/*closely=*/failed || left_free < world_.space.capacity() / 2,
                           /*gives_back=*/cause == CollectionCause::idle);
        }
        std::size_t sweep_some(unsigned /*worker*/) { return sweeper_.sweep_some(); }
        static void end_sweep() {}
        [[nodiscard]] std::size_t live_bytes() const { return sweeper_.live_bytes(); }

        [[nodiscard]] std::size_t available_bytes() const { return free_.unreserved_bytes(); }
        [[nodiscard]] std::uint64_t allocated_bytes() const { return free_.allocated_bytes(); }
        [[nodiscard]] std::uint64_t pressure() const { return allocated_bytes(); }
        [[nodiscard]] std::size_t table_bytes() const { return free_.table_bytes(); }
        [[nodiscard]] Occupancy occupancy() const {
            const std::size_t taken = world_.space.used_bytes();
            return {world_.os.now(), allocated_bytes(), available_bytes(),
                    taken - std::min(taken, free_.hole_bytes())};
        }

    private:
        static constexpr std::size_t max_small_bytes = 256;

        World<Config>& world_;
        FreeSpace<Config, LineBytes> free_;
        Sweeper<Config, LineBytes> sweeper_;
    };
};

}  // namespace tricolor
