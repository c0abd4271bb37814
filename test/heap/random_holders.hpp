// The places outside the heap's own objects in which a random program keeps values.
#pragma once

#include <random>

#include "fiber.hpp"
#include "shadow.hpp"

namespace test {

/// One root of every strong kind. Each holds one value, whose id is checked when it comes out.
class StrongHolders {
public:
    static constexpr std::size_t kinds = 7;

    explicit StrongHolders(Thread& m) : m_(m) {}
    StrongHolders(const StrongHolders&) = delete;
    StrongHolders& operator=(const StrongHolders&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): the fiber only returns
    ~StrongHolders() {
        is_ending_ = true;
        if (fiber_) fiber_->resume(m_);
    }

    /// `place` is a root. It can be a safepoint.
    void trade(std::size_t kind, Value& place) {
        const Id expected = std::exchange(ids_.at(kind), id_of(place));
        // The sanitizers would have to be told of each switch of stacks.
        kind == 0 && !sanitized ? trade_on_fiber(place) : void(place = exchange(kind, place));
        CHECK(id_of(place) == expected);
    }

private:
    Value exchange(std::size_t kind, Value value) {
        switch (kind) {
        case 0: return std::exchange(plain_, value);
        case 1: return std::exchange(global_, Heap::GlobalRoot(m_, value)).get(m_);
        case 2: return std::exchange(pin_, Heap::Pin(m_, value)).get();
        case 3: return stable_.will_change(m_), std::exchange(constant_, value);
        case 4:
            parked_.enter(m_);
            value = std::exchange(parked_value_, value);
            return parked_.park(m_), value;
        case 5:
            CHECK(derived_ == id_field_of(base_));
            derived_ = id_field_of(value);
            return std::exchange(base_, value);
        default:
            if (!Parts::ambiguous_roots) return std::exchange(other_, value);
            std::uint64_t* inside = std::exchange(interior_, id_field_of(value));
            return inside != nullptr ? Model::reference(inside - 1) : null;
        }
    }

    static std::uint64_t* id_field_of(Value value) {
        return value != null ? &as(value)->id : nullptr;
    }

    void trade_on_fiber(Value& place) {
        passed_ = &place;
        if (!fiber_) {
            fiber_.emplace(m_, [this](Fiber& self) {
                for (Root kept(m_, null); !is_ending_; self.yield()) {
                    m_.churn(200);
                    const Value held = kept.get();
                    kept.set(std::exchange(*passed_, held));
                }
            });
        }
        fiber_->resume(m_);
    }

    Thread& m_;
    std::array<Id, kinds> ids_{};
    Heap::GlobalRoot global_;
    Heap::Pin pin_;
    Value plain_{};
    Value other_{};
    Value constant_{};
    Value parked_value_{};
    Value base_{};
    std::uint64_t* derived_ = nullptr;
    std::uint64_t* interior_ = nullptr;
    Heap::RootSource source_{m_, [this](Heap::RootVisitor& visit) {
                                 visit(plain_);
                                 visit(other_);
                                 visit(base_);
                                 visit.derived(base_, derived_);
                                 if (Parts::ambiguous_roots) visit.ambiguous(&interior_, 8);
                             }};
    Heap::StableRootSource stable_{m_, [this](Heap::RootVisitor& visit) { visit(constant_); }};
    Heap::ParkedRootSource parked_{m_, [this](Heap::RootVisitor& visit) { visit(parked_value_); }};
    Value* passed_ = nullptr;
    bool is_ending_ = false;
    std::optional<Fiber> fiber_;
};

/// A weak root, a weak table and a weak map, with what they should hold.
class WeakHolders {
    using Map = tc::WeakMap<Encoding>;

public:
    /// What came out of one. Zero is right only if `guardian` has died.
    struct Reading {
        Value value{};
        Id expected = 0;
        Id guardian = 0;
    };

    explicit WeakHolders(Thread& m)
        : m_(m),
          table_(m),
          map_(m, Model::reference(m.allocate<Map>(static_cast<std::uint64_t>(Kind::weak_map)))) {}

    /// A safepoint. `key` is not null.
    Reading use(std::uint64_t choice, Value key, Value value) {
        const Id id = id_of(key);
        Id& name = names_.at(choice / 8 % names_.size());
        switch (choice % 8) {
        case 0: return root_.set(m_, key), rooted_ = id, Reading{};
        case 1: return {root_.get(m_), rooted_, rooted_};
        case 2: name = id; return {table_.intern(m_, id, has(id), [&] { return key; }), id};
        case 3: return {table_.find(m_, name, has(name)).value_or(null), name, name};
        case 4: CHECK(Map::erase(m_, map_.get(m_), key) == (mapped_.erase(id) != 0)); return {};
        case 5:
            CHECK(Map::get(m_, map_.get(m_), key).has_value() == mapped_.contains(id));
            if (!mapped_.contains(id)) return {};
            return {Map::get(m_, map_.get(m_), key).value_or(null), mapped_[id]};
        default:
            mapped_[id] = id_of(value);
            return Map::set(m_, map_.get(m_), key, value), Reading{};
        }
    }

private:
    static std::function<bool(Value)> has(Id id) {
        return [id](Value object) { return id_of(object) == id; };
    }

    Thread& m_;
    Heap::WeakRoot root_;
    Id rooted_ = 0;
    tc::WeakTable<Heap> table_;
    std::array<Id, 16> names_{};
    Heap::GlobalRoot map_;
    std::map<Id, Id> mapped_;
};

}  // namespace test
