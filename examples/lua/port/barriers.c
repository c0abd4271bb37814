// The slow paths of the barriers. Opening an object has all of it scanned again, which a large
// table avoids by having just the new value kept.
#include "internal.h"

enum { SMALL_TABLE = 32, HUGE_TABLE = 1 << 16, ENTRIES_PER_STORE = 8 };

/// A table that gets many stores for its size is soon chosen, and then has no more slow paths.
static bool is_worth_opening(Collector* gc, const Table* table) {
    const uint64_t entries = (uint64_t)table->alimit + (unsigned)sizenode(table);
    if (entries <= SMALL_TABLE) return true;
    gc->sample += 0x9e3779b9;  // the golden ratio spreads the samples evenly
    return entries < HUGE_TABLE && (gc->sample * entries) >> 32 < ENTRIES_PER_STORE;
}

/// Until the end of the running marking, or else of the next young collection.
static bool keep(Collector* gc, void* object) {
    if (gc->phase == TC_MARKING) return tc_retain(gc->mutator, object), true;
    return !tc_may_be_young(gc->mutator, (tc_value)object) ||
           tc_push(gc->mutator, (tc_value)object);
}

void gc_after_store_in_closed(lua_State* lua, GCObject* object, const TValue* value) {
    Collector* gc = &G(lua)->gc;
    if (object->tt != LUA_VTABLE || is_worth_opening(gc, gco2t(object)) ||
        !keep(gc, gc_object_of(value)))
        tc_open(gc->mutator, object);
}

void gc_keep_node(lua_State* lua, const Node* node) {
    const TValue key = {keyval(node), keytt(node)};
    keep(&G(lua)->gc, gc_object_of(&key));
    keep(&G(lua)->gc, gc_object_of(gval(node)));
}
