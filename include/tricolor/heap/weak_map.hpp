// A map in the heap that holds each value for only as long as something else holds its key.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include <tricolor/heap/handles.hpp>

namespace tricolor {

/// Allocate one with `allocate<WeakMap<Encoding>>(header)`, and have the model pass objects with
/// that header to `size` and `trace` here. The map's parts are more objects with the same header:
/// small tables under a tree of branches, so that growing never copies more than one table.
///
/// Keys compare by their bits. Any value can be a key; one that is no reference never dies. Threads
/// that share a map need a lock around every call.
template <class Encoding>
class WeakMap {
    using Value = typename Encoding::Value;

public:
    static std::size_t size(const void* object) {
        const auto* self = static_cast<const WeakMap*>(object);
        return bytes_for(self->capacity_, self->branches_);
    }

    template <class Visitor>
    static void trace(void* object, Visitor& visit) {
        auto* self = static_cast<WeakMap*>(object);
        visit(self->top_);
        visit(self->children());
        visit(Strided(self->entries(), &Entry::pair));
    }

    static std::optional<Value> get(auto& mutator, Value map, Value key) {
        const Entry* entry = find(mutator, map, key);
        return entry != nullptr ? std::optional(mutator.value(entry->pair)) : std::nullopt;
    }

    /// A safepoint. If it throws `OutOfMemory`, the map is as it was.
    template <class Config>
    static void set(detail::Mutator<Config>& mutator, Value map, Value key, Value value) {
        const std::uint32_t hash = hash_of(mutator, key);
        WeakMap* table = place_of(mutator, map, hash).table;
        if (table != nullptr) {
            if (Entry* entry = table->probe(mutator, key, hash))
                return mutator.store(entry->pair, key, value);
        }
        const detail::Root<Config> kept_map(mutator, map);
        const detail::Root<Config> kept_key(mutator, key);
        const detail::Root<Config> kept_value(mutator, value);
        while (table == nullptr || (table->used_ + std::size_t{1}) * 4 > table->capacity_ * 3) {
            rebuild(mutator, kept_map, hash);
            table = place_of(mutator, kept_map.get(), hash).table;
        }
        table->add(mutator, kept_key.get(), kept_value.get(), hash);
    }

    /// Returns whether the key was there.
    static bool erase(auto& mutator, Value map, Value key) {
        Entry* entry = find(mutator, map, key);
        if (entry == nullptr) return false;
        entry->state = State::erased;
        mutator.store(entry->pair, zero(), zero());
        return true;
    }

    /// The entries whose keys are not known to be dead. It looks at the whole map.
    static std::size_t count(auto& mutator, Value map) {
        std::size_t entries = 0;
        for_each_entry(mutator, part_in(mutator, object_of(map)->top_),
                       [&](const Entry&) { ++entries; });
        return entries;
    }

    /// Calls `visit(key, value)`, which must neither reach a safepoint nor change the map.
    static void for_each(auto& mutator, Value map, auto&& visit) {
        for_each_entry(mutator, part_in(mutator, object_of(map)->top_), [&](const Entry& entry) {
            visit(mutator.key(entry.pair), mutator.value(entry.pair));
        });
    }

private:
    /// Branches go by the high bits of a hash, and a table by the low ones.
    static constexpr unsigned digit_bits = 4;
    static constexpr std::uint32_t fan_out = 1 << digit_bits;
    static constexpr unsigned max_depth = 5;
    static constexpr std::size_t max_capacity = 2048;  // but at that depth

    /// A cleared key reads as zero, which is also a key that a user may give.
    enum class State : std::uint32_t { unused, nonzero_key, zero_key, erased };

    struct Entry {
        Ephemeron<Encoding> pair;
        std::uint32_t hash;
        State state;
    };

    struct Place {
        Slot<Encoding>* slot;
        WeakMap* table;  // in that slot, or null
        unsigned depth;
    };

    static Value zero() { return engine::Cell<Value>::zero(); }
    static std::size_t bytes_for(std::size_t capacity, std::size_t branches) {
        return sizeof(WeakMap) + capacity * sizeof(Entry) + branches * sizeof(Slot<Encoding>);
    }
    static std::size_t capacity_for(std::size_t entries) { return std::bit_ceil(2 * entries + 4); }
    static WeakMap* object_of(Value value) {
        return static_cast<WeakMap*>(Encoding::address_of(value));
    }
    static WeakMap* part_in(auto& mutator, const Slot<Encoding>& slot) {
        return object_of(mutator.load(slot));
    }
    static std::uint32_t hash_of(auto& mutator, Value key) {
        return static_cast<std::uint32_t>(mutator.identity_hash(key));
    }
    static std::uint32_t digit_of(std::uint32_t hash, unsigned depth) {
        return (hash >> (32 - digit_bits * (depth + 1))) % fan_out;
    }

