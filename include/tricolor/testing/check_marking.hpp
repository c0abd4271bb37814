// Checks of a mark bitmap, a liveness policy and a traversal, each on its own.
#pragma once

#include <map>
#include <random>

#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/space/marks.hpp>
#include <tricolor/space/region_layout.hpp>
#include <tricolor/testing/report.hpp>
#include <tricolor/testing/threads.hpp>

namespace tricolor {

namespace detail::kit {

/// Addresses for a part to cover. They cannot be touched.
template <class Os>
struct Addresses {
    using Layout = RegionLayout<64 * kib>;
    static constexpr std::size_t regions = 8;

    explicit Addresses(const Os& os)
        : memory(regions * Layout::region_bytes, Layout::region_bytes, Use::sparse, os) {}

    /// Some objects in address order, with gaps between them. None crosses the end of a region.
    [[nodiscard]] std::vector<AddressRange> scatter(std::size_t granule) const {
        std::vector<AddressRange> objects;
        std::mt19937_64 random(granule);
        for (Address at = layout.heap().begin;;
             at += random() % 4 == 0 ? random() % 200 * granule : 0) {
            Address end = at + (1 + random() % 20) * granule;
            if (end > layout.heap().end) return objects;
            if (layout.region_of(at) == layout.region_of(end - 1)) objects.push_back({at, end});
            at = end;
        }
    }

    Reservation<Os> memory;
    Layout layout{{memory.begin(), memory.begin() + regions* Layout::region_bytes}};
};

/// What a liveness record is told of the marks.
struct KnownObjects {
    const std::vector<AddressRange>& objects;

    void for_each_object(AddressRange range, auto&& visit) const {
        for (const AddressRange object : objects) {
            if (range.contains(object.begin)) visit(object);
        }
    }

    void for_each_gap(AddressRange range, std::size_t min_bytes, auto&& visit) const {
        const auto offer = [&](AddressRange gap) {
            if (!gap.empty() && gap.size() >= min_bytes) visit(gap);
        };
        Address from = range.begin;
        for_each_object(range, [&](AddressRange object) {
            offer({std::exchange(from, object.end), object.begin});
        });
        offer({from, range.end});
    }
};

/// Marks addresses through a frontier. They are the nodes of a tree, numbered as in a binary heap.
template <class Frontier, class Layout, class Os>
class TreeMarking {
public:
    TreeMarking(Frontier& frontier, const Layout& layout, std::span<const Address> tree,
                testing::Report& report, const Os& os)
        : frontier_(frontier),
          layout_(layout),
          tree_(tree),
          report_(report),
          marks_(layout.heap(), os),
          scanned_(layout.heap(), os) {
        for (Address object : tree) numbers_.emplace(object, numbers_.size());
    }

    void run() {
        frontier_.reset(layout_.regions());
        Worker first{layout_};
        grey(first, 0);
        on_threads(4, [&](unsigned index) { work(index == 0 ? first : Worker{layout_}); });
        if (frontier_.has_work()) work(Worker{layout_});
    }

    [[nodiscard]] std::size_t scanned() const { return scanned_.count_marked(layout_.heap()); }

private:
    struct Worker {
        const Layout& layout;
        std::vector<Address> stack{};
        AddressRange scanning{};
        void scan(Address object) { stack.push_back(object); }
        void scan_region(RegionIndex region) { scanning = layout.range_of(region); }
    };

    void grey(Worker& worker, std::size_t node) {
        if (node >= tree_.size() || !marks_.mark(tree_[node])) return;
        if (!frontier_.defer(tree_[node], worker.scanning)) worker.scan(tree_[node]);
    }

    void work(Worker worker) {
        while (!worker.stack.empty() || !worker.scanning.empty() || frontier_.take(worker)) {
            if (worker.stack.empty()) {
                Address next = marks_.find_marked(worker.scanning);
                worker.scanning.begin =
                    next != worker.scanning.end ? (worker.scan(next), next + 8) : next;
                continue;
            }
            Address object = worker.stack.back();
            worker.stack.pop_back();
            const bool is_marked = numbers_.contains(object) && marks_.is_marked(object);
            if (!report_.expect(is_marked, "take hands out what is no marked object")) return;
            scanned_.mark(object);
            for (const std::size_t child : {1U, 2U}) grey(worker, 2 * numbers_.at(object) + child);
        }
    }

