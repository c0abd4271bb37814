// A program that runs on the fast paths of the description alone.
#include <pthread.h>

#include "c_objects.h"
#include "described_paths.h"

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct runner {
    tc_heap* heap;
    const char* failed;
    struct thread thread;
};

/// A ring whose links each hold a leaf of their own id. Leaves and links are replaced as it turns.
static const char* turn_ring(struct thread* self, tc_mutator* m) {
    tc_value* link = tc_push(m, 0);
    tc_value* leaf = tc_push(m, 0);
    const tc_value* stack =
        tc_push(m, (tc_value)allocate(self, m, STACK, sizeof(struct stack)) + 1);
    for (uintptr_t id = 1; id <= 400000; ++id) {
        *leaf = (tc_value)allocate(self, m, PAIR, sizeof(struct pair)) + 1;
        pair(*leaf)->id = id;
        struct stack* owner = (struct stack*)pair(*stack);
        open_owner(self, m, owner);
        EXPECT(id == 1 || owner->top->id == id - 1);
        owner->top = pair(*leaf);
        if (id <= 3000 || id % 3 == 0) {
            struct pair* made = allocate(self, m, PAIR, sizeof *made);
            made->id = id;
            tc_value next = *link ? load(self, m, &pair(*link)->slots[1]) : (tc_value)made + 1;
            if (id > 3000) next = load(self, m, &pair(next)->slots[1]);
            init(self, m, &made->slots[0], *leaf);
            init(self, m, &made->slots[1], next);
            if (*link) store(self, m, &pair(*link)->slots[1], (tc_value)made + 1);
            *link = (tc_value)made + 1;
        } else {
            *link = load(self, m, &pair(*link)->slots[1]);
            EXPECT(pair(load(self, m, &pair(*link)->slots[0]))->id == pair(*link)->id);
            store(self, m, &pair(*link)->slots[0], *leaf);
            pair(*link)->id = id;
        }
        if (id % 50000 == 0) tc_start_collection(m);
        poll_now(self, m);
    }
    return NULL;
}

static void* run(void* context) {
    struct runner* self = context;
    tc_mutator* m = tc_attach(self->heap, NULL, NULL);
    self->thread.d = tc_describe();
    self->failed = turn_ring(&self->thread, m);
    tc_detach(m);
    return NULL;
}

const char* test_description(void) {
    tc_options options = tc_default_options();
    options.max_bytes = 4 << 20;
    tc_heap* heap = tc_heap_create(&options, NULL);
    struct runner threads[2] = {{.heap = heap}, {.heap = heap}};
    pthread_t other;
    EXPECT(pthread_create(&other, NULL, run, &threads[1]) == 0);
    run(&threads[0]);
    pthread_join(other, NULL);
    const uint64_t collections = tc_heap_stats(heap).collections;
    tc_heap_destroy(heap);
    if (threads[0].failed || threads[1].failed) return threads[threads[0].failed ? 0 : 1].failed;
    EXPECT(collections > 10 && threads[0].thread.slow > 10 &&
           threads[0].thread.fast > threads[0].thread.slow);
    return NULL;
}
