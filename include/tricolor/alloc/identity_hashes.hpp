// The identity hashes of movable objects whose model lends no header bits.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include <boost/intrusive/set.hpp>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/mapping.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

/// A tree for each region. An entry is relinked to follow its object, so moving needs no memory.
template <class Layout, class Os>
class IdentityHashes : Stationary {
public:
    /// With what `malloc` adds.
    static constexpr std::size_t record_bytes = 6 * sizeof(void*);

    IdentityHashes(const Layout& layout, const Os& os)
        : layout_(layout),
          os_(os),
          trees_(per_region(layout), os),
          set_aside_(per_region(layout), os) {}

    ~IdentityHashes() {
        for (auto* table : {&trees_, &set_aside_})
            table->for_each([this](Tree& tree) { free(tree); });
    }

    /// The object's hash, which becomes `fresh` if it has none. Nothing if memory was refused.
    std::optional<std::uint64_t> find_or_add(Address object, std::uint64_t fresh) {
        const std::lock_guard lock(lock_of(object));
        Tree& tree = tree_of(object);
        const auto place = place_in(tree, object);
        if (place != tree.end() && place->object == object) return place->hash;
        void* memory = os_.allocate(sizeof(Entry));
        if (memory == nullptr) return std::nullopt;
        tree.insert_before(place, *new (memory) Entry{{}, object, fresh});
        return fresh;
    }

    /// While no other thread can hash an object there.
    [[nodiscard]] bool has_any(RegionIndex region) {
        const Tree* tree = trees_.find(to_position(region));
        return tree != nullptr && !tree->empty();
    }

    /// Beside the mutators: if `forward()` returns true the object is at `to`, and no thread can
    /// look for its hash there before it has followed.
    bool move_if(Address from, Address to, FunctionRef<bool()> forward) {
        const auto [first, second] = std::minmax({&lock_of(from), &lock_of(to)});
        const std::lock_guard outer(*first);
        const auto inner =
            second != first ? std::unique_lock(*second) : std::unique_lock<std::mutex>();
        if (!forward()) return false;
        if (const auto found = tree_of(from).find(from); found != tree_of(from).end()) {
            Entry& entry = *found;
            tree_of(from).erase(found);
            entry.object = to;
            insert(entry);
        }
        return true;
    }

    /// While no other thread can reach these objects: the region's entries follow their objects, or
    /// die with them. No object may move to a region that has yet to be passed here.
    void relocate(RegionIndex region, Survivor survivor) {
        if (!has_any(region)) return;
        Tree leaving;
        leaving.swap(trees_[to_position(region)]);
        leaving.clear_and_dispose([&](Entry* entry) {
            entry->object = to_address(survivor(entry->object));
            if (entry->object == nullptr) return os_.deallocate(entry);
            insert(*entry);
        });
    }

    /// For a region in which nothing is left.
    void forget(RegionIndex region) {
        if (has_any(region)) free(trees_[to_position(region)]);
    }

    /// The same in two steps, of which a pause can afford the first.
    void set_aside(RegionIndex region) {
        if (has_any(region)) set_aside_[to_position(region)].swap(trees_[to_position(region)]);
    }
    void free_set_aside(RegionIndex region) {
        if (Tree* tree = set_aside_.find(to_position(region))) free(*tree);
    }

    /// Beside the mutators, before the memory of the dead is used again.
    void forget_dead(RegionIndex region, FunctionRef<bool(void*)> is_live) {
        const std::lock_guard lock(lock_of(layout_.range_of(region).begin));
        if (!has_any(region)) return;
        Tree& tree = trees_[to_position(region)];
        for (auto entry = tree.begin(); entry != tree.end();) {
            entry =
                is_live(entry->object)
                    ? std::next(entry)
                    : tree.erase_and_dispose(entry, [this](Entry* dead) { os_.deallocate(dead); });
        }
    }

private:
    struct Entry : boost::intrusive::set_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::normal_link>,
                       boost::intrusive::optimize_size<true>> {
        Address object;
        std::uint64_t hash;
    };
    struct KeyOf {
        using type = Address;  // NOLINT(readability-identifier-naming): Boost's name
        Address operator()(const Entry& entry) const { return entry.object; }
    };
    using Tree = boost::intrusive::set<Entry, boost::intrusive::key_of_value<KeyOf>,
                                       boost::intrusive::constant_time_size<false>>;

    /// Objects tend to be hashed, and copied, in the order of their addresses.
    static auto place_in(Tree& tree, Address object) {
        return tree.empty() || tree.rbegin()->object < object ? tree.end()
                                                              : tree.lower_bound(object);
    }

    void insert(Entry& entry) {
        Tree& tree = tree_of(entry.object);
        tree.insert_before(place_in(tree, entry.object), entry);
    }

    void free(Tree& tree) const {
        tree.clear_and_dispose([this](Entry* entry) { os_.deallocate(entry); });
    }

    Tree& tree_of(Address object) { return trees_[to_position(layout_.region_of(object))]; }
    std::mutex& lock_of(Address object) {
        return locks_[to_position(layout_.region_of(object)) % locks_.size()];
    }

    Layout layout_;
    [[TRICOLOR_OVERLAPS]] Os os_;
    LazyTable<Tree, Os> trees_;
    LazyTable<Tree, Os> set_aside_;
    std::array<std::mutex, 16> locks_;
};

}  // namespace tricolor::engine
