// One worker's copying in an evacuating pause.
#pragma once

#include <utility>

#include <tricolor/reclaim/fields.hpp>
#include <tricolor/reclaim/paused/copy_state.hpp>
#include <tricolor/reclaim/paused/destinations.hpp>
#include <tricolor/space/forwarding.hpp>
#include <tricolor/work/work_stack.hpp>

namespace tricolor::detail {

template <class Config>
class alignas(cache_line_bytes) Copier {
    using Encoding = typename Config::Encoding;
    using Cards = typename Generations<Config>::Cards;
    using Queues = typename CopyState<Config>::Queues;
    using Cell = StoredCell<Encoding>;

public:
    Copier(CopyState<Config>& state, unsigned worker)
        : state_(state),
          regions_(state.regions),
          layout_(regions_.layout),
          tracking_(regions_.tracking_table()),
          objects_(regions_.world.setup.objects),
          codec_(layout_.heap()),
          sets_(regions_.remembered, worker) {
        stack_.id = worker;
    }

    void begin_pause() {
        next_cards_ = regions_.other_cards().view();
        survived = {};
        promoted = 0;
    }

    void end_pause() {
        buffers_.end_pause();
        sets_.flush();
    }

    void drop_old_buffer() { buffers_[0] = {}; }

    /// For a root: the address that the object has from now on.
    [[gnu::noinline]] void* keep(void* address) {
        Address object = to_address(address);
        const Tracking tracking = tracking_of(object);
        if (tracking == Tracking::unreached) save_large(object);
        return tracking == Tracking::evacuated ? evacuate(object) : object;
    }

    /// Before anything is copied.
    void pin(Address object) {
        if (tracking_of(object) == Tracking::evacuated) {
            regions_[layout_.region_of(object)].pinned_bytes += objects_.size(object);
            stay(object);
        }
        keep(object);
    }

    /// The address after the pause, or null if nothing has reached the object.
    [[nodiscard]] void* survivor(void* address) {
        Address object = to_address(address);
        if (tracking_of(object) != Tracking::evacuated) return keep(object);
        const HeaderState header = HeaderState::of(object);
        return header.is_normal() ? nullptr : header.destination(object);
    }

    // The fields of an object that does not move in this pause. It may be dead, so it is never
    // queued for a notice.

    void field(Slot<Encoding>& slot) { reach(Access::cell(slot), to_address(&slot)); }
    template <Strength S, OnClear C>
    void field(WeakSlot<Encoding, S, C>& slot) {
        const bool may_clear = C == OnClear::nothing && moves(Access::cell(slot));
        may_clear ? discover(slot, nullptr) : reach(Access::cell(slot), to_address(&slot));
    }
    [[gnu::noinline]] void field(Ephemeron<Encoding>& ephemeron) {
        // Whatever becomes of what moves, the next pause looks again. A task knows only its cell,
        // which may lie on the card after the ephemeron's.
        if (!is_young(&ephemeron) &&
            (moves(Access::key(ephemeron)) || moves(Access::value(ephemeron)))) {
            next_cards_.set(Cards::card_of(layout_, &ephemeron), Cards::awaited);
        }
        if (state_.references.discover(stack_.id, ephemeron, is_safe())) return;
        reach(Access::key(ephemeron), to_address(&ephemeron));
        reach(Access::value(ephemeron), to_address(&ephemeron));
    }
    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }
    void immovable(Address object) {
        if (tracking_of(object) == Tracking::evacuated) require_unmoved(object, keep(object));
    }

    /// For an object that stays. Scanning it again does no harm.
    [[gnu::noinline]] void scan_in_place(Address object) {
        scan(object, load_header(object), /*may_slice=*/false);
    }

    /// For the used part of an eden region that becomes old where it stands.
    [[gnu::noinline, gnu::flatten]] void adopt(AddressRange used) {
        walk(objects_, used, [this](AddressRange block, HeaderState header) {
            fetch(block.begin + 16 * cache_line_bytes);
            regions_.offsets.record(block);
            if (!header.is_filler()) objects_.trace(block.begin, header.bits(), *this);
        });
    }

    [[nodiscard]] std::size_t depth() const { return stack_.depth(); }

    /// Works the stack down to `threshold`, and offers others some of it on the way.
    [[gnu::noinline, gnu::flatten]] void drain_to(std::size_t threshold) {
        while (stack_.depth() > threshold) {
            alone_ = state_.census.try_solo();
            for (std::size_t done = 0;
                 done < Config::work_quantum / 4 + 1 && stack_.depth() > threshold; ++done) {
                execute(*--stack_.top);
            }
            if (std::exchange(alone_, false)) state_.census.end_solo();
            share();
        }
    }

    /// Returns when it can find no task anywhere.
    void drain() {
        do {
            drain_to(0);
        } while (stack_.take_own(state_.queues) || stack_.steal(state_.queues));
    }

