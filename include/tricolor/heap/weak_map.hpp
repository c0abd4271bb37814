// A map in the heap that holds each value for only as long as something else holds its key.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include <tricolor/heap/handles.hpp>

namespace tricolor {

/// Allocate one with `allocate<WeakMap<Encoding>>(header)`, and have the model pass objects with
/// that header to `size` and `trace` here. The map's table is a second object with the same header.
///
/// Keys compare by their bits. Any value can be a key; one that is no reference never dies. Threads
/// that share a map need a lock around every call.
template <class Encoding>
class WeakMap {
    using Value = typename Encoding::Value;

public:
    static std::size_t size(const void* object) {
        return bytes_for(static_cast<const WeakMap*>(object)->capacity_);
    }

    template <class Visitor>
    static void trace(void* object, Visitor& visit) {
        auto* self = static_cast<WeakMap*>(object);
        visit(self->table_);
        visit(Strided(self->entries(), &Entry::pair));
    }

    static std::optional<Value> get(auto& mutator, Value map, Value key) {
        const Entry* entry = find(mutator, map, key);
        return entry != nullptr ? std::optional(mutator.value(entry->pair)) : std::nullopt;
    }

    /// A safepoint. If it throws `OutOfMemory`, the map is as it was.
    template <class Config>
    static void set(detail::Mutator<Config>& mutator, Value map, Value key, Value value) {
        if (Entry* entry = find(mutator, map, key)) return mutator.store(entry->pair, key, value);
        const detail::Root<Config> kept_map(mutator, map);
        const detail::Root<Config> kept_key(mutator, key);
        const detail::Root<Config> kept_value(mutator, value);
        const WeakMap* table = table_of(mutator, map);
        if (table == nullptr || (table->used_ + 1) * 4 > table->capacity_ * 3) {
            rebuild(mutator, kept_map);
        }
        table_of(mutator, kept_map.get())->add(mutator, kept_key.get(), kept_value.get());
    }

    /// Returns whether the key was there.
    static bool erase(auto& mutator, Value map, Value key) {
        Entry* entry = find(mutator, map, key);
        if (entry == nullptr) return false;
        entry->state = State::erased;
        mutator.store(entry->pair, zero(), zero());
        return true;
    }

    /// The entries whose keys are not known to be dead. It looks at the whole table.
    static std::size_t count(auto& mutator, Value map) {
        const std::span<Entry> all = entries_of(mutator, map);
        return static_cast<std::size_t>(
            std::count_if(all.begin(), all.end(),
                          [&](const Entry& entry) { return is_present(mutator, entry); }));
    }

    /// Calls `visit(key, value)`, which must neither reach a safepoint nor change the map.
    static void for_each(auto& mutator, Value map, auto&& visit) {
        for (const Entry& entry : entries_of(mutator, map)) {
            if (is_present(mutator, entry)) {
                visit(mutator.key(entry.pair), mutator.value(entry.pair));
            }
        }
    }

private:
    /// A cleared key reads as zero, which is also a key that a user may give.
    enum class State : std::uint32_t { unused, nonzero_key, zero_key, erased };

    struct Entry {
        Ephemeron<Encoding> pair;
        std::uint32_t hash;
        State state;
    };

    static Value zero() { return detail::Cell<Value>::zero(); }
    static std::size_t bytes_for(std::size_t capacity) {
        return sizeof(WeakMap) + capacity * sizeof(Entry);
    }
    static WeakMap* object_of(Value value) {
        return static_cast<WeakMap*>(Encoding::address_of(value));
    }
    static WeakMap* table_of(auto& mutator, Value map) {
        return object_of(mutator.load(object_of(map)->table_));
    }
    static std::uint32_t hash_of(auto& mutator, Value key) {
        return static_cast<std::uint32_t>(mutator.identity_hash(key));
    }

    std::span<Entry> entries() { return {reinterpret_cast<Entry*>(this + 1), capacity_}; }
    static std::span<Entry> entries_of(auto& mutator, Value map) {
        WeakMap* table = table_of(mutator, map);
        return table != nullptr ? table->entries() : std::span<Entry>();
    }

    static bool is_present(auto& mutator, const Entry& entry) {
        return entry.state == State::zero_key ||
               (entry.state == State::nonzero_key && !mutator.refers_to(entry.pair, zero()));
    }

    static Entry* find(auto& mutator, Value map, Value key) {
        const std::span<Entry> all = entries_of(mutator, map);
        if (all.empty()) return nullptr;
        const std::uint32_t hash = hash_of(mutator, key);
        for (std::size_t place = hash;; ++place) {
            Entry& entry = all[place & (all.size() - 1)];
            if (entry.state == State::unused) return nullptr;
            if (entry.hash == hash && mutator.refers_to(entry.pair, key) &&
                is_present(mutator, entry)) {
                return &entry;
            }
        }
    }

    void add(auto& mutator, Value key, Value value) {
        const std::uint32_t hash = hash_of(mutator, key);
        std::size_t place = hash;
        while (is_present(mutator, entries()[place & (capacity_ - 1)])) ++place;
        Entry& entry = entries()[place & (capacity_ - 1)];
        if (entry.state == State::unused) ++used_;
        entry.hash = hash;
        entry.state = detail::Cell<Value>::to_bits(key) == 0 ? State::zero_key : State::nonzero_key;
        mutator.store(entry.pair, key, value);
    }

    /// Sized by the entries that are left, so a map whose keys have died shrinks.
    static void rebuild(auto& mutator, const auto& map) {
        const std::size_t capacity = std::bit_ceil(2 * count(mutator, map.get()) + 4);
        auto* table = mutator.template allocate<WeakMap>(object_of(map.get())->header_.get(),
                                                         bytes_for(capacity));
        table->capacity_ = capacity;
        for_each(mutator, map.get(),
                 [&](Value key, Value value) { table->add(mutator, key, value); });
        mutator.store(object_of(map.get())->table_, Encoding::with_address(map.get(), table));
    }

    Header header_;
    Slot<Encoding> table_;  // of the map itself; the rest is of its table
    std::size_t capacity_;
    std::size_t used_;
};

}  // namespace tricolor
