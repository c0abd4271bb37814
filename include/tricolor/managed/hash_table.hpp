// Maps and sets whose entries lie in the heap, and are traced.
#pragma once

#include <bit>

#include <tricolor/managed/buckets.hpp>
#include <tricolor/managed/vector.hpp>

namespace tricolor::managed {
namespace detail {

/// An entry holds its key strongly. With a weak key, the table holds the entry as an ephemeron's
/// value.
template <class Key>
struct KeyTraits {
    static constexpr bool is_weak = false;
    using Stored = Key;
    using Given = Key;
};

template <class T, bool IsWeak>
struct KeyTraits<BasicMember<T, IsWeak>> {
    static constexpr bool is_weak = IsWeak;
    using Stored = Member<T>;
    using Given = const T*;
};

template <class Value>
struct Entry : Collected {
    static constexpr Tracing tracing = is_traced<Value> ? Tracing::members : Tracing::none;

    template <class... Arguments>
    explicit Entry(Arguments&&... arguments) : value(std::forward<Arguments>(arguments)...) {}

    void trace([[maybe_unused]] Visitor& visit) const {
        if constexpr (is_traced<Value>) visit(value);
    }

    Value value;
};

/// What `HashMap` and `HashSet` share.
template <class Key, class Value, class Hash, class Equal>
class HashTable {
protected:
    using Traits = KeyTraits<Key>;
    using Given = typename Traits::Given;
    using Table = Buckets<Traits::is_weak>;

public:
    using key_type = Key;
    using value_type = Value;
    using size_type = std::size_t;

    /// It keeps its entry alive, and so its key.
    template <class Seen>
    class Iterator {
    public:
        using iterator_category = std::forward_iterator_tag;
        using value_type = std::remove_const_t<Value>;
        using difference_type = std::ptrdiff_t;
        using reference = Seen&;
        using pointer = Seen*;

        Iterator() = default;
        template <class Other>
        requires std::is_same_v<const Other, Seen> Iterator(const Iterator<Other>& other)
            : table_(other.table_), index_(other.index_), value_(other.value_) {}

        Seen& operator*() const { return *value_; }
        Seen* operator->() const { return value_; }
        Iterator& operator++() { return *this = Iterator(table_, index_ + 1); }
        Iterator operator++(int) { return std::exchange(*this, Iterator(table_, index_ + 1)); }
        friend bool operator==(const Iterator& a, const Iterator& b) {
            return a.value_ == b.value_;
        }

    private:
        friend HashTable;
        template <class>
        friend class Iterator;

        Iterator(Table* table, std::size_t index, Seen* value)
            : table_(table), index_(index), value_(value) {}

        /// At the first entry from there on.
        Iterator(Table* table, std::size_t index) : table_(table), index_(index) {
            for (; table != nullptr && index_ < table->capacity; ++index_) {
                value_ = value_in(table->entry(index_));
                if (value_ != nullptr) return;
            }
        }

        Table* table_ = nullptr;
        std::size_t index_ = 0;
        Seen* value_ = nullptr;
    };

    using iterator = Iterator<Value>;
    using const_iterator = Iterator<const Value>;

    HashTable() = default;
    HashTable(std::initializer_list<std::remove_const_t<Value>> values) {
        for (const Value& value : values) insert(value);
    }
    HashTable(const HashTable& other) {
        for (const Value& value : other) insert(value);
    }
    HashTable(HashTable&& other) noexcept : table_(other.table_) { other.table_ = nullptr; }
    ~HashTable() = default;

    HashTable& operator=(HashTable other) noexcept {
        swap(other);
        return *this;
    }

    void trace(Visitor& visit) const { visit(table_); }

    /// Entries whose weak keys have died count until the collection that has found that has ended.
    [[nodiscard]] std::size_t size() const { return table_ ? table_->size() : 0; }
    [[nodiscard]] bool empty() const { return Traits::is_weak ? begin() == end() : size() == 0; }