    std::array<std::size_t, max_age + 2> survived{};  // as in `PauseWork`
    std::size_t promoted = 0;

private:
    /// The fields of a copy, or of an object that stays.
    struct Survivor {
        Copier& copier;
        Address holder;
        AddressRange window;  // for its long arrays; empty if they are only to be noticed
        bool short_fields = true;
        bool has_long_array = false;

        void field(auto& one) {
            if (short_fields) follow(one);
        }
        void fields(auto array) {
            if (array.size() > long_array) [[unlikely]] {
                has_long_array = true;
                array = Access::clipped(array, window);
            } else if (!short_fields) {
                return;
            }
            for (std::size_t i = 0; i < array.size(); ++i) follow(array[i]);
        }
        void immovable(Address object) { copier.immovable(object); }

        void follow(auto& one) { copier.field(one); }
        template <Strength S>
        void follow(WeakSlot<Encoding, S, OnClear::notify>& slot) {
            copier.discover(slot, holder);
        }
    };

    [[nodiscard]] Tracking tracking_of(const void* object) const {
        if (!layout_.contains(object)) return Tracking::none;
        return as_atomic(tracking_[to_position(layout_.region_of(object))]).load(relaxed);
    }
    [[nodiscard]] Address referent(const Cell& cell) const {
        return address_of<Encoding>(codec_.decode(cell.load(relaxed)));
    }

    [[nodiscard]] bool moves(const Cell& cell) const {
        return tracking_of(referent(cell)) == Tracking::evacuated;
    }
    [[nodiscard]] bool is_young(const void* field) const {
        return tracking_of(field) == Tracking::young;
    }

    [[nodiscard]] auto is_safe() const {
        return [this](void* object) {
            return tracking_of(object) != Tracking::evacuated ||
                   !HeaderState::of(to_address(object), seq_cst).is_normal();
        };
    }

    [[gnu::noinline]] void discover(auto& slot, Address holder) {
        // Whether it has been copied is left to the processing, which can prefetch its header.
        const auto stays = [this](void* object) {
            return tracking_of(object) != Tracking::evacuated;
        };
        if (!state_.references.discover(stack_.id, slot, holder, stays)) {
            reach(Access::cell(slot), to_address(&slot));
        } else if (!is_young(&slot)) {
            next_cards_.set(Cards::card_of(layout_, &slot), Cards::awaited);
        }
    }

    void reach(Cell& cell, Address field) {
        Address object = referent(cell);
        const Tracking tracking = tracking_of(object);
        if (tracking == Tracking::evacuated) {
            fetch_for_writing(object);
            push(MarkTask::newly_marked(to_address(&cell)));
        } else if (tracking != Tracking::none) {
            remember(field, object, tracking);
        }
    }

    void remember(Address field, Address object, Tracking tracking) {
        if (tracking == Tracking::unreached) [[unlikely]] {
            save_large(object);
        }
        if (is_young(field) || layout_.region_of(field) == layout_.region_of(object)) return;
        const CardIndex card = Cards::card_of(layout_, field);
        if (tracking == Tracking::young) {
            next_cards_.set(card, Cards::awaited);
        } else {
            sets_.add(layout_.region_of(object), card);
        }
    }

    void save_large(Address object) {
        regions_.track(layout_.region_of(object), Tracking::remembered);
    }

    void execute(MarkTask task) {
        if (!task.is_newly_marked()) [[unlikely]] {
            return task.is_slice() ? scan_slice(task.slice()) : void(keep(task.object()));
        }
        update(*reinterpret_cast<Cell*>(task.object()),
               [this](Address object) { return evacuate(object); });
    }

    template <class Move>
    void update(Cell& cell, Move move) {
        const auto value = codec_.decode(cell.load(relaxed));
        Address object = address_of<Encoding>(value);
        if (tracking_of(object) != Tracking::evacuated) return;  // it was queued twice
        Address current = move(object);
        cell.store(codec_.encode(Encoding::with_address(value, current)), relaxed);
        if (tracking_of(current) == Tracking::young) {
            remember(to_address(&cell), current, Tracking::young);
        }
    }

    Address evacuate(Address object) {
        HeaderState state = HeaderState::of(object);
        if (!state.is_normal()) return state.destination(object);
        const std::uint64_t header = state.bits();
        const std::size_t bytes = objects_.size(object, header);
        const RegionState& from = regions_[layout_.region_of(object)];
        const unsigned age = from.kind == RegionKind::young ? from.age : max_age + 1;
        unsigned to = age < state_.tenuring_age ? std::min(age + 1, max_age) : 0;
        if (!buffers_[to].fits(bytes) && !buffers_.find_room(to, bytes)) [[unlikely]] {
            return stay_and_scan(object);
        }
        Address copy = buffers_[to].take(bytes);
        // Only the winner copies. The others need no more than the address.
        if (alone_) {
            HeaderState::forwarded_to(copy).write(object);
        } else if (!state.try_change(object, HeaderState::forwarded_to(copy))) {
            buffers_[to].undo(bytes);
            return state.destination(object);
        }
        fetch_for_writing(copy + 4 * cache_line_bytes);
        copy_object(copy, object, bytes, header);
        regions_.world.memory.starts.add_small(copy);
        survived[age] += bytes;
        if (to == 0) {
            regions_.offsets.record({copy, copy + bytes});
            promoted += bytes;
        }
        scan(copy, header, /*may_slice=*/true);
        if (state_.references.has_waiting_ephemerons()) [[unlikely]] {
            wake(object);
        }
        return copy;
    }

