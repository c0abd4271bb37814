// A plug-in that makes a heap of each preset. Its own code has no unique symbol.
#include <tricolor/tricolor.hpp>

namespace tc = tricolor;

// Not in an unnamed namespace, which would make every template over them local.
struct Link;
using Pointers = tc::PlainPointers<Link>;
struct Link {
    tc::Header header;
    tc::Slot<Pointers> next;
};

struct LinkModel {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Link);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(static_cast<Link*>(object)->next);
    }
};

template <class Heap>
bool keeps_one_object() {
    Heap heap({.pause_workers = 2, .concurrent_workers = 1});
    typename Heap::Mutator m(heap);
    const typename Heap::Root kept(m, m.template construct<Link>(0));
    const typename Heap::GlobalRoot global(m, kept.get());
    tc::WeakTable<Heap> table(m);
    (void)table.intern(
        m, m.identity_hash(kept.get()), [](Link* /*any*/) { return true; },
        [&] { return kept.get(); });
    m.start_collection();
    m.collect();
    return heap.stats().live_bytes == sizeof(Link) && table.count(m) == 1;
}

extern "C" bool run_plugin() {
    return keeps_one_object<tc::MarkRegionHeap<LinkModel>>() &&
           keeps_one_object<tc::G1Heap<LinkModel>>() &&
           keeps_one_object<tc::ShenandoahHeap<LinkModel>>();
}
