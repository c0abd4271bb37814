// Constructors, as an optimising compiler treats them.
#pragma once

#include <csignal>

#include "runtime.hpp"

namespace process {

struct Numbered : Link {
    explicit Numbered(long number) { id = number; }
    long untouched;
};

struct Initialized : Link {
    long answer = 42;
    long untouched;
};

struct Zeroing : Link {
    explicit Zeroing(long number) : Link() { id = number; }
};

struct Linked : Link {
    Linked(Mutator& m, Link* to, long number) {
        m.init(next, to);
        id = number;
    }
};

template <class T>
void check_survives(Mutator& m, T* object) {
    EXPECT(object->header.get() == sizeof(T));
    const Root kept(m, object);
    m.collect();
    EXPECT(kept.get()->header.get() == sizeof(T) && m.load(kept.get()->next) == nullptr);
}

CASE(placement_new_keeps_the_header) {
    Heap heap;
    Mutator m(heap);
    auto* numbered = new (m.allocate<Numbered>(sizeof(Numbered))) Numbered(7);
    EXPECT(numbered->id == 7 && numbered->untouched == 0);
    check_survives(m, numbered);
    check_survives(m, new (m.allocate<Numbered>(sizeof(Numbered))) Numbered(8));
    check_survives(m, new (m.allocate<void>(sizeof(Numbered), sizeof(Numbered))) Numbered(1));
}

CASE(constructor_that_zeroes_the_header_is_mended_or_stopped) {
    Heap heap({.pause_workers = 1, .concurrent_workers = 0});
    Mutator m(heap);
    check_survives(m, m.construct<Link>(sizeof(Link)));
    check_survives(m, m.construct<Zeroing>(sizeof(Zeroing), 1));
    for (const bool reaches_safepoint : {false, true}) {
        const pid_t child = fork();
        if (child == 0) {
            const auto use = [&](Link* /*made*/) {
                if (reaches_safepoint) m.collect(), std::_Exit(0);
            };
            use(new (m.allocate<Zeroing>(sizeof(Zeroing))) Zeroing(1));
            std::_Exit(0);
        }
        EXPECT(WTERMSIG(status_of(child)) == SIGABRT);
    }
}

CASE(member_initializers_run) {
    Heap heap;
    Mutator m(heap);
    auto* object = m.allocate<Initialized>(sizeof(Initialized));
    EXPECT(object->answer == 42 && object->untouched == 0);
    check_survives(m, object);
    EXPECT(m.try_allocate<Initialized>(sizeof(Initialized))->answer == 42);
    EXPECT(m.construct<Initialized>(sizeof(Initialized))->answer == 42);
}

CASE(construct_keeps_its_arguments_across_its_safepoint) {
    Heap heap({.max_bytes = 16 * mib});
    Mutator m(heap);
    while (heap.stats().collections < 20) {
        Link* head = nullptr;
        for (long id = 1; id <= 50'000; ++id)
            head = m.construct<Linked>(sizeof(Linked), m, head, id);
        EXPECT(is_list(m, head, 50'000));
    }
}

}  // namespace process
