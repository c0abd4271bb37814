// Refinement from a log: mutators queue the cards that they dirty, and workers take them.
#pragma once

#include <array>
#include <atomic>

#include <tricolor/mark/satb_queue_set.hpp>
#include <tricolor/plan/card_barriers.hpp>
#include <tricolor/reclaim/paused/card_refiner.hpp>

namespace tricolor {

namespace engine {

template <class Config, std::size_t HotCards>
class QueuedRefiner;

/// The log is the same structure as that of the marking, and as tightly bounded.
template <class Os>
using CardLog = SATBQueueSetT<128, 256, Os>;

/// Like `CardBarrier`, but it also queues each card that it dirties.
template <std::size_t HotCards>
struct QueuedCardBarrier {
    template <class Config>
    struct Local : BarrierHooks<Local<Config>>, CardBarrier::Filter<Config> {
        [[TRICOLOR_INLINE]] void after_store(const void* field, Address object) {
            if (this->needs_card(field, object)) refiner->record(*this, this->card_of(field));
        }

        void after_open(Address owner) { refiner->record(*this, this->card_of(owner)); }

        QueuedRefiner<Config, HotCards>* refiner = nullptr;
        typename CardLog<typename Config::Os>::Queue queue;
    };
};

/// A dirty card is in one thread's log, in a buffer, or in the hot card cache; or else it is
/// listed. A mutator stores and then sets the dirty bit; a worker clears the bit and then scans.
/// Both change it with `acq_rel`, so the worker sees the store or the mutator queues it again.
template <class Config, std::size_t HotCards>
class QueuedRefiner {
    using Barrier = typename QueuedCardBarrier<HotCards>::template Local<Config>;
    using Os = typename Config::Os;
    using Cards = typename Generations<Config>::Cards;
    using Entries = typename CardLog<Os>::Entries;

public:
    explicit QueuedRefiner(Generations<Config>& generations)
        : generations_(generations),
          log_(generations.world.setup.os),
          counts_(per_bytes(generations.layout, card_bytes), Use::sparse,
                  generations.world.setup.os) {
        log_.set_active(true);
    }

    void attach(Barrier& local) {
        local.refiner = this;
        log_.synchronize(local.queue);
    }

    /// Takes a partial log, in a pause or when its thread detaches.
    void gather(Barrier& local) { log_.flush(local.queue, keep_all, LeaveToPause{this}); }

    [[TRICOLOR_NOINLINE]] void record(Barrier& local, CardIndex card) {
        Address begin = Cards::range_of(generations_.layout, card).begin;
        if (generations_.tracking_of(begin) == Tracking::young) return;
        if (local.cards[card].fetch_or(Cards::dirty, acq_rel) != Cards::clean) return;
        log_.enqueue(local.queue, begin, keep_all, LeaveToPause{this});
    }

    [[nodiscard]] bool is_due(bool /*has_candidates*/, std::size_t /*eden_target*/) const {
        return log_.waiting() >= backlog_for_round;
    }

    /// A round takes what is waiting now, or threads that keep storing would never let it end.
    void begin_round(FunctionRef<void()> /*synchronize*/) {
        left_in_round_.store(static_cast<std::ptrdiff_t>(log_.waiting()), relaxed);
    }

    /// Takes one buffer. Returns how many cards it refined, or nothing if none was left.
    std::optional<std::size_t> refine_some() {
        if (left_in_round_.fetch_sub(1, relaxed) <= 0) return std::nullopt;
        const auto cards = generations_.current_cards().view();
        CardRefiner<Config> refiner(generations_);
        std::size_t refined = 0;
        const bool found = log_.consume([&](Entries entries) {
            for (void* entry : entries) {
                if constexpr (HotCards != 0) {
                    if (is_hot(card_of(entry))) entry = put_off(entry);
                }
                if (entry == nullptr) continue;
                const CardIndex card = card_of(entry);
                cards[card].fetch_and(Cards::awaited, acq_rel);
                ++refined;
                if (!refiner.refine(card)) continue;
                cards[card].fetch_or(Cards::awaited, relaxed);
                cards.list(card);
            }
        });
        return found ? std::optional(refined) : std::nullopt;
    }

    // In a pause, each leaves cards in the current table, listed, and returns how many.

    std::size_t take_hot_cards() {
        std::size_t taken = 0;
        for (std::atomic<void*>& place : hot_) {
            if (place.load(relaxed) == nullptr) continue;
            void* entry = place.exchange(nullptr, relaxed);
            counts_[static_cast<std::size_t>(card_of(entry))] = 0;
            LeaveToPause{this}({&entry, 1});
            ++taken;
        }
        return taken;
    }

    std::size_t take_backlog() {
        std::size_t taken = 0;
        while (log_.consume([&](Entries entries) {
            LeaveToPause{this}(entries);
            taken += entries.size();
        })) {
        }
        return taken;
    }

    [[nodiscard]] std::size_t table_bytes() const { return counts_.bytes(); }

private:
    static constexpr std::size_t backlog_for_round = 8;
    static constexpr std::uint8_t hot_count = 4;

    static bool keep_all(void* /*entry*/) { return true; }

    struct LeaveToPause {
        QueuedRefiner* self;
        void operator()(Entries entries) const {
            const auto cards = self->generations_.current_cards().view();
            for (void* entry : entries) cards.list(self->card_of(entry));
        }
    };

    [[nodiscard]] CardIndex card_of(void* entry) const {
        return Cards::card_of(generations_.layout, entry);
    }

    /// A lost count only makes a card hot a little later.
    bool is_hot(CardIndex card) const {
        const auto count = as_atomic(counts_[static_cast<std::size_t>(card)]);
        const std::uint8_t seen = count.load(relaxed);
        if (seen < hot_count) count.store(static_cast<std::uint8_t>(seen + 1), relaxed);
        return seen == hot_count;
    }

    /// A hot card stays dirty, so that further stores to it cost nothing. Returns the card that
    /// it displaces. The exchange passes on the right to refine that one.
    void* put_off(void* entry) {
        return hot_[next_hot_.fetch_add(1, relaxed) % HotCards].exchange(entry, acq_rel);
    }

    Generations<Config>& generations_;
    CardLog<Os> log_;
    Table<std::uint8_t, Os> counts_;  // how often each card has been refined
    std::array<std::atomic<void*>, HotCards> hot_{};
    std::atomic<std::size_t> next_hot_ = 0;
    std::atomic<std::ptrdiff_t> left_in_round_ = 0;
};

}  // namespace engine

/// Mutators queue the cards that they dirty. A card that is refined again and again waits for the
/// next pause, in a cache of `HotCards`. With 0 there is no such cache.
template <std::size_t HotCards = 1024>
struct QueuedRefinement {
    using Barrier = engine::QueuedCardBarrier<HotCards>;
    template <class Config>
    using Refiner = engine::QueuedRefiner<Config, HotCards>;
};

}  // namespace tricolor
