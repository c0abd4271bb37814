// Where each object goes in a compaction.
#pragma once

#include <tricolor/alloc/moving_spaces.hpp>

namespace tricolor::engine {

/// Objects slide towards the start of the heap, around those that stay. One that stays has its bit
/// in the line space, and no mark. One that moves has a bit for each granule among the spare
/// bits; its new address is that of its block, from a side table, plus the
/// moving bytes before it in the block. Headers are never touched.
template <class Config>
class NewAddresses {
    using Layout = typename Config::Layout;
    static constexpr std::size_t region_bytes = Layout::region_bytes;
    static constexpr std::size_t prefix = Config::prefix_bytes;
    /// Up to a block is wasted in each region, and before each object that stays.
    static constexpr std::size_t block_bytes =
        std::clamp<std::size_t>(region_bytes / 128, 128, 2 * kib);

public:
    enum class Role : std::uint8_t {
        space,   ///< its marked objects move, if it has any, and others may move in
        pinned,  ///< the same, but some objects stay
        large,   ///< part of one object that moves as a whole
        fixed
    };

    NewAddresses(World<Config>& world, MovingSpaceSet<Config>& spaces)
        : world_(world),
          layout_(world.memory.layout),
          lines_(spaces.line_objects),
          roles_(per_region(layout_), Use::sparse, world.setup.os),
          bases_(per_bytes(layout_, block_bytes), Use::sparse, world.setup.os) {}

    [[nodiscard]] Role role(RegionIndex region) const { return roles_[to_position(region)]; }
    [[nodiscard]] std::size_t table_bytes() const { return roles_.bytes() + bases_.bytes(); }

    /// Unless `thoroughly`, large objects and regions that are nearly all live stay where they are.
    void assign_role(RegionIndex region, const RegionState& state, bool thoroughly) {
        Role& role = roles_[to_position(region)] = Role::space;
        if (state.kind == RegionKind::free) return;
        const bool is_dense =
            world_.marking.completed->live_bytes(region) >= region_bytes / 16 * 15;
        if (state.kind == RegionKind::large) {
            role = thoroughly && !state.has_immovable ? Role::large : Role::fixed;
        } else if (state.kind == RegionKind::reserved || (is_dense && !thoroughly)) {
            role = Role::fixed;
        } else if (state.kind == RegionKind::lines) {
            lines_.keep_only_immovable(region);
            marks().subtract(lines_.starts.view(), layout_.range_of(region));
            if (state.has_immovable) role = Role::pinned;
        }
    }

    /// Takes any address.
    void keep_in_place(Address object) {
        if (!layout_.contains(object)) return;
        Role& role = roles_[to_position(layout_.region_of(object))];
        if (role == Role::large) {
            layout_.for_each_piece(extent_of(object), [this](RegionIndex region, AddressRange) {
                roles_[to_position(region)] = Role::fixed;
            });
        } else if (role != Role::fixed) {
            role = Role::pinned;
            lines_.starts.template mark<Sharing::alone>(object);
            marks().template clear_range<Sharing::alone>({object, object + alignment});
        }
    }

    /// For each region that is in use, on any worker.
    void measure(RegionIndex region) const {
        if (role(region) != Role::space && role(region) != Role::pinned) return;
        for_each_moving(region, [this](AddressRange object) {
            moving().template set_range<Sharing::alone>({object.begin - prefix, object.end});
        });
    }

    /// The objects that start in one block stay together, so they land in one region.
    void decide() {
        next_region_ = 0;
        room_ = {};
        beyond_room_ = layout_.heap().begin;
        world_.memory.regions.for_each([this](RegionIndex region, const RegionState& state) {
            if (role(region) == Role::fixed || state.kind == RegionKind::free) return;
            const AddressRange range = layout_.range_of(region);
            if (role(region) != Role::large) return decide_blocks(range);
            if (state.large_object != range.begin) return;
            base_of(range.begin) =
                to_integer(take_regions(divide_up(extent_of(range.begin).size(), region_bytes)));
        });
    }

