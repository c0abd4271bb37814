// Checks each marking against a trace that shares none of its code.
#pragma once

#include <vector>

#include <tricolor/world/world.hpp>

namespace tricolor::engine {

struct NoVerifier {
    NoVerifier(const auto& /*world*/, const auto& /*plan*/) {}
    static void before_marking() {}
    static void after_marking() {}
    static void after_arming() {}
    static void after_updating() {}
};

/// Runs in pauses, on one thread. Its trace follows weak references too: between markings all of
/// them are valid, and after one all that are left must be live.
template <class Config>
class Verifier {
    static constexpr std::size_t alignment = Config::alignment;

public:
    Verifier(World<Config>& world, Plan<Config>& plan) : world_(world), plan_(plan) {}

    void before_marking() {
        check_for_stale_roots(/*with_stable_sources=*/true);
        // Under stress that would take most of the time, and poison is also checked when it is
        // reused.
        if (!world_.setup.is_stressed())
            world_.memory.budget.dead().verify(world_.memory.regions.touched_range());
        require(world_.marking.references.is_at_rest(),
                "verifier: references are left from the last cycle");
        const auto& record = *world_.marking.building;
        for (std::size_t i = 0; i < world_.memory.regions.touched(); ++i) {
            const RegionIndex region{i};
            require(
                record.snapshot.marks().count_marked(world_.memory.layout.range_of(region)) == 0 &&
                    record.liveness.marked_bytes(region) == 0,
                "verifier: marks are left from an earlier cycle");
        }
        is_at_start_ = true;
        trace([](Address /*object*/) {});
        is_at_start_ = false;
        std::swap(reached_, reached_at_start_);
    }

    void after_marking() {
        require(world_.marking.references.is_at_rest(),
                "verifier: a list of references was not processed");
        require(!world_.marking.marker.has_work(), "verifier: the marking ended with work left");
        const auto& record = *world_.marking.completed;
        trace([this, marks = record.snapshot.view()](Address object) {
            require(marks.is_live(object), world_.setup.objects.has_owners
                                               ? "verifier: a reachable object is not marked; was "
                                                 "a place changed while its owner was not open?"
                                               : "verifier: a reachable object is not marked");
        });
        AddressRange reaching_in;  // a large object from an earlier region
        for (std::size_t i = 0; i < record.snapshot.regions(); ++i) {
            check_region(RegionIndex{i}, reaching_in);
        }
    }

    /// Stable and parked sources are checked after the updating, and before the next marking.
    void after_arming() {
        check_for_stale_roots(/*with_stable_sources=*/false);
        const auto check_pinned = [this](Address object) {
            require(!plan_.is_stale(object), "verifier: a pinned object is to be moved");
        };
        world_.mutators.roots.for_each_pinned(check_pinned, {},
                                              [](Address /*object*/) { return true; });
    }

    void after_updating() {
        trace([](Address /*object*/) {});
    }

private:
    [[nodiscard]] std::size_t position_of(Address object) const {
        return world_.memory.layout.offset_of(object) / alignment;
    }

    void check_for_stale_roots(bool with_stable_sources) const {
        const auto check = [this](void* object) {
            require(!plan_.is_stale(to_address(object)), "verifier: a mutator holds a stale copy");
            return object;
        };
        RootTracer tracer{check};
        world_.mutators.roots.trace_threads(tracer);
        world_.mutators.roots.sources.scan_all(tracer);
        if (with_stable_sources) world_.mutators.roots.stable_sources.scan_all(tracer);
    }

    void reach(Address object) {
        if (!world_.memory.layout.contains(object)) return;
        // The last cycle may have left stale copies to this marking.
        if (is_at_start_) object = plan_.current_address(object);
        require(!plan_.is_stale(object),
                "verifier: a root or slot refers to a region that is to be recycled");
        require(
            world_.memory.regions.touched_range().contains(object) &&
                object < world_.memory.regions.top(world_.memory.layout.region_of(object)) &&
                !is_poisoned(object),
            world_.setup.objects.has_owners
                ? "verifier: a root, slot or place refers to no live object; was a value kept "
                  "across a safepoint outside any root, or a place changed while its owner was not "
                  "open?"
                : "verifier: a root or slot refers to no live object; was a value kept across a "
                  "safepoint outside any root?");
        require(world_.memory.starts.start_before(object) == object,
                "verifier: a root or slot points into the middle of an object");
        if (reached_[position_of(object)]) return;
        reached_[position_of(object)] = true;
        unscanned_.push_back(object);
    }

