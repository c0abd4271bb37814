// A plain copy of an object graph, by ids, against which a heap is checked.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "fixture.hpp"

namespace test {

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
};

inline std::span<Slot> strong_slots(Value object) {
    const Kind kind = as(object)->kind();
    if (kind == Kind::bytes || kind == Kind::instance) return {};
    return kind == Kind::slots || kind == Kind::fields ? items(object) : as<Node>(object)->strong;
}

/// What the live objects take, and what those that cannot move may waste of their pages.
struct Footprint {
    std::size_t bytes = 0;
    std::size_t waste = 0;
};

class Shadow {
public:
    Shadow(std::size_t max_objects, bool keeps_soft)
        : objects_(max_objects + 1), keeps_soft_(keeps_soft) {}

    ShadowObject& operator[](Id id) { return objects_.at(id); }
    [[nodiscard]] bool keeps_soft() const { return keeps_soft_; }

    /// Gives a new object its id.
    void adopt(Value object) {
        const Id id = ++last_id_;
        as(object)->id = id;
        (*this)[id].bytes = rounded(Model::size(as(object), as(object)->header.get()));
        if (as(object)->kind() == Kind::instance) (*this)[id].bytes += node_bytes;  // its shape
        (*this)[id].strong.resize(strong_slots(object).size());
    }

    // The rest is for when only one thread is running.

    /// By the shadow alone.
    std::set<Id> reachable_from(const std::vector<Value>& roots) {
        std::set<Id> reached;
        std::vector<Id> grey(roots.size());
        std::ranges::transform(roots, grey.begin(), id_of);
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

    /// Walks the real objects. A weak field must be unchanged if its referent is `alive`, and
    /// otherwise cleared, or unless `settled` either. The shadow takes over what was cleared.
    Footprint compare(Thread& m, std::vector<Value> grey, const std::set<Id>& alive, bool settled) {
        const auto agree = [&](Id& expected, Id actual) {
            const bool may_stay = alive.contains(expected) || !settled;
            REQUIRE((actual == 0 ? !alive.contains(expected) : actual == expected && may_stay));
            expected = actual;
        };
        std::map<Id, Value> walked;
        while (!grey.empty()) {
            const Value real = grey.back();
            grey.pop_back();
            if (real == null || !walked.emplace(id_of(real), real).second) continue;
            ShadowObject& object = (*this)[id_of(real)];
            const auto follow = [&](Value value) { return grey.push_back(value), id_of(value); };
            for (std::size_t i = 0; i < object.strong.size(); ++i) {
                REQUIRE(follow(m.load(strong_slots(real)[i])) == object.strong[i]);
            }
            if (as(real)->kind() != Kind::holder) continue;
            Holder& fields = holder(real);
            agree(object.soft, follow(m.load(fields.soft)));
            agree(object.weak, follow(m.load(fields.notifying)));
            const Id key = object.key;
            agree(object.key, follow(m.key(fields.ephemeron)));
            if (key != object.key) object.value = 0;
            REQUIRE(follow(m.value(fields.ephemeron)) == object.value);
            agree(object.phantom, m.refers_to(fields.phantom, null) ? 0 : object.phantom);
        }
        Footprint footprint;
        std::set<std::uintptr_t> pages;
        for (const auto& [id, real] : walked) {
            const ShadowObject& object = (*this)[id];
            if (const auto referent = walked.find(object.phantom); referent != walked.end()) {
                REQUIRE(m.refers_to(holder(real).phantom, referent->second));
            }
            REQUIRE((object.address == nullptr || object.address == as(real)));
            const auto begin = reinterpret_cast<std::uintptr_t>(as(real));
            footprint.bytes += object.bytes;
            if (as(real)->kind() == Kind::instance) {
                pages.insert(reinterpret_cast<std::uintptr_t>(as<Model::Instance>(real)->shape) /
                             page);
            }
            if (Heap::moves_objects && object.address == nullptr && object.bytes < page) continue;
            pages.insert({begin / page, (begin + object.bytes - 1) / page});
        }
        footprint.waste = pages.size() * page;
        return footprint;
    }

    /// No object that is `alive` was ever seen dead. Forgets those sightings, since finalizers
    /// revive.
    void check_sightings(const std::set<Id>& alive) {
        for (Id id = 1; id <= last_id_; ++id) {
            if ((*this)[id].seen_dead.exchange(false)) REQUIRE_FALSE(alive.contains(id));
        }
    }

    /// Returns the bytes of the objects that are `alive`, which must include all registered ones.
    std::size_t account_for(const std::set<Id>& alive) {
        std::size_t bytes = 0;
        for (Id id = 1; id <= last_id_; ++id) {
            if ((*this)[id].registrations != 0) REQUIRE(alive.contains(id));
            if (alive.contains(id)) bytes += (*this)[id].bytes;
        }
        return bytes;
    }

private:
    static constexpr std::size_t page = 4096;

    std::vector<ShadowObject> objects_;
    std::atomic<Id> last_id_ = 0;
    bool keeps_soft_;
};

}  // namespace test
