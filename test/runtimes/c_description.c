// What a JIT would emit, following docs/jit.md: it knows `tc_describe()`, and no struct's layout.
#include <pthread.h>

#include "c_objects.h"

static tc_description d;

#define AT(type, base, offset) (*(type*)((char*)(base) + (offset)))
#define FIELD(type, name) AT(type, m, d.offsets.name)
#define READ(type, address) atomic_load((_Atomic(type)*)(address))

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct thread {
    tc_heap* heap;
    const char* failed;
    unsigned long fast, slow;
};

// [paths]
static void poll(struct thread* self, tc_mutator* m) {
    if (READ(unsigned, FIELD(void*, attention)) != 0) ++self->slow, d.poll(m);
}

static void* allocate(struct thread* self, tc_mutator* m, uint64_t header, size_t bytes) {
    void* buffer = FIELD(void*, buffer);
    const uintptr_t top = AT(uintptr_t, buffer, d.offsets.top);
    const size_t rounded = (bytes + d.alignment - 1) / d.alignment * d.alignment;
    if (rounded > AT(uintptr_t, buffer, d.offsets.limit) - top ||
        READ(unsigned, FIELD(void*, attention)) != 0)
        return ++self->slow, d.allocate(m, header, bytes, 0);
    AT(uintptr_t, buffer, d.offsets.top) = top + rounded;
    AT(uint64_t, top, 0) = header;
    return ++self->fast, (void*)top;
}

static tc_value load(struct thread* self, tc_mutator* m, void* slot) {
    const tc_value value = READ(tc_value, slot);
    if (d.has_load_barrier && FIELD(bool, tests_loads)) {
        const uintptr_t offset = (value & d.address_mask) - FIELD(uintptr_t, heap_begin);
        const uint8_t* fates = FIELD(uint8_t*, fates);
        if (!fates || (offset < FIELD(uintptr_t, heap_bytes) && fates[offset >> d.region_shift]))
            return ++self->slow, d.load(m, slot);
    }
    return ++self->fast, value;
}

static int needs_card(tc_mutator* m, const void* slot, uintptr_t address) {
    const uintptr_t begin = FIELD(uintptr_t, heap_begin);
    uint8_t* tracking = FIELD(uint8_t*, tracking);
    return ((uintptr_t)slot ^ address) >= FIELD(uintptr_t, same_age_bytes) && tracking &&
           address - begin < FIELD(uintptr_t, heap_bytes) &&
           READ(uint8_t, tracking + ((address - begin) >> d.region_shift)) != 0 &&
           READ(uint8_t, FIELD(uint8_t*, cards) + (((uintptr_t)slot - begin) >> d.card_shift)) == 0;
}

static void store(struct thread* self, tc_mutator* m, void* slot, tc_value value) {
    if (FIELD(bool, slow_stores) || needs_card(m, slot, value & d.address_mask)) {
        ++self->slow, d.store(m, slot, value);
    } else {
        ++self->fast, atomic_store_explicit((_Atomic(tc_value)*)slot, value, memory_order_release);
    }
}

static void init(struct thread* self, tc_mutator* m, void* slot, tc_value value) {
    if (d.has_init_barrier && FIELD(bool, slow_inits)) {
        ++self->slow, d.init(m, slot, value);
    } else {
        ++self->fast, AT(tc_value, slot, 0) = value;
    }
}

static void open_owner(struct thread* self, tc_mutator* m, void* owner) {
    if ((READ(uint64_t, owner) & d.stamp_mask) != FIELD(uint64_t, open_stamp))
        ++self->slow, d.open(m, owner);
}
// [end]

static struct pair* pair(tc_value value) {
    return (struct pair*)(value - 1);
}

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
        poll(self, m);
    }
    return NULL;
}

static void* run(void* context) {
    struct thread* self = context;
    tc_mutator* m = tc_attach(self->heap, NULL, NULL);
    self->failed = turn_ring(self, m);
    tc_detach(m);
    return NULL;
}

const char* test_description(void) {
    d = tc_describe();
    tc_options options = tc_default_options();
    options.max_bytes = 4 << 20;
    tc_heap* heap = tc_heap_create(&options, NULL);
    struct thread threads[2] = {{.heap = heap}, {.heap = heap}};
    pthread_t other;
    EXPECT(pthread_create(&other, NULL, run, &threads[1]) == 0);
    run(&threads[0]);
    pthread_join(other, NULL);
    const uint64_t collections = tc_heap_stats(heap).collections;
    tc_heap_destroy(heap);
    if (threads[0].failed || threads[1].failed) return threads[threads[0].failed ? 0 : 1].failed;
    EXPECT(collections > 10 && threads[0].slow > 10 && threads[0].fast > threads[0].slow);
    return NULL;
}
