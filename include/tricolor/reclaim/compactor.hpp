// Slides the marked objects towards the start of the heap, needing no free region to do it.
#pragma once

#include <atomic>
#include <cstring>

#include <tricolor/cycle/world.hpp>
#include <tricolor/reclaim/fields.hpp>
#include <tricolor/reclaim/identity_hashes.hpp>
#include <tricolor/reclaim/moving_roots.hpp>

namespace tricolor::detail {

/// Runs in the pause of a full collection, on the completed marks. The other record's bitmap, which
/// is clear then, gets a bit for each live granule. An object's new address is that of its block,
/// from a side table, plus the live bytes before it in the block. Headers are never touched.
template <class Config>
class Compactor {
    using Layout = typename Config::Layout;
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;
    static constexpr std::size_t region_bytes = Layout::region_bytes;
    /// Up to a block is wasted in each region.
    static constexpr std::size_t block_bytes =
        std::clamp<std::size_t>(region_bytes / 128, 128, 2 * kib);

public:
    enum class Role : std::uint8_t {
        space,  ///< its marked objects move, if it has any, and others may move in
        large,  ///< part of one object that moves as a whole
        fixed
    };

    explicit Compactor(World<Config>& world)
        : world_(world),
          layout_(world.layout),
          roles_(per_region(layout_), Use::sparse, world.os),
          bases_(per_bytes(layout_, block_bytes), Use::sparse, world.os) {}

    /// With the dead regions freed, and the other record clear. Unless `thoroughly`, large objects
    /// and regions that are nearly all live stay where they are. Calls `vacate(region)` for each
    /// region in use that is not fixed, and then `placed(extent, is_large)` for each object that
    /// was in one.
    void run(bool thoroughly, FunctionRef<Role(RegionIndex)> role_of,
             IdentityHashes<Layout, typename Config::Os>& hashes,
             FunctionRef<void(RegionIndex)> vacate, FunctionRef<void(AddressRange, bool)> placed) {
        has_run_.store(true, relaxed);
        regions_ = world_.space.regions_touched();
        for_each_region([&](RegionIndex region, Role& role) {
            role = role_of(region);
            const bool is_dense = world_.completed->live_bytes(region) >= region_bytes / 16 * 15;
            if (!thoroughly && (role == Role::large || is_dense)) role = Role::fixed;
        });
        fix_pinned_regions();
        prepare();
        Address vacated_end = nullptr;
        for_each_region([&](RegionIndex region, Role role) {
            hashes.relocate(region, [this](void* object) { return survivor(object); });
            if (role == Role::fixed) return;
            if (world_.completed->live_bytes(region) == 0) return;
            vacated_end = layout_.range_of(region).end;
            vacate(region);
        });
        for_each_region([&](RegionIndex region, Role role) {
            const AddressRange range = layout_.range_of(region);
            if (role != Role::fixed && range.end <= vacated_end) world_.space.dead().reuse(range);
        });
        for_each_region([&](RegionIndex region, Role role) {
            if (role != Role::fixed) move(region, placed);
        });
        for_each_region([&](RegionIndex region, Role role) {
            if (role == Role::fixed) return;
            world_.completed->clear(region);
            Address end = layout_.range_of(region).end;
            if (end <= vacated_end) world_.space.dead().poison({world_.space.top(region), end});
        });
    }

    /// The tables cost nothing until they are used.
    [[nodiscard]] std::size_t table_bytes() const {
        return has_run_.load(relaxed) ? roles_.bytes() + bases_.bytes() : 0;
    }

private:
    static constexpr std::size_t prefix = Config::prefix_bytes;

    template <class Visit>
    void for_each_region(Visit visit) {
        for (std::size_t i = 0; i < regions_; ++i) visit(RegionIndex{i}, roles_[i]);
    }

    /// A new address looks like an old one, so a variable must not be updated twice. What such a
    /// variable holds counts as pinned, like the base of a derived pointer.
    void fix_pinned_regions() {
        const auto fix = [this](Address object) {
            if (!layout_.contains(object)) return;
            layout_.for_each_piece(extent_of(object),
                                   [this](RegionIndex region, AddressRange /*piece*/) {
                                       roles_[to_position(region)] = Role::fixed;
                                   });
        };
        for_each_repeated_root<Encoding>(
            [this](auto& visit) {
                world_.roots.sources.scan_all(visit);
                world_.roots.stable_sources.scan_all(visit);
            },
            fix);
        world_.roots.for_each_pinned(
            fix, [this](auto& visit) { world_.roots.stable_sources.scan_all(visit); });
    }

    [[nodiscard]] Role role(RegionIndex region) const { return roles_[to_position(region)]; }

    /// Decides every new address, and writes them into all roots and fields. Nothing moves yet.
    void prepare() {
        in_parallel([this](RegionIndex region) {
            if (role(region) != Role::space) return;
            marked().for_each_object(layout_.range_of(region), [this](AddressRange object) {
                live().template set_range<Sharing::alone>({object.begin - prefix, object.end});
            });
        });
        plan();
        update_roots();
        in_parallel([this](RegionIndex region) { update_fields(region); });
    }

    /// Between `prepare` and `move`. Null for a dead object.
    [[nodiscard]] void* survivor(void* object) const {
        return marks().is_marked(object) ? new_address(to_address(object)) : nullptr;
    }

