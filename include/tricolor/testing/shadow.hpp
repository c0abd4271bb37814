// A plain copy of an object graph, by ids, against which a heap is checked.
#pragma once

#include <map>
#include <set>

#include <tricolor/testing/report.hpp>
#include <tricolor/testing/test_mutator.hpp>

namespace tricolor::detail::kit {

using Id = std::uint64_t;  // 0 is null

struct ShadowObject {
    std::mutex mutex;  // held while this and the real object are changed or compared
    std::size_t bytes = 0;
    std::vector<Id> strong;
    const Object* address = nullptr;  // if it is immovable
    Id soft = 0;
    Id weak = 0;
    Id phantom = 0;
    Id key = 0;
    Id value = 0;
    int registrations = 0;
    std::optional<std::uint64_t> hash;
    std::uint64_t flags = 0;
    std::atomic<bool> seen_dead = false;  // a weak read has given zero for it
    // Numbers of comparisons: the last that found it dead, and the last after which its weak fields
    // were known.
    unsigned dead_at = 0;
    unsigned known_at = 0;
};

/// What the live objects take, and what those that cannot move may waste of their pages.
struct Footprint {
    std::size_t bytes = 0;
    std::size_t waste = 0;
};

template <class Heap>
class Shadow {
    using S = Subject<Heap>;
    using Value = typename S::Value;
    using Holder = typename S::Holder;

public:
    Shadow(std::size_t max_objects, bool keeps_soft)
        : objects_(max_objects + 1), keeps_soft_(keeps_soft) {}

    /// An id that was never given out, as a dead object may have, is a failure.
    ShadowObject& operator[](Id id) {
        const bool is_known = report.expect(id < objects_.size(), "an object's bytes have changed");
        return objects_[is_known ? static_cast<std::size_t>(id) : 0];
    }
    [[nodiscard]] bool keeps_soft() const { return keeps_soft_; }

    /// Gives a new object its id.
    void adopt(Value object) {
        const Id id = ++last_id_;
        S::as(object)->id = id;
        (*this)[id].bytes = S::rounded(S::Model::size(S::as(object), S::as(object)->header.get()));
        if (S::as(object)->kind() == Kind::instance)
            (*this)[id].bytes += S::rounded(sizeof(typename S::Node));  // its shape
        (*this)[id].strong.resize(S::strong_slots(object).size());
        (*this)[id].known_at = comparisons_;
    }

    // The rest is for when only one thread is running.

    /// By the shadow alone.
    std::set<Id> reachable_from(const std::vector<Value>& roots) {
        std::set<Id> reached;
        std::vector<Id> grey(roots.size());
        std::transform(roots.begin(), roots.end(), grey.begin(), S::id_of);
        std::multimap<Id, Id> waiting;

        while (!grey.empty()) {
            const Id id = grey.back();
            grey.pop_back();
            if (id == 0 || !reached.insert(id).second) continue;
            const ShadowObject& object = (*this)[id];
            grey.insert(grey.end(), object.strong.begin(), object.strong.end());
            if (keeps_soft_) grey.push_back(object.soft);
            if (object.key == 0 || reached.contains(object.key)) grey.push_back(object.value);
            waiting.emplace(object.key, object.value);
            for (auto [at, end] = waiting.equal_range(id); at != end; ++at) {
                grey.push_back(at->second);
            }
        }
        return reached;
    }

