// The interned strings. They are spread over many tables, so that each resize is short. A link of a
// chain has a filter of the hashes from there on, so that a new string rarely touches the old ones.
#include "internal.h"

#include <string.h>

enum { MIN_BITS = 2, MAX_BITS = 32 - GC_STRING_TABLE_BITS, FILTER_SHIFT = 48 };

_Static_assert(sizeof(size_t) == 8, "a link needs 16 bits beside an address");

static size_t* next_of(TString* string) {
    return &string->u.lnglen;
}
static TString* string_in(size_t link) {
    return (TString*)(link & (((size_t)1 << FILTER_SHIFT) - 1));
}
static size_t filter_bit(uint32_t hash) {
    return (size_t)1 << (FILTER_SHIFT + hash % 16);
}
static size_t capacity(const StringTable* table) {
    return table->chains ? (size_t)1 << table->bits : 0;
}

/// Lua's hashes of similar strings are neighbours. The top bits of this choose a table, and the
/// next ones a chain.
static uint32_t spread(uint32_t hash) {
    return hash * 0x9e3779b1U;
}

static StringTable* table_for(global_State* g, uint32_t hash) {
    return &g->gc.strings[spread(hash) >> MAX_BITS];
}

static size_t* chain_for(const StringTable* table, uint32_t hash) {
    return &table->chains[spread(hash) << GC_STRING_TABLE_BITS >> (32 - table->bits)];
}

static void add(StringTable* table, TString* string) {
    size_t* chain = chain_for(table, string->hash);
    *next_of(string) = *chain;
    *chain = (*chain >> FILTER_SHIFT << FILTER_SHIFT) | filter_bit(string->hash) | (size_t)string;
    ++table->count;
}

static void replace(lua_State* lua, StringTable* table, StringTable next) {
    luaM_freemem(lua, table->chains, sizeof(size_t) * capacity(table));
    *table = next;
}

/// If memory is refused, it stays as it is.
static void resize(lua_State* lua, StringTable* table, unsigned bits) {
    StringTable resized = {luaM_realloc_(lua, NULL, 0, sizeof(size_t) << bits), 0, bits};
    if (!resized.chains) return;
    memset(resized.chains, 0, sizeof(size_t) << bits);
    for (size_t i = 0; i < capacity(table); ++i) {
        for (size_t link = table->chains[i]; string_in(link);) {
            TString* string = string_in(link);
            link = *next_of(string);
            add(&resized, string);
        }
    }
    replace(lua, table, resized);
}

void gc_free_strings(lua_State* lua) {
    for (int i = 0; i < 1 << GC_STRING_TABLE_BITS; ++i)
        replace(lua, &G(lua)->gc.strings[i], (StringTable){NULL, 0, 0});
}

void gc_shrink_strings(lua_State* lua) {
    for (int i = 0; i < 1 << GC_STRING_TABLE_BITS; ++i) {
        StringTable* table = &G(lua)->gc.strings[i];
        if (table->bits > MIN_BITS && table->count < capacity(table) / 4)
            resize(lua, table, table->bits - 1);
    }
}

TString* gc_intern(lua_State* lua, const char* text, size_t length) {
    global_State* g = G(lua);
    const uint32_t hash = luaS_hash(text, length, g->seed);
    StringTable* table = table_for(g, hash);
    TString* string = NULL;
    for (size_t link = table->chains ? *chain_for(table, hash) : 0; link & filter_bit(hash);
         link = *next_of(string)) {
        string = string_in(link);
        if (string->hash != hash || string->shrlen != length ||
            memcmp(getstr(string), text, length) != 0)
            continue;
        // One that has died stays here until it is swept, and cannot come back.
        if (g->gc.phase != TC_RECLAIMING || tc_retain(g->gc.mutator, string)) return string;
    }

    if (table->count >= capacity(table) && table->bits < MAX_BITS)
        resize(lua, table, table->chains ? table->bits + 1 : MIN_BITS);
    if (!table->chains) luaD_throw(lua, LUA_ERRMEM);
    string = (TString*)gc_new_object(lua, LUA_VSHRSTR, sizelstring(length));
    string->hash = hash;
    string->shrlen = (lu_byte)length;
    string->extra = 0;
    memcpy(getstr(string), text, length);
    getstr(string)[length] = '\0';
    add(table, string);
    return string;
}

/// The filters before it keep its bit, which costs only a look.
void gc_forget_string(global_State* g, TString* string) {
    StringTable* table = table_for(g, string->hash);
    if (!table->chains) return;  // the state is closing
    size_t* link = chain_for(table, string->hash);
    while (string_in(*link) != string) link = next_of(string_in(*link));
    *link = *next_of(string);
    --table->count;
}
