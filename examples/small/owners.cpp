// A list that keeps its values, of 16 bytes each, in a std::vector.
#include <vector>

#include <tricolor/tricolor.hpp>
namespace tc = tricolor;

struct List;
struct Value {
    List* list;  // or null, for a number
    double number;
};

struct Values {
    static void* address_of(const Value& value) { return value.list; }
    static Value with_address(const Value& /*value*/, void* address) {
        return {static_cast<List*>(address), 0};
    }
};

struct List {
    tc::Header header;
    std::vector<Value>* items;
};

struct Model {
    using Encoding = tc::PlainPointers<List>;
    static constexpr bool has_owners = true;

    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(List);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit.places([object](tc::Places& places) {
            for (Value& item : *static_cast<List*>(object)->items) places.strong<Values>(item);
        });
    }
    static std::size_t dispose(void* object, std::uint64_t /*header*/) {
        delete static_cast<List*>(object)->items;
        return 0;
    }
};

using Heap = tc::ShenandoahHeap<Model>;

List* make_list(Heap::Mutator& mutator) {
    auto items = std::make_unique<std::vector<Value>>();
    List* list = mutator.allocate<List>(/*header=*/0, sizeof(List), {.open = true});
    list->items = items.release();
    mutator.register_disposal(list);
    return list;
}

int main() {
    Heap heap;
    Heap::Mutator mutator(heap);
    const Heap::Root outer(mutator, make_list(mutator));
    for (int i = 0; i < 1000; ++i) {
        List* inner = make_list(mutator);
        inner->items->push_back({nullptr, 0.5 * i});
        mutator.open(outer.get());  // again, since allocating is a safepoint
        outer.get()->items->push_back({inner, 0});
    }
    mutator.collect();
    mutator.open(outer.get());
    List* last = outer.get()->items->back().list;
    mutator.open(last);
    return last->items->front().number == 499.5 ? 0 : 1;
}
