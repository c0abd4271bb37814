// Every public name that has to do with owners and with C, used as an interpreter would.
#include <doctest/doctest.h>

#include <tricolor/c/fields.hpp>
#include <tricolor/tools/object_walk.hpp>
#include <tricolor/tricolor.hpp>

namespace {

namespace tc = tricolor;

struct Table {
    tc::Header header;
    tc_slot slot;
    std::array<Table*, 5> items;
};

struct Model {
    using Encoding = tc::PlainPointers<Table>;
    static constexpr bool has_owners = true;
    static_assert(Encoding::address_mask == UINTPTR_MAX);

    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Table);
    }
    static std::size_t dispose(void* /*object*/, std::uint64_t /*header*/) { return 0; }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(tc::from_c<Encoding>(static_cast<Table*>(object)->slot));
        visit.places([&items = static_cast<Table*>(object)->items](tc::Places& places) {
            const tc::Places::Indices part = places.indices(1);
            for (const std::size_t i : part) places.strong(items[i]);
            if (!places.weak(items[1])) items[1] = nullptr;
            if (!places.late_weak(items[2])) items[2] = nullptr;
            if (!places.ephemeron(items[3], items[4])) items[3] = items[4] = nullptr;
            places.revisit();
        });
    }
};

struct Parts : tc::DefaultParts {
    static constexpr bool incremental_update = true;
};
using Heap = tc::MarkRegionHeap<Model, Parts>;

TEST_CASE("owners") {
    Heap heap;
    Heap::Mutator m(heap);
    m.allow_any_thread();
    m.stop_collecting();
    auto* table = m.allocate<Table>(0, sizeof(Table), {.open = true});
    m.register_disposal(table);
    m.enter(table);
    table->items.fill(m.allocate<Table>(0));
    m.register_finalizer(table->items[0]);
    m.restart_collecting();
    m.collect();
    CHECK(m.retain(table->items[1]));
    CHECK(heap.addresses().contains(table));
    CHECK(heap.stats().retained_bytes == 2 * sizeof(Table));
    int objects = 0;
    tc::for_each_object(m, [&](void* /*object*/) { ++objects; });
    CHECK(objects == 2);

    m.open(table);
    table->items[0] = nullptr;
    m.collect();
    tc::FinalizerQueue<Heap> finalizers([](Table* /*object*/) { return 0; });
    CHECK(finalizers.next(m) == table->items[2]);
    CHECK(table->items[1] == nullptr);
    CHECK(m.leave() == table);
}

struct AmbiguousParts : tc::DefaultParts {
    static constexpr bool ambiguous_roots = true;
};

TEST_CASE("interior pointers") {
    tc::MarkRegionHeap<Model, AmbiguousParts> heap;
    decltype(heap)::Mutator m(heap);
    auto* table = m.allocate<Table>(0);
    CHECK(m.start_of(&table->items) == table);
    CHECK(m.find_object(&table->slot) == table);
    CHECK(m.find_object(table + 2) == nullptr);
}

}  // namespace
