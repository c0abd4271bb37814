// The interface for C11. One C++ file defines these functions; see c/define.hpp.
//
// Each does what the C++ function of its name does, with the same safepoints. None throws, and none
// may be left by `longjmp` from a callback.
#pragma once

#include <stdio.h>

#include <tricolor/c/fast_paths.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C

typedef struct tc_heap tc_heap;
typedef struct tc_handle tc_handle;
typedef struct tc_root_source tc_root_source;
typedef struct tc_root_visitor tc_root_visitor;

typedef enum tc_status {
    TC_OK,
    TC_OUT_OF_MEMORY,
    TC_BAD_OPTION,
    TC_FAILED  ///< a file could not be written, or the thread has too little stack
} tc_status;

typedef struct tc_error {
    tc_status status;
    char message[224];
} tc_error;

/// Why the last of this mutator's calls that failed did so.
const tc_error* tc_last_error(const tc_mutator* m);

// Heaps.

/// As `HeapOptions`. Start from `tc_default_options()`.
typedef struct tc_options {
    size_t max_bytes;
    size_t min_bytes;
    size_t soft_limit_bytes;
    /// Returns the new limit.
    size_t (*on_soft_limit)(void* context, size_t requested_bytes, size_t limit_bytes);
    int pause_workers;       ///< negative for the default
    int concurrent_workers;  ///< likewise
    bool pretouch;
    bool pacer;
    unsigned stress;
    double room_factor;
    int64_t pause_goal_ns;
    int64_t idle_delay_ns;
    int64_t stuck_thread_warning_ns;
    int64_t soft_lifetime_per_free_mib_ns;
    const char* log_topics;
    void (*log_sink)(void* context, const char* line, size_t length);
    /// If given, `tc_next_finalizable` goes by it as a `FinalizerQueue` does, for one thread at a
    /// time. It must not leave by `longjmp`.
    int64_t (*finalizer_rank)(void* context, tc_value object);
    size_t max_roots;  ///< that one mutator can push
    /// For the callbacks above, and for a model that can be made from a `void*`.
    void* context;
} tc_options;

typedef struct tc_stats {
    uint64_t collections;
    uint64_t allocated_bytes;
    size_t max_bytes;
    size_t capacity_bytes;
    size_t committed_bytes;
    size_t external_bytes;
    size_t used_bytes;
    size_t live_bytes;
    size_t retained_bytes;
    uint64_t pauses;
    int64_t total_pause_ns;
    int64_t longest_pause_ns;
} tc_stats;

typedef enum tc_phase {
    TC_IDLE,
    TC_MARKING,    ///< it is not yet known what has died
    TC_RECLAIMING  ///< sweeping, copying or updating
} tc_phase;

tc_options tc_default_options(void);
/// Null on failure. `options` and `error` may be null.
tc_heap* tc_heap_create(const tc_options* options, tc_error* error);
/// Its objects stay until the last of its mutators, handles and root sources is gone too.
void tc_heap_destroy(tc_heap* heap);
tc_stats tc_heap_stats(const tc_heap* heap);
tc_phase tc_heap_phase(const tc_heap* heap);
bool tc_heap_contains(const tc_heap* heap, const void* address);

// Mutators.

/// Null on failure. `name` and `error` may be null.
tc_mutator* tc_attach(tc_heap* heap, const char* name, tc_error* error);
void tc_detach(tc_mutator* m);
void tc_allow_any_thread(tc_mutator* m);

/// The two ends of `Blocked`. A callback in between may call them in the other order.
void tc_block(tc_mutator* m);
void tc_unblock(tc_mutator* m);
/// The two ends of `NoCollection`.
void tc_begin_no_collection(tc_mutator* m);
void tc_end_no_collection(tc_mutator* m);

/// What a `longjmp` would leave open: pushed roots, entered owners, and the two scopes above.
typedef struct tc_mark {
    tc_value* roots;
    size_t entered;
    unsigned no_collection_scopes;
} tc_mark;

/// Take one before `setjmp`, and restore it after the jump. That is a safepoint if it unblocks.
tc_mark tc_take_mark(tc_mutator* m);
void tc_restore(tc_mutator* m, tc_mark mark);

void tc_before_fork(tc_mutator* m);
void tc_after_fork_in_parent(tc_mutator* m);
void tc_after_fork_in_child(tc_mutator* m);

// Objects. Allocation, `tc_load`, `tc_store`, `tc_init` and `tc_push` are in c/fast_paths.h.

/// Atomically clears some bits and sets others. Returns the new header.
uint64_t tc_update_header(tc_mutator* m, void* object, uint64_t cleared, uint64_t set);
tc_status tc_identity_hash(tc_mutator* m, tc_value value, uint64_t* hash);
void tc_add_external_bytes(tc_mutator* m, ptrdiff_t delta);

