// Stable root sources, listed with the regions that they point into.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include <boost/intrusive/list.hpp>

#include <tricolor/world/world.hpp>

namespace tricolor::engine {

/// A pause scans only the sources that have changed, and those listed with a region that it needs.
template <class Config>
class CodeRoots {
    using Hook = boost::intrusive::list_base_hook<
        boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
    template <class T>
    using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;
    using Source = SourceList<RootTracer>::Source;

public:
    /// Linked itself while the next pause has to scan it.
    class Entry : public Hook {
    public:
        /// No mutator uses the values of a source that `is_parked`, so it can always be listed.
        Entry(const Source& source, bool is_parked) : source_(source), is_parked_(is_parked) {}

    private:
        friend CodeRoots;
        struct Listing : Hook {
            Entry* entry = nullptr;
            RegionIndex region{};
        };

        const Source& source_;
        bool is_parked_;
        std::uint64_t changed_at_ = 0;  // in `deferrals_`
        std::vector<Listing> listings_;
        std::vector<std::uintptr_t> regions_;  // their positions
    };

    /// From now on it hears of each stable or parked source.
    explicit CodeRoots(World<Config>& world)
        : layout_(world.memory.layout),
          starts_(world.memory.starts),
          by_region_(per_region(layout_), world.setup.os) {
        world.mutators.roots.code_roots = this;
    }

    /// Held for a whole pause, because any thread may destroy a source at any time.
    [[nodiscard]] std::unique_lock<std::mutex> exclude_changes() {
        waiting_.fetch_add(1, relaxed);
        std::unique_lock lock(changes_);
        waiting_.fetch_sub(1, relaxed);
        return lock;
    }

    [[nodiscard]] std::mutex& mutex() { return changes_; }

    /// Each source that has changed is work for the next pause. Any thread may ask.
    [[nodiscard]] bool has_too_many_changed() const {
        return changed() > max_changed_.load(relaxed);
    }
    void set_max_changed(std::size_t sources) { max_changed_.store(sources, relaxed); }

    void note_change(Entry& entry) {
        const auto lock = exclude_changes();
        entry.changed_at_ = deferrals_;
        if (!entry.is_linked()) changed_.store(changed() + 1, relaxed);
        want(entry);
    }

    /// `unregister()` takes the source out of the root set, and no object moves in between.
    /// Returns whether it may still be waiting for the scan that `defer_parked` promised.
    bool remove(Entry& entry, FunctionRef<void()> unregister) {
        const auto lock = exclude_changes();
        const bool is_behind = entry.is_linked() && entry.changed_at_ != deferrals_;
        if (entry.is_linked() && changed() != 0) changed_.store(changed() - 1, relaxed);
        entry.unlink();
        unlist(entry);
        unregister();
        return is_behind;
    }

    // Outside pauses. No mutator can see a parked source, so workers take those one at a time.

    /// Offers the parked sources that are wanted to the next two.
    void begin_parked_scan() {
        const auto lock = exclude_changes();
        unscanned_.splice(unscanned_.end(), wanted_parked_);
    }

    /// Returns false if none was left.
    bool scan_one_parked(KeepAlive locate) {
        const auto lock = take_turn();
        return scan_one(locate).has_value();
    }

    /// Only looks, and leaves the source for `defer_parked`.
    bool preview_one_parked(RootTracer& visit) {
        const auto lock = take_turn();
        if (unscanned_.empty()) return false;
        unscanned_.front().source_.scan(visit, 0);
        previewed_.splice(previewed_.end(), unscanned_, unscanned_.begin());
        return true;
    }

    // While changes are excluded.

    [[nodiscard]] std::size_t count_of(RegionIndex region) {
        const Listed* listed = by_region_.find(to_position(region));
        return listed != nullptr ? listed->count : 0;
    }

    void want_those_of(RegionIndex region) {
        if (Listed* listed = by_region_.find(to_position(region))) want(*listed);
    }

    /// After a compaction, so that the next short pause need not.
    void list_all_anew() {
        want_all();
        begin_scan(/*with_parked=*/true);
        while (scan_one([](void* object) { return object; })) {
        }
    }

    void visit_wanted(RootTracer& visit) const {
        for (const auto* list : {&wanted_, &wanted_parked_}) {
            for (const Entry& entry : *list) entry.source_.scan(visit, 0);
        }
    }

