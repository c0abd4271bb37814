// The loops of an evacuating pause that need the model: scanning fields, and copying.
#pragma once

#include <utility>

#include <tricolor/mark/scan_loop.hpp>
#include <tricolor/plan/fields.hpp>
#include <tricolor/reclaim/paused/copier.hpp>
#include <tricolor/reclaim/paused/old_objects.hpp>

namespace tricolor::engine {

template <class Config, class Model>
class CopyLoop final : public Copier<Config> {
    using Base = Copier<Config>;
    using Encoding = typename Model::Encoding;
    using Cards = typename Base::Cards;
    using Cell = StoredCell<Encoding>;
    using Base::buffers_, Base::layout_, Base::next_cards_, Base::generations_, Base::stack_,
        Base::state_, Base::wide_;
    using Base::is_young, Base::push, Base::remember, Base::stay, Base::tracking_of;

public:
    CopyLoop(CopyState<Config>& state, unsigned worker)
        : Base(state, worker),
          objects_(generations_.world.setup.objects),
          codec_(layout_.heap()),
          references_(typed<Config, Model>(*state.references)) {}

    [[TRICOLOR_NOINLINE]] void* keep(void* address) override {
        Address object = to_address(address);
        const Tracking tracking = tracking_of(object);
        if (tracking == Tracking::unreached) this->save_large(object);
        return tracking == Tracking::evacuated ? evacuate(object) : object;
    }

    // The fields of an object that does not move in this pause. It may be dead, so it is never
    // queued for a notice.

    void field(Slot<Encoding>& slot) { reach(cell_of(slot), to_address(&slot)); }
    template <Strength S, OnClear C>
    void field(WeakSlot<Encoding, S, C>& slot) {
        const bool may_clear = C == OnClear::nothing && moves(cell_of(slot));
        may_clear ? discover(slot, nullptr) : reach(cell_of(slot), to_address(&slot));
    }
    [[TRICOLOR_NOINLINE]] void field(Ephemeron<Encoding>& ephemeron) {
        // Whatever becomes of what moves, the next pause looks again. A task knows only its cell,
        // which may lie on the card after the ephemeron's.
        if (!is_young(&ephemeron) && (moves(key_of(ephemeron)) || moves(value_of(ephemeron)))) {
            next_cards_.set(Cards::card_of(layout_, &ephemeron), Cards::awaited);
        }
        if (references_.discover(stack_.id, ephemeron, is_safe())) return;
        reach(key_of(ephemeron), to_address(&ephemeron));
        reach(value_of(ephemeron), to_address(&ephemeron));
    }
    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }
    void immovable(Address object) {
        if (tracking_of(object) == Tracking::evacuated) require_unmoved(object, keep(object));
    }