    /// Returns false if another worker has already decided otherwise, or the same.
    bool try_to_stay(Address object) {
        if (!HeaderState::try_to_stay(object)) return false;
        state_.staying().mark(object);
        as_atomic(regions_[layout_.region_of(object)].retained).store(true, relaxed);
        return true;
    }

    [[gnu::noinline]] Address stay_and_scan(Address object) {
        if (try_to_stay(object)) scan_in_place(object);
        return HeaderState::of(object).destination(object);
    }

    /// Needs no memory and no stack: the object is scanned later, from the bitmap.
    [[gnu::noinline]] Address stay(Address object) {
        if (try_to_stay(object)) state_.needs_rescan.store(true, relaxed);
        return HeaderState::of(object).destination(object);
    }

    void scan(Address object, std::uint64_t header, bool may_slice) {
        Survivor survivor{*this, object, {}};
        objects_.trace(object, header, survivor);
        if (survivor.has_long_array) [[unlikely]] {
            begin_slices(object, may_slice);
        }
        if (!may_slice && state_.references.has_waiting_ephemerons()) wake(object);
    }

    /// The halves go straight to the deque, so that a refusal can be met by scanning them here.
    [[gnu::noinline]] void begin_slices(Address object, bool may_slice) {
        const Slice whole{layout_.offset_of(object)};
        if (!may_slice || !state_.queues.push(stack_.id, MarkTask::of(whole))) {
            scan_window(object, {object, object + objects_.size(object)});
        }
    }

    [[gnu::noinline]] void scan_slice(Slice slice) {
        Address object = layout_.heap().begin + slice.object_offset;
        scan_window(object, slice.split(object, objects_.size(object), [this](Slice upper) {
            return state_.queues.push(stack_.id, MarkTask::of(upper));
        }));
    }

    [[gnu::noinline]] void scan_window(Address object, AddressRange window) {
        Survivor survivor{*this, object, window, /*short_fields=*/false};
        objects_.trace(object, load_header(object), survivor);
    }

    [[gnu::noinline]] void wake(Address key) {
        state_.references.wake_ephemerons(
            key, [this](void* value) { push(MarkTask::found(to_address(value))); });
    }

    void push(MarkTask task) {
        if (stack_.top == stack_.limit()) [[unlikely]] {
            spill();
        }
        *stack_.top++ = task;
    }

    [[gnu::noinline]] void spill() {
        stack_.publish(state_.queues, stack_.capacity / 2, [this](MarkTask task) { settle(task); });
    }
    [[gnu::noinline]] void share() {
        stack_.share(state_.queues, [this](MarkTask task) { settle(task); });
    }

    /// Finishes a task that the queues have refused, without making another.
    [[gnu::cold, gnu::noinline]] void settle(MarkTask task) {
        const auto leave_in_place = [this](Address object) { return stay(object); };
        if (task.is_newly_marked()) {
            update(*reinterpret_cast<Cell*>(task.object()), leave_in_place);
        } else if (task.is_slice()) {
            Address object = layout_.heap().begin + task.slice().object_offset;
            auto cells = every_cell<Encoding>([&](Cell& cell, Address field) {
                Address target = referent(cell);
                const Tracking tracking = tracking_of(target);
                if (tracking == Tracking::evacuated) {
                    update(cell, leave_in_place);
                } else if (tracking != Tracking::none) {
                    remember(field, target, tracking);
                }
            });
            FieldsIn<decltype(cells)> fields{
                {}, task.slice().window(object, objects_.size(object)), cells};
            objects_.trace(object, load_header(object), fields);
        } else if (tracking_of(task.object()) == Tracking::evacuated) {
            stay(task.object());
        } else {
            keep(task.object());
        }
    }

    CopyState<Config>& state_;
    Generations<Config>& regions_;
    typename Config::Layout layout_;
    const Tracking* tracking_;
    typename Config::Objects objects_;
    Codec<Encoding> codec_;
    typename Generations<Config>::Sets::Writer sets_;
    typename Cards::View next_cards_;
    Destinations<Config> buffers_{regions_};
    bool alone_ = false;

    WorkStack<MarkTask, Queues> stack_;
};

}  // namespace tricolor::detail