    /// In a pause: offers the wanted sources to `scan_one`. Returns about how many they are.
    std::size_t begin_scan(bool with_parked) {
        unscanned_.splice(unscanned_.end(), wanted_);
        if (with_parked) unscanned_.splice(unscanned_.end(), wanted_parked_);
        const std::size_t changed = changed_.exchange(0, relaxed);
        return unscanned_.empty() ? 0 : std::max<std::size_t>(changed, 1);
    }

    /// At the end of a pause that has left them out: offers the parked ones to `scan_one_parked`.
    void defer_parked() {
        ++deferrals_;
        for (auto* list : {&previewed_, &wanted_parked_})
            unscanned_.splice(unscanned_.end(), *list);
    }

    /// In the child of a fork.
    void forget_within(std::span<const AddressRange> stacks) {
        waiting_.store(0, relaxed);
        want_all();
        const auto has_vanished = [&](const Entry& entry) { return any_contains(stacks, &entry); };
        for (auto* list : {&wanted_, &wanted_parked_}) {
            list->remove_and_dispose_if(has_vanished, [this](Entry* entry) { unlist(*entry); });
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
                (regions.empty() || regions.back() != to_position(layout_.region_of(object)))) {
                listable = listable && try_allocating([&] {
                               regions.push_back(to_position(layout_.region_of(object)));
                           });
            }
            return object;
        };
        const auto note_ambiguous = [&](AddressRange words) {
            starts_.for_each_near(words, [&](Address start, Address /*address*/) { note(start); });
        };
        const std::uint64_t roots = relocate_roots(
            layout_.heap(), [&](auto& visit) { entry.source_.scan(visit, 0); },
            [&](void* object) { return note(locate(object)); }, note_ambiguous);
        // Ordering a vector's iterators takes a unique symbol, which would pin a plug-in.
        std::sort(regions.data(), regions.data() + regions.size());
        regions.erase(std::unique(regions.begin(), regions.end()), regions.end());

        lock.lock();
        unlist(entry);
        if (!listable || !try_allocating([&] { entry.listings_.resize(regions.size()); })) {
            want(entry);  // so every pause scans it
            return roots;
        }
        for (std::size_t i = 0; i < regions.size(); ++i) {
            entry.listings_[i].entry = &entry;
            entry.listings_[i].region = RegionIndex{regions[i]};
            Listed& listed = by_region_[regions[i]];
            listed.listings.push_back(entry.listings_[i]);
            ++listed.count;
        }
        return roots;
    }

private:
    struct Listed {
        List<typename Entry::Listing> listings;
        std::size_t count = 0;
    };

    [[nodiscard]] std::size_t changed() const { return changed_.load(relaxed); }

    /// The mutex is not fair, and a fiber's switch must not wait for every source to be scanned.
    std::unique_lock<std::mutex> take_turn() {
        for (Backoff backoff; waiting_.load(relaxed) != 0 && !backoff.is_long();) backoff.wait();
        return std::unique_lock(changes_);
    }

    void unlist(Entry& entry) {
        for (const auto& listing : entry.listings_) --by_region_[to_position(listing.region)].count;
        entry.listings_.clear();
    }

    void want_all() {
        by_region_.for_each([this](Listed& listed) { want(listed); });
    }

    void want(Listed& listed) {
        for (auto& listing : listed.listings) want(*listing.entry);
    }

    void want(Entry& entry) {
        if (!entry.is_linked()) (entry.is_parked_ ? wanted_parked_ : wanted_).push_back(entry);
    }

    typename Config::Layout layout_;
    const typename Config::Starts& starts_;
    std::mutex changes_;
    std::atomic<unsigned> waiting_ = 0;  // for that
    std::mutex lists_;                   // among the workers of a pause
    List<Entry> wanted_;
    List<Entry> wanted_parked_;
    List<Entry> previewed_;
    List<Entry> unscanned_;
    std::uint64_t deferrals_ = 0;
    std::atomic<std::size_t> changed_ = 0;
    std::atomic<std::size_t> max_changed_ = SIZE_MAX;
    LazyTable<Listed, typename Config::Os> by_region_;
};

}  // namespace tricolor::engine
