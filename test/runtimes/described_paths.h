// What a JIT would emit, following docs/jit.md: it knows `tc_describe()`, and no struct's layout.
#pragma once

#include <tricolor/tricolor.h>

#define AT(type, base, offset) (*(type*)((char*)(base) + (offset)))
#define FIELD(type, name) AT(type, m, self->d.offsets.name)
#define READ(type, address) atomic_load((_Atomic(type)*)(address))

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct thread {
    tc_description d;
    unsigned long fast, slow;
};

// [paths]
static inline void poll_now(struct thread* self, tc_mutator* m) {
    if (READ(unsigned, FIELD(void*, attention)) != 0) ++self->slow, self->d.poll(m);
}

static inline void* allocate(struct thread* self, tc_mutator* m, uint64_t header, size_t bytes) {
    void* buffer = FIELD(void*, buffer);
    const uintptr_t top = AT(uintptr_t, buffer, self->d.offsets.top);
    const size_t rounded = (bytes + self->d.alignment - 1) / self->d.alignment * self->d.alignment;
    if (rounded > AT(uintptr_t, buffer, self->d.offsets.limit) - top ||
        READ(unsigned, FIELD(void*, attention)) != 0)
        return ++self->slow, self->d.allocate(m, header, bytes, 0);
    AT(uintptr_t, buffer, self->d.offsets.top) = top + rounded;
    AT(uint64_t, top, 0) = header;
    return ++self->fast, (void*)top;
}

static inline tc_value load(struct thread* self, tc_mutator* m, void* slot) {
    const tc_value value = READ(tc_value, slot);
    if (self->d.has_load_barrier && FIELD(bool, tests_loads)) {
        const uintptr_t offset = (value & self->d.address_mask) - FIELD(uintptr_t, heap_begin);
        const uint8_t* fates = FIELD(uint8_t*, fates);
        if (!fates ||
            (offset < FIELD(uintptr_t, heap_bytes) && fates[offset >> self->d.region_shift]))
            return ++self->slow, self->d.load(m, slot);
    }
    return ++self->fast, value;
}

static inline int needs_card(const struct thread* self, tc_mutator* m, const void* slot,
                             uintptr_t address) {
    const uintptr_t begin = FIELD(uintptr_t, heap_begin);
    uint8_t* tracking = FIELD(uint8_t*, tracking);
    return ((uintptr_t)slot ^ address) >= FIELD(uintptr_t, same_age_bytes) && tracking &&
           address - begin < FIELD(uintptr_t, heap_bytes) &&
           READ(uint8_t, tracking + ((address - begin) >> self->d.region_shift)) != 0 &&
           READ(uint8_t,
                FIELD(uint8_t*, cards) + (((uintptr_t)slot - begin) >> self->d.card_shift)) == 0;
}

static inline void store(struct thread* self, tc_mutator* m, void* slot, tc_value value) {
    if (FIELD(bool, slow_stores) || needs_card(self, m, slot, value & self->d.address_mask)) {
        ++self->slow, self->d.store(m, slot, value);
    } else {
        ++self->fast, atomic_store_explicit((_Atomic(tc_value)*)slot, value, memory_order_release);
    }
}

static inline void init(struct thread* self, tc_mutator* m, void* slot, tc_value value) {
    if (self->d.has_init_barrier && FIELD(bool, slow_inits)) {
        ++self->slow, self->d.init(m, slot, value);
    } else {
        ++self->fast, AT(tc_value, slot, 0) = value;
    }
}

static inline void open_owner(struct thread* self, tc_mutator* m, void* owner) {
    if ((READ(uint64_t, owner) & self->d.stamp_mask) != FIELD(uint64_t, open_stamp))
        ++self->slow, self->d.open(m, owner);
}
// [end]