    [[TRICOLOR_NOINLINE]] void scan_in_place(Address object) override {
        scan(object, load_header(object), /*may_slice=*/false);
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void adopt(AddressRange used) override {
        walk(objects_, used, [this](AddressRange block, HeaderState header) {
            fetch(block.begin + 16 * cache_line_bytes);
            generations_.offsets.record(block);
            if (!header.is_filler()) objects_.trace(block.begin, header.bits(), *this);
        });
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void scan_cards(
        AddressRange run, CardCounts& counts, FunctionRef<void()> when_deep) override {
        const auto trace = [&](Address object, AddressRange window) {
            if (object == wide_.traced_whole) [[unlikely]] {
                return;
            }
            const std::size_t visits = trace_window(objects_, object, window, *this);
            if (visits > many_visits) [[unlikely]] {
                weigh(object, visits);
            }
        };
        constexpr std::size_t max_run = 8;  // so that one run cannot flood the stack
        const OldObjects<Config> old(generations_);
        for (; !run.empty(); run.begin += max_run * card_bytes) {
            const std::size_t cards = std::min(max_run, run.size() / card_bytes);
            const bool scanned = old.scan({run.begin, run.begin + cards * card_bytes}, trace);
            counts.claimed += cards;
            (scanned ? counts.scanned : counts.skipped) += cards;
            if (this->is_deep()) when_deep();
        }
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void drain_to(std::size_t threshold) override {
        while (stack_.depth() > threshold) {
            alone_ = state_.solo_mode.try_solo();
            for (std::size_t done = 0;
                 done < Config::work_quantum / 4 + 1 && stack_.depth() > threshold; ++done) {
                execute(*--stack_.top);
                if constexpr (Base::Stack::keeps_order) this->spill(stack_.depth());
            }
            if (std::exchange(alone_, false)) state_.solo_mode.end_solo();
            this->share();
        }
    }

private:
    /// The fields of a copy, or of an object that stays.
    struct CopiedFields {
        CopyLoop& copier;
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
                array = clipped(array, window);
            } else if (!short_fields) {
                return;
            }
            for (std::size_t i = 0; i < array.size(); ++i) follow(array[i]);
        }
        void immovable(Address object) { copier.immovable(object); }
        void owned(Address owner) {
            if (short_fields) copier.owned(owner);
        }

        void follow(auto& one) { copier.field(one); }
        template <Strength S>
        void follow(WeakSlot<Encoding, S, OnClear::notify>& slot) {
            copier.discover(slot, holder);
        }
    };

    [[TRICOLOR_NOINLINE]] void weigh(Address object, std::size_t visits) {
        wide_.visits = visits + (std::exchange(wide_.object, object) == object ? wide_.visits : 0);
        if (wide_.visits < objects_.size(object) / sizeof(void*)) return;
        trace_window(objects_, wide_.traced_whole = object, layout_.heap(), *this);
    }
    [[nodiscard]] Address referent(const Cell& cell) const {
        return codec_.referent(cell.load(relaxed));
    }

    [[nodiscard]] bool moves(const Cell& cell) const {
        return tracking_of(referent(cell)) == Tracking::evacuated;
    }

    [[nodiscard]] auto is_safe() const {
        return [this](void* object) {
            return tracking_of(object) != Tracking::evacuated ||
                   !HeaderState::of(to_address(object), seq_cst).is_normal();
        };
    }

    [[TRICOLOR_NOINLINE]] void discover(auto& slot, Address holder) {
        // Whether it has been copied is left to the processing, which can prefetch its header.
        const auto stays = [this](void* object) {
            return tracking_of(object) != Tracking::evacuated;
        };
        if (!references_.discover(stack_.id, slot, holder, stays)) {
            reach(cell_of(slot), to_address(&slot));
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
        const RegionState& from = generations_[layout_.region_of(object)];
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
        generations_.world.memory.starts.add_small(copy);
        this->survived[age] += bytes;
        this->survived_of_oldest += from.is_oldest_eden ? bytes : 0;
        if (to == 0) {
            generations_.offsets.record({copy, copy + bytes});
            this->promoted += bytes;
        }
        scan(copy, header, /*may_slice=*/true);
        if (references_.has_waiting_ephemerons()) [[unlikely]] {
            wake(object);
        }
        return copy;
    }

    [[TRICOLOR_NOINLINE]] Address stay_and_scan(Address object) {
        if (this->try_to_stay(object)) scan_in_place(object);
        return HeaderState::of(object).destination(object);
    }

    void scan(Address object, std::uint64_t header, bool may_slice) {
        CopiedFields handler{*this, object, {}};
        objects_.trace(object, header, handler);
        if (handler.has_long_array) [[unlikely]] {
            begin_slices(object, may_slice);
        }
        if (!may_slice && references_.has_waiting_ephemerons()) wake(object);
    }

    /// The halves go straight to the deque, so that a refusal can be met by scanning them here.
    [[TRICOLOR_NOINLINE]] void begin_slices(Address object, bool may_slice) {
        const Slice whole{layout_.offset_of(object)};
        if (!may_slice || !state_.queues.push(stack_.id, MarkTask::of(whole))) {
            scan_window(object, {object, object + objects_.size(object)});
        }
    }

    [[TRICOLOR_NOINLINE]] void scan_slice(Slice slice) {
        Address object = layout_.heap().begin + slice.object_offset;
        if (slice.is_of_places())
            return this->scan_places(object, [this](void* held) { return keep(held); });
        scan_window(object, slice.split(object, objects_.size(object), [this](Slice upper) {
            return state_.queues.push(stack_.id, MarkTask::of(upper));
        }));
    }

    [[TRICOLOR_NOINLINE]] void scan_window(Address object, AddressRange window) {
        CopiedFields handler{*this, object, window, /*short_fields=*/false};
        objects_.trace(object, load_header(object), handler);
    }

    [[TRICOLOR_NOINLINE]] void wake(Address key) {
        references_.wake_ephemerons(
            key, [this](void* value) { push(MarkTask::found(to_address(value))); });
    }

    [[TRICOLOR_COLD, TRICOLOR_NOINLINE]] void finish_refused(MarkTask task) override {
        const auto leave_in_place = [this](Address object) { return stay(object); };
        if (task.is_newly_marked()) {
            update(*reinterpret_cast<Cell*>(task.object()), leave_in_place);
        } else if (task.is_slice()) {
            Address object = layout_.heap().begin + task.slice().object_offset;
            if (task.slice().is_of_places()) {
                return this->scan_places(
                    object, [this](void* held) -> void* { return stay(to_address(held)); });
            }
            auto cells = every_cell<Encoding>(
                [&](Cell& cell, Address field) {
                    Address target = referent(cell);
                    const Tracking tracking = tracking_of(target);
                    if (tracking == Tracking::evacuated) {
                        update(cell, leave_in_place);
                    } else if (tracking != Tracking::none) {
                        remember(field, target, tracking);
                    }
                },
                Unmoved{}, [](Address /*has_its_own_task*/) {});
            FieldsIn<decltype(cells)> fields{
                {}, task.slice().window(object, objects_.size(object)), cells};
            objects_.trace(object, load_header(object), fields);
        } else if (tracking_of(task.object()) == Tracking::evacuated) {
            stay(task.object());
        } else {
            keep(task.object());
        }
    }

    Objects<Model> objects_;
    Codec<Encoding> codec_;
    RefProcessorOf<Config, Model>& references_;
    bool alone_ = false;
};

}  // namespace tricolor::engine