    /// In address order, so nothing is overwritten before it has moved.
    void move(RegionIndex region, FunctionRef<void(AddressRange, bool)> placed) {
        const bool is_large = role(region) == Role::large;
        const std::size_t lead = is_large ? 0 : prefix;
        marked().for_each_object(layout_.range_of(region), [&](AddressRange object) {
            Address to = new_address(object.begin);
            if (to != object.begin)
                std::memmove(to - lead, object.begin - lead, lead + object.size());
            placed({to, to + object.size()}, is_large);
            world_.starts.add({to, to + object.size()});
        });
        live().wipe(layout_.range_of(region));
    }

    [[nodiscard]] const auto& marked() const { return world_.completed->marked; }
    [[nodiscard]] const auto& marks() const { return world_.completed->snapshot.marks(); }
    [[nodiscard]] auto live() const { return Access::view(world_.building->snapshot.marks()); }
    [[nodiscard]] AddressRange extent_of(Address object) const {
        return {object, object + world_.objects.size(object)};
    }
    [[nodiscard]] std::size_t live_bytes(AddressRange range) const {
        return live().count_marked(range) * Config::Objects::alignment;
    }
    [[nodiscard]] std::uintptr_t& base_of(Address address) const {
        return bases_[layout_.offset_of(address) / block_bytes];
    }

    [[nodiscard]] Address new_address(Address object) const {
        if (!layout_.contains(object) || role(layout_.region_of(object)) == Role::fixed) {
            return object;
        }
        return from_integer(base_of(object) +
                            live_bytes({align_down(object, block_bytes), object}));
    }

    void in_parallel(FunctionRef<void(RegionIndex)> work) {
        std::atomic<std::size_t> next = 0;
        world_.pool.run([&](unsigned /*worker*/) {
            for (std::size_t i = 0; (i = next.fetch_add(1, relaxed)) < regions_;) {
                work(RegionIndex{i});
            }
        });
    }

    /// The next `count` adjacent regions that may be moved into. The object's own always qualify.
    AddressRange take_regions(std::size_t& next, std::size_t count) const {
        for (std::size_t found = 0; found < count; ++next) {
            found = roles_[next] == Role::fixed ? 0 : found + 1;
        }
        Address begin = layout_.range_of(RegionIndex{next - count}).begin;
        return {begin, begin + count * region_bytes};
    }

    /// The objects that start in one block stay together, so they land in one region.
    void plan() {
        std::size_t next = 0;
        AddressRange room;
        for (std::size_t i = 0; i < regions_; ++i) {
            const AddressRange region = layout_.range_of(RegionIndex{i});
            Address first = roles_[i] == Role::fixed ? region.end : marks().find_marked(region);
            if (roles_[i] == Role::large && first != region.end) {
                base_of(first) = to_integer(
                    take_regions(next, divide_up(extent_of(first).size(), region_bytes)).begin);
                continue;
            }
            while (first != region.end) {
                Address block = align_down(first, block_bytes);
                Address following = marks().find_marked({block + block_bytes, region.end});
                const std::size_t bytes = live_bytes(
                    {first - prefix, following == region.end ? following : following - prefix});
                if (bytes > room.size()) room = take_regions(next, 1);
                base_of(first) = to_integer(room.begin + prefix) - live_bytes({block, first});
                room.begin += bytes;
                first = following;
            }
        }
    }

    void update_roots() {
        const auto locate = [this](void* object) -> void* {
            return new_address(to_address(object));
        };
        const auto update = [&](Cell<Value>& cell) {
            return !update_or_clear<Encoding>(WholeValues<Encoding>{}, cell, locate);
        };
        auto& roots = world_.roots;
        relocate_roots<Encoding>([&](auto& visit) { roots.visit_threads(visit); }, locate);
        update_sources();
        roots.globals.for_each(update);
        roots.weak_globals.for_each(update);
        Inside<WeakRootVisitor<Encoding>> weak(update);
        roots.weak_sources.scan_all(weak);
        world_.references.update_held(locate);
    }

    /// A callback may change its order, so a sum tells whether it has kept the new addresses.
    void update_sources() {
        const std::unique_lock held(world_.roots.sources.mutex());
        const auto sum_after = [&](FunctionRef<void(Value&)> change) {
            std::uint64_t sum = 0;
            const auto visit_all = [&](std::span<Value> values) {
                for (Value& value : values) {
                    if (!layout_.contains(address_of<Encoding>(value))) continue;
                    change(value);
                    sum += mix_bits(to_integer(address_of<Encoding>(value)));
                }
            };
            Inside<RootVisitor<Encoding>> visitor(visit_all);
            world_.roots.sources.scan_all(visitor, held);
            world_.roots.stable_sources.scan_all(visitor);
            return sum;
        };
        const std::uint64_t written = sum_after([this](Value& value) {
            value = Encoding::with_address(value, new_address(address_of<Encoding>(value)));
        });
        require_written_back(sum_after([](Value& /*value*/) {}) == written);
    }

    void update_fields(RegionIndex region) {
        const Codec<Encoding> codec(layout_.heap());
        auto update = every_cell<Encoding>(
            [&](StoredCell<Encoding>& cell, Address /*field*/) {
                const Value value = codec.decode(cell.load(relaxed));
                Address object = address_of<Encoding>(value);
                if (Address to = new_address(object); to != object) {
                    cell.store(codec.encode(Encoding::with_address(value, to)), relaxed);
                }
            },
            [this](Address object) { return new_address(object); });
        marks().for_each_marked(layout_.range_of(region), [&](Address object) {
            world_.objects.trace(object, load_header(object), update);
        });
    }

    World<Config>& world_;
    Layout layout_;
    Table<Role, typename Config::Os> roles_;
    Table<std::uintptr_t, typename Config::Os> bases_;
    std::size_t regions_ = 0;
    std::atomic<bool> has_run_ = false;
};

}  // namespace tricolor::detail
