// A game's loop on one thread: the collector has none of its own, and gets 2 ms of each frame.
#include <cinttypes>
#include <cstdio>

#include <tricolor/tricolor.hpp>
namespace tc = tricolor;
using namespace std::chrono_literals;

struct Particle;
using Pointers = tc::PlainPointers<Particle>;
struct Particle {
    tc::Header header;
    tc::Slot<Pointers> next;
    int height;
};

struct Model {
    using Encoding = Pointers;
    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(Particle);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(static_cast<Particle*>(object)->next);
    }
};

using Heap = tc::ShenandoahHeap<Model>;

/// The next frame's particles: each has fallen, and those that have landed are gone.
Particle* advance(Heap::Mutator& m, Particle* particles) {
    Heap::Root rest(m, particles);
    Heap::Root moved(m, nullptr);
    const auto add = [&](int height) {
        auto* particle = m.allocate<Particle>(0);
        particle->height = height;
        m.init(particle->next, moved.get());
        moved.set(particle);
    };
    for (; rest.get() != nullptr; rest.set(m.load(rest.get()->next))) {
        if (rest.get()->height > 1) add(rest.get()->height - 1);
    }
    for (int i = 0; i < 100; ++i) add(100);
    return moved.get();
}

int main() {
    Heap heap({.pause_workers = 1, .concurrent_workers = 0});
    Heap::Mutator mutator(heap);
    Heap::Root particles(mutator, nullptr);
    for (int frame = 0; frame < 600; ++frame) {
        particles.set(advance(mutator, particles.get()));
        mutator.step(2ms);
    }
    const tc::HeapStats stats = heap.stats();
    std::printf("%" PRIu64 " cycles, longest pause %ld us\n", stats.collections,
                static_cast<long>(stats.pauses.longest() / 1us));

    int count = 0;
    for (Particle* at = particles.get(); at != nullptr; at = mutator.load(at->next)) ++count;
    return count == 100 * 100 && stats.collections > 0 ? 0 : 1;
}