    iterator begin() {
        Table* table = table_;
        if (table == nullptr) return {};
        const iterator found(table, table->first.load(relaxed));
        table->first.store(found.index_, relaxed);
        return found;
    }
    const_iterator begin() const { return const_cast<HashTable*>(this)->begin(); }
    iterator end() { return {}; }
    const_iterator end() const { return {}; }

    iterator find(const Given& key) { return find(key, hash_of(key)); }
    const_iterator find(const Given& key) const { return find(key, hash_of(key)); }
    [[nodiscard]] bool contains(const Given& key) const { return find(key) != end(); }
    [[nodiscard]] std::size_t count(const Given& key) const { return contains(key) ? 1 : 0; }

    std::pair<iterator, bool> insert(const Value& value) { return add(key_of(value), value); }
    std::pair<iterator, bool> insert(std::remove_const_t<Value>&& value) {
        return add(key_of(value), std::move(value));
    }

    template <std::input_iterator Other>
    void insert(Other first, Other last) {
        for (; first != last; ++first) insert(*first);
    }

    /// The entry's destructor runs once it has been collected.
    iterator erase(const_iterator position) {
        require(position.value_ != nullptr,
                "erase was given the end of a gc::HashMap or gc::HashSet");
        position.table_->erase(position.index_);
        return {position.table_, position.index_ + 1};
    }

    std::size_t erase(const Given& key) {
        const const_iterator found = find(key);
        if (found.value_ != nullptr) found.table_->erase(found.index_);
        return found.value_ != nullptr ? 1 : 0;
    }

    void clear() { table_ = nullptr; }
    void swap(HashTable& other) noexcept { std::swap(table_, other.table_); }

    friend bool operator==(const HashTable& a, const HashTable& b) {
        const auto is_within = [](const HashTable& part, const HashTable& whole) {
            return std::all_of(part.begin(), part.end(), [&](const Value& value) {
                const const_iterator found = whole.find(key_of(value));
                return found != whole.end() && *found == value;
            });
        };
        return is_within(a, b) && is_within(b, a);
    }

    void reserve(std::size_t entries) {
        if (!table_ || entries > table_->capacity / 4 * 3) rehash(std::max(entries, size()));
    }

protected:
    /// Makes a value from the arguments, unless the key is there.
    template <class... Arguments>
    std::pair<iterator, bool> add(const Given& key, Arguments&&... arguments) {
        require_element<Key>();
        if constexpr (Traits::is_weak) require(key != nullptr, "a weak key cannot be null");
        attend();
        const std::uint64_t hash = hash_of(key);
        if (const iterator found = find(key, hash); found != end()) return {found, false};
        auto* entry = construct<Entry<Value>>(0, std::forward<Arguments>(arguments)...);
        // Erased buckets lengthen the probes, and the search for the first entry.
        if (!table_ || table_->used >= std::min(table_->capacity / 4 * 3, 8 * size() + 64))
            rehash(size() + 1);
        return {iterator(table_, link(*table_, hash, entry), &entry->value), true};
    }

private:
    static const auto& key_of(const Value& value) {
        if constexpr (std::is_same_v<Value, const typename Traits::Stored>) {
            return value;
        } else {
            return value.first;
        }
    }

    static Entry<Value>* entry_in(Bits bits) {
        return static_cast<Entry<Value>*>(Encoding::pointer_in(bits));
    }
    static Value* value_in(Bits bits) { return bits != 0 ? &entry_in(bits)->value : nullptr; }

    static std::uint64_t hash_of(const Given& key) { return engine::mix_bits(Hash{}(key)) | 1; }

    static std::size_t link(Table& table, std::uint64_t hash, Entry<Value>* entry) {
        Bits key = 0;
        if constexpr (Traits::is_weak) key = reference_to(key_of(entry->value).get());
        return table.add(hash, key, reference_to(entry));
    }

