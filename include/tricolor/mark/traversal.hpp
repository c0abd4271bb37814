// The order of marking: the concept that a traversal meets, and the two built-in ones.
#pragma once

#include <tricolor/base/os.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

namespace detail {

/// Stands for a worker where a frontier is only checked.
struct AnyWorker {
    void scan(Address object);
    void scan_region(RegionIndex region);
};

}  // namespace detail

/// A traversal policy is a tag. Its `prefetch_depth`, a power of two, is how many objects wait in a
/// ring, being fetched, before they are scanned; twice as many references wait for their marks. Its
/// `Frontier<Layout, Os>`, made from `(layout, os)`, holds the marked objects that are not to be
/// queued.
///
/// - `reset(regions)` comes in the pause that starts a marking. Only so many regions have objects.
/// - `defer(object, scanning)` comes on the worker that has just marked the object. If it returns
///   true, the frontier has to hand the object out later; otherwise it is queued. `scanning` is
///   what that worker has yet to scan of its region.
/// - `take(worker)` hands out work, or returns false if it has none. It may call
///   `worker.scan(object)` any number of times, and `worker.scan_region(region)` once, which scans
///   all that is marked there. Workers call `defer` and `take` at the same time. An object may be
///   handed out twice.
/// - `has_work()` is a hint while workers are busy, and otherwise exact.
template <class Traversal, class Layout = RegionLayout<4096>, class Os = SystemOs>
concept TraversalPolicy = requires(typename Traversal::template Frontier<Layout, Os> frontier,
                                   const Layout layout, const Os os, Address object,
                                   AddressRange scanning, detail::AnyWorker worker) {
    { Traversal::prefetch_depth } -> std::convertible_to<std::size_t>;
    decltype(frontier)(layout, os);
    frontier.reset(std::size_t{});
    { frontier.defer(object, scanning) } -> std::same_as<bool>;
    { frontier.take(worker) } -> std::same_as<bool>;
    { std::as_const(frontier).has_work() } -> std::same_as<bool>;
};

/// Defers nothing. Only then can a worker set the marks of neighbouring objects all at once.
struct NoFrontier {
    NoFrontier(const auto& /*layout*/, const auto& /*os*/) {}
    static void reset(std::size_t /*regions*/) {}
    static bool defer(Address /*object*/, AddressRange /*scanning*/) { return false; }
    static bool take(auto& /*worker*/) { return false; }
    static bool has_work() { return false; }
};

/// Every newly marked object is queued.
template <std::size_t PrefetchDepth = 16>
struct QueueTraversal {
    static constexpr std::size_t prefetch_depth = PrefetchDepth;
    template <class Layout, class Os>
    using Frontier = NoFrontier;
};

enum class FingerCheck {
    global,  ///< queue whatever lies in a region that has been claimed
    both     ///< except what lies ahead of this worker in the region that it is scanning
};

/// Workers claim regions in address order and scan each one's bitmap. A newly marked object is
/// queued only if a finger has passed it.
template <FingerCheck Check = FingerCheck::both, std::size_t PrefetchDepth = 16>
struct FingerTraversal {
    static constexpr std::size_t prefetch_depth = PrefetchDepth;

    /// One worker marks and then reads the finger; another advances the finger and then reads the
    /// bitmap. All four are sequentially consistent, so at least one of them scans the object.
    template <class Layout, class Os>
    class Frontier {
    public:
        Frontier(const Layout& layout, const Os& /*os*/) : layout_(layout) {}

        void reset(std::size_t regions) {
            regions_ = regions;
            finger_.store(0, engine::relaxed);
        }

        [[nodiscard]] bool defer(Address object, AddressRange scanning) const {
            if (Check == FingerCheck::both && object >= scanning.begin && object < scanning.end)
                return true;
            return to_position(layout_.region_of(object)) >= finger_.load(engine::seq_cst);
        }

        bool take(auto& worker) {
            if (!has_work()) return false;
            const std::size_t position = finger_.fetch_add(1, engine::seq_cst);
            if (position < regions_) worker.scan_region(RegionIndex{position});
            return position < regions_;
        }

        [[nodiscard]] bool has_work() const { return finger_.load(engine::relaxed) < regions_; }

    private:
        Layout layout_;
        std::size_t regions_ = 0;
        std::atomic<std::size_t> finger_ = 0;  // the first region that nobody has claimed
    };
};

}  // namespace tricolor