    /// Takes any address, for as long as its object has not moved.
    [[nodiscard]] Address new_address(Address object) const {
        if (!layout_.contains(object)) return object;
        const Role its_role = role(layout_.region_of(object));
        if (its_role == Role::fixed ||
            (its_role == Role::pinned && lines_.starts.is_marked(object)))
            return object;
        return from_integer(base_of(object) +
                            moving_bytes({align_down(object, block_bytes), object}));
    }

    template <class Visit>
    void for_each_moving(RegionIndex region, Visit&& visit) const {
        world_.marking.completed->marked.for_each_object(layout_.range_of(region), visit);
    }

    /// Once its objects have moved.
    void forget(RegionIndex region) const {
        moving().wipe(layout_.range_of(region));
        world_.marking.completed->clear(region);
    }

private:
    static constexpr std::size_t alignment = Config::alignment;

    [[nodiscard]] auto marks() const { return world_.marking.completed->snapshot.marks(); }
    [[nodiscard]] auto moving() const { return world_.marking.spare_bits(); }
    [[nodiscard]] AddressRange extent_of(Address object) const {
        return {object, object + world_.setup.objects.size(object)};
    }
    [[nodiscard]] std::size_t moving_bytes(AddressRange range) const {
        return moving().count_marked(range) * alignment;
    }
    [[nodiscard]] std::uintptr_t& base_of(Address address) const {
        return bases_[layout_.offset_of(address) / block_bytes];
    }

    void decide_blocks(AddressRange region) {
        for (Address first = marks().find_marked(region); first != region.end;) {
            Address block = align_down(first, block_bytes);
            Address following = marks().find_marked({block + block_bytes, region.end});
            const AddressRange group{first - prefix,
                                     following == region.end ? following : following - prefix};
            const std::size_t bytes = moving_bytes(group);
            if (find_room(bytes, group.begin)) {
                base_of(first) = to_integer(room_.begin + prefix) - moving_bytes({block, first});
                room_.begin += bytes;
            } else {
                leave_in_place(group);
            }
            first = following;
        }
    }

    /// Nothing may move up, onto what has yet to move. That can only leave a group with no room if
    /// an object that stays lies within it.
    bool find_room(std::size_t bytes, Address at_most) {
        while (bytes > room_.size()) {
            if (beyond_room_ > at_most) return false;
            if (layout_.offset_of(beyond_room_) % region_bytes == 0) {
                while (roles_[next_region_] == Role::fixed) ++next_region_;
                beyond_room_ = layout_.range_of(RegionIndex{next_region_++}).begin;
            }
            const RegionIndex region = layout_.region_of(beyond_room_);
            room_ = {beyond_room_, layout_.range_of(region).end};
            beyond_room_ = room_.end;
            if (role(region) != Role::pinned) continue;
            if (Address obstacle = lines_.starts.find_marked(room_); obstacle != room_.end) {
                room_.end = obstacle - prefix;
                beyond_room_ = extent_of(obstacle).end;
            }
        }
        return true;
    }

    void leave_in_place(AddressRange group) {
        room_ = {};
        marks().for_each_marked(group, [this](Address object) {
            keep_in_place(object);
            beyond_room_ = extent_of(object).end;
        });
        moving().template clear_range<Sharing::alone>(group);
    }

    /// The next `count` adjacent regions in which nothing stays. The object's own always qualify.
    Address take_regions(std::size_t count) {
        for (std::size_t found = 0; found < count; ++next_region_) {
            const Role next = roles_[next_region_];
            found = next == Role::fixed || next == Role::pinned ? 0 : found + 1;
        }
        return layout_.range_of(RegionIndex{next_region_ - count}).begin;
    }

    World<Config>& world_;
    Layout layout_;
    const LineObjects<Config>& lines_;
    Table<Role, typename Config::Os> roles_;
    Table<std::uintptr_t, typename Config::Os> bases_;
    AddressRange room_;
    Address beyond_room_ = nullptr;  // past the object that ends it, or at the end of its region
    std::size_t next_region_ = 0;    // that nothing has been planned into
};

}  // namespace tricolor::engine
