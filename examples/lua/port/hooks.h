// What Lua's core calls when it makes or changes an object.
#pragma once

#include "ldo.h"

/// Bits of the field `marked`, beside Lua's own for finalizers.
enum { GC_HAS_DISPOSAL = 1 };

void gc_open(lua_State* lua);
int gc_step_on_request(lua_State* lua, int kibibytes);

/// Null if even an emergency collection finds no room.
void* gc_allocate_slowly(lua_State* lua, uint64_t header, size_t bytes, unsigned options);
TString* gc_intern(lua_State* lua, const char* text, size_t length);
lua_State* gc_new_thread(lua_State* lua);
TValue* gc_resize_array(lua_State* lua, TValue* array, unsigned old_count, unsigned count);
Node* gc_new_nodes(lua_State* lua, unsigned count);
void gc_after_resize(lua_State* lua, Table* table);
void gc_after_store_in_closed(lua_State* lua, GCObject* object, const TValue* value);
void gc_keep_node(lua_State* lua, const Node* node);

static inline void* gc_allocate(lua_State* lua, int tag, size_t bytes, unsigned options) {
    global_State* g = G(lua);
    bytes = (bytes + 7) & ~(size_t)7;
    const uint64_t header = (uint64_t)tag << GC_TAG_SHIFT |
                            (bytes <= GC_MAX_SIZE_IN_HEADER ? bytes << GC_SIZE_SHIFT : 0);
    void* object = tc_allocate_quickly(g->gc.mutator, header, bytes, options);
    if (!object) object = gc_allocate_slowly(lua, header, bytes, options);
    if (!object) return NULL;
    g->gc.heap_bytes += bytes;
    g->GCdebt += (l_mem)bytes;
    return object;
}

static inline GCObject* gc_new_object(lua_State* lua, int tag, size_t bytes) {
    const bool is_string = novariant(tag) == LUA_TSTRING;
    GCObject* object = (GCObject*)gc_allocate(
        lua, tag, bytes, is_string ? TC_POINTER_FREE | TC_UNINITIALIZED : TC_OPEN);
    if (!object) luaD_throw(lua, LUA_ERRMEM);
    object->tt = (lu_byte)tag;
    if (tag == LUA_VSHRSTR || tag == LUA_VPROTO) tc_register_disposal(G(lua)->gc.mutator, object);
    return object;
}

static inline void gc_free_part(lua_State* lua, void* part, size_t bytes) {
    if (bytes > GC_MAX_PART_BYTES) luaM_freemem(lua, part, bytes);
}

static inline void gc_after_store(lua_State* lua, GCObject* object, const TValue* value) {
    if (iscollectable(value) && TC_RARELY(!tc_is_open(G(lua)->gc.mutator, object)))
        gc_after_store_in_closed(lua, object, value);
}

static inline void gc_after_node_moved(lua_State* lua, const Table* table, const Node* node) {
    if (TC_RARELY(G(lua)->gc.phase == TC_MARKING) && !tc_is_open(G(lua)->gc.mutator, table))
        gc_keep_node(lua, node);
}

#undef luaC_barrier
#undef luaC_barrierback
#undef luaC_objbarrier
#undef iswhite
#undef nw2black

#define luaC_newobj gc_new_object
#define luaC_barrier(lua, object, value) gc_after_store(lua, obj2gco(object), value)
#define luaC_barrierback gc_after_store
#define luaC_objbarrier(lua, object, referent) tc_open(G(lua)->gc.mutator, object)
// So that an upvalue which is closed always has its barrier.
#define iswhite(object) 0
#define nw2black(object) (void)0
