// Liveness as marked bytes for each region, and a flag for each card that a marked object touches.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include <tricolor/base/byte_flags.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor {

/// Bytes are counted privately by each worker. Cards are shared, a byte each, so that setting one
/// is a plain store and nothing has to be merged.
template <std::size_t CardBytes = 128>
struct CardLiveness {
    static_assert(std::has_single_bit(CardBytes) && CardBytes >= 16 && CardBytes <= 4096,
                  "CardBytes must be a power of two from 16 to 4096");

    template <class Layout, class Os>
    class Record {
        using Card = std::uint8_t;

    public:
        static constexpr std::size_t card_bytes = CardBytes;

        class Counter {
        public:
            void prefetch(Address object) const {
                engine::fetch_for_writing(engine::from_integer(
                    engine::to_integer(cards_) + engine::offset_from(heap_, object) / CardBytes));
            }

            void add(RegionIndex region, AddressRange segment) const {
                bytes_[to_position(region)] += static_cast<std::uint32_t>(segment.size());
                const std::size_t offset = engine::offset_from(heap_, segment.begin);
                const std::size_t first = offset / CardBytes;
                const std::size_t last = (offset + segment.size() - 1) / CardBytes;
                engine::as_atomic(cards_[first]).store(1, engine::relaxed);
                engine::as_atomic(cards_[last]).store(1, engine::relaxed);
                // No other object touches the cards in between.
                if (segment.size() > CardBytes) [[unlikely]] {
                    std::memset(cards_ + first + 1, 1, last - first - 1);
                }
            }

        private:
            friend Record;
            Counter(Address heap, Card* cards, std::uint32_t* bytes)
                : heap_(heap), cards_(cards), bytes_(bytes) {}

            Address heap_;
            Card* cards_;
            std::uint32_t* bytes_;
        };

        Record(const Layout& layout, unsigned workers, const Os& os)
            : layout_(layout),
              workers_(workers),
              row_(engine::per_region(layout, workers).row_length()),
              bytes_(engine::per_region(layout, workers), engine::Use::sparse, os),
              cards_(engine::per_bytes(layout, CardBytes), engine::Use::dense, os) {}

        Counter counter(unsigned worker) {
            return {layout_.heap().begin, cards_.data(), &bytes_[worker * row_]};
        }

        /// The workers' counts are added up when they are read, which is outside the pause.
        void complete() {}

        [[nodiscard]] std::size_t marked_bytes(RegionIndex region) const {
            std::size_t sum = 0;
            for (unsigned worker = 0; worker < workers_; ++worker) sum += count(worker, region);
            return sum;
        }

        [[nodiscard]] bool is_card_live(const void* address) const {
            return *card_of(address) != 0;
        }

        void prefetch_card(const void* address) const { engine::fetch(card_of(address)); }

        template <class Marked, class Visit>
        void for_each_dead_range(AddressRange range, const Marked& /*marked*/,
                                 std::size_t min_bytes, Visit&& visit) const {
            if (range.empty()) return;
            AddressRange dead{};
            const auto offer = [&] {
                dead = {std::max(dead.begin, range.begin), std::min(dead.end, range.end)};
                if (dead.begin < dead.end && dead.size() >= min_bytes) visit(dead);
            };
            const Card* end = card_of(range.end - 1) + 1;
            for (const Card* at = card_of(engine::align_down(
                     range.begin, std::min(8 * CardBytes, Layout::region_bytes)));
                 at < end; at += 64) {
                const std::size_t cards =
                    std::min<std::size_t>(64, static_cast<std::size_t>(end - at));
                engine::for_each_run_of_ones(
                    ~engine::set_among(at, cards), [&](std::size_t first, std::size_t count) {
                        if (address_of(at + first) != dead.end)
                            offer(), dead.begin = address_of(at + first);
                        dead.end = address_of(at + first) + count * CardBytes;
                    });
            }
            offer();
        }

        void clear(RegionIndex region) {
            if (marked_bytes(region) == 0) return;
            for (unsigned worker = 0; worker < workers_; ++worker) count(worker, region) = 0;
            std::memset(card_of(layout_.range_of(region).begin), 0,
                        Layout::region_bytes / CardBytes);
        }

        [[nodiscard]] std::size_t table_bytes() const { return bytes_.bytes() + cards_.bytes(); }

    private:
        [[nodiscard]] std::uint32_t& count(unsigned worker, RegionIndex region) const {
            return bytes_[worker * row_ + to_position(region)];
        }
        [[nodiscard]] Card* card_of(const void* address) const {
            return &cards_[layout_.offset_of(address) / CardBytes];
        }
        [[nodiscard]] Address address_of(const Card* card) const {
            return layout_.heap().begin +
                   static_cast<std::size_t>(card - cards_.data()) * CardBytes;
        }

        Layout layout_;
        unsigned workers_;
        std::size_t row_;
        engine::Table<std::uint32_t, Os> bytes_;  // a row for each worker
        engine::Table<Card, Os> cards_;
    };
};

}  // namespace tricolor
