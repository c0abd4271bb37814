// The module "tricolor": snapshot(path), timeline(path) and stats().
#include "internal.h"

#include "lauxlib.h"
#include "library.h"

static int write_file(lua_State* lua, tc_status (*write)(tc_mutator*, const char*)) {
    const char* path = luaL_checkstring(lua, 1);
    tc_mutator* m = G(lua)->gc.mutator;
    gc_begin_safepoint(lua);
    const tc_status status = write(m, path);
    gc_end_safepoint(lua);
    return status == TC_OK ? 0 : luaL_error(lua, "%s", tc_last_error(m)->message);
}

static int snapshot(lua_State* lua) {
    return write_file(lua, tc_write_heap_snapshot);
}
static int timeline(lua_State* lua) {
    return write_file(lua, tc_write_timeline);
}

static void set_number(lua_State* lua, const char* name, double number) {
    lua_pushnumber(lua, number);
    lua_setfield(lua, -2, name);
}

static int stats(lua_State* lua) {
    const tc_stats all = tc_heap_stats(G(lua)->gc.heap);
    lua_newtable(lua);
    set_number(lua, "collections", (double)all.collections);
    set_number(lua, "committed_bytes", (double)all.committed_bytes);
    set_number(lua, "live_bytes", (double)all.live_bytes);
    set_number(lua, "total_pause", (double)all.total_pause_ns / 1e9);
    set_number(lua, "longest_pause", (double)all.longest_pause_ns / 1e9);
    return 1;
}

static int open_module(lua_State* lua) {
    static const luaL_Reg functions[] = {
        {"snapshot", snapshot}, {"timeline", timeline}, {"stats", stats}, {NULL, NULL}};
    luaL_newlib(lua, functions);
    return 1;
}

void gc_preload_module(lua_State* lua) {
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(lua, open_module);
    lua_setfield(lua, -2, "tricolor");
    lua_pop(lua, 1);
}
