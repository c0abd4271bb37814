// Maps and sets whose entries lie in the heap, and are traced.
#pragma once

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
    static constexpr bool is_leaf = !is_traced<Value>;

    template <class... Arguments>
    explicit Entry(Arguments&&... arguments) : value(std::forward<Arguments>(arguments)...) {}

    void trace([[maybe_unused]] Visitor& visit) const {
        if constexpr (!is_leaf) visit(value);
    }

    Value value;
};

/// Probed linearly. A bucket that has been used, and has no entry now, was erased or has lost its
/// key.
template <bool IsWeak>
struct Buckets : Collected {
    struct Bucket {
        std::conditional_t<IsWeak, Ephemeron<Encoding>, Slot<Encoding>> link;
        std::uint64_t hash;  // odd once it has been used
    };

    explicit Buckets(std::size_t count) : capacity(count) {}

    Bucket& operator[](std::size_t index) const {
        return reinterpret_cast<Bucket*>(const_cast<Buckets*>(this) + 1)[index];
    }

    void trace(Visitor& visit) const {
        Internals::add_array(visit, IsWeak ? FieldKind::ephemeron : FieldKind::strong, &(*this)[0],
                             capacity, sizeof(Bucket));
    }

    [[nodiscard]] std::size_t home_of(std::uint64_t hash) const {
        return static_cast<std::size_t>(hash >> (64 - std::countr_zero(capacity)));
    }
    [[nodiscard]] std::size_t after(std::size_t index) const {
        return (index + 1) & (capacity - 1);
    }

    /// It does not keep the entry alive.
    [[nodiscard]] bool is_filled(std::size_t index) const {
        if constexpr (IsWeak) {
            return !context().mutator.refers_to((*this)[index].link, 0);
        } else {
            return cell_of((*this)[index].link).load() != 0;
        }
    }

    [[nodiscard]] Bits entry(std::size_t index) const {
        if constexpr (IsWeak) {
            return context().mutator.value((*this)[index].link);
        } else {
            return cell_of((*this)[index].link).load(acquire);
        }
    }

    void set(std::size_t index, [[maybe_unused]] Bits key, Bits held) {
        if constexpr (IsWeak) {
            context().mutator.store((*this)[index].link, key, held);
        } else {
            context().mutator.store((*this)[index].link, held);
        }
    }

    std::size_t add(std::uint64_t hash, Bits key, Bits held) {
        std::size_t index = home_of(hash);
        while (is_filled(index)) index = after(index);
        used += std::exchange((*this)[index].hash, hash) == 0 ? 1U : 0U;
        set(index, key, held);
        count_.store(count_.load(relaxed) + 1, relaxed);
        return index;
    }

    void erase(std::size_t index) {
        set(index, 0, 0);
        count_.store(count_.load(relaxed) - 1, relaxed);
    }

    /// Weak keys are counted again once after each collection. Readers may race here.
    std::size_t size() {
        if (IsWeak && counted_after_.load(acquire) != context().homes.collections()) {
            const std::uint64_t collections = context().homes.collections();
            std::size_t filled = 0;
            for (std::size_t i = 0; i < capacity; ++i) filled += is_filled(i) ? 1U : 0U;
            count_.store(filled, relaxed);
            counted_after_.store(collections, release);
        }
        return count_.load(relaxed);
    }

    const std::size_t capacity;
    std::size_t used = 0;

private:
    std::atomic<std::size_t> count_ = 0;
    std::atomic<std::uint64_t> counted_after_ = context().homes.collections();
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
    [[nodiscard]] bool empty() const { return size() == 0; }

    iterator begin() { return {table_, 0}; }
    const_iterator begin() const { return {table_, 0}; }
    iterator end() { return {}; }
    const_iterator end() const { return {}; }

    iterator find(const Given& key) { return find(key, hash_of(key)); }
    const_iterator find(const Given& key) const { return find(key, hash_of(key)); }
    [[nodiscard]] bool contains(const Given& key) const { return find(key) != end(); }
    [[nodiscard]] std::size_t count(const Given& key) const { return contains(key) ? 1 : 0; }

    std::pair<iterator, bool> insert(const Value& value) { return add(key_of(value), value); }

    template <std::input_iterator Other>
    void insert(Other first, Other last) {
        for (; first != last; ++first) insert(*first);
    }

    /// The entry's destructor runs once it has been collected.
    iterator erase(const_iterator position) {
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
        if (!table_ || table_->used >= table_->capacity / 4 * 3) rehash(size() + 1);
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

    /// `std::hash` may be the identity, and a table goes by the top bits.
    static std::uint64_t hash_of(const Given& key) {
        return Hash{}(key)*std::uint64_t{0x9e37'79b9'7f4a'7c15} | 1;
    }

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
    [[gnu::noinline]] void rehash(std::size_t entries) {
        (void)context();
        const std::size_t capacity = std::bit_ceil(2 * std::min(entries, SIZE_MAX / 256) + 2);
        auto* next = construct<Table>(capacity * sizeof(typename Table::Bucket), capacity);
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
