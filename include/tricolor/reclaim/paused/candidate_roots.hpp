// The handles, weak cells and finalizers that point into candidates, by region.
#pragma once

#include <mutex>
#include <vector>

#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::engine {

/// They are listed beside the mutators, so that a mixed pause visits only those of its regions.
/// Whatever comes to point into a candidate later is treated as if it pointed to a young object.
template <class Config>
class CandidateRoots {
public:
    /// None of these places is freed before the next marking. A cell may hold anything by now.
    struct Places {
        std::vector<void*> strong;      // each a `RootCell`
        std::vector<void*> weak;        // the same
        std::vector<void*> finalizers;  // each a `ValueBits`
    };

    explicit CandidateRoots(Generations<Config>& generations)
        : generations_(generations),
          roots_(generations.world.mutators.roots),
          references_(generations.world.marking.references),
          places_(per_region(generations.layout), generations.world.setup.os) {}

    /// In the pause in which the candidates become tracked.
    void begin_listing() {
        is_listing_ = is_complete_ = true;
        roots_.globals.begin_scan();
        roots_.weak_globals.begin_scan();
        roots_.weak_sources.begin_scan();
        references_.begin_registered_scan();
    }

    /// On any worker. Returns false if nothing was left.
    bool list_some(unsigned worker) {
        if (!is_listing_) return false;
        std::unique_lock lock(mutex_, std::defer_lock);
        const auto add = [&](std::vector<void*> Places::*list, void* place, Address object) {
            const std::optional<RegionIndex> region = generations_.candidate_of(object);
            if (!region) return;
            if (!lock) lock.lock();
            is_complete_ &=
                try_allocating([&] { (places_[to_position(*region)].*list).push_back(place); });
        };
        const auto add_cell = [&](std::vector<void*> Places::*list) {
            return [&, list](RootCell& cell) { add(list, &cell, roots_.referent_of(cell)); };
        };
        return roots_.globals.scan_one(add_cell(&Places::strong)) != 0 ||
               roots_.weak_globals.scan_one(add_cell(&Places::weak)) != 0 ||
               references_.scan_some_registered(
                   worker,
                   [&](ValueBits& entry) {
                       add(&Places::finalizers, &entry,
                           generations_.world.setup.objects.referent(entry));
                   }) ||
               list_weak_source();
    }

    /// By the driver. Returns false if memory was refused, and no candidate can then be evacuated.
    bool end_listing() { return !std::exchange(is_listing_, false) || is_complete_; }

    /// Different workers may ask for different regions. Null if there are none.
    Places* of(RegionIndex region) { return places_.find(to_position(region)); }

    void forget(RegionIndex region) {
        if (Places* places = of(region)) *places = {};
    }
    void forget_all() {
        places_.for_each([](Places& places) { places = {}; });
    }

private:
    /// Weak cells move about within their tables, so those keep lists of their own.
    bool list_weak_source() {
        const auto keep = [](RootCell& /*cell*/) { return true; };
        const auto candidate_of = [this](const void* object) {
            return generations_.candidate_of(object);
        };
        return roots_.weak_sources.scan_one(
            WeakTracer{.visit = keep, .candidate_of = candidate_of});
    }

    Generations<Config>& generations_;
    RootSet<Config>& roots_;
    RefProcessorBase& references_;
    LazyTable<Places, typename Config::Os> places_;
    std::mutex mutex_;
    bool is_listing_ = false;
    bool is_complete_ = true;
};

}  // namespace tricolor::engine
