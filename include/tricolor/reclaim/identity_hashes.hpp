// The identity hashes of movable objects whose model lends no header bits.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include <boost/intrusive/set.hpp>

#include <tricolor/base/contract.hpp>
#include <tricolor/refs/referent.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::detail {

/// A tree for each region. An entry follows its object by being relinked, so moving needs no
/// memory.
template <class Layout, class Os>
class IdentityHashes : Stationary {
public:
    IdentityHashes(const Layout& layout, const Os& os)
        : layout_(layout), os_(os), trees_(layout.regions()) {}

    ~IdentityHashes() {
        for (Tree& tree : trees_) {
            tree.clear_and_dispose([this](Entry* entry) { os_.deallocate(entry); });
        }
    }

    /// The object's hash, which becomes `fresh` if it has none. Nothing if memory was refused.
    std::optional<std::uint64_t> find_or_add(Address object, std::uint64_t fresh) {
        const std::size_t position = to_position(layout_.region_of(object));
        const std::lock_guard lock(locks_[position % locks_.size()]);
        Tree& tree = trees_[position];
        if (const auto found = tree.find(object); found != tree.end()) return found->hash;
        void* memory = os_.allocate(sizeof(Entry));
        if (memory == nullptr) return std::nullopt;
        tree.insert(*new (memory) Entry{{}, object, fresh});
        return fresh;
    }

    /// In a pause, on one thread: the region's entries follow their objects, or die with them.
    /// No object may move to a region that has yet to be passed here.
    void relocate(RegionIndex region, Survivor survivor) {
        Tree leaving;
        leaving.swap(trees_[to_position(region)]);
        leaving.clear_and_dispose([&](Entry* entry) {
            entry->object = to_address(survivor(entry->object));
            if (entry->object == nullptr) return os_.deallocate(entry);
            trees_[to_position(layout_.region_of(entry->object))].insert(*entry);
        });
    }

    void forget(RegionIndex region) {
        relocate(region, [](void* /*object*/) -> void* { return nullptr; });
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

    Layout layout_;
    [[no_unique_address]] Os os_;
    std::vector<Tree> trees_;
    std::array<std::mutex, 16> locks_;
};

}  // namespace tricolor::detail