tc_value tc_exchange(tc_mutator* m, tc_slot* slot, tc_value value);
bool tc_compare_exchange(tc_mutator* m, tc_slot* slot, tc_value* expected, tc_value desired);
void tc_copy(tc_mutator* m, tc_slot* to, const tc_slot* from, size_t count);
void tc_fill(tc_mutator* m, tc_slot* to, size_t count, tc_value value);

// What is weakly held. The model says whether a weak slot is phantom, and whether it notifies.

typedef struct tc_weak_slot {
    tc_slot opaque;
} tc_weak_slot;
typedef struct tc_soft_slot {
    tc_slot opaque;
    uint32_t last_use;
} tc_soft_slot;
typedef struct tc_ephemeron {
    tc_slot opaque[2];
} tc_ephemeron;

/// Not for a phantom slot.
tc_value tc_load_weak(tc_mutator* m, const tc_weak_slot* slot);
void tc_store_weak(tc_mutator* m, tc_weak_slot* slot, tc_value value);
bool tc_weak_refers_to(tc_mutator* m, const tc_weak_slot* slot, tc_value value);
bool tc_phantom_refers_to(tc_mutator* m, const tc_weak_slot* slot, tc_value value);
tc_value tc_load_soft(tc_mutator* m, const tc_soft_slot* slot);
void tc_store_soft(tc_mutator* m, tc_soft_slot* slot, tc_value value);
void tc_store_ephemeron(tc_mutator* m, tc_ephemeron* ephemeron, tc_value key, tc_value value);
tc_value tc_ephemeron_key(tc_mutator* m, const tc_ephemeron* ephemeron);
tc_value tc_ephemeron_value(tc_mutator* m, const tc_ephemeron* ephemeron);
/// Null if there is none.
void* tc_next_cleared(tc_mutator* m);

tc_status tc_register_finalizer(tc_mutator* m, tc_value object);
/// `*object` becomes zero if there is none.
tc_status tc_next_finalizable(tc_mutator* m, tc_value* object);
void tc_queue_all_finalizers(tc_mutator* m);

// Roots that outlast a function.

typedef enum tc_handle_kind { TC_GLOBAL_ROOT, TC_WEAK_ROOT, TC_PIN } tc_handle_kind;

/// Null on failure.
tc_handle* tc_handle_create(tc_mutator* m, tc_handle_kind kind, tc_value value);
tc_value tc_handle_get(tc_mutator* m, const tc_handle* handle);
/// Not for a pin.
void tc_handle_set(tc_mutator* m, tc_handle* handle, tc_value value);
void tc_handle_destroy(tc_handle* handle);

/// A `RootSource`. Null on failure.
tc_root_source* tc_root_source_create(tc_mutator* m,
                                      void (*visit_all)(tc_root_visitor* visitor, void* context),
                                      void* context);
void tc_root_source_destroy(tc_root_source* source);
void tc_visit_values(tc_root_visitor* visitor, tc_value* values, size_t count);
void tc_visit_pointer(tc_root_visitor* visitor, void** pointer);

// Owners. `tc_open` is in c/fast_paths.h.

tc_status tc_enter(tc_mutator* m, const void* owner);
void* tc_leave(tc_mutator* m);
void tc_register_disposal(tc_mutator* m, const void* object);
bool tc_retain(tc_mutator* m, const void* object);

// Collections.

void tc_collect(tc_mutator* m);
void tc_collect_young(tc_mutator* m);
/// Returns a ticket.
uint64_t tc_start_collection(tc_mutator* m);
void tc_wait_for(tc_mutator* m, uint64_t ticket);
bool tc_has_ended(const tc_heap* heap, uint64_t ticket);
bool tc_step(tc_mutator* m, int64_t budget_ns);
void tc_stop_collecting(tc_mutator* m);
void tc_restart_collecting(tc_mutator* m);

// Tools.

tc_status tc_for_each_object(tc_mutator* m, void (*visit)(void* object, void* context),
                             void* context);

// These three are defined only by c/define_with_tools.hpp.

tc_status tc_write_heap_snapshot(tc_mutator* m, const char* path);
/// Fails unless the heap's observer is a `TimelineObserver`.
tc_status tc_write_timeline(tc_mutator* m, const char* path);
/// Prints nothing for a value that nothing keeps alive.
tc_status tc_print_why_alive(tc_mutator* m, tc_value value, FILE* out);

// NOLINTEND(modernize-*, readability-identifier-naming)

#ifdef __cplusplus
}
#endif
