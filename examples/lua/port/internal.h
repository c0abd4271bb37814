// What the files of the port share.
#pragma once

#include "lprefix.h"

#include "lfunc.h"
#include "lgc.h"
#include "lstring.h"
#include "ltable.h"

/// Collections happen only between these two, where Lua's core is ready for one.
void gc_begin_safepoint(lua_State* lua);
void gc_end_safepoint(lua_State* lua);

/// Gives the allocator back what it has been charged beyond `bytes`.
void gc_refund(global_State* g, size_t bytes);

void gc_forget_string(global_State* g, TString* string);
void gc_shrink_strings(lua_State* lua);
void gc_free_strings(lua_State* lua);

void gc_run_finalizers(lua_State* lua);
int64_t gc_finalizer_rank(void* unused, tc_value object);
