// Every function of the C interface, as a runtime would call it.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#define NULL_DEVICE "NUL"
#else
#include <sys/wait.h>
#include <unistd.h>
#define NULL_DEVICE "/dev/null"
#endif

#include "c_objects.h"

static tc_value make_pair(tc_mutator* m, uintptr_t id) {
    struct pair* made = tc_allocate(m, PAIR, sizeof *made);
    if (!made) return 0;
    made->id = id;
    return value_of(made);
}

static size_t live_objects(tc_heap* heap, tc_mutator* m) {
    tc_collect(m);
    return tc_heap_stats(heap).live_bytes / sizeof(struct pair);
}

static const char* errors_are_values(tc_heap* heap, tc_mutator* m) {
    tc_options options = tc_default_options();
    options.room_factor = 0;
    tc_error error;
    EXPECT(!tc_heap_create(&options, &error) && error.status == TC_BAD_OPTION);
    EXPECT(strstr(error.message, "room_factor"));

    EXPECT(!tc_allocate(m, BYTES, SIZE_MAX) && strstr(tc_last_error(m)->message, "larger than"));
    tc_value* list = tc_push(m, 0);
    for (tc_value next; (next = make_pair(m, 0)); *list = next)
        tc_init(m, &pair(next)->slots[0], *list);
    EXPECT(tc_last_error(m)->status == TC_OUT_OF_MEMORY);
    *list = 0;
    EXPECT(make_pair(m, 0));
    while (tc_push(m, 0)) {
    }
    EXPECT(m->roots - list == 100 && live_objects(heap, m) == 0);
    EXPECT(tc_write_heap_snapshot(m, "/no/folder") == TC_FAILED);
    EXPECT(strstr(tc_last_error(m)->message, "/no/folder"));
    EXPECT(tc_write_timeline(m, NULL_DEVICE) == TC_FAILED);
    return NULL;
}

static const char* a_mark_undoes_what_longjmp_skips(tc_heap* heap, tc_mutator* m) {
    static jmp_buf jump;
    const tc_value* kept = tc_push(m, make_pair(m, 7));
    const tc_mark mark = tc_take_mark(m);
    for (volatile int round = 0; round < 1000; ++round) {
        if (setjmp(jump) == 0) {
            EXPECT(tc_push(m, make_pair(m, 0)));
            EXPECT(tc_enter(m, tc_allocate(m, STACK, sizeof(struct stack))) == TC_OK);
            round % 2 ? tc_begin_no_collection(m) : tc_block(m);
            longjmp(jump, 1);
        }
        tc_restore(m, mark);
    }
    EXPECT(live_objects(heap, m) == 1 && pair(*kept)->id == 7);
    return NULL;
}

static const char* slots_work_at_every_moment(tc_heap* heap, tc_mutator* m) {
    const tc_value* from = tc_push(m, make_pair(m, 0));
    const tc_value* to = tc_push(m, make_pair(m, 0));
    uint64_t hash = 0;
    EXPECT(tc_identity_hash(m, *from, &hash) == TC_OK);
    for (uintptr_t id = 1; id < 200; ++id) {
        if (id % 20 == 0) tc_start_collection(m);
        if (id % 33 == 0) tc_collect_young(m);
        tc_value made = make_pair(m, id);
        tc_fill(m, pair(*from)->slots, 2, made);
        tc_step(m, 0);
        tc_copy(m, pair(*to)->slots, pair(*from)->slots, 2);
        made = tc_exchange(m, &pair(*from)->slots[0], 0);
        tc_value expected = 2;
        EXPECT(!tc_compare_exchange(m, &pair(*from)->slots[1], &expected, 0) && expected == made);
        EXPECT(tc_compare_exchange(m, &pair(*from)->slots[1], &expected, 0));
        tc_store(m, &pair(*to)->slots[0], 2 * id);
        tc_poll(m);
        EXPECT(pair(tc_load(m, &pair(*to)->slots[1]))->id == id);
    }
    const uint64_t ticket = tc_start_collection(m);
    tc_wait_for(m, ticket);
    EXPECT(tc_has_ended(heap, ticket) && tc_heap_phase(heap) == TC_IDLE);
    uint64_t again = 0;
    EXPECT(tc_identity_hash(m, *from, &again) == TC_OK && again == hash);
    tc_update_header(m, pair(*to), 0, 1 << SIZE_SHIFT);
    EXPECT(tc_header_of(pair(*to)) == (PAIR | 1 << SIZE_SHIFT) &&
           tc_heap_contains(heap, pair(*to)));
    return NULL;
}

