// A set of weakly held objects that threads share, for interning strings and symbols.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <tricolor/heap/heap.hpp>

namespace tricolor {

/// The caller hashes the contents, and supplies `matches(value)`, which must not reach a safepoint.
/// Collections unlink the dead entries, and a marking also shrinks what has become sparse.
template <class Heap>
class WeakTable {
    using Mutator = typename Heap::Mutator;
    using Encoding = typename Heap::Encoding;
    using Value = typename Heap::Value;

public:
    explicit WeakTable(Mutator& mutator)
        : source_(mutator, shard_count,
                  [this](typename Heap::WeakRootVisitor& visit, std::size_t part) {
                      shards_[part].visit_cells(visit);
                  }) {}

    /// A hit during a marking keeps its entry.
    template <class Matches>
    [[nodiscard]] std::optional<Value> find(Mutator& mutator, std::uint64_t hash,
                                            Matches&& matches) {
        Shard& shard = shard_of(hash);
        const std::lock_guard lock(shard.mutex);
        return shard.find(mutator, tag_of(hash), matches);
    }

    /// The matching object, which `make()` allocates if there is none. That is a safepoint; if
    /// another thread adds a match meanwhile, both get that one.
    template <class Matches, class Make>
    [[nodiscard]] Value intern(Mutator& mutator, std::uint64_t hash, Matches&& matches,
                               Make&& make) {
        if (const auto found = find(mutator, hash, matches)) return *found;
        const Value made = make();
        engine::require(Encoding::address_of(made) != nullptr, "a WeakTable holds only references");
        Shard& shard = shard_of(hash);
        const std::lock_guard lock(shard.mutex);
        if (const auto found = shard.find(mutator, tag_of(hash), matches)) return *found;
        mutator.store(shard.add(tag_of(hash)), made);
        return made;
    }

    /// Counts the dead entries that are not yet unlinked too.
    [[nodiscard]] std::size_t count(const Mutator& /*running*/) const {
        return sum([](const Shard& shard) { return shard.size; });
    }

private:
    friend detail::Access;
    static constexpr std::size_t shard_count = 64;
    using Tag = std::uint32_t;  // part of the hash, or 0 for an empty place

    /// Open addressing with linear probing, at most three quarters full. It lists the tags of its
    /// recent entries, so that a young pause need not go through the old ones; and for a mixed
    /// pause, those of its entries in each candidate.
    struct alignas(engine::cache_line_bytes) Shard {
        [[TRICOLOR_HIDDEN]] static constexpr std::size_t min_capacity = 8;

        template <class Matches>
        std::optional<Value> find(Mutator& mutator, Tag tag, Matches& matches) const {
            if (size == 0) return std::nullopt;
            for (std::size_t place = wrap(tag); tags[place] != 0; place = wrap(place + 1)) {
                if (tags[place] != tag) continue;  // so that a search keeps hardly any others alive
                const Value value = mutator.load(cells[place]);
                if (Encoding::address_of(value) != nullptr && matches(value)) return value;
            }
            return std::nullopt;
        }

        WeakCell<Encoding>& add(Tag tag) {
            if ((size + 1) * 4 > tags.size() * 3) resize(std::max(min_capacity, 2 * tags.size()));
            ++size;
            note_recent(tag);
            return occupy(tag);
        }

        void visit_cells(typename Heap::WeakRootVisitor& visit) {
            const std::lock_guard lock(mutex);
            const auto& pass = detail::Access::tracer(visit);
            if (pass.candidate_of) return list_candidates(pass.candidate_of);
            const bool is_mixed = !pass.evacuated.empty();
            if (!visit.needs_only_recent() && !is_mixed) {
                forget_candidates();
                return unlink_dead(visit);
            }
            if (std::exchange(lists_recent, true) && (lists_candidates || !is_mixed)) {
                for (const RegionIndex region : pass.evacuated) visit_candidate(visit, region);
                return visit_recent(visit);
            }
            unlink_dead(visit);
            recent.clear();
            for (std::size_t place = 0; place < tags.size(); ++place) {
                if (tags[place] != 0 && visit.is_recent(cells[place])) note_recent(tags[place]);
            }
        }

        void list_candidates(
            engine::FunctionRef<std::optional<RegionIndex>(const void*)> candidate_of) {
            in_candidates.clear();
            lists_candidates = engine::try_allocating([&] {
                for (std::size_t place = 0; place < tags.size(); ++place) {
                    if (tags[place] == 0) continue;
                    if (const auto region = candidate_of(referent_at(place))) {
                        in_candidates.push_back(std::uint64_t{to_position(*region)} << 32 |
                                                tags[place]);
                    }
                }
            });
            std::sort(in_candidates.data(), in_candidates.data() + in_candidates.size());
        }

        void forget_candidates() {
            lists_candidates = false;
            in_candidates = std::vector<std::uint64_t>();
        }

        void visit_candidate(typename Heap::WeakRootVisitor& visit, RegionIndex region) {
            const std::uint64_t* const first = in_candidates.data();
            const std::uint64_t* const end = first + in_candidates.size();
            const std::uint64_t number = to_position(region);
            for (const auto* entry = std::lower_bound(first, end, number << 32);
                 size != 0 && entry != end && *entry >> 32 == number; ++entry) {
                if (end - entry > 4) fetch_place(wrap(static_cast<Tag>(entry[4])));
                visit_tagged(visit, static_cast<Tag>(*entry));
            }
        }

