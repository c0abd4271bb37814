// What each Lua state keeps for its collector, and how objects begin.
#pragma once

#include <tricolor/tricolor.h>

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C

/// A header, which lies in Lua's field `next`, holds a type tag, and the size if that fits.
enum { GC_TAG_SHIFT = 2, GC_SIZE_SHIFT = 5, GC_MAX_SIZE_IN_HEADER = (1 << 27) - 8 };
/// The tags of the objects that Lua does not know. The anchor owns the roots.
enum { GC_PART = LUA_TNIL, GC_ANCHOR = LUA_TBOOLEAN };
/// A larger array or hash part comes from the allocator, which can grow it in place.
enum { GC_MAX_PART_BYTES = 8192 };

enum { GC_STRING_TABLE_BITS = 7 };

typedef struct StringTable {
    size_t* chains;
    size_t count;
    unsigned bits;
} StringTable;

typedef struct Collector {
    tc_mutator* mutator;
    tc_heap* heap;

    tc_phase phase;
    bool is_stressed;
    bool shrinks_stacks;

    StringTable strings[1 << GC_STRING_TABLE_BITS];

    size_t heap_bytes;    ///< the heap's share of Lua's count
    size_t judged_bytes;  ///< that, when the last marking ended
    uint64_t collections;

    size_t next_total;        ///< at which Lua's count calls for a young collection
    size_t last_total;        ///< after the last collection
    size_t live_total;        ///< after the last whole one
    size_t survival_percent;  ///< of the last young collection
    size_t allocated_since_whole;
    size_t owed_bytes;  ///< allocated in a whole cycle, and not yet paid for with work

    tc_value* kept;  ///< the first of the young values that were stored into large tables
    uint32_t sample;
    uintptr_t registrations;
    struct Charge* charges;
    size_t charged_bytes;

    // Roots.
    lua_State* running;
    void* new_nodes;  ///< while a table is resized
    int fixed_count;
    GCObject* fixed[64];
} Collector;

/// Compiled modules expect a thread's extra space right before it.
static inline void* gc_thread_object(lua_State* thread) {
    return (char*)thread - LUA_EXTRASPACE - sizeof(tc_header);
}

static inline void* gc_part_object(void* part) {
    return (char*)part - sizeof(tc_header);
}

static inline void* gc_object_of(const TValue* value) {
    if (!iscollectable(value)) return NULL;
    return ttisthread(value) ? gc_thread_object((lua_State*)value->value_.gc) : value->value_.gc;
}

/// Lua takes this lock whenever it begins to work on a thread, whose stack has no barriers.
#undef lua_lock
#define lua_lock(thread) tc_open(G(thread)->gc.mutator, gc_thread_object(thread))
#undef luai_threadyield
#define luai_threadyield(thread)

// NOLINTEND(modernize-*, readability-identifier-naming)