static const char* weak_fields_and_finalizers(tc_heap* heap, tc_mutator* m) {
    const tc_value* held =
        tc_push(m, value_of(tc_allocate_with(m, HOLDER, sizeof(struct holder), TC_IMMOVABLE)));
    struct holder* fields = object_of(*held);
    tc_store_soft(m, &fields->soft, make_pair(m, 9));
    tc_value* key = tc_push(m, make_pair(m, 1));
    const tc_value value = make_pair(m, 2);
    tc_store_weak(m, &fields->weak, *key);
    tc_store_weak(m, &fields->phantom, *key);
    tc_store_ephemeron(m, &fields->ephemeron, *key, value);
    tc_collect(m);
    EXPECT(tc_load_weak(m, &fields->weak) == *key && tc_weak_refers_to(m, &fields->weak, *key));
    EXPECT(tc_ephemeron_key(m, &fields->ephemeron) == *key);
    EXPECT(pair(tc_ephemeron_value(m, &fields->ephemeron))->id == 2);
    EXPECT(tc_phantom_refers_to(m, &fields->phantom, *key) && !tc_next_cleared(m));
    *key = 0;
    tc_collect(m);
    EXPECT(!tc_load_weak(m, &fields->weak) && !tc_ephemeron_value(m, &fields->ephemeron));
    EXPECT(tc_next_cleared(m) == fields && pair(tc_load_soft(m, &fields->soft))->id == 9);

    for (uintptr_t id = 0; id < 5; ++id)
        EXPECT(tc_register_finalizer(m, make_pair(m, id * 2 % 5)) == TC_OK);
    tc_queue_all_finalizers(m);
    for (uintptr_t id = 5; id-- != 0;)
        EXPECT(tc_next_finalizable(m, key) == TC_OK && pair(*key)->id == id);
    EXPECT(tc_next_finalizable(m, key) == TC_OK && !*key);
    EXPECT(tc_heap_contains(heap, fields));
    return NULL;
}

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct registers {
    tc_value value;
    void* pointer;
};

static void visit_registers(tc_root_visitor* visitor, void* context) {
    struct registers* registers = context;
    tc_visit_values(visitor, &registers->value, 1);
    tc_visit_pointer(visitor, &registers->pointer);
}

static void add_id(void* object, void* sum) {
    *(uintptr_t*)sum += ((struct pair*)object)->id;
}

static const char* handles_sources_and_tools(tc_heap* heap, tc_mutator* m) {
    struct registers registers = {0, NULL};
    tc_root_source* source = tc_root_source_create(m, visit_registers, &registers);
    registers.value = make_pair(m, 1);
    registers.pointer = pair(make_pair(m, 10));
    tc_handle* global = tc_handle_create(m, TC_GLOBAL_ROOT, 0);
    tc_handle_set(m, global, make_pair(m, 100));
    const tc_value pinned = make_pair(m, 1000);
    tc_handle* pin = tc_handle_create(m, TC_PIN, pinned);
    tc_handle* weak = tc_handle_create(m, TC_WEAK_ROOT, registers.value);
    EXPECT(live_objects(heap, m) == 4 && tc_handle_get(m, pin) == pinned);
    EXPECT(tc_handle_get(m, weak) == registers.value &&
           ((struct pair*)registers.pointer)->id == 10);
    uintptr_t sum = 0;
    EXPECT(tc_for_each_object(m, add_id, &sum) == TC_OK && sum == 1111);

    FILE* text = tmpfile();
    EXPECT(tc_print_why_alive(m, tc_handle_get(m, global), text) == TC_OK && ftell(text) > 10);
    EXPECT(fclose(text) == 0 && tc_write_heap_snapshot(m, NULL_DEVICE) == TC_OK);

    tc_root_source_destroy(source);
    tc_handle_destroy(global);
    tc_handle_destroy(pin);
    EXPECT(live_objects(heap, m) == 0 && !tc_handle_get(m, weak));
    tc_handle_destroy(weak);
    return NULL;
}

