// Checks each marking against a trace that shares none of its code.
#pragma once

#include <vector>

#include <tricolor/cycle/world.hpp>

namespace tricolor::detail {

struct NoVerifier {
    NoVerifier(const auto& /*world*/, const auto& /*reclaimer*/) {}
    static void before_marking() {}
    static void after_marking() {}
    static void after_arming() {}
    static void after_updating() {}
};

/// Runs in pauses, on one thread. Its trace follows weak references too: between markings all of
/// them are valid, and after one all that are left must be live.
template <class Config>
class Verifier {
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;
    static constexpr std::size_t alignment = Config::Objects::alignment;

public:
    Verifier(World<Config>& world, typename Config::Reclaimer& reclaimer)
        : world_(world), reclaimer_(reclaimer), codec_(world.memory.layout.heap()) {}

    void before_marking() {
        const auto check_roots = [this](std::span<Value> values) { check_for_old_copies(values); };
        Inside<RootVisitor<Encoding>> visitor(check_roots);
        world_.mutators.roots.visit_all_but_cells(visitor);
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
        trace([marks = record.snapshot.view()](Address object) {
            require(marks.is_live(object), "verifier: a reachable object is not marked");
        });
        AddressRange reaching_in;  // a large object from an earlier region
        for (std::size_t i = 0; i < record.snapshot.regions(); ++i) {
            check_region(RegionIndex{i}, reaching_in);
        }
    }

    /// Stable and parked sources are checked after the updating, and before the next marking.
    void after_arming() {
        const auto check = [this](std::span<Value> values) { check_for_old_copies(values); };
        Inside<RootVisitor<Encoding>> visitor(check);
        world_.mutators.roots.visit_thread_roots(visitor);
        const auto check_pinned = [this](Address object) {
            require(!is_old_copy(object), "verifier: a pinned object is to be moved");
        };
        world_.mutators.roots.for_each_pinned(check_pinned, [](auto& /*visit*/) {});
    }

    void after_updating() {
        trace([](Address /*object*/) {});
    }

    // For `Objects::trace`.
    void immovable(Address object) { reach(object); }
    void field(auto& slot) { reach(Access::cell(slot)); }
    void field(Ephemeron<Encoding>& ephemeron) {
        reach(Access::key(ephemeron));
        reach(Access::value(ephemeron));
    }
    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }

private:
    [[nodiscard]] std::size_t position_of(Address object) const {
        return world_.memory.layout.offset_of(object) / alignment;
    }

    [[nodiscard]] bool is_old_copy(Address object) const {
        if constexpr (Config::evacuates_concurrently)
            return reclaimer_.from_space().is_old_copy(object);
        return false;
    }

    void check_for_old_copies(std::span<Value> values) const {
        for (const Value value : values) {
            require(!is_old_copy(address_of<Encoding>(value)),
                    "verifier: a mutator holds an old copy");
        }
    }

    void reach(const StoredCell<Encoding>& cell) {
        require(to_address(&cell) > scanning_.begin && to_address(&cell + 1) <= scanning_.end,
                "verifier: trace() visited a field outside its object");
        reach(address_of<Encoding>(codec_.decode(cell.load())));
    }

    void reach(Address object) {
        if (!world_.memory.layout.contains(object)) return;
        if constexpr (Config::evacuates_concurrently) {
            // The last cycle may have left old copies to this marking.
            if (is_at_start_) object = reclaimer_.from_space().old_copies().resolve(object);
        }
        require(!is_old_copy(object),
                "verifier: a root or slot refers to a region that is to be recycled");
        require(world_.memory.regions.touched_range().contains(object) &&
                    object < world_.memory.regions.top(world_.memory.layout.region_of(object)) &&
                    !is_poisoned(object),
                "verifier: a root or slot refers to no live object; was a value kept across a "
                "safepoint outside any root?");
        require(world_.memory.starts.start_before(object) == object,
                "verifier: a root or slot points into the middle of an object");
        if (reached_[position_of(object)]) return;
        reached_[position_of(object)] = true;
        unscanned_.push_back(object);
    }