    std::span<Entry> entries() { return {reinterpret_cast<Entry*>(this + 1), capacity_}; }
    std::span<Slot<Encoding>> children() {
        return {reinterpret_cast<Slot<Encoding>*>(this + 1), branches_};
    }

    static bool is_present(auto& mutator, const Entry& entry) {
        return entry.state == State::zero_key ||
               (entry.state == State::nonzero_key && !mutator.refers_to(entry.pair, zero()));
    }

    static void for_each_entry(auto& mutator, WeakMap* part, const auto& visit) {
        if (part == nullptr) return;
        for (const auto& child : part->children())
            for_each_entry(mutator, part_in(mutator, child), visit);
        for (const Entry& entry : part->entries()) {
            if (is_present(mutator, entry)) visit(entry);
        }
    }

    static Place place_of(auto& mutator, Value map, std::uint32_t hash) {
        Place place{&object_of(map)->top_, nullptr, 0};
        while ((place.table = part_in(mutator, *place.slot)) != nullptr &&
               place.table->branches_ != 0) {
            place.slot = &place.table->children()[digit_of(hash, place.depth++)];
        }
        return place;
    }

    static Entry* find(auto& mutator, Value map, Value key) {
        if (part_in(mutator, object_of(map)->top_) == nullptr) return nullptr;
        const std::uint32_t hash = hash_of(mutator, key);
        WeakMap* table = place_of(mutator, map, hash).table;
        return table != nullptr ? table->probe(mutator, key, hash) : nullptr;
    }

    Entry* probe(auto& mutator, Value key, std::uint32_t hash) {
        for (std::size_t place = hash;; ++place) {
            Entry& entry = entries()[place & (capacity_ - 1)];
            if (entry.state == State::unused) return nullptr;
            if (entry.hash == hash && mutator.refers_to(entry.pair, key) &&
                is_present(mutator, entry)) {
                return &entry;
            }
        }
    }

    void add(auto& mutator, Value key, Value value, std::uint32_t hash) {
        std::size_t place = hash;
        while (is_present(mutator, entries()[place & (capacity_ - 1)])) ++place;
        Entry& entry = entries()[place & (capacity_ - 1)];
        if (entry.state == State::unused) ++used_;
        entry.hash = hash;
        entry.state = engine::Cell<Value>::to_bits(key) == 0 ? State::zero_key : State::nonzero_key;
        mutator.store(entry.pair, key, value);
    }

    static Value new_part(auto& mutator, const auto& map, std::size_t capacity,
                          std::uint32_t branches) {
        auto* part = mutator.template allocate<WeakMap>(object_of(map.get())->header_.get(),
                                                        bytes_for(capacity, branches));
        part->capacity_ = capacity;
        part->branches_ = branches;
        return Encoding::with_address(map.get(), part);
    }

    /// Replaces the table for `hash` by one that is sized by the entries that are left, so that it
    /// shrinks when keys have died; or, if those are too many, by a branch with a table each.
    template <class Config>
    static void rebuild(detail::Mutator<Config>& mutator, const detail::Root<Config>& map,
                        std::uint32_t hash) {
        const auto place = [&] { return place_of(mutator, map.get(), hash); };
        const unsigned depth = place().depth;
        std::array<std::size_t, fan_out> counts{};
        std::size_t total = 0;
        for_each_entry(mutator, place().table, [&](const Entry& entry) {
            ++counts[digit_of(entry.hash, depth)];
            ++total;
        });
        const bool splits = capacity_for(total) > max_capacity && depth < max_depth;
        const detail::Root<Config> made(mutator,
                                        splits ? new_part(mutator, map, 0, fan_out)
                                               : new_part(mutator, map, capacity_for(total), 0));
        for (std::uint32_t digit = 0; splits && digit < fan_out; ++digit) {
            const Value table = new_part(mutator, map, capacity_for(counts[digit]), 0);
            mutator.store(object_of(made.get())->children()[digit], table);
        }
        for_each_entry(mutator, place().table, [&](const Entry& entry) {
            WeakMap* table = object_of(made.get());
            if (splits) table = part_in(mutator, table->children()[digit_of(entry.hash, depth)]);
            table->add(mutator, mutator.key(entry.pair), mutator.value(entry.pair), entry.hash);
        });
        mutator.store(*place().slot, made.get());
    }

    Header header_;
    Slot<Encoding> top_;      // of the map itself
    std::size_t capacity_;    // of a table
    std::uint32_t used_;      // of a table
    std::uint32_t branches_;  // of a branch
};

}  // namespace tricolor
