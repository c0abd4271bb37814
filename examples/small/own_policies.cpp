// A liveness policy and an observer of one's own.
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <vector>

#include <tricolor/tricolor.hpp>
namespace tc = tricolor;

struct Cell;
using Pointers = tc::PlainPointers<Cell>;
struct Cell {
    tc::Header header;
    tc::Slot<Pointers> next;
};

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Cell);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(static_cast<Cell*>(object)->next);
    }
};

/// One shared counter for each region. The gaps are worked out from the marks when they are wanted.
struct SharedCounters {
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
        void for_each_dead_range(tc::AddressRange range, const auto& marked, std::size_t min_bytes,
                                 auto&& visit) const {
            marked.for_each_gap(range, min_bytes, visit);
        }
        void clear(tc::RegionIndex region) { bytes_[to_position(region)] = 0; }
        std::size_t table_bytes() const { return bytes_.size() * sizeof(std::size_t); }

    private:
        std::vector<std::atomic<std::size_t>> bytes_;
    };
};

/// It takes one kind of event, so the heap does not even time the others.
struct Announcer {
    std::atomic<std::size_t> live_bytes = 0;

    void on(const tc::CollectionEvent& event) {
        std::printf("collection %" PRIu64 " left %zu bytes live\n", event.number, event.live_bytes);
        live_bytes = event.live_bytes;
    }
};

struct Parts : tc::DefaultParts {
    using Observer = Announcer;
};
using Heap = tc::HeapT<Model, SharedCounters, tc::QueueTraversal<>, tc::Sweep<>, Parts>;

int main() {
    Heap heap({.max_bytes = 8 << 20});
    Heap::Mutator mutator(heap);
    Heap::Root list(mutator, nullptr);
    for (int i = 0; i < 2'000'000; ++i) {
        Cell* cell = mutator.allocate<Cell>(0);
        if (i % 100 != 0) continue;
        mutator.init(cell->next, list.get());
        list.set(cell);
    }
    mutator.collect();
    return heap.observer().live_bytes == 20'000 * sizeof(Cell) ? 0 : 1;
}
