// One worker's copying in an evacuating pause, but for the loops that need the model.
#pragma once

#include <tricolor/model/owner_stamp.hpp>
#include <tricolor/reclaim/paused/copy_state.hpp>

namespace tricolor::engine {

/// `CopyLoop` adds those.
template <class Config>
class alignas(cache_line_bytes) Copier : Stationary {
public:
    using Cards = typename Generations<Config>::Cards;
    using Stack = WorkStack<MarkTask, typename CopyState<Config>::Queues>;

    Copier(CopyState<Config>& state, unsigned worker)
        : state_(state),
          generations_(state.generations),
          layout_(generations_.layout),
          tracking_(generations_.tracking_view().table),
          sets_(generations_.remembered) {
        stack_.id = worker;
    }
    virtual ~Copier() = default;

    void begin_pause() {
        next_cards_ = generations_.other_cards().view();
        sets_.begin(next_cards_);
        survived = {};
        promoted = survived_of_oldest = 0;
        wide_ = {};
    }

    void end_pause() {
        buffers_.end_pause();
        sets_.flush();
    }

    void drop_old_buffer() { buffers_[0] = {}; }

    /// For a root: the address that the object has from now on.
    virtual void* keep(void* address) = 0;

    /// Before anything is copied.
    void pin(Address object) {
        if (tracking_of(object) == Tracking::evacuated) {
            generations_[layout_.region_of(object)].pinned_bytes +=
                generations_.world.setup.objects.size(object);
            stay(object);
        }
        keep(object);
    }

    /// The address after the pause, or null if nothing has reached the object.
    [[nodiscard]] void* survivor(void* address) {
        Address object = to_address(address);
        const Tracking tracking = tracking_of(object);
        if (tracking == Tracking::unreached) save_large(object);
        if (tracking != Tracking::evacuated) return object;
        const HeaderState header = HeaderState::of(object);
        return header.is_normal() ? nullptr : header.destination(object);
    }

    /// As a task, since each owner that it copies would otherwise be scanned a level deeper.
    void owned(Address owner) { push(MarkTask::of({layout_.offset_of(owner), Slice::first_part})); }

    /// For an object that stays. Scanning it again does no harm.
    virtual void scan_in_place(Address object) = 0;
    /// For the used part of an eden region that becomes old where it stands.
    virtual void adopt(AddressRange used) = 0;
    /// For a run of set cards. It calls `when_deep` whenever more than `deep_stack` tasks are
    /// waiting.
    virtual void scan_cards(AddressRange run, CardCounts& counts,
                            FunctionRef<void()> when_deep) = 0;

    /// Between cards and roots, a stack that is deeper than this is worked down to a quarter of it.
    /// That leaves time to prefetch.
    static constexpr std::size_t deep_stack = std::min<std::size_t>(128, Stack::capacity / 2);
    [[nodiscard]] bool is_deep() const { return stack_.depth() > deep_stack; }

    /// Works the stack down to `threshold`, and offers others some of it on the way.
    virtual void drain_to(std::size_t threshold) = 0;

    /// Returns when it can find no task anywhere.
    void drain() {
        do {
            drain_to(0);
        } while (stack_.take_own(state_.queues) || stack_.steal(state_.queues));
    }

    std::array<std::size_t, max_age + 2> survived{};  // as in `PauseWork`
    std::size_t promoted = 0;
    std::size_t survived_of_oldest = 0;

protected:
    /// Each run of cards has `trace` visit all the single fields of its objects again. Once that
    /// has cost a worker as much as the whole object would, it takes the whole, and skips the rest.
    struct WideObject {
        Address object = nullptr;
        std::size_t visits = 0;
        Address traced_whole = nullptr;
    };

    [[nodiscard]] Tracking tracking_of(const void* object) const {
        return TrackingView<typename Config::Layout>{layout_, tracking_}.of(object);
    }
    [[nodiscard]] bool is_young(const void* field) const {
        return tracking_of(field) == Tracking::young;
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
        generations_.track(layout_.region_of(object), Tracking::remembered);
    }

    /// Returns false if another worker has already decided otherwise, or the same.
    bool try_to_stay(Address object) {
        if (!HeaderState::try_to_stay(object)) return false;
        state_.staying().mark(object);
        as_atomic(generations_[layout_.region_of(object)].retained).store(true, relaxed);
        return true;
    }

    /// Needs no memory and no stack: the object is scanned later, from the bitmap.
    [[TRICOLOR_NOINLINE]] Address stay(Address object) {
        if (try_to_stay(object)) state_.needs_rescan.store(true, relaxed);
        return HeaderState::of(object).destination(object);
    }

    /// All of them are strong here. Another worker that has the lock does the same.
    void scan_places(Address owner, KeepAlive move) {
        const std::optional<OwnerStamp> stamp = OwnerStamp::try_lock(owner);
        if (!stamp) return;
        generations_.world.setup.objects.relocate_places(owner, [&](void* object) {
            void* current = tracking_of(object) == Tracking::evacuated ? move(object) : object;
            const Tracking tracking = tracking_of(current);
            if (tracking != Tracking::none && tracking != Tracking::evacuated)
                remember(owner, to_address(current), tracking);
            return current;
        });
        stamp->unlock(owner, stamp->cleaned());
    }

    void push(MarkTask task) {
        if (stack_.top == stack_.limit()) [[unlikely]] {
            spill(stack_.capacity / 2);
        }
        *stack_.top++ = task;
    }

    [[TRICOLOR_NOINLINE]] void spill(std::size_t tasks) {
        stack_.publish(state_.queues, tasks, [this](MarkTask task) { finish_refused(task); });
    }
    [[TRICOLOR_NOINLINE]] void share() {
        stack_.share(state_.queues, [this](MarkTask task) { finish_refused(task); });
    }

    /// Finishes a task that the queues have refused, without making another.
    virtual void finish_refused(MarkTask task) = 0;

    CopyState<Config>& state_;
    Generations<Config>& generations_;
    typename Config::Layout layout_;
    const Tracking* tracking_;
    typename Generations<Config>::Sets::Writer sets_;
    typename Cards::View next_cards_;
    Destinations<Config> buffers_{generations_, state_.take_region};
    WideObject wide_;
    Stack stack_;
};

}  // namespace tricolor::engine