    /// Walks the real objects. A weak field may be cleared only if its referent was not `alive` at
    /// some comparison since the field was known: a stale word can keep a holder out of sight while
    /// its referent dies and is revived. If `is_exact`, a field must be cleared whose referent is
    /// dead now. The shadow takes over what was cleared.
    Footprint compare(TestMutator<Heap>& m, std::vector<Value> grey, const std::set<Id>& alive,
                      bool is_exact) {
        ++comparisons_;
        for (Id id = 0; id <= last_id_; ++id) {
            if (!alive.contains(id)) (*this)[id].dead_at = comparisons_;
        }
        unsigned known_at = 0;  // of the holder that is being compared
        const auto agree = [&](Id& expected, Id actual) {
            const bool may_stay = alive.contains(expected) || !is_exact;
            report.expect(actual != 0 || (*this)[expected].dead_at > known_at,
                          "a weak field was cleared although its referent is alive");
            report.expect(actual == 0 || actual == expected,
                          "a weak field refers to another object");
            report.expect(actual == 0 || may_stay,
                          "a weak field was not cleared although its referent is dead");
            expected = actual;
        };
        std::map<Id, Value> walked;
        while (!grey.empty() && report.passed()) {
            const Value real = grey.back();
            grey.pop_back();
            if (real == Value{} || !walked.emplace(S::id_of(real), real).second) continue;
            ShadowObject& object = (*this)[S::id_of(real)];
            const auto follow = [&](Value value) { return grey.push_back(value), S::id_of(value); };
            for (std::size_t i = 0; i < object.strong.size(); ++i) {
                report.expect(follow(m.load(S::strong_slots(real)[i])) == object.strong[i],
                              "a slot refers to another object than was stored");
            }
            if (S::as(real)->kind() != Kind::holder) continue;
            Holder& fields = *S::template as<Holder>(real);
            known_at = std::exchange(object.known_at, comparisons_);
            agree(object.soft, follow(m.load(fields.soft)));
            agree(object.weak, follow(m.load(fields.notifying)));
            const Id key = object.key;
            agree(object.key, follow(m.key(fields.ephemeron)));
            if (key != object.key) object.value = 0;
            report.expect(follow(m.value(fields.ephemeron)) == object.value,
                          "an ephemeron has another value than its key calls for");
            agree(object.phantom, m.refers_to(fields.phantom, Value{}) ? 0 : object.phantom);
        }
        return report.passed() ? measure(m, walked) : Footprint{};
    }

    /// No object that is `alive` was ever seen dead. Forgets those sightings, since finalizers
    /// revive.
    void check_sightings(const std::set<Id>& alive) {
        for (Id id = 1; id <= last_id_; ++id) {
            if ((*this)[id].seen_dead.exchange(false))
                report.expect(!alive.contains(id), "a weak read gave zero for a live object");
        }
    }

    /// Returns the bytes of the objects that are `alive`, which must include all registered ones.
    std::size_t account_for(const std::set<Id>& alive) {
        std::size_t bytes = 0;
        for (Id id = 1; id <= last_id_; ++id) {
            if ((*this)[id].registrations != 0) {
                report.expect(alive.contains(id),
                              "a dead object was never queued for its finalizer");
            }
            if (alive.contains(id)) bytes += (*this)[id].bytes;
        }
        return bytes;
    }

    testing::Report report;

private:
    static constexpr std::size_t page = 4096;

    Footprint measure(TestMutator<Heap>& m, const std::map<Id, Value>& walked) {
        Footprint footprint;
        std::set<std::uintptr_t> pages;
        for (const auto& [id, real] : walked) {
            const ShadowObject& object = (*this)[id];
            if (const auto referent = walked.find(object.phantom); referent != walked.end()) {
                report.expect(m.refers_to(S::template as<Holder>(real)->phantom, referent->second),
                              "a phantom slot refers to another object");
            }
            report.expect(object.address == nullptr || object.address == S::as(real),
                          "an immovable object has moved");
            const auto begin = reinterpret_cast<std::uintptr_t>(S::as(real));
            footprint.bytes += object.bytes;
            if (S::as(real)->kind() == Kind::instance) {
                pages.insert(reinterpret_cast<std::uintptr_t>(
                                 S::template as<typename S::Model::Instance>(real)->shape) /
                             page);
            }
            if (Heap::moves_objects && object.address == nullptr && object.bytes < page) continue;
            pages.insert({begin / page, (begin + object.bytes - 1) / page});
        }
        footprint.waste = pages.size() * page;
        return footprint;
    }

    std::vector<ShadowObject> objects_;
    std::atomic<Id> last_id_ = 0;
    unsigned comparisons_ = 0;
    bool keeps_soft_;
};

}  // namespace tricolor::detail::kit
