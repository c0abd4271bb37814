// The slow paths of allocation, and what the state's allocator is told of the heap.
#include "internal.h"

#include <stdlib.h>
#include <string.h>

#include "library.h"

/// A block that stands for so many bytes of the heap, and is hardly touched. So an allocator that
/// counts, or that sets a limit, goes on doing that.
struct Charge {
    struct Charge* older;
    size_t bytes;
};

void* gc_default_allocator(void* unused, void* block, size_t old_bytes, size_t bytes) {
    (void)unused, (void)old_bytes;
    if (bytes != 0) return realloc(block, bytes);
    free(block);
    return NULL;
}

static bool add_charge(global_State* g, size_t bytes) {
    struct Charge* charge = g->frealloc(g->ud, NULL, 0, bytes);
    if (!charge) return false;
    *charge = (struct Charge){g->gc.charges, bytes};
    g->gc.charges = charge;
    g->gc.charged_bytes += bytes;
    return true;
}

static bool charge_for(global_State* g, size_t bytes) {
    const size_t wanted = g->gc.heap_bytes + bytes;
    if (g->frealloc == gc_default_allocator || wanted <= g->gc.charged_bytes) return true;
    const size_t missing = wanted - g->gc.charged_bytes + sizeof(struct Charge);
    return add_charge(g, missing + g->gc.charged_bytes / 32) || add_charge(g, missing);
}

void gc_refund(global_State* g, size_t bytes) {
    while (g->gc.charged_bytes > bytes) {
        struct Charge* charge = g->gc.charges;
        g->gc.charges = charge->older;
        g->gc.charged_bytes -= charge->bytes;
        g->frealloc(g->ud, charge, charge->bytes, 0);
    }
}

static void* try_allocate(global_State* g, uint64_t header, size_t bytes, unsigned options) {
    return charge_for(g, bytes) ? tc_allocate_slowly(g->gc.mutator, header, bytes, options) : NULL;
}

void* gc_allocate_slowly(lua_State* lua, uint64_t header, size_t bytes, unsigned options) {
    global_State* g = G(lua);
    void* object = try_allocate(g, header, bytes, options);
    if (object || !completestate(g) || g->gcstopem) return object;
    luaC_fullgc(lua, 1);
    return try_allocate(g, header, bytes, options);
}

lua_State* gc_new_thread(lua_State* lua) {
    const size_t prefix = sizeof(tc_header) + LUA_EXTRASPACE;
    char* object = gc_allocate(lua, LUA_VTHREAD, prefix + sizeof(lua_State), TC_OPEN);
    if (!object) luaD_throw(lua, LUA_ERRMEM);
    tc_register_disposal(G(lua)->gc.mutator, object);
    lua_State* thread = (lua_State*)(object + prefix);
    thread->tt = LUA_VTHREAD;
    return thread;
}

static inline void* new_part(lua_State* lua, size_t bytes) {
    if (bytes > GC_MAX_PART_BYTES) return luaM_realloc_(lua, NULL, 0, bytes);
    char* object =
        gc_allocate(lua, GC_PART, sizeof(tc_header) + bytes, TC_POINTER_FREE | TC_UNINITIALIZED);
    return object ? object + sizeof(tc_header) : NULL;
}

Node* gc_new_nodes(lua_State* lua, unsigned count) {
    const size_t bytes = sizeof(Node) * count;
    Node* nodes = new_part(lua, bytes);
    if (!nodes) luaD_throw(lua, LUA_ERRMEM);
    if (bytes <= GC_MAX_PART_BYTES) G(lua)->gc.new_nodes = gc_part_object(nodes);
    return nodes;
}

TValue* gc_resize_array(lua_State* lua, TValue* array, unsigned old_count, unsigned count) {
    if (count == old_count) return array;
    const size_t old_bytes = sizeof(TValue) * old_count;
    const size_t bytes = sizeof(TValue) * count;
    if (old_bytes > GC_MAX_PART_BYTES && bytes > GC_MAX_PART_BYTES)
        return luaM_realloc_(lua, array, old_bytes, bytes);
    TValue* resized = count != 0 ? new_part(lua, bytes) : NULL;
    if (count != 0 && !resized) return NULL;
    if (array && resized) memcpy(resized, array, bytes < old_bytes ? bytes : old_bytes);
    gc_free_part(lua, array, old_bytes);
    return resized;
}

void gc_after_resize(lua_State* lua, Table* table) {
    Collector* gc = &G(lua)->gc;
    gc->new_nodes = NULL;
    tc_open(gc->mutator, table);
    const bool has_large_part = sizeof(TValue) * table->alimit > GC_MAX_PART_BYTES ||
                                sizeof(Node) << table->lsizenode > GC_MAX_PART_BYTES;
    if (!has_large_part || (table->marked & GC_HAS_DISPOSAL)) return;
    table->marked |= GC_HAS_DISPOSAL;
    tc_register_disposal(gc->mutator, table);
}
