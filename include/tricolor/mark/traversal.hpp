// The two ways in which workers find the objects that are marked and not yet scanned.
#pragma once

#include <atomic>
#include <optional>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/inside.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// Every newly marked object is queued. `PrefetchDepth` objects wait in a ring, being fetched,
/// before anything reads them; and twice as many references wait for their marks.
template <std::size_t PrefetchDepth = 16>
struct QueueTraversal {};

template <std::size_t PrefetchDepth>
struct detail::Inside<QueueTraversal<PrefetchDepth>> {
    static constexpr std::size_t prefetch_depth = PrefetchDepth;
    static constexpr bool queues_everything = true;

    template <class Layout>
    class Frontier {
    public:
        explicit Frontier(const Layout& /*layout*/) {}

        static void reset(std::size_t /*regions*/) {}
        static bool has_unclaimed() { return false; }
        static std::optional<RegionIndex> claim() { return std::nullopt; }
        static bool will_be_swept(Address /*object*/, AddressRange /*own*/) { return false; }
    };
};

enum class FingerCheck {
    global,  ///< queue whatever lies in a region that has been claimed
    both     ///< except what lies ahead of this worker in the region that it is sweeping
};

/// Workers claim regions in address order and sweep each one's bitmap. A newly marked object is
/// queued only if a finger has passed it.
template <FingerCheck Check = FingerCheck::both, std::size_t PrefetchDepth = 16>
struct FingerTraversal {};

template <FingerCheck Check, std::size_t PrefetchDepth>
struct detail::Inside<FingerTraversal<Check, PrefetchDepth>> {
    static constexpr std::size_t prefetch_depth = PrefetchDepth;
    static constexpr bool queues_everything = false;

    /// One worker marks and then reads the finger; another advances the finger and then reads the
    /// bitmap. All four are sequentially consistent, so at least one of them scans the object.
    template <class Layout>
    class Frontier {
    public:
        explicit Frontier(const Layout& layout) : layout_(layout) {}

        void reset(std::size_t regions) {
            regions_ = regions;
            finger_.store(0, relaxed);
        }

        [[nodiscard]] bool has_unclaimed() const { return finger_.load(relaxed) < regions_; }

        std::optional<RegionIndex> claim() {
            if (!has_unclaimed()) return std::nullopt;
            const std::size_t position = finger_.fetch_add(1, seq_cst);
            return position < regions_ ? std::optional(RegionIndex{position}) : std::nullopt;
        }

        /// `own` is what the calling worker has yet to sweep of its region: its local finger.
        [[nodiscard]] bool will_be_swept(Address object, AddressRange own) const {
            if (Check == FingerCheck::both && object >= own.begin && object < own.end) return true;
            return to_position(layout_.region_of(object)) >= finger_.load(seq_cst);
        }

    private:
        Layout layout_;
        std::size_t regions_ = 0;
        std::atomic<std::size_t> finger_ = 0;  // the first region that nobody has claimed
    };
};

}  // namespace tricolor
