// The interned strings. Entries have the hashes, so that neither a search for a new string nor a
// resize touches the old ones. They are spread over several tables, so that each resize is short.
#include "internal.h"

#include <string.h>

enum { MIN_BITS = 3, MAX_BITS = 32 - GC_STRING_TABLE_BITS };

struct __attribute__((packed, aligned(4))) StringEntry {
    uint32_t hash;
    TString* string;
};

static size_t capacity(const StringTable* table) {
    return table->entries ? (size_t)1 << table->bits : 0;
}
static size_t following(const StringTable* table, size_t index) {
    return (index + 1) & (((size_t)1 << table->bits) - 1);
}

/// Lua's hashes of similar strings are neighbours. The top bits of this choose a table, and the
/// next ones the entry from which it is probed.
static uint32_t spread(uint32_t hash) {
    return hash * 0x9e3779b1U;
}

static StringTable* table_for(global_State* g, uint32_t hash) {
    return &g->gc.strings[spread(hash) >> MAX_BITS];
}

static size_t home(const StringTable* table, uint32_t hash) {
    return spread(hash) << GC_STRING_TABLE_BITS >> (32 - table->bits);
}

static void replace(lua_State* lua, StringTable* table, StringTable next) {
    luaM_freemem(lua, table->entries, sizeof(struct StringEntry) * capacity(table));
    *table = next;
}

static void add(StringTable* table, struct StringEntry entry) {
    size_t index = home(table, entry.hash);
    while (table->entries[index].string) index = following(table, index);
    table->entries[index] = entry;
    ++table->count;
}

/// Returns false if memory is refused.
static bool resize(lua_State* lua, StringTable* table, unsigned bits) {
    const size_t bytes = sizeof(struct StringEntry) << bits;
    StringTable resized = {luaM_realloc_(lua, NULL, 0, bytes), 0, bits};
    if (!resized.entries) return false;
    memset(resized.entries, 0, bytes);
    for (size_t i = 0; i < capacity(table); ++i) {
        if (table->entries[i].string) add(&resized, table->entries[i]);
    }
    replace(lua, table, resized);
    return true;
}

void gc_free_strings(lua_State* lua) {
    for (int i = 0; i < 1 << GC_STRING_TABLE_BITS; ++i)
        replace(lua, &G(lua)->gc.strings[i], (StringTable){NULL, 0, 0});
}

void gc_shrink_strings(lua_State* lua) {
    for (int i = 0; i < 1 << GC_STRING_TABLE_BITS; ++i) {
        StringTable* table = &G(lua)->gc.strings[i];
        if (table->bits > MIN_BITS && table->count < capacity(table) / 8)
            resize(lua, table, table->bits - 1);
    }
}

TString* gc_intern(lua_State* lua, const char* text, size_t length) {
    global_State* g = G(lua);
    const uint32_t hash = luaS_hash(text, length, g->seed);
    StringTable* table = table_for(g, hash);
    if (!table->entries && !resize(lua, table, MIN_BITS)) luaD_throw(lua, LUA_ERRMEM);
    TString* string = NULL;
    for (size_t i = home(table, hash); (string = table->entries[i].string);
         i = following(table, i)) {
        if (table->entries[i].hash != hash || string->shrlen != length ||
            memcmp(getstr(string), text, length) != 0)
            continue;
        // One that has died stays here until it is swept, and cannot come back.
        if (g->gc.phase != TC_RECLAIMING || tc_retain(g->gc.mutator, string)) return string;
    }

    const bool is_crowded = table->count >= capacity(table) / 4 * 3;
    if (is_crowded && (table->bits == MAX_BITS || !resize(lua, table, table->bits + 1)))
        luaD_throw(lua, LUA_ERRMEM);
    string = (TString*)gc_new_object(lua, LUA_VSHRSTR, sizelstring(length));
    string->hash = hash;
    string->shrlen = (lu_byte)length;
    string->extra = 0;
    memcpy(getstr(string), text, length);
    getstr(string)[length] = '\0';
    add(table, (struct StringEntry){hash, string});
    return string;
}

/// The entries after it move up, unless that would put them before their homes.
void gc_forget_string(global_State* g, const TString* string) {
    StringTable* table = table_for(g, string->hash);
    if (!table->entries) return;  // the state is closing
    const size_t mask = capacity(table) - 1;
    size_t gap = home(table, string->hash);
    while (table->entries[gap].string != string) gap = following(table, gap);
    for (size_t i = following(table, gap); table->entries[i].string; i = following(table, i)) {
        if (((i - home(table, table->entries[i].hash)) & mask) < ((i - gap) & mask)) continue;
        table->entries[gap] = table->entries[i];
        gap = i;
    }
    table->entries[gap].string = NULL;
    --table->count;
}
