// What only a host program can see: allocators, several states, threads and warnings.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lauxlib.h"
#include "lualib.h"

#define EXPECT(condition) expect(condition, #condition)

static void expect(int holds, const char* text) {
    if (holds) return;
    fprintf(stderr, "does not hold: %s\n", text);
    exit(1);
}

struct budget {
    size_t used;
    size_t limit;
    long refused_call;  // counts down
};

static void* within_budget(void* context, void* block, size_t old_bytes, size_t bytes) {
    struct budget* budget = context;
    const size_t used = budget->used - (block ? old_bytes : 0) + bytes;
    if (used > budget->used && (used > budget->limit || --budget->refused_call == 0)) return NULL;
    budget->used = used;
    if (bytes != 0) return realloc(block, bytes);
    free(block);
    return NULL;
}

static int open_libraries(lua_State* lua) {
    return luaL_openlibs(lua), 0;
}

static int run(lua_State* lua, const char* program) {
    int status = luaL_loadstring(lua, program);
    if (status == LUA_OK) status = lua_pcall(lua, 0, 0, 0);
    if (status != LUA_OK && status != LUA_ERRMEM) puts(lua_tostring(lua, -1));
    lua_settop(lua, 0);
    return status;
}

static const char* const churn =
    "local kept = {} "
    "for i = 1, 30000 do "
    "  kept[i % 700] = {i, name = 'n' .. i, coroutine.create(print), function() return i end} "
    "end "
    "for key, entry in pairs(kept) do assert(entry[3]() % 700 == key and entry.name == 'n' .. "
    "entry[1]) end";

static void an_allocator_sets_a_limit(void) {
    struct budget budget = {.limit = 1500000};
    lua_State* lua = lua_newstate(within_budget, &budget);
    luaL_openlibs(lua);
    EXPECT(run(lua, churn) == LUA_OK);
    EXPECT(run(lua, "local list while true do list = {list} end") == LUA_ERRMEM);
    EXPECT(run(lua, "local s = 'x' while true do s = s .. s end") == LUA_ERRMEM);
    EXPECT(run(lua, "local t = {} for i = 1, 1e9 do t[i], t[-i] = i, i end") == LUA_ERRMEM);
    EXPECT(run(lua, churn) == LUA_OK);
    lua_close(lua);
    EXPECT(budget.used == 0);
}

static void any_allocation_can_fail(void) {
    for (long attempt = 1; attempt < 400; ++attempt) {
        struct budget budget = {.limit = attempt % 2 ? (size_t)attempt * 150 : 1 << 30,
                                .refused_call = attempt / 2};
        lua_State* lua = lua_newstate(within_budget, &budget);
        if (lua) {
            lua_pushcfunction(lua, open_libraries);
            int status = lua_pcall(lua, 0, 0, 0);
            if (status == LUA_OK) {
                status = run(lua,
                             "local t = {} for i = 1, 300 do t[i], t['k' .. i] = {i}, {x = i} end "
                             "for i = 1, 300 do assert(t[i][1] == t['k' .. i].x) end");
            }
            EXPECT(status == LUA_OK || (status == LUA_ERRMEM && attempt % 2));
            lua_close(lua);
        }
        EXPECT(budget.used == 0);
    }
}

static void* use_state(void* lua) {
    return EXPECT(run(lua, churn) == LUA_OK), NULL;
}

static void* make_state(void* unused) {
    (void)unused;
    lua_State* lua = luaL_newstate();
    luaL_openlibs(lua);
    return lua;
}

static void states_are_independent_and_move_between_threads(void) {
    enum { STATES = 3 };
    pthread_t threads[STATES];
    void* states[STATES];
    for (int i = 0; i < STATES; ++i) pthread_create(&threads[i], NULL, make_state, NULL);
    for (int i = 0; i < STATES; ++i) pthread_join(threads[i], &states[i]);
    for (int i = 0; i < STATES; ++i) use_state(states[i]);
    for (int i = 0; i < STATES; ++i) pthread_create(&threads[i], NULL, use_state, states[i]);
    for (int i = 0; i < STATES; ++i) pthread_join(threads[i], NULL);
    for (int i = 0; i < STATES; ++i) lua_close(states[i]);
}

static char said[200];

static void note(void* unused, const char* text, int goes_on) {
    (void)unused, (void)goes_on;
    strncat(said, text, sizeof said - strlen(said) - 1);
}

static int say_name(lua_State* lua) {
    note(NULL, lua_touserdata(lua, 1), 0);
    return 0;
}

static void push_named(lua_State* lua, char name, size_t bytes, int user_values) {
    char* memory = lua_newuserdatauv(lua, bytes, user_values);
    memory[0] = name;
    memory[1] = 0;
    lua_newtable(lua);
    lua_pushcfunction(lua, say_name);
    lua_setfield(lua, -2, "__gc");
    lua_setmetatable(lua, -2);
}

static void userdata_stay_in_place_and_are_finalized(void) {
    lua_State* lua = make_state(NULL);
    lua_setwarnf(lua, note, NULL);
    push_named(lua, 'a', 2, 0);
    push_named(lua, 'b', 200 << 20, 2);
    const void* address = lua_touserdata(lua, 2);
    lua_gc(lua, LUA_GCCOLLECT);
    push_named(lua, 'c', 999, 1);
    lua_setiuservalue(lua, 2, 2);
    lua_State* thread = lua_newthread(lua);
    *(int*)lua_getextraspace(thread) = 7;
    EXPECT(run(thread, churn) == LUA_OK);
    lua_gc(lua, LUA_GCCOLLECT);
    EXPECT(said[0] == 0 && lua_touserdata(lua, 2) == address &&
           *(int*)lua_getextraspace(thread) == 7);
    EXPECT(lua_gc(lua, LUA_GCCOUNT) > 200 << 10);
    lua_settop(lua, 1);
    EXPECT(run(lua, "setmetatable({}, {__gc = function() error('no', 0) end})") == LUA_OK);
    push_named(lua, 'd', 2, 0);
    lua_gc(lua, LUA_GCCOLLECT);
    lua_close(lua);
    EXPECT(strcmp(said, "error in __gc (no)cbad") == 0);
}

static int upvalue_as_text(lua_State* lua) {
    lua_pushinteger(lua, (lua_Integer)strlen(lua_tostring(lua, lua_upvalueindex(1))));
    return 1;
}

static void an_upvalue_can_become_a_string(void) {
    lua_State* lua = make_state(NULL);
    lua_pushinteger(lua, 1234567);
    lua_pushcclosure(lua, upvalue_as_text, 1);
    lua_setglobal(lua, "length");
    EXPECT(run(lua,
               "collectgarbage('generational') collectgarbage() collectgarbage('step') "
               "for i = 1, 3 do assert(length() == 7) collectgarbage('step') end") == LUA_OK);
    lua_close(lua);
}

int main(void) {
    an_allocator_sets_a_limit();
    any_allocation_can_fail();
    states_are_independent_and_move_between_threads();
    userdata_stay_in_place_and_are_finalized();
    an_upvalue_can_become_a_string();
    puts("ok");
    return 0;
}
