// The metamethod __gc, which runs in the reverse order of the calls to setmetatable.
#include "internal.h"

#include "ltm.h"

/// In the field that Lua's own collector had for its lists.
static void** rank_of(GCObject* object) {
    return object->tt == LUA_VTABLE ? (void**)&gco2t(object)->gclist : &((Udata0*)object)->rank;
}

int64_t gc_finalizer_rank(void* unused, tc_value object) {
    (void)unused;
    return (int64_t)(uintptr_t)*rank_of((GCObject*)object);
}

void luaC_checkfinalizer(lua_State* lua, GCObject* object, Table* metatable) {
    global_State* g = G(lua);
    const bool is_closing = (g->gcstp & GCSTPCLS) != 0;
    if (!gfasttm(g, metatable, TM_GC) || tofinalize(object) || is_closing) return;
    if (tc_register_finalizer(g->gc.mutator, (tc_value)object) != TC_OK)
        luaD_throw(lua, LUA_ERRMEM);
    *rank_of(object) = (void*)++g->gc.registrations;
    object->marked |= 1 << FINALIZEDBIT;
}

static void call(lua_State* lua, void* function) {
    luaD_callnoyield(lua, (StkId)function, 0);
}

/// With no hook and no collection inside it. An error becomes a warning.
static void finalize(lua_State* lua, GCObject* object) {
    object->marked &= ~(1 << FINALIZEDBIT);
    StkId function = lua->top;  // a stack always has spare slots for a metamethod
    setgcovalue(lua, s2v(function + 1), object);
    const TValue* method = luaT_gettmbyobj(lua, s2v(function + 1), TM_GC);
    if (ttisnil(method)) return;
    setobj(lua, s2v(function), method);
    lua->top += 2;

    CallInfo* caller = lua->ci;
    const lu_byte allowed_hooks = lua->allowhook;
    const lu_byte stops = G(lua)->gcstp;
    caller->callstatus |= CIST_FIN;
    lua->allowhook = 0;
    G(lua)->gcstp |= GCSTPGC;
    const bool has_failed = luaD_pcall(lua, call, function, savestack(lua, function), 0) != LUA_OK;
    G(lua)->gcstp = stops;
    lua->allowhook = allowed_hooks;
    caller->callstatus &= ~CIST_FIN;

    if (has_failed) luaE_warnerror(lua, "__gc");
    lua_lock(lua);
    if (has_failed) --lua->top;
}

void gc_run_finalizers(lua_State* lua) {
    // If memory is refused, the rest stay queued.
    for (tc_value next = 0; tc_next_finalizable(G(lua)->gc.mutator, &next) == TC_OK && next;)
        finalize(lua, (GCObject*)next);
}
