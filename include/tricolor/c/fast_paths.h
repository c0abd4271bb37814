// What C code does inline, and the same as data for a JIT.
#pragma once

// NOLINTBEGIN(modernize-*, readability-identifier-naming, readability-implicit-bool-conversion):
// this is C

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <atomic>
#define TC_ATOMIC(type) std::atomic<type>
#define TC_ORDER(order) std::memory_order_##order
extern "C" {
#else
#include <stdatomic.h>
#define TC_ATOMIC(type) _Atomic(type)
#define TC_ORDER(order) memory_order_##order
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define TC_RARELY(condition) (condition)
#define TC_ASSUME(condition) __assume(condition)
#define TC_PREFETCH(address) _mm_prefetch((const char*)(address), _MM_HINT_T0)
#else
#define TC_RARELY(condition) __builtin_expect((condition) != 0, 0)
#define TC_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define TC_PREFETCH(address) __builtin_prefetch((void*)(address), 1)
#endif

/// The bits of the model's `Value`.
typedef uintptr_t tc_value;

typedef struct tc_header {
    TC_ATOMIC(uint64_t) opaque;
} tc_header;

typedef struct tc_slot {
    TC_ATOMIC(tc_value) opaque;
} tc_slot;

/// `AllocationOptions`, to be joined with `|`.
enum { TC_IMMOVABLE = 1, TC_POINTER_FREE = 2, TC_UNINITIALIZED = 4, TC_OPEN = 8 };

enum { TC_CARD_SHIFT = 7, TC_PREFETCH_BYTES = 4096 };

typedef struct tc_buffer {
    char* top;
    char* limit;
} tc_buffer;

/// Only `roots` is for the program. The rest may change at any safepoint.
typedef struct tc_mutator {
    tc_value* roots;  ///< just past the newest
    tc_value* roots_limit;

    tc_buffer* buffer;
    const TC_ATOMIC(unsigned) * attention;  ///< not zero if a poll has work
    uint64_t refused_header_bits;
    uint64_t open_stamp;
    size_t alignment_mask;

    bool tests_loads;
    bool slow_stores;
    bool slow_inits;
    uint8_t region_shift;
    uintptr_t address_mask;
    uintptr_t heap_begin;
    uintptr_t heap_bytes;
    uintptr_t same_age_bytes;
    const TC_ATOMIC(uint8_t) * tracking;  ///< by region
    const TC_ATOMIC(uint8_t) * cards;
    const uint8_t* fates;  ///< by region; null if every tested load is slow
} tc_mutator;

// Each of these does the whole of its operation, in any state.
void* tc_allocate_slowly(tc_mutator* m, uint64_t header, size_t bytes, unsigned options);
tc_value tc_load_slowly(tc_mutator* m, const tc_slot* slot);
void tc_store_slowly(tc_mutator* m, tc_slot* slot, tc_value value);
void tc_init_slowly(tc_mutator* m, tc_slot* slot, tc_value value);
void tc_open_slowly(tc_mutator* m, const void* owner);
void tc_poll_slowly(tc_mutator* m);

/// For a JIT: docs/jit.md gives the instructions that these go into.
typedef struct tc_description {
    /// From the address of a `tc_mutator`, or for `top` and `limit` from that of its buffer.
    struct {
        size_t buffer, top, limit, attention, open_stamp, tests_loads, slow_stores, slow_inits,
            heap_begin, heap_bytes, same_age_bytes, tracking, cards, fates;
    } offsets;
    size_t alignment;
    uintptr_t address_mask;
    uint64_t stamp_mask;
    unsigned region_shift;
    unsigned card_shift;
    bool has_load_barrier;  ///< if not, `tests_loads` is never set
    bool has_init_barrier;  ///< if not, `slow_inits` is never set

    void* (*allocate)(tc_mutator* m, uint64_t header, size_t bytes, unsigned options);
    tc_value (*load)(tc_mutator* m, const tc_slot* slot);
    void (*store)(tc_mutator* m, tc_slot* slot, tc_value value);
    void (*init)(tc_mutator* m, tc_slot* slot, tc_value value);
    void (*open)(tc_mutator* m, const void* owner);
    void (*poll)(tc_mutator* m);
} tc_description;

tc_description tc_describe(void);

static inline uint64_t tc_header_of(const void* object) {
    return atomic_load_explicit(&((const tc_header*)object)->opaque, TC_ORDER(relaxed)) &
           ~(uint64_t)3;
}

/// A safepoint.
static inline void tc_poll(tc_mutator* m) {
    if (TC_RARELY(atomic_load_explicit(m->attention, TC_ORDER(relaxed)))) tc_poll_slowly(m);
}

/// No safepoint: null if it would take more than a few instructions.
static inline void* tc_allocate_quickly(tc_mutator* m, uint64_t header, size_t bytes,
                                        unsigned options) {
    tc_buffer* buffer = m->buffer;
    char* object = buffer->top;
    if (TC_RARELY(bytes < sizeof(tc_header) || (options & TC_IMMOVABLE) ||
                  (options & (TC_POINTER_FREE | TC_UNINITIALIZED)) == TC_UNINITIALIZED ||
                  (header & m->refused_header_bits) || ((options & TC_OPEN) && m->slow_inits) ||
                  bytes > (size_t)(buffer->limit - object) ||
                  atomic_load_explicit(m->attention, TC_ORDER(relaxed))))
        return NULL;
    TC_ASSUME(object != NULL);
    buffer->top = object + (bytes % 16 ? (bytes + m->alignment_mask) & ~m->alignment_mask : bytes);
    TC_PREFETCH((uintptr_t)object + TC_PREFETCH_BYTES);
    *(uint64_t*)(void*)object = header | ((options & TC_OPEN) ? m->open_stamp : 0);
    return object;
}

/// A safepoint. A zeroed object of `bytes`, header included, or null.
static inline void* tc_allocate_with(tc_mutator* m, uint64_t header, size_t bytes,
                                     unsigned options) {
    void* object = tc_allocate_quickly(m, header, bytes, options);
    return object ? object : tc_allocate_slowly(m, header, bytes, options);
}

static inline void* tc_allocate(tc_mutator* m, uint64_t header, size_t bytes) {
    return tc_allocate_with(m, header, bytes, 0);
}

/// An immediate may pass for an address in these tests, which then only does needless work.
static inline uintptr_t tc_offset_of(const tc_mutator* m, tc_value value) {
    return (value & m->address_mask) - m->heap_begin;
}

static inline tc_value tc_load(tc_mutator* m, const tc_slot* slot) {
    const tc_value value = atomic_load_explicit(&slot->opaque, TC_ORDER(acquire));
    if (TC_RARELY(m->tests_loads)) {
        const uintptr_t offset = tc_offset_of(m, value);
        if (!m->fates || (offset < m->heap_bytes && m->fates[offset >> m->region_shift]))
            return tc_load_slowly(m, slot);
    }
    return value;
}

/// If not, a collection of the young objects does not free it.
static inline bool tc_may_be_young(const tc_mutator* m, tc_value value) {
    const uintptr_t offset = tc_offset_of(m, value);
    return offset < m->heap_bytes && m->tracking &&
           atomic_load_explicit(&m->tracking[offset >> m->region_shift], TC_ORDER(relaxed));
}

static inline bool tc_needs_card(const tc_mutator* m, const tc_slot* slot, tc_value value) {
    if (((uintptr_t)slot ^ (value & m->address_mask)) < m->same_age_bytes ||
        !tc_may_be_young(m, value))
        return false;
    const uintptr_t offset = (uintptr_t)slot - m->heap_begin;
    return offset >= m->heap_bytes ||
           !atomic_load_explicit(&m->cards[offset >> TC_CARD_SHIFT], TC_ORDER(relaxed));
}

/// The card may be tested before the write, since none is cleaned before the next safepoint.
static inline void tc_store(tc_mutator* m, tc_slot* slot, tc_value value) {
    if (TC_RARELY(m->slow_stores || tc_needs_card(m, slot, value))) {
        tc_store_slowly(m, slot, value);
    } else {
        atomic_store_explicit(&slot->opaque, value, TC_ORDER(release));
    }
}

/// For a still-zero slot of an unpublished object, with no safepoint since its allocation.
static inline void tc_init(tc_mutator* m, tc_slot* slot, tc_value value) {
    if (TC_RARELY(m->slow_inits)) {
        tc_init_slowly(m, slot, value);
    } else {
        atomic_store_explicit(&slot->opaque, value, TC_ORDER(relaxed));
    }
}

static inline bool tc_is_open(const tc_mutator* m, const void* owner) {
    const uint64_t header =
        atomic_load_explicit(&((const tc_header*)owner)->opaque, TC_ORDER(acquire));
    return (header ^ m->open_stamp) >> 32 == 0;
}

static inline void tc_open(tc_mutator* m, const void* owner) {
    if (TC_RARELY(!tc_is_open(m, owner))) tc_open_slowly(m, owner);
}

/// A root, which is read and written through the result. Null if there are `max_roots` already.
static inline tc_value* tc_push(tc_mutator* m, tc_value value) {
    if (TC_RARELY(m->roots == m->roots_limit)) return NULL;
    TC_ASSUME(m->roots != NULL);
    *m->roots = value;
    return m->roots++;  // beside `setjmp`, gcc would warn of a local variable
}

/// Ends that root, and all that are newer.
static inline void tc_pop(tc_mutator* m, tc_value* root) {
    m->roots = root;
}

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, readability-identifier-naming, readability-implicit-bool-conversion)
