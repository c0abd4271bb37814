// What Lua's libraries need of the port.
#pragma once

#include "lua.h"

/// `realloc` and `free`.
void* gc_default_allocator(void* unused, void* block, size_t old_bytes, size_t bytes);

/// Offers the module "tricolor".
void gc_preload_module(lua_State* lua);
