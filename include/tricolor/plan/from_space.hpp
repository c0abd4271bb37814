// The regions that are being evacuated, and the copying that mutators and workers race to do.
#pragma once

#include <algorithm>
#include <span>

#include <tricolor/alloc/moving_spaces.hpp>
#include <tricolor/model/object_model.hpp>
#include <tricolor/plan/copy_buffer.hpp>
#include <tricolor/plan/forwarding.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor::engine {

/// A thread copies first, and then offers its copy with one compare-and-swap. So no thread ever
/// waits for another, and no stale copy is written: a mutator gets one only if it has been chosen
/// to stay, and then no offer can succeed.
template <class Config>
class FromSpace {
    static constexpr std::size_t prefix = Config::prefix_bytes;

public:
    FromSpace(World<Config>& world, MovingSpaceSet<Config>& spaces)
        : world_(world),
          spaces_(spaces),
          copies_(world.memory),
          fates_(per_region(world_.memory.layout), Use::dense, world_.setup.os),
          forwarding_(world_.memory.layout, fates_.data()),
          regions_(per_region(world_.memory.layout), world_.setup.os) {}

    [[nodiscard]] const Forwarding<Config>& forwarding() const { return forwarding_; }
    [[nodiscard]] std::span<const RegionIndex> regions() const { return span_of(regions_); }
    [[nodiscard]] bool has(RegionIndex region) const {
        return fates_[to_position(region)] != Fate::kept;
    }
    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
    [[nodiscard]] std::size_t table_bytes() const { return fates_.bytes(); }

    /// What was left in place for want of room, since the last call.
    std::size_t take_staying_bytes() { return staying_bytes_.exchange(0, relaxed); }

    void add(RegionIndex region) {
        regions_.push_back(region);
        fates_[to_position(region)] = Fate::evacuated;
        live_bytes_ += world_.marking.completed->liveness.marked_bytes(region);
    }

    /// Before the barrier is armed, on any worker. Takes any address. The neighbours still move.
    void pin(Address object) {
        if (!forwarding_.contains(object) || !try_to_stay(object)) return;
        as_atomic(world_.memory.regions.around(object).pinned_bytes)
            .fetch_add(world_.setup.objects.size(object), relaxed);
    }

    /// In the pause that arms the barrier. A pin that is made later is on an object that has
    /// already got to its place.
    void close(RootScan stable_sources) {
        world_.mutators.roots.for_each_pinned(
            [this](Address object) { pin(object); }, stable_sources,
            [this](Address object) { return forwarding_.contains(object); });
        for (const RegionIndex region : regions_) {
            if (spaces_.hashes.has_any(region) || spaces_.disposals.has_any(region)) {
                fates_[to_position(region)] = Fate::evacuated_with_records;
            }
        }
    }

    /// In a pause, so that a marking judges the regions of copies whole.
    void close_copies() { copies_.close(); }

    /// Once no barrier is armed.
    void dissolve() {
        for (const RegionIndex region : regions_) fates_[to_position(region)] = Fate::kept;
        regions_.clear();
        live_bytes_ = 0;
    }

    /// The address that a live object of these regions has from now on. `refill_bytes` is how much
    /// the buffer takes when it is used up.
    [[TRICOLOR_NOINLINE]] Address evacuate(Address object, CopyBuffer& buffer,
                                           std::size_t refill_bytes) {
        return evacuate(world_.setup.objects, object, buffer, refill_bytes);
    }

    template <class AnyObjects>
    Address evacuate(const AnyObjects& objects, Address object, CopyBuffer& buffer,
                     std::size_t refill_bytes) {
        HeaderState state = Forwarding<Config>::state_of(object);
        if (!state.is_normal()) return state.destination(object);
        const std::uint64_t header = prefix == 0 ? state.bits() : load_header(object);
        const std::size_t bytes = objects.size(object, header);
        if (!buffer.fits(prefix + bytes) && !refill(buffer, prefix + bytes, refill_bytes))
            [[unlikely]] {
            return stay(object, bytes);
        }
        Address copy = buffer.take(prefix + bytes) + prefix;
        if constexpr (prefix != 0) header_word(Forwarding<Config>::forwarding_word(copy)) = 0;
        fetch_for_writing(copy + 4 * cache_line_bytes);
        copy_tentatively(copy, object, bytes, header);
        world_.memory.starts.add_small(copy);  // before another thread can have its address
        const bool has_won = offer(object, state, copy);
        world_.memory.starts.remove(has_won ? object : copy);
        if (has_won) return copy;
        buffer.undo(prefix + bytes);
        return state.destination(object);
    }

