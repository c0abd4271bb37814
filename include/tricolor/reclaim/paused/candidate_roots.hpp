// The handles, weak cells and finalizers that point into candidates, by region.
#pragma once

#include <mutex>
#include <vector>

#include <tricolor/reclaim/paused/generations.hpp>

namespace tricolor::detail {

/// They are listed beside the mutators, so that a mixed pause visits only those of its regions.
/// Whatever comes to point into a candidate later is treated as if it pointed to a young object.
template <class Config>
class CandidateRoots {
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;
    using Registration = typename Cell<Value>::Bits;

public:
    /// None of these places is freed before the next marking. A cell may hold anything by now.
    struct Places {
        std::vector<Cell<Value>*> strong;
        std::vector<Cell<Value>*> weak;
        std::vector<Registration*> finalizers;
    };

    explicit CandidateRoots(Generations<Config>& regions)
        : regions_(regions),
          roots_(regions.world.mutators.roots),
          references_(regions.world.marking.references),
          places_(per_region(regions.layout), regions.world.setup.os) {}

    /// In the pause in which the candidates become tracked.
    void begin_listing() {
        is_listing_ = is_complete_ = true;
        roots_.globals.begin_scan();
        roots_.weak_globals.begin_scan();
        roots_.weak_sources.begin_scan();
        references_.begin_listing_registrations();
    }

    /// On any worker. Returns false if nothing was left.
    bool list_some(unsigned worker) {
        if (!is_listing_) return false;
        std::unique_lock lock(mutex_, std::defer_lock);
        const auto add = [&](auto list, auto& place, Value value) {
            const std::optional<RegionIndex> region =
                regions_.candidate_of(address_of<Encoding>(value));
            if (!region) return;
            if (!lock) lock.lock();
            is_complete_ &=
                finds_memory([&] { (places_[to_position(*region)].*list).push_back(&place); });
        };
        const auto add_cell = [&](auto list) {
            return [&add, list](Cell<Value>& cell) { add(list, cell, cell.load()); };
        };
        return roots_.globals.scan_one(add_cell(&Places::strong)) != 0 ||
               roots_.weak_globals.scan_one(add_cell(&Places::weak)) != 0 ||
               references_.list_some_registrations(worker,
                                                   [&](Registration& entry) {
                                                       add(&Places::finalizers, entry,
                                                           Cell<Value>::from_bits(entry));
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
        const auto keep = [](Cell<Value>& /*cell*/) { return true; };
        const auto candidate_of = [this](const void* object) {
            return regions_.candidate_of(object);
        };
        const CandidateOf lister(candidate_of);
        Inside<WeakRootVisitor<Encoding>> visitor(keep);
        visitor.set_candidates({.lister = &lister});
        return roots_.weak_sources.scan_one(visitor);
    }

    Generations<Config>& regions_;
    typename Config::Roots& roots_;
    typename Config::References& references_;
    LazyTable<Places, typename Config::Os> places_;
    std::mutex mutex_;
    bool is_listing_ = false;
    bool is_complete_ = true;
};

}  // namespace tricolor::detail