    void trace(FunctionRef<void(Address)> check) {
        reached_.assign(world_.memory.regions.touched() * Config::Layout::region_bytes / alignment,
                        false);
        auto& roots = world_.mutators.roots;
        const auto reach_root = [this](void* object) { return reach(to_address(object)), object; };
        const auto reach_cell = [&](RootCell& cell) {
            return reach(roots.referent_of(cell)), true;
        };
        // Later on, a word that is no reference may point to what has rightly not been marked.
        const auto reach_ambiguous = [this](AddressRange words) {
            world_.memory.starts.for_each_object(
                words, [this](Address /*object*/) { return is_at_start_; },
                [this](Address object) { reach(object); });
        };
        RootTracer strong{.locate = reach_root, .ambiguous = reach_ambiguous};
        roots.trace_threads(strong);
        for (auto* sources : {&roots.sources, &roots.stable_sources}) sources->scan_all(strong);
        roots.trace_handles(strong);
        roots.weak_sources.scan_all(WeakTracer{reach_cell});
        roots.weak_globals.for_each([&](RootCell& cell) { reach_cell(cell); });
        for (RefProcessorBase* references :
             {&world_.marking.references, plan_.young_references()}) {
            if (references != nullptr) references->update_all(world_.setup.objects, reach_root);
        }
        while (!unscanned_.empty()) {
            Address object = unscanned_.back();
            unscanned_.pop_back();
            check(object);
            Address end = object + world_.setup.objects.size(object);
            world_.setup.objects.for_each_reference(
                object, world_.memory.layout.heap(), [&](AddressRange field, Address referent) {
                    require(field.empty() || (field.begin > object && field.end <= end),
                            "verifier: trace() visited a field outside its object");
                    reach(referent);
                });
        }
    }

    void check_region(RegionIndex region, AddressRange& reaching_in) {
        const auto& record = *world_.marking.completed;
        const AddressRange whole = world_.memory.layout.range_of(region);
        segments_.clear();
        if (reaching_in.end > whole.begin) {
            segments_.push_back({whole.begin, std::min(reaching_in.end, whole.end)});
        }
        const bool continues_large = !segments_.empty();
        record.snapshot.marks().for_each_marked(whole, [&](Address object) {
            require(!plan_.is_stale(object), "verifier: a stale copy is marked");
            // A young cycle also marks what dead old objects refer to.
            require(record.is_young || Config::incremental_update ||
                        (position_of(object) < reached_at_start_.size() &&
                         reached_at_start_[position_of(object)]),
                    "verifier: a marked object was not reachable when the marking began");
            require(object >= reaching_in.end, "verifier: size() makes two objects overlap");
            reaching_in = {object, object + world_.setup.objects.size(object)};
            segments_.push_back({object, std::min(reaching_in.end, whole.end)});
        });
        std::size_t bytes = 0;
        for (const AddressRange segment : segments_) bytes += segment.size();
        require(bytes == record.liveness.marked_bytes(region),
                "verifier: a region's live bytes differ from the sizes of its marked objects");
        if (record.snapshot.below_tams(region).empty()) return;
        if constexpr (requires { record.liveness.is_card_live(whole.begin); }) check_cards(whole);
        if (!continues_large) check_dead_ranges(record.snapshot.below_tams(region));
    }

    /// Whether a marked object touches `range`. `next` moves on, so ranges must come in order.
    bool touches_live(AddressRange range, std::size_t& next) const {
        while (next < segments_.size() && segments_[next].end <= range.begin) ++next;
        return next < segments_.size() && segments_[next].begin < range.end;
    }

    void check_cards(AddressRange whole) const {
        const auto& liveness = world_.marking.completed->liveness;
        std::size_t next = 0;
        for (Address card = whole.begin; card != whole.end; card += liveness.card_bytes) {
            require(liveness.is_card_live(card) ==
                        touches_live({card, card + liveness.card_bytes}, next),
                    "verifier: the live cards differ from those that marked objects touch");
        }
    }

    void check_dead_ranges(AddressRange old) const {
        const auto& record = *world_.marking.completed;
        std::size_t next = 0;
        record.liveness.for_each_dead_range(old, record.marked, alignment, [&](AddressRange dead) {
            require(dead.begin >= old.begin && dead.end <= old.end && !touches_live(dead, next),
                    "verifier: the liveness policy calls part of a live object dead");
        });
    }

    World<Config>& world_;
    Plan<Config>& plan_;
    bool is_at_start_ = false;

    std::vector<bool> reached_;
    std::vector<bool> reached_at_start_;
    std::vector<Address> unscanned_;
    std::vector<AddressRange> segments_;  // the marked objects of one region
};

}  // namespace tricolor::engine
