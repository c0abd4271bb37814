// The places outside the heap's own objects in which a random program keeps values.
#pragma once

#include <tricolor/heap/weak_table.hpp>
#include <tricolor/testing/shadow.hpp>

namespace tricolor::detail::kit {

/// One root of every strong kind. Each holds one value, whose id is checked when it comes out.
template <class Heap>
class StrongHolders {
    using S = Subject<Heap>;
    using Value = typename S::Value;

public:
    static constexpr std::size_t kinds = 7;

    StrongHolders(TestMutator<Heap>& m, testing::Report& report) : m_(m), report_(report) {}

    void trade(std::size_t kind, Value& place) {
        const Id expected = std::exchange(ids_.at(kind), S::id_of(place));
        place = exchange(kind, place);
        report_.expect(S::id_of(place) == expected,
                       "a root holds another object than it was given");
    }

private:
    Value exchange(std::size_t kind, Value value) {
        switch (kind) {
        case 0: return std::exchange(plain_, value);
        case 1: return std::exchange(global_, typename Heap::GlobalRoot(m_, value)).get(m_);
        case 2: return std::exchange(pin_, typename Heap::Pin(m_, value)).get();
        case 3: return stable_.will_change(m_), std::exchange(constant_, value);
        case 4:
            parked_.enter(m_);
            value = std::exchange(parked_value_, value);
            return parked_.park(m_), value;
        case 5:
            report_.expect(derived_ == id_field_of(base_),
                           "a derived pointer has not followed its base");
            derived_ = id_field_of(value);
            return std::exchange(base_, value);
        default:
            if (!S::Parts::ambiguous_roots) return std::exchange(other_, value);
            std::uint64_t* inside = std::exchange(interior_, id_field_of(value));
            return inside != nullptr ? S::Model::reference(inside - 1) : Value{};
        }
    }

    static std::uint64_t* id_field_of(Value value) {
        return value != Value{} ? &S::as(value)->id : nullptr;
    }

    TestMutator<Heap>& m_;
    testing::Report& report_;
    std::array<Id, kinds> ids_{};
    typename Heap::GlobalRoot global_;
    typename Heap::Pin pin_;
    Value plain_{};
    Value other_{};
    Value constant_{};
    Value parked_value_{};
    Value base_{};
    std::uint64_t* derived_ = nullptr;
    std::uint64_t* interior_ = nullptr;
    typename Heap::RootSource source_{m_, [this](typename Heap::RootVisitor& visit) {
                                          visit(plain_);
                                          visit(other_);
                                          visit(base_);
                                          visit.derived(base_, derived_);
                                          if (S::Parts::ambiguous_roots)
                                              visit.ambiguous(&interior_, 8);
                                      }};
    typename Heap::StableRootSource stable_{
        m_, [this](typename Heap::RootVisitor& visit) { visit(constant_); }};
    typename Heap::ParkedRootSource parked_{
        m_, [this](typename Heap::RootVisitor& visit) { visit(parked_value_); }};
};

/// A weak root, a weak table and a weak map, with what they should hold.
template <class Heap>
class WeakHolders {
    using S = Subject<Heap>;
    using Value = typename S::Value;
    using Map = WeakMap<typename S::Encoding>;

public:
    /// What came out of one. Zero is right only if `guardian` has died.
    struct Reading {
        Value value{};
        Id expected = 0;
        Id guardian = 0;
    };

    WeakHolders(TestMutator<Heap>& m, testing::Report& report)
        : m_(m),
          report_(report),
          table_(m),
          map_(m, S::Model::reference(
                      m.template allocate<Map>(static_cast<std::uint64_t>(Kind::weak_map)))) {}

    /// A safepoint. `key` is not null.
    Reading use(std::uint64_t choice, Value key, Value value) {
        const Id id = S::id_of(key);
        Id& name = names_.at(static_cast<std::size_t>(choice / 8 % names_.size()));
        switch (choice % 8) {
        case 0: return root_.set(m_, key), rooted_ = id, Reading{};
        case 1: return {root_.get(m_), rooted_, rooted_};
        case 2: name = id; return {table_.intern(m_, id, has(id), [&] { return key; }), id};
        case 3: return {table_.find(m_, name, has(name)).value_or(Value{}), name, name};
        case 4:
            report_.expect(Map::erase(m_, map_.get(m_), key) == (mapped_.erase(id) != 0),
                           "a weak map erases the wrong key");
            return {};
        case 5:
            report_.expect(Map::get(m_, map_.get(m_), key).has_value() == mapped_.contains(id),
                           "a weak map has lost or gained a key");
            if (!mapped_.contains(id)) return {};
            return {Map::get(m_, map_.get(m_), key).value_or(Value{}), mapped_[id]};
        default:
            mapped_[id] = S::id_of(value);
            return Map::set(m_, map_.get(m_), key, value), Reading{};
        }
    }

private:
    static std::function<bool(Value)> has(Id id) {
        return [id](Value object) { return S::id_of(object) == id; };
    }

    TestMutator<Heap>& m_;
    testing::Report& report_;
    typename Heap::WeakRoot root_;
    Id rooted_ = 0;
    WeakTable<Heap> table_;
    std::array<Id, 16> names_{};
    typename Heap::GlobalRoot map_;
    std::map<Id, Id> mapped_;
};

}  // namespace tricolor::detail::kit