    template <class Check>
    void trace(Check check) {
        reached_.assign(world_.memory.regions.touched() * Config::Layout::region_bytes / alignment,
                        false);
        const auto reach_values = [this](std::span<Value> values) {
            for (const Value value : values) reach(address_of<Encoding>(value));
        };
        const auto reach_cell = [this](Cell<Value>& cell) {
            reach(address_of<Encoding>(cell.load()));
            return true;
        };
        // Later on, a word that is no reference may point to what has rightly not been marked.
        const auto reach_ambiguous = [this](AddressRange words) {
            world_.memory.starts.for_each_object(
                words, [this](Address /*object*/) { return is_at_start_; },
                [this](Address object) { reach(object); });
        };
        Inside<RootVisitor<Encoding>> strong(reach_values, std::nullopt, reach_ambiguous);
        Inside<WeakRootVisitor<Encoding>> weak(reach_cell);
        world_.mutators.roots.visit_all(strong);
        world_.mutators.roots.weak_sources.scan_all(weak);
        world_.mutators.roots.weak_globals.for_each(reach_cell);
        const auto reach_held = [this](void* object) { return reach(to_address(object)), object; };
        world_.marking.references.update_held(reach_held);
        if constexpr (Config::is_generational) {
            reclaimer_.young_references().update_held(reach_held);
        }
        while (!unscanned_.empty()) {
            Address object = unscanned_.back();
            unscanned_.pop_back();
            check(object);
            scanning_ = {object, object + world_.setup.objects.size(object)};
            world_.setup.objects.trace(object, load_header(object), *this);
        }
    }

    void check_region(RegionIndex region, AddressRange& reaching_in) {
        const auto& record = *world_.marking.completed;
        const AddressRange whole = world_.memory.layout.range_of(region);
        pieces_.clear();
        if (reaching_in.end > whole.begin) {
            pieces_.push_back({whole.begin, std::min(reaching_in.end, whole.end)});
        }
        const bool continues_large = !pieces_.empty();
        record.snapshot.marks().for_each_marked(whole, [&](Address object) {
            require(!is_old_copy(object), "verifier: an old copy is marked");
            require(position_of(object) < reached_at_start_.size() &&
                        reached_at_start_[position_of(object)],
                    "verifier: a marked object was not reachable when the marking began");
            require(object >= reaching_in.end, "verifier: size() makes two objects overlap");
            reaching_in = {object, object + world_.setup.objects.size(object)};
            pieces_.push_back({object, std::min(reaching_in.end, whole.end)});
        });
        std::size_t bytes = 0;
        for (const AddressRange piece : pieces_) bytes += piece.size();
        require(bytes == record.liveness.marked_bytes(region),
                "verifier: a region's live bytes differ from the sizes of its marked objects");
        if (record.snapshot.old_part(region).empty()) return;
        if constexpr (requires { record.liveness.is_card_live(whole.begin); }) check_cards(whole);
        if (!continues_large) check_dead_ranges(record.snapshot.old_part(region));
    }

    /// Whether a marked object touches `range`. `next` moves on, so ranges must come in order.
    bool touches_live(AddressRange range, std::size_t& next) const {
        while (next < pieces_.size() && pieces_[next].end <= range.begin) ++next;
        return next < pieces_.size() && pieces_[next].begin < range.end;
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
    typename Config::Reclaimer& reclaimer_;
    Codec<Encoding> codec_;
    bool is_at_start_ = false;
    AddressRange scanning_;
    std::vector<bool> reached_;
    std::vector<bool> reached_at_start_;
    std::vector<Address> unscanned_;
    std::vector<AddressRange> pieces_;  // the marked objects of one region
};

}  // namespace tricolor::detail
