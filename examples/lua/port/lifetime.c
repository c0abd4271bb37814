// Each Lua state has a heap of its own.
#include "internal.h"

#include <stdlib.h>

enum { MAX_KEPT_VALUES = 1 << 18 };

void gc_open(lua_State* lua) {
    global_State* g = G(lua);
    Collector* gc = &g->gc;
    *gc = (Collector){.phase = TC_IDLE};

    // Only this thread works, so the model may use the allocator and the table of strings.
    tc_options options = tc_default_options();
    options.pause_workers = 1;
    options.concurrent_workers = 0;
    options.pacer = false;
    options.finalizer_rank = gc_finalizer_rank;
    options.max_roots = MAX_KEPT_VALUES;
    options.context = g;
    const char* stress = getenv("TRICOLOR_STRESS");
    options.stress = stress ? (unsigned)strtoul(stress, NULL, 10) : 0;
    gc->is_stressed = options.stress != 0;

    tc_error error;
    gc->heap = tc_heap_create(&options, &error);
    gc->mutator = gc->heap ? tc_attach(gc->heap, "Lua", &error) : NULL;
    if (!gc->mutator) {
        if (error.status != TC_OUT_OF_MEMORY) fprintf(stderr, "tricolor: %s\n", error.message);
        luaD_throw(lua, LUA_ERRMEM);
    }
    tc_allow_any_thread(gc->mutator);
    tc_begin_no_collection(gc->mutator);
    gc->kept = gc->mutator->roots;

    // The main thread lies outside the heap. The anchor stands for it, and is always open.
    *(uint64_t*)gc_thread_object(lua) = gc->mutator->open_stamp;
    const void* anchor = gc_allocate(lua, GC_ANCHOR, sizeof(tc_header), TC_OPEN);
    if (!anchor || tc_enter(gc->mutator, anchor) != TC_OK) luaD_throw(lua, LUA_ERRMEM);
    luaC_changemode(lua, KGC_INC);
}

void luaC_fix(lua_State* lua, GCObject* object) {
    Collector* gc = &G(lua)->gc;
    if (gc->fixed_count == sizeof gc->fixed / sizeof *gc->fixed) luaD_throw(lua, LUA_ERRMEM);
    gc->fixed[gc->fixed_count++] = object;
}

void luaC_freeallobjects(lua_State* lua) {
    global_State* g = G(lua);
    g->gcstp = GCSTPCLS;
    if (completestate(g)) {
        gc_run_finalizers(lua);
        gc_begin_safepoint(lua);
        tc_queue_all_finalizers(g->gc.mutator);
        gc_end_safepoint(lua);
        gc_run_finalizers(lua);
    }
    gc_free_strings(lua);  // so that its strings are not removed one by one
    tc_detach(g->gc.mutator);
    tc_heap_destroy(g->gc.heap);
    gc_refund(g, 0);
}