    [[nodiscard]] iterator find(const Given& key, std::uint64_t hash) const {
        Table* table = table_;
        if (table == nullptr) return {};
        for (std::size_t i = table->home_of(hash); (*table)[i].hash != 0; i = table->after(i)) {
            Value* value = (*table)[i].hash == hash ? value_in(table->entry(i)) : nullptr;
            if (value != nullptr && Equal{}(key_of(*value), key)) return {table, i, value};
        }
        return {};
    }

    /// It goes by the entries that are left, so a table shrinks after its keys have died.
    [[TRICOLOR_NOINLINE]] void rehash(std::size_t entries) {
        (void)context();
        const std::size_t capacity = std::bit_ceil(2 * std::min(entries, SIZE_MAX / 256) + 2);
        auto* next = construct<Table>(capacity * sizeof(typename Table::Bucket), capacity);
        require(size() < capacity,
                "a destructor has added to a gc::HashMap while that was growing");
        for (std::size_t i = 0; table_ && i < table_->capacity; ++i) {
            if (const Bits entry = table_->entry(i))
                link(*next, (*table_)[i].hash, entry_in(entry));
        }
        table_ = next;
    }

    Member<Table> table_;
};

template <class Key>
using GivenKey = typename KeyTraits<Key>::Given;

}  // namespace detail

/// As `std::unordered_set`, for a field that `trace` visits or for a stack. An element that is a
/// `WeakMember` goes when its object dies. `Member`s are looked up, and hashed, as `const T*`.
template <class Key, class Hash = std::hash<detail::GivenKey<Key>>,
          class Equal = std::equal_to<detail::GivenKey<Key>>>
class HashSet
    : public detail::HashTable<Key, const typename detail::KeyTraits<Key>::Stored, Hash, Equal> {
public:
    using HashSet::HashTable::HashTable;
};

/// As `std::unordered_map`, likewise. A key that is a `WeakMember` keeps its value alive, and that
/// does not keep the key alive.
template <class Key, class Mapped, class Hash = std::hash<detail::GivenKey<Key>>,
          class Equal = std::equal_to<detail::GivenKey<Key>>>
class HashMap
    : public detail::HashTable<
          Key, std::pair<const typename detail::KeyTraits<Key>::Stored, Mapped>, Hash, Equal> {
    using Stored = typename detail::KeyTraits<Key>::Stored;

public:
    using mapped_type = Mapped;
    using HashMap::HashTable::HashTable;

    template <class... Arguments>
    auto try_emplace(const Stored& key, Arguments&&... arguments) {
        detail::require_element<Mapped>();
        return this->add(key, std::piecewise_construct, std::forward_as_tuple(key),
                         std::forward_as_tuple(std::forward<Arguments>(arguments)...));
    }

    auto emplace(const Stored& key, auto&& value) {
        return try_emplace(key, std::forward<decltype(value)>(value));
    }

    template <class Value = Mapped>
    auto insert_or_assign(const Stored& key, Value&& value) {
        if (const auto found = this->find(key); found != this->end()) {
            found->second = std::forward<Value>(value);
            return std::pair(found, false);
        }
        return try_emplace(key, std::forward<Value>(value));
    }

    Mapped& operator[](const Stored& key) { return try_emplace(key).first->second; }

    Mapped& at(const detail::GivenKey<Key>& key) {
        const auto found = this->find(key);
        if (found == this->end()) engine::raise(std::out_of_range("a key is not in a gc::HashMap"));
        return found->second;
    }
    const Mapped& at(const detail::GivenKey<Key>& key) const {
        return const_cast<HashMap*>(this)->at(key);
    }
};

template <class... Arguments>
std::size_t erase_if(detail::HashTable<Arguments...>& table, auto matches) {
    std::size_t erased = 0;
    for (auto entry = table.begin(); entry != table.end(); ++entry) {
        if (matches(*entry)) table.erase(entry), ++erased;
    }
    return erased;
}

}  // namespace tricolor::managed