        [[nodiscard]] void* referent_at(std::size_t place) const {
            return engine::RootCodec<Encoding>::referent(engine::cell_of(cells[place]).load());
        }

        /// The list is given up once it is no shorter than the table, as on a heap that never asks.
        void note_recent(Tag tag) {
            lists_recent = lists_recent && recent.size() < tags.size() &&
                           engine::try_allocating([&] { recent.push_back(tag); });
            if (!lists_recent) recent = std::vector<Tag>();
        }

        /// Each visit reads a place and then its referent's header, and both lie anywhere.
        void visit_recent(typename Heap::WeakRootVisitor& visit) {
            constexpr std::size_t ahead = 8;
            std::size_t kept = 0;
            for (std::size_t i = 0; size != 0 && i < recent.size(); ++i) {
                if (i + 2 * ahead < recent.size()) fetch_place(wrap(recent[i + 2 * ahead]));
                if (i + ahead < recent.size()) fetch_referent(recent[i + ahead]);
                if (visit_tagged(visit, recent[i])) recent[kept++] = recent[i];
            }
            recent.resize(kept);
        }

        void fetch_place(std::size_t place) const {
            engine::fetch(&tags[place]);
            engine::fetch(&cells[place]);
        }

        void fetch_referent(Tag tag) {
            std::size_t place = wrap(tag);
            while (tags[place] != 0 && tags[place] != tag) place = wrap(place + 1);
            engine::fetch(referent_at(place));
        }

        /// Returns whether any entry with that tag is still recent.
        bool visit_tagged(typename Heap::WeakRootVisitor& visit, Tag tag) {
            bool any_recent = false;
            for (std::size_t place = wrap(tag); tags[place] != 0;) {
                if (tags[place] == tag && !visit(cells[place])) {
                    erase(place);
                    continue;
                }
                any_recent = any_recent || (tags[place] == tag && visit.is_recent(cells[place]));
                place = wrap(place + 1);
            }
            return any_recent;
        }

        void erase(std::size_t place) {
            tags[place] = 0;
            --size;
            while (tags[place = wrap(place + 1)] != 0) reseat(place);
        }

        /// Moves an entry to the first free place for its tag.
        void reseat(std::size_t place) {
            WeakCell<Encoding>& cell = occupy(std::exchange(tags[place], 0));
            if (&cell != &cells[place]) cell.move_from(cells[place]);
        }

        void unlink_dead(typename Heap::WeakRootVisitor& visit) {
            if (size == 0) return;
            // From an empty place on, an entry never moves past one that is still to come.
            std::size_t start = 0;
            while (tags[start] != 0) ++start;
            for (std::size_t i = 1; i < tags.size(); ++i) {
                const std::size_t place = wrap(start + i);
                if (tags[place] == 0) continue;
                if (visit(cells[place])) {
                    reseat(place);
                } else {
                    tags[place] = 0;
                    --size;
                }
            }
            const std::size_t enough =
                size == 0 ? 0 : std::max(min_capacity, std::bit_ceil(4 * size));
            if (enough < tags.size()) engine::try_allocating([&] { resize(enough); });
        }

        [[nodiscard]] std::size_t wrap(std::size_t place) const {
            return place & (tags.size() - 1);
        }

        WeakCell<Encoding>& occupy(Tag tag) {
            std::size_t place = wrap(tag);
            while (tags[place] != 0) place = wrap(place + 1);
            tags[place] = tag;
            return cells[place];
        }

        void resize(std::size_t places) {
            std::vector<Tag> old_tags(places);
            std::vector<WeakCell<Encoding>> old_cells(places);
            tags.swap(old_tags);
            cells.swap(old_cells);
            for (std::size_t i = 0; i < old_tags.size(); ++i) {
                if (old_tags[i] != 0) occupy(old_tags[i]).move_from(old_cells[i]);
            }
        }

        mutable std::mutex mutex;
        std::vector<Tag> tags;
        std::vector<WeakCell<Encoding>> cells;
        std::size_t size = 0;
        std::vector<Tag> recent;
        bool lists_recent = true;
        bool lists_candidates = true;
        std::vector<std::uint64_t> in_candidates;  // sorted: a region, and then a tag
    };

    Shard& shard_of(std::uint64_t hash) { return shards_[engine::mix_bits(hash) % shard_count]; }
    static Tag tag_of(std::uint64_t hash) {
        return std::max<Tag>(1, static_cast<Tag>(engine::mix_bits(hash) >> 32));
    }

    [[nodiscard]] std::size_t capacity() const {
        return sum([](const Shard& shard) { return shard.tags.size(); });
    }

    template <class Measure>
    [[nodiscard]] std::size_t sum(Measure measure) const {
        std::size_t total = 0;
        for (const Shard& shard : shards_) {
            const std::lock_guard lock(shard.mutex);
            total += measure(shard);
        }
        return total;
    }

    std::array<Shard, shard_count> shards_;
    typename Heap::WeakRootSource source_;
};

}  // namespace tricolor
