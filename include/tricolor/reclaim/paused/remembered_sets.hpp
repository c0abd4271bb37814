// The remembered sets of all regions, which any number of workers add to.
#pragma once

#include <array>
#include <mutex>
#include <utility>

#include <tricolor/reclaim/paused/remembered_set.hpp>

namespace tricolor::engine {

/// A card that points into many tracked regions would be in many sets, and be scanned by most mixed
/// pauses anyway. It is entered in none, and *stands*: it stays set in the card table, and each
/// pause that scans it decides anew. So does a card that a set has no memory for.
template <class Layout, class Os>
class RememberedSets : Stationary {
    using Cards = CardTable<Layout, Os>;

    struct Entry {
        RegionIndex target;
        CardIndex card;
    };

public:
    using Set = RememberedSet<Cards::cards_per_region, Os>;

    RememberedSets(const Layout& layout, std::size_t max_bytes, const Os& os)
        : memory_(std::max(max_bytes / 64, 256 * kib), os),
          sets_(per_region(layout), Use::sparse, os) {}

    ~RememberedSets() {
        for (std::size_t i = 0; memory_.used() != 0; ++i) clear(RegionIndex{i});
    }

    /// One worker's way into the sets. It holds entries back until it has seen all of their card,
    /// and then while their places are fetched.
    class Writer {
    public:
        explicit Writer(RememberedSets& sets) : all_(sets) {}

        /// `table` is the one that the next pause will scan.
        void begin(typename Cards::View table) { table_ = table; }

        void add(RegionIndex target, CardIndex card) {
            if (card != card_) turn_to(card);
            if (card == awaited_ || std::find(targets_.begin(), targets_.begin() + count_,
                                              target) != targets_.begin() + count_)
                return;
            if (count_ != targets_.size()) return void(targets_[count_++] = target);
            count_ = 0;
            awaited_ = card;
            leave_standing(card);
        }

        void flush() {
            enter_targets();
            while (!fetching_.empty()) enter(fetching_.take_oldest());
            card_ = awaited_ = no_card;
            all_.standing_.fetch_add(std::exchange(standing_, 0), relaxed);
        }

    private:
        [[TRICOLOR_HIDDEN]] static constexpr CardIndex no_card{SIZE_MAX};

        [[TRICOLOR_NOINLINE]] void turn_to(CardIndex card) {
            enter_targets();
            card_ = card;
            if ((table_[card].load(relaxed) & Cards::awaited) != 0) awaited_ = card;
        }

        void enter_targets() {
            for (const RegionIndex target : std::span(targets_.data(), std::exchange(count_, 0))) {
                all_.sets_[to_position(target)].prefetch(card_);
                if (Entry entry{target, card_}; fetching_.exchange(entry)) enter(entry);
            }
        }

        void enter(Entry entry) {
            if (!all_.add_locked(entry)) leave_standing(entry.card);
        }

        void leave_standing(CardIndex card) {
            table_.set(card, Cards::awaited);
            ++standing_;
        }

        RememberedSets& all_;
        typename Cards::View table_;
        CardIndex card_ = no_card;
        CardIndex awaited_ = no_card;  // the next pause scans it anyway

        std::array<RegionIndex, 3> targets_{};
        std::size_t count_ = 0;
        std::size_t standing_ = 0;
        PrefetchRing<Entry, 8> fetching_;
    };

    // The rest is for when every writer has been flushed.
    [[nodiscard]] const Set& operator[](RegionIndex region) const {
        return sets_[to_position(region)];
    }

    void clear(RegionIndex region) {
        if (Set& set = sets_[to_position(region)]; set.cards() != 0) set.clear(memory_);
    }

    [[nodiscard]] std::size_t standing_cards() const { return standing_.load(relaxed); }

    /// Before a pause scans them.
    std::size_t take_standing_cards() { return standing_.exchange(0, relaxed); }

    /// Any thread may ask these two.
    [[nodiscard]] std::size_t set_bytes() const { return memory_.used(); }
    [[nodiscard]] std::size_t table_bytes() const { return sets_.bytes() + set_bytes(); }

private:
    struct alignas(cache_line_bytes) Lock : std::mutex {};

    bool add_locked(Entry entry) {
        const std::lock_guard<std::mutex> lock(locks_[to_position(entry.target) % locks_.size()]);
        return sets_[to_position(entry.target)].add(entry.card, memory_);
    }

    std::array<Lock, 64> locks_;
    SetMemory<Os> memory_;
    Table<Set, Os> sets_;
    std::atomic<std::size_t> standing_ = 0;
};

}  // namespace tricolor::engine