    /// Returns the region's live bytes.
    template <class Model>
    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] std::size_t evacuate_all(RegionIndex region,
                                                                     CopyBuffer& buffer) {
        const Objects<Model> objects(world_.setup.objects);
        // Survivors lie far apart, so each waits a while for its memory.
        PrefetchRing<Address, 8> fetching;
        for_each_live(region, [&](Address object) {
            fetch_for_writing(object);
            if (fetching.exchange(object)) evacuate(objects, object, buffer, worker_refill_bytes);
        });
        while (!fetching.empty())
            evacuate(objects, fetching.take_oldest(), buffer, worker_refill_bytes);
        return world_.marking.completed->liveness.marked_bytes(region);
    }

    /// By the last marks.
    template <class Visit>
    void for_each_live(RegionIndex region, Visit&& visit) const {
        const auto& snapshot = world_.marking.completed->snapshot;
        snapshot.marks().for_each_unchanging(snapshot.below_tams(region), visit);
    }

    /// For a retained region, once no barrier is armed. Returns whether any object stayed.
    bool end_stays(RegionIndex region) const {
        bool any = false;
        for_each_live(region, [&](Address object) {
            if (!Forwarding<Config>::state_of(object).is_staying()) return;
            HeaderState::end_stay(Forwarding<Config>::forwarding_word(object));
            any = true;
        });
        return any;
    }

    /// For `checked`, while the barrier is armed: whether no mutator can rightly have this address.
    [[nodiscard]] bool is_stale(Address object) const {
        return forwarding_.contains(object) && !Forwarding<Config>::state_of(object).is_staying();
    }
    [[nodiscard]] bool is_in_stale_copy(const void* field) const {
        return forwarding_.contains(field) &&
               !as_atomic(world_.memory.regions.around(field).retained).load(relaxed);
    }

    /// Barriers follow it when they are synchronised.
    std::atomic<bool> is_armed = false;

    // A mutator copies little, and there may be many of them.
    static constexpr std::size_t mutator_refill_bytes =
        std::min(4 * kib, Config::Layout::region_bytes / 16);
    static constexpr std::size_t worker_refill_bytes = 4 * mutator_refill_bytes;

private:
    /// The original may change meanwhile if another thread has left it in place, and the copy is
    /// then thrown away. ThreadSanitizer would report that in every user's program.
    static void copy_tentatively(Address to, Address from, std::size_t bytes,
                                 std::uint64_t header) {
        if constexpr (thread_sanitizer) {
            copy_unseen(to, from, bytes);
            header_word(to) = header;
        } else {
            copy_object(to, from, bytes, header);
        }
    }

    [[TRICOLOR_NOINLINE]] TRICOLOR_UNSANITIZED static void copy_unseen(
        volatile std::byte* to, const volatile std::byte* from, std::size_t bytes) {
        for (std::size_t i = sizeof(Header); i < bytes; ++i) to[i] = from[i];
    }

    /// On failure `state` becomes the one that won.
    bool offer(Address object, HeaderState& state, Address copy) {
        if (forwarding_.fate_of(object) == Fate::evacuated_with_records) [[unlikely]] {
            return offer_with_records(object, state, copy);
        }
        return state.try_change(Forwarding<Config>::forwarding_word(object),
                                HeaderState::forwarded_to(copy));
    }

    [[TRICOLOR_NOINLINE]] bool offer_with_records(Address object, HeaderState& state,
                                                  Address copy) {
        const bool has_won = spaces_.hashes.move_if(object, copy, [&] {
            return state.try_change(Forwarding<Config>::forwarding_word(object),
                                    HeaderState::forwarded_to(copy));
        });
        if (has_won) spaces_.disposals.move(object, copy);
        return has_won;
    }

    [[TRICOLOR_NOINLINE]] bool refill(CopyBuffer& buffer, std::size_t bytes,
                                      std::size_t refill_bytes) {
        auto& budget = world_.memory.budget;
        const std::lock_guard lock(world_.memory.mutex);
        const auto take = [&] {
            budget.ensure_free_region();
            const RegionRun run =
                world_.memory.regions.take(bytes, RegionKind::movable, budget.free_bytes());
            budget.set_reserve(budget.reserved_bytes() -
                               std::min(budget.reserved_bytes(), run.range.size()));
            return run;
        };
        if (copies_.make_room(bytes, take) != Refill::done) return false;
        const AddressRange cut = copies_.cut(std::max(bytes, refill_bytes));
        if (!continues(world_.memory.layout, buffer.limit, cut)) buffer.top = cut.begin;
        buffer.limit = cut.end;
        return true;
    }

    [[TRICOLOR_NOINLINE]] Address stay(Address object, std::size_t bytes) {
        if (try_to_stay(object)) staying_bytes_.fetch_add(bytes, relaxed);
        return Forwarding<Config>::state_of(object).destination(object);
    }

    bool try_to_stay(Address object) {
        // First, so that whoever sees the object stay sees this too.
        as_atomic(world_.memory.regions.around(object).retained).store(true, relaxed);
        return HeaderState::try_to_stay(Forwarding<Config>::forwarding_word(object));
    }

    World<Config>& world_;
    MovingSpaceSet<Config>& spaces_;
    BumpSpace<Config> copies_;
    Table<Fate, typename Config::Os> fates_;
    Forwarding<Config> forwarding_;
    TableList<RegionIndex, typename Config::Os> regions_;
    std::size_t live_bytes_ = 0;

    std::atomic<std::size_t> staying_bytes_ = 0;
};

}  // namespace tricolor::engine
