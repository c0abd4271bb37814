// Where each of Lua's objects keeps its references. None of them is a slot.
#pragma once

#include <cstring>
#include <span>

#include <tricolor/tricolor.h>
#include <tricolor/model/places.hpp>

extern "C" {
#include "internal.h"
}

namespace port {

using tricolor::Places;

/// Lua's values of 16 bytes. Nothing moves, so none is ever rewritten.
struct Values {
    static void* address_of(const TValue& value) { return gc_object_of(&value); }
    static TValue with_address(const TValue& value, void* /*address*/) { return value; }
};

/// Strings are values, and so never leave a weak table.
struct ValuesButStrings : Values {
    static void* address_of(const TValue& value) {
        return ttisstring(&value) ? nullptr : gc_object_of(&value);
    }
};

inline void keep(Places& places, void* object) {
    places.strong(object);
}

template <class T>
std::span<T> first(T* elements, int count) {
    return {elements, static_cast<std::size_t>(count)};
}

/// False if the entry is to go.
template <bool WeakKeys, bool WeakValues>
bool scan_entry(Places& places, TValue& key, TValue& value) {
    const bool has_weak_key = WeakKeys && ValuesButStrings::address_of(key) != nullptr;
    const bool has_weak_value = WeakValues && ValuesButStrings::address_of(value) != nullptr;
    if (has_weak_value && !places.weak<Values>(value)) return false;
    if (has_weak_key) {
        return has_weak_value ? places.late_weak<Values>(key)
                              : places.ephemeron<Values>(key, value);
    }
    // NOLINTNEXTLINE(readability-suspicious-call-argument): this key lives as long as its value
    if (WeakKeys && has_weak_value) return places.ephemeron<Values>(value, key);
    places.strong<Values>(key);
    if (!has_weak_value) places.strong<Values>(value);
    return true;
}

template <bool WeakKeys, bool WeakValues>
void scan_entries(Places& places, Table& table, unsigned array_size) {
    for (const std::size_t i : places.indices(array_size)) {
        TValue no_key{};
        if (!scan_entry<false, WeakValues>(places, no_key, table.array[i]))
            setempty(&table.array[i]);
    }
    for (const std::size_t i : places.indices(allocsizenode(&table))) {
        Node* node = gnode(&table, i);
        TValue key{keyval(node), keytt(node)};
        if (!isempty(gval(node)) && scan_entry<WeakKeys, WeakValues>(places, key, *gval(node)))
            continue;
        // The key stays in its chain, for `next`, but is no longer followed.
        if (keyiscollectable(node)) setdeadkey(node);
        setempty(gval(node));
    }
}

inline void scan(Places& places, Table& table, global_State& g) {
    places.strong(table.metatable);
    const unsigned array_size = isrealasize(&table) ? table.alimit : luaH_realasize(&table);
    if (array_size != 0 && sizeof(TValue) * array_size <= GC_MAX_PART_BYTES)
        keep(places, gc_part_object(table.array));
    if (!isdummy(&table) && sizeof(Node) << table.lsizenode <= GC_MAX_PART_BYTES)
        keep(places, gc_part_object(table.node));

    const TValue* mode = gfasttm(&g, table.metatable, TM_MODE);
    if (mode == nullptr || !ttisstring(mode))
        return scan_entries<false, false>(places, table, array_size);
    const bool has_weak_values = std::strchr(svalue(mode), 'v') != nullptr;
    const auto scan_all =
        std::strchr(svalue(mode), 'k') != nullptr
            ? (has_weak_values ? scan_entries<true, true> : scan_entries<true, false>)
            : (has_weak_values ? scan_entries<false, true> : scan_entries<false, false>);
    scan_all(places, table, array_size);
}

inline void scan(Places& places, LClosure& closure) {
    places.strong(closure.p);
    for (UpVal*& upvalue : first(&closure.upvals[0], closure.nupvalues)) places.strong(upvalue);
}

inline void scan(Places& places, CClosure& closure) {
    for (TValue& upvalue : first(&closure.upvalue[0], closure.nupvalues))
        places.strong<Values>(upvalue);
}

inline void scan(Places& places, Udata& userdata) {
    places.strong(userdata.metatable);
    for (UValue& value : first(&userdata.uv[0], userdata.nuvalue)) places.strong<Values>(value.uv);
}

/// An open one lies on the stack of a thread, which may write it and then die.
inline void scan(Places& places, UpVal& upvalue) {
    places.strong<Values>(*upvalue.v);
    if (upisopen(&upvalue)) places.revisit();
}

inline void scan(Places& places, Proto& function) {
    places.strong(function.source);
    for (TValue& constant : first(function.k, function.sizek)) places.strong<Values>(constant);
    for (Proto*& inner : first(function.p, function.sizep)) places.strong(inner);
    for (Upvaldesc& upvalue : first(function.upvalues, function.sizeupvalues))
        places.strong(upvalue.name);
    for (LocVar& local : first(function.locvars, function.sizelocvars))
        places.strong(local.varname);
}

inline void scan(Places& places, lua_State& thread) {
    if (thread.stack == nullptr) return;
    if (thread.l_G->gc.shrinks_stacks) luaD_shrinkstack(&thread);
    for (StackValue& slot : std::span(thread.stack, thread.top)) places.strong<Values>(slot.val);
    // The top can rise again over these before they are written.
    for (StackValue& slot : std::span(thread.top, thread.stack_last + EXTRA_STACK))
        setnilvalue(&slot.val);
    for (UpVal* open = thread.openupval; open != nullptr; open = open->u.open.next)
        keep(places, open);
}

/// The upvalues of a dead thread are closed before its stack is freed.
inline void scan_threads_with_upvalues(Places& places, global_State& g) {
    for (lua_State** link = &g.twups; *link != nullptr;) {
        lua_State* thread = *link;
        void* object = gc_thread_object(thread);
        if (thread->openupval != nullptr && places.late_weak(object)) {
            link = &thread->twups;
            continue;
        }
        for (UpVal* open = std::exchange(thread->openupval, nullptr); open != nullptr;) {
            UpVal& closed = *std::exchange(open, open->u.open.next);
            closed.u.value = *closed.v;
            closed.v = &closed.u.value;
        }
        *link = std::exchange(thread->twups, thread);
    }
}

inline void scan_roots(Places& places, global_State& g) {
    scan(places, *g.mainthread);
    if (g.gc.running != nullptr) keep(places, gc_thread_object(g.gc.running));
    places.strong<Values>(g.l_registry);
    places.strong(g.gc.new_nodes);
    for (Table*& metatable : g.mt) places.strong(metatable);
    for (GCObject*& name : first(&g.gc.fixed[0], g.gc.fixed_count)) places.strong(name);
    for (auto& row : g.strcache) {
        for (TString*& cached : row) {
            if (!places.weak(cached)) cached = g.memerrmsg;
        }
    }
    scan_threads_with_upvalues(places, g);
}

}  // namespace port