    Frontier& frontier_;
    const Layout& layout_;
    std::span<const Address> tree_;
    std::map<Address, std::size_t> numbers_;
    testing::Report& report_;
    MarkBitmapT<8, Os> marks_;
    MarkBitmapT<8, Os> scanned_;
};

}  // namespace detail::kit

namespace testing {

template <class Bitmap, std::size_t Granule = 8, class Os = SystemOs>
requires MarkBitmapPart<Bitmap, Os> Report check_mark_bitmap(const Os& os = {}) {
    Report report;
    const detail::kit::Addresses<Os> addresses(os);
    const AddressRange all = addresses.layout.heap();
    const std::vector<AddressRange> objects = addresses.scatter(Granule);
    Bitmap bitmap(all, os);
    report.expect(bitmap.find_marked(all) == all.end, "a new bitmap has a mark");

    std::vector<std::atomic<unsigned>> winners(objects.size());
    detail::kit::on_threads(4, [&](unsigned /*index*/) {
        for (std::size_t i = 0; i < objects.size(); ++i)
            winners[i] += bitmap.mark(objects[i].begin) ? 1 : 0;
    });
    Address from = all.begin;
    for (std::size_t i = 0; i < objects.size(); ++i) {
        Address object = objects[i].begin;
        report.expect(winners[i] == 1, "mark does not return true to exactly one caller");
        report.expect(bitmap.is_marked(object), "a mark was lost");
        report.expect(from == object || !bitmap.is_marked(from),
                      "is_marked is true where nothing was marked");
        report.expect(bitmap.find_marked({from, all.end}) == object,
                      "find_marked does not give the first mark");
        report.expect(from == object || bitmap.find_marked({from, object}) == object,
                      "find_marked does not give the end of a range without marks");
        from = object + Granule;
    }

    const AddressRange cleared{objects[objects.size() / 3].begin,
                               objects[objects.size() / 2].begin};
    bitmap.clear_range(cleared);
    for (const AddressRange object : objects) {
        report.expect(bitmap.is_marked(object.begin) != cleared.contains(object.begin),
                      "clear_range does not clear exactly its range");
    }
    report.expect(bitmap.mark(cleared.begin), "a mark that was cleared cannot be set again");
    return report;
}

template <class Liveness, class Os = SystemOs>
Report check_liveness(const Os& os = {}) {
    constexpr unsigned workers = 3;
    Report report;
    const detail::kit::Addresses<Os> addresses(os);
    const auto& layout = addresses.layout;
    const std::vector<AddressRange> objects = addresses.scatter(8);
    const detail::kit::KnownObjects marked{objects};
    typename Liveness::template Record<typename detail::kit::Addresses<Os>::Layout, Os> record(
        layout, workers, os);
    for (int marking = 0; marking < 2; ++marking) {
        detail::kit::on_threads(workers, [&](unsigned worker) {
            auto counter = record.counter(worker);
            for (std::size_t i = worker; i < objects.size(); i += workers)
                counter.add(layout.region_of(objects[i].begin), objects[i]);
        });
        record.complete();
        for (std::size_t i = 0; i < layout.regions(); ++i) {
            const RegionIndex region{i};
            const AddressRange whole = layout.range_of(region);
            std::size_t bytes = 0;
            marked.for_each_object(whole, [&](AddressRange object) { bytes += object.size(); });
            report.expect(record.marked_bytes(region) == bytes,
                          "marked_bytes is not the sum of the segments");
            record.for_each_dead_range(whole, marked, 8, [&](AddressRange dead) {
                report.expect(dead.begin >= whole.begin && dead.end <= whole.end,
                              "a dead range lies outside the range that was asked for");
                marked.for_each_object(whole, [&](AddressRange object) {
                    report.expect(object.end <= dead.begin || object.begin >= dead.end,
                                  "a dead range touches a marked object");
                });
            });
            record.clear(region);
            report.expect(record.marked_bytes(region) == 0, "clear leaves bytes in its region");
        }
    }
    return report;
}

/// Workers mark a tree of addresses, as a heap's would, and each has to be scanned.
template <class Traversal, class Os = SystemOs>
Report check_traversal(const Os& os = {}) {
    using Layout = typename detail::kit::Addresses<Os>::Layout;
    const detail::kit::Addresses<Os> addresses(os);
    const Layout& layout = addresses.layout;
    std::vector<Address> tree;
    const std::vector<AddressRange> objects = addresses.scatter(8);
    std::transform(objects.begin(), objects.end(), std::back_inserter(tree),
                   std::mem_fn(&AddressRange::begin));
    std::shuffle(tree.begin(), tree.end(), std::mt19937_64(tree.size()));

    Report report;
    typename Traversal::template Frontier<Layout, Os> frontier(layout, os);
    for (int round = 0; round < 2; ++round) {
        detail::kit::TreeMarking<decltype(frontier), Layout, Os> marking(frontier, layout, tree,
                                                                         report, os);
        marking.run();
        report.expect(!frontier.has_work(), "has_work is true although take gives nothing");
        report.expect(marking.scanned() == tree.size(),
                      "an object was deferred and never handed out");
    }
    return report;
}

}  // namespace testing

}  // namespace tricolor
