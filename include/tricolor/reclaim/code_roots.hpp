// Stable root sources, listed with the regions that they point into.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include <boost/intrusive/list.hpp>

#include <tricolor/cycle/world.hpp>
#include <tricolor/reclaim/moving_roots.hpp>

namespace tricolor::detail {

/// A pause scans only the sources that have changed, and those listed with a region that it needs.
template <class Config>
class CodeRoots {
    using Hook = boost::intrusive::list_base_hook<
        boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
    template <class T>
    using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;
    using Source = typename World<Config>::Roots::Sources::Source;

public:
    /// Linked itself while the next pause has to scan it.
    class Entry : public Hook {
    public:
        /// No mutator uses the values of a source that `is_parked`, so it can be listed at any
        /// time.
        Entry(const Source& source, bool is_parked) : source_(source), is_parked_(is_parked) {}

    private:
        friend CodeRoots;
        struct Listing : Hook {
            Entry* entry = nullptr;
        };

        const Source& source_;
        bool is_parked_;
        std::vector<Listing> listings_;
        std::vector<RegionIndex> regions_;
    };

    explicit CodeRoots(const World<Config>& world)
        : layout_(world.layout), starts_(world.starts), by_region_(layout_.regions(), world.os) {}

    /// Held for a whole pause, because any thread may destroy a source at any time.
    [[nodiscard]] std::unique_lock<std::mutex> exclude_changes() {
        return std::unique_lock(changes_);
    }

    [[nodiscard]] std::mutex& mutex() { return changes_; }

    void note_change(Entry& entry) {
        const auto lock = exclude_changes();
        want(entry);
    }

    /// `unregister()` takes the source out of the root set, and no object moves in between.
    void remove(Entry& entry, FunctionRef<void()> unregister) {
        const auto lock = exclude_changes();
        entry.unlink();
        entry.listings_.clear();
        unregister();
    }

    // In a pause.

    void want_those_of(RegionIndex region) {
        if (auto* listings = by_region_.find(to_position(region))) {
            for (auto& listing : *listings) want(*listing.entry);
        }
    }

    void want_all() {
        by_region_.for_each([this](auto& listings) {
            for (auto& listing : listings) want(*listing.entry);
        });
    }

    void begin_scan() {
        unscanned_.splice(unscanned_.end(), wanted_);
        unscanned_.splice(unscanned_.end(), wanted_parked_);
    }

    void visit_unscanned(RootVisitor<typename Config::Encoding>& visit) const {
        for (const Entry& entry : unscanned_) entry.source_.scan(visit, 0);
    }

    /// Offers the newly parked sources to `list_one`, so that no pause has to scan them all.
    void begin_listing() {
        const auto lock = exclude_changes();
        unscanned_.splice(unscanned_.end(), wanted_parked_);
    }

    /// Outside pauses too, while nothing moves. Returns false if none was left.
    bool list_one() {
        const auto lock = exclude_changes();
        return scan_one([](void* object) { return object; }).has_value();
    }

    /// In the child of a fork.
    void forget_within(AddressRange stack) {
        want_all();
        for (auto* list : {&wanted_, &wanted_parked_}) {
            list->remove_and_dispose_if(
                [&](const Entry& entry) { return offset_from(stack.begin, &entry) < stack.size(); },
                [](Entry* entry) { entry->listings_.clear(); });
        }
    }

    /// Claims one source, relocates its values, and lists it anew. Returns how many roots it had.
    std::optional<std::uint64_t> scan_one(KeepAlive locate) {
        std::unique_lock lock(lists_);
        if (unscanned_.empty()) return std::nullopt;
        Entry& entry = unscanned_.front();
        unscanned_.pop_front();
        lock.unlock();

        auto& regions = entry.regions_;
        regions.clear();
        bool listable = true;
        const auto note = [&](void* object) {
            if (layout_.contains(object) &&
                (regions.empty() || regions.back() != layout_.region_of(object))) {
                listable =
                    listable && finds_memory([&] { regions.push_back(layout_.region_of(object)); });
            }
            return object;
        };
        const auto note_ambiguous = [&](AddressRange words) {
            starts_.for_each_near(words, [&](Address start, Address /*address*/) { note(start); });
        };
        const std::uint64_t roots = relocate_roots<typename Config::Encoding>(
            [&](auto& visit) { entry.source_.scan(visit, 0); },
            [&](void* object) { return note(locate(object)); }, note_ambiguous);
        std::sort(regions.begin(), regions.end());
        regions.erase(std::unique(regions.begin(), regions.end()), regions.end());

        lock.lock();
        entry.listings_.clear();
        if (!listable || !finds_memory([&] { entry.listings_.resize(regions.size()); })) {
            want(entry);  // so every pause scans it
            return roots;
        }
        for (std::size_t i = 0; i < regions.size(); ++i) {
            entry.listings_[i].entry = &entry;
            by_region_[to_position(regions[i])].push_back(entry.listings_[i]);
        }
        return roots;
    }

private:
    void want(Entry& entry) {
        if (!entry.is_linked()) (entry.is_parked_ ? wanted_parked_ : wanted_).push_back(entry);
    }

    typename Config::Layout layout_;
    const typename Config::Starts& starts_;
    std::mutex changes_;
    std::mutex lists_;  // among the workers of a pause
    List<Entry> wanted_;
    List<Entry> wanted_parked_;
    List<Entry> unscanned_;
    LazyTable<List<typename Entry::Listing>, typename Config::Os> by_region_;
};

}  // namespace tricolor::detail
