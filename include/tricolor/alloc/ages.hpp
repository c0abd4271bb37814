// Which objects are young, on a heap that has young cycles.
#pragma once

#include <tricolor/space/tracking.hpp>
#include <tricolor/world/world.hpp>

namespace tricolor::engine {

/// For a heap that has none.
struct NoAges {
    explicit NoAges(const auto& /*world*/) {}
    static void note_new(AddressRange /*memory*/) {}
    static void note_new_lines(Address /*word_begin*/, std::uint64_t /*lines*/) {}
    static void promote(RegionIndex /*region*/) {}
    static void forget(RegionIndex /*region*/) {}
    static std::size_t table_bytes() { return 0; }
};

/// An *epoch* lasts from the start of one marking to the start of the next. What mutators are given
/// in it is young until that next marking has judged it, and no line has objects of two epochs. The
/// marks of the survivors then stick: they are kept here until a whole cycle replaces them.
template <class Config>
class Ages : Stationary {
    using Os = typename Config::Os;

public:
    explicit Ages(World<Config>& world)
        : world_(world),
          layout_(world.memory.layout),
          tracking_(per_region(layout_), Use::dense, world.setup.os),
          young_lines_(layout_.heap(), world.setup.os),
          sticky_(layout_.heap(), world.setup.os),
          has_sticky_(per_region(layout_), Use::dense, world.setup.os) {}

    /// In this epoch. If not, nothing is recorded, and the next cycle cannot be young.
    [[nodiscard]] bool are_kept() const { return are_kept_; }

    /// `young` where anything of this epoch lies, and `remembered` where the running young cycle
    /// may yet move what it judges.
    [[nodiscard]] TrackingView<typename Config::Layout> tracking() const {
        if (!are_kept_) return {};
        return {layout_, tracking_.data()};
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return tracking_.bytes() + young_lines_.table_bytes() + sticky_.table_bytes() +
               has_sticky_.bytes();
    }

    // With the memory's lock held, before a mutator has any object there.

    /// In regions that hold nothing of another epoch.
    void note_new(AddressRange memory) {
        if (!are_kept_) return;
        layout_.for_each_piece(memory, [this](RegionIndex region, AddressRange /*segment*/) {
            track(region, Tracking::young);
        });
    }

    void note_new_lines(Address word_begin, std::uint64_t lines) {
        if (!are_kept_) return;
        const auto word = young_lines_.view().word_at(word_begin);
        word.store(word.load(relaxed) | lines, relaxed);
        track(layout_.region_of(word_begin), Tracking::young);
    }

    // For the driver.

    /// In the pause that has just opened a snapshot. A young cycle needs the ages of both epochs.
    void begin_epoch(bool is_young_cycle, bool keeps_ages) {
        auto& snapshot = world_.marking.building->snapshot;
        const bool were_kept = std::exchange(are_kept_, keeps_ages);
        for (std::size_t i = 0; were_kept && i < snapshot.regions(); ++i) {
            const RegionIndex region{i};
            world_.memory.regions[region].is_traced_whole = false;
            if (tracking_[i] != Tracking::young) {
                if (is_young_cycle) snapshot.exempt(region);
                continue;
            }
            const RegionKind kind = world_.memory.regions[region].kind;
            track(region, is_young_cycle && kind == RegionKind::movable ? Tracking::remembered
                                                                        : Tracking::none);
            if (kind != RegionKind::lines) continue;
            if (is_young_cycle) snapshot.exempt_all_but(region, young_lines_);
            young_lines_.view().wipe(layout_.range_of(region));
        }
    }

    void end_cycle() {
        if (!Config::Spaces::moves_objects || !world_.marking.completed->is_young) return;
        const std::lock_guard lock(world_.memory.mutex);
        for (std::size_t i = 0; i < world_.memory.regions.touched(); ++i) {
            if (tracking_[i] == Tracking::remembered) track(RegionIndex{i}, Tracking::none);
        }
    }

    // For whoever sweeps or evacuates the region.

    /// Makes the marks of the completed marking stick.
    void promote(RegionIndex region) {
        const auto& record = *world_.marking.completed;
        if (!record.is_young) forget(region);
        if (record.liveness.marked_bytes(region) != 0)
            add_old(record.snapshot.marks(), record.snapshot.below_tams(region));
    }

    /// For the objects that `starts` names in `range`, which begins at a region's bottom.
    void add_old(const auto& starts, AddressRange range) {
        if (!are_kept_) return;
        has_sticky_[to_position(layout_.region_of(range.begin))] = true;
        starts.for_each_bits(range, [sticky = sticky_.view()](Address at, std::uint64_t bits) {
            const auto word = sticky.word_at(at);
            word.store(word.load(relaxed) | bits, relaxed);
        });
    }

    /// For an object that has got to its place. Other workers may be adding its neighbours.
    void add_old(Address object) {
        if (!are_kept_) return;
        const auto has_any = as_atomic(has_sticky_[to_position(layout_.region_of(object))]);
        if (!has_any.load(relaxed)) has_any.store(true, relaxed);
        sticky_.mark(object);
    }

    void forget(RegionIndex region) {
        if (std::exchange(has_sticky_[to_position(region)], false))
            sticky_.view().wipe(layout_.range_of(region));
    }

    // A region that is still being copied into may gain marks meanwhile, of finished copies.

    [[nodiscard]] bool has_old_objects(RegionIndex region) const {
        return has_sticky_[to_position(region)];
    }
    [[nodiscard]] auto sticky_marks() const { return sticky_.view(); }

private:
    void track(RegionIndex region, Tracking how) {
        const auto entry = as_atomic(tracking_[to_position(region)]);
        if (entry.load(relaxed) != how)
            entry.store(how, relaxed);  // barriers keep reading its line
    }

    World<Config>& world_;
    typename Config::Layout layout_;
    Table<Tracking, Os> tracking_;
    MarkBitmapT<Config::line_bytes, Os> young_lines_;
    MarkBitmapT<Config::alignment, Os> sticky_;
    Table<bool, Os> has_sticky_;  // every region of an old large object counts
    bool are_kept_ = true;
};

template <class Config>
using AgesOf = std::conditional_t<Config::has_young_cycles, Ages<Config>, NoAges>;

}  // namespace tricolor::engine