static const char* owners(tc_heap* heap, tc_mutator* m) {
    static int disposals;
    struct stack* stack = tc_allocate_with(m, STACK, sizeof *stack, TC_OPEN);
    stack->disposals = &disposals;
    tc_register_disposal(m, stack);
    EXPECT(tc_is_open(m, stack) && tc_retain(m, stack) && tc_enter(m, stack) == TC_OK);
    tc_collect(m);
    tc_value* root = tc_push(m, value_of(tc_leave(m)));
    for (uintptr_t id = 1; id < 9; ++id) {
        struct pair* made = pair(make_pair(m, id));
        tc_open(m, stack = object_of(*root));
        stack->top = made;
        tc_collect_young(m);
        tc_open(m, stack = object_of(*root));
        EXPECT(stack->top->id == id);
    }
    tc_pop(m, root);
    EXPECT(disposals == 0 && live_objects(heap, m) == 0 && disposals == 1);
    return NULL;
}

static const char* collections_can_be_held_off(tc_heap* heap, tc_mutator* m) {
    tc_stop_collecting(m);
    tc_add_external_bytes(m, 1 << 30);
    EXPECT(make_pair(m, 0) && tc_heap_stats(heap).external_bytes == 1 << 30);
    tc_restart_collecting(m);
    tc_begin_no_collection(m);
    const tc_value unrooted = make_pair(m, 5);
    for (int i = 0; i < 5000; ++i) EXPECT(make_pair(m, 0));
    EXPECT(pair(unrooted)->id == 5 && tc_heap_stats(heap).collections == 0);
    tc_end_no_collection(m);
    tc_block(m);
    tc_unblock(m);
    return NULL;
}

static const char* forks(tc_heap* heap, tc_mutator* m) {
    tc_allow_any_thread(m);
    tc_push(m, make_pair(m, 0));
    tc_before_fork(m);
#ifndef _WIN32
    const pid_t child = fork();
    if (child == 0) {
        tc_after_fork_in_child(m);
        _exit(live_objects(heap, m) == 1 ? 0 : 1);
    }
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
#endif
    tc_after_fork_in_parent(m);
    EXPECT(live_objects(heap, m) == 1);
    return NULL;
}

static int64_t by_id(void* unused, tc_value object) {
    return (void)unused, (int64_t)pair(object)->id;
}

const char* test_interface(void) {
    const char* (*const tests[])(tc_heap*, tc_mutator*) = {
        errors_are_values,           a_mark_undoes_what_longjmp_skips,
        slots_work_at_every_moment,  weak_fields_and_finalizers,
        handles_sources_and_tools,   owners,
        collections_can_be_held_off, forks};
    tc_options options = tc_default_options();
    options.max_bytes = 2 << 20;
    options.max_roots = 100;
    options.pause_workers = 1;
    options.concurrent_workers = 0;
    options.finalizer_rank = by_id;
    const char* failed = NULL;
    for (size_t i = 0; i < sizeof tests / sizeof *tests && !failed; ++i) {
        tc_heap* heap = tc_heap_create(&options, NULL);
        tc_mutator* m = tc_attach(heap, NULL, NULL);
        failed = tests[i](heap, m);
        tc_detach(m);
        tc_heap_destroy(heap);
    }
    return failed;
}
