// The objects that the model's `dispose` is to be told of when they die.
#pragma once

#include <optional>

#include <tricolor/world/world.hpp>

namespace tricolor::engine {

/// A bit for each, which follows its object. Without `dispose` there are no tables.
template <class Config>
class Disposals {
public:
    explicit Disposals(World<Config>& world) : world_(world), layout_(world.memory.layout) {
        if (!world.setup.objects.has_dispose) return;
        objects_.emplace(layout_.heap(), Use::sparse, world.setup.os);
        has_any_.emplace(per_region(layout_), Use::sparse, world.setup.os);
    }

    /// On any thread. Returns false if it had been added before.
    bool add(Address object) {
        if (!flag_of(layout_.region_of(object)).load(relaxed))
            flag_of(layout_.region_of(object)).store(true, relaxed);
        return bits().mark(object);
    }

    [[nodiscard]] bool has_any(RegionIndex region) const {
        return has_any_ && flag_of(region).load(relaxed);
    }

    /// For whoever has copied the object.
    void move(Address from, Address to) {
        if (!has_any(layout_.region_of(from)) || !bits().is_marked(from)) return;
        bits().clear_range({from, from + Config::alignment});
        add(to);
    }

    // The rest is for whoever owns the region, while its dead objects are still intact.

    /// Going by the completed marking.
    void dispose_of_dead(RegionIndex region) {
        if (!has_any(region)) return;
        const auto& snapshot = world_.marking.completed->snapshot;
        bits().for_each_bits(snapshot.below_tams(region), [&, marks = snapshot.view()](
                                                              Address at, std::uint64_t listed) {
            if (listed != 0)
                dispose_of(at, listed & ~marks.marks().bits_at(at) & ~marks.exempt_at(at));
        });
    }

    void dispose_of_all(RegionIndex region) {
        if (!has_any(region)) return;
        bits().for_each_bits(layout_.range_of(region),
                             [this](Address at, std::uint64_t listed) { dispose_of(at, listed); });
        flag_of(region).store(false, relaxed);
    }

    /// In a pause. Objects move to other regions, or down.
    void relocate(RegionIndex region, Survivor survivor) {
        if (!has_any(region)) return;
        bits().for_each_unchanging(layout_.range_of(region), [&](Address object) {
            Address current = to_address(survivor(object));
            if (current == object) return;
            bits().clear_range({object, object + Config::alignment});
            current != nullptr ? void(add(current)) : release(world_.setup.objects.dispose(object));
        });
    }

    [[nodiscard]] std::size_t table_bytes() const { return objects_ ? objects_->table_bytes() : 0; }

private:
    // NOLINTBEGIN(bugprone-unchecked-optional-access): nothing is added without the tables
    [[nodiscard]] auto bits() const { return objects_->view(); }
    [[nodiscard]] auto flag_of(RegionIndex region) const {
        return as_atomic((*has_any_)[to_position(region)]);
    }
    // NOLINTEND(bugprone-unchecked-optional-access)

    void dispose_of(Address word_begin, std::uint64_t dead) {
        if (dead == 0) return;
        bits().word_at(word_begin).fetch_and(~dead, relaxed);
        std::size_t freed = 0;
        for (; dead != 0; dead &= dead - 1) {
            freed += world_.setup.objects.dispose(
                word_begin + static_cast<std::size_t>(std::countr_zero(dead)) * Config::alignment);
        }
        release(freed);
    }

    void release(std::size_t bytes) {
        if (bytes != 0) world_.memory.external.add(-static_cast<std::ptrdiff_t>(bytes));
    }

    World<Config>& world_;
    typename Config::Layout layout_;
    std::optional<MarkBitmapT<Config::alignment, typename Config::Os>> objects_;
    std::optional<Table<bool, typename Config::Os>> has_any_;
};

}  // namespace tricolor::engine
