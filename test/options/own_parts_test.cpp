// A user's own liveness policy, observer and stateful model, without exceptions or RTTI.
#include <tricolor/tricolor.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;

struct Cell;
using Pointers = tc::PlainPointers<Cell>;
struct Cell {
    tc::Header header;
    tc::Slot<Pointers> next;
};

/// The header is an index into a table of sizes.
struct Model {
    using Encoding = Pointers;
    std::vector<std::size_t> sizes;

    std::size_t size(const void* /*object*/, std::uint64_t header) const {
        return sizes[static_cast<std::size_t>(header / 4)];
    }
    template <class Visitor>
    void trace(void* object, std::uint64_t /*header*/, Visitor& visit) const {
        visit(static_cast<Cell*>(object)->next);
    }
};

/// Knows only how much is live in each region, and so offers no holes.
struct WholeRegions {
    template <class Layout, class Os>
    class Record {
    public:
        struct Counter {
            std::atomic<std::size_t>* bytes;
            void add(tc::RegionIndex region, tc::AddressRange segment) const {
                bytes[to_position(region)] += segment.size();
            }
        };

        Record(const Layout& layout, unsigned /*workers*/, const Os& /*os*/)
            : bytes_(layout.regions()) {}

        Counter counter(unsigned /*worker*/) { return {bytes_.data()}; }
        void complete() {}
        std::size_t marked_bytes(tc::RegionIndex region) const {
            return bytes_[to_position(region)];
        }
        void for_each_dead_range(tc::AddressRange, const auto&, std::size_t, auto&&) const {}
        void clear(tc::RegionIndex region) { bytes_[to_position(region)] = 0; }
        std::size_t table_bytes() const { return bytes_.size() * sizeof(std::size_t); }

    private:
        std::vector<std::atomic<std::size_t>> bytes_;
    };
};

struct LastCollection {
    std::atomic<std::size_t> live_bytes = 0;
    void on(const tc::CollectionEvent& event) { live_bytes = event.live_bytes; }
};

struct Parts : tc::CheckedParts {
    using Observer = LastCollection;
};

using Heap = tc::HeapT<Model, WholeRegions, tc::QueueTraversal<>, tc::Sweep<>, Parts>;

using Silent = tc::detail::Reporter<tc::NullObserver, tc::SystemOs>;
static_assert(!Silent::wants<tc::WorkEvent> && !Silent::wants<tc::PauseEvent>);

TEST_CASE("a heap works with its user's own policy, observer and model") {
    Heap heap({.max_bytes = 4 << 20}, Model{{16, 100}});
    Heap::Mutator mutator(heap);
    Heap::Root list(mutator, nullptr);
    for (int i = 0; i < 200'000; ++i) {
        Cell* cell = mutator.allocate<Cell>(4, 100);
        mutator.init(cell->next, i % 1000 == 0 ? nullptr : list.get());
        list.set(cell);
    }
    mutator.collect();
    CHECK(heap.observer().live_bytes == 1000 * 104);
    CHECK(heap.stats().collections > 4);
    CHECK(heap.stats().pauses.count() == 0);
}

/// Like a policy that merges its workers' cards at the end, it knows none until then.
struct LateCards {
    template <class Layout, class Os>
    struct Record : tc::CardLiveness<>::Record<Layout, Os> {
        using Base = tc::CardLiveness<>::Record<Layout, Os>;
        using Base::Base;

        auto counter(unsigned worker) {
            is_complete = false;
            return Base::counter(worker);
        }
        void complete() { is_complete = true; }
        bool is_card_live(const void* address) const {
            return is_complete && Base::is_card_live(address);
        }

        bool is_complete = true;
    };
};

/// Each turn of work is over after one quantum.
struct Hurried : tc::CheckedParts {
    struct Os : tc::SystemOs {
        static tc::Duration now() {
            static tc::Duration time{};
            return time += std::chrono::milliseconds(1);
        }
    };
    static constexpr std::size_t work_quantum = 1;
};

TEST_CASE("a young pause does not ask a liveness record that is not complete") {
    using Generational =
        tc::HeapT<Model, LateCards, tc::QueueTraversal<>, tc::PausedEvacuation<>, Hurried>;
    Generational heap(
        {.max_bytes = 8 << 20, .min_bytes = 8 << 20, .pause_workers = 1, .concurrent_workers = 0},
        Model{{16, 100}});
    Generational::Mutator mutator(heap);
    const Generational::Root old(mutator, mutator.allocate<Cell>(0));
    for (int i = 0; i < 100'000; ++i) mutator.register_finalizer(old.get());
    mutator.collect();
    mutator.start_collection();
    while (heap.phase() != tc::Phase::references && mutator.step({})) {
    }

    Cell* young = mutator.allocate<Cell>(4, 100);
    mutator.store(old.get()->next, young);
    const auto pauses = [&] { return heap.stats().collections_by_kind[tc::CollectionKind::young]; };
    for (const auto before = pauses(); pauses() == before;) {
        (void)mutator.allocate<Cell>(4, 100);
    }
    CHECK(heap.phase() == tc::Phase::references);
    CHECK(mutator.load(old.get()->next) != young);
}

TEST_CASE("without exceptions, a full heap calls the handler and then stops") {
    const std::string message = test::abort_message([] {
        Heap heap({.max_bytes = 1 << 20, .on_out_of_memory = [](const tc::OutOfMemory& /*error*/) {
                       std::fputs("handled; ", stderr);
                   }});
        Heap::Mutator mutator(heap);
        (void)mutator.allocate<Cell>(0, 2 << 20);
    });
    CHECK_CONTAINS(message, "handled; tricolor: out of memory: the object is larger than the heap");
}

TEST_CASE("an object is left to the fingers only if one has yet to pass it") {
    using Layout = tc::RegionLayout<4096>;
    const tc::Address begin = tc::detail::from_integer(1 << 20);
    const Layout layout({begin, begin + 3 * Layout::region_bytes});
    tc::FingerTraversal<tc::FingerCheck::global>::Frontier<Layout, tc::SystemOs> global(layout, {});
    tc::FingerTraversal<tc::FingerCheck::both>::Frontier<Layout, tc::SystemOs> both(layout, {});
    const auto claim = [](auto& frontier) {
        struct Worker {
            std::optional<tc::RegionIndex> region;
            void scan_region(tc::RegionIndex given) { region = given; }
        } worker;
        return frontier.take(worker) ? worker.region : std::nullopt;
    };
    global.reset(2);
    both.reset(2);
    CHECK(global.defer(begin, {}));
    CHECK(claim(global) == claim(both));

    const tc::AddressRange own{begin + 1000, begin + 4096};
    CHECK_FALSE(global.defer(begin + 2000, own));
    CHECK(both.defer(begin + 2000, own));
    CHECK_FALSE(both.defer(begin + 500, own));
    CHECK(global.defer(begin + 5000, own));
    CHECK(claim(global) == tc::RegionIndex{1});
    CHECK_FALSE(claim(global));
}

}  // namespace
