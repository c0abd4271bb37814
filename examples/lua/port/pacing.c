// When to collect. The heap's pacer is off, because Lua's count, its parameters and its safe places
// decide. Both of Lua's modes collect the young objects in one pause, and the whole heap in steps.
#include "internal.h"

enum {
    MIN_NURSERY_BYTES = 2 << 20,
    MAX_NURSERY_BYTES = 8 << 20,
    /// A young pause goes by what survives, so the nursery shrinks to keep that near this.
    SURVIVOR_BYTES = 2 << 20,
    /// Old garbage waits no longer than it takes to allocate so many times what is live.
    MAX_TURNOVER = 8,
    /// With a step multiplier of 100, one quantum of work pays for allocating so much.
    BYTES_PER_QUANTUM = 8 << 10,
    /// Beyond this, a step pays for a sixteenth of what is owed.
    PROMPTLY_PAID_BYTES = 256 << 10
};

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}
static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/// By how many percent memory may grow between whole cycles.
static size_t growth(const global_State* g) {
    if (g->gckind == KGC_GEN) return (size_t)getgcparam(g->genmajormul);
    return larger((size_t)getgcparam(g->gcpause), 101) - 100;
}

static size_t nursery_bytes(const global_State* g) {
    const size_t wanted = smaller(g->gc.live_total / 100 * g->genminormul,
                                  SURVIVOR_BYTES / larger(g->gc.survival_percent, 1) * 100);
    return smaller(larger(wanted, MIN_NURSERY_BYTES), MAX_NURSERY_BYTES) / 100 *
           smaller(larger(growth(g), 1), 100);
}

static bool is_whole_cycle_due(const global_State* g) {
    const size_t live = g->gc.live_total;
    const size_t room = live / 100 * growth(g) / 4 * 3;  // the cycle itself takes the rest
    return gettotalbytes(g) > live + larger(room, nursery_bytes(g)) ||
           g->gc.allocated_since_whole / MAX_TURNOVER > larger(live, nursery_bytes(g));
}

static size_t step_bytes(const global_State* g) {
    return (size_t)1 << smaller(g->gcstepsize, 40);
}

static void set_debt(global_State* g) {
    const size_t total = gettotalbytes(g);
    const size_t credit =
        g->gc.phase != TC_IDLE ? step_bytes(g) : larger(g->gc.next_total, total) - total;
    luaE_setdebt(g, g->gc.is_stressed ? 0 : -(l_mem)credit);
}

void gc_begin_safepoint(lua_State* lua) {
    global_State* g = G(lua);
    g->gc.running = lua;
    g->gcstopem = 1;
    if (g->gc.phase != TC_RECLAIMING) g->gc.judged_bytes = g->gc.heap_bytes;
    tc_end_no_collection(g->gc.mutator);
}

static void recount(global_State* g) {
    Collector* gc = &g->gc;
    const tc_stats stats = tc_heap_stats(gc->heap);
    if (stats.collections == gc->collections) return;
    gc->collections = stats.collections;
    const size_t freed = gc->judged_bytes - stats.retained_bytes;
    gc->heap_bytes -= freed;
    gc->judged_bytes = stats.retained_bytes;
    g->totalbytes -= (l_mem)freed;
    gc_refund(g, gc->heap_bytes);
}

static void end_safepoint(lua_State* lua, bool is_giving_back) {
    global_State* g = G(lua);
    tc_begin_no_collection(g->gc.mutator);
    g->gcstopem = 0;
    g->gc.running = NULL;
    g->gc.shrinks_stacks = false;
    g->gc.phase = tc_heap_phase(g->gc.heap);
    if (g->gc.phase == TC_IDLE) recount(g);
    if (g->gc.phase == TC_IDLE && is_giving_back) g->gc.phase = TC_RECLAIMING;
    lua_lock(lua);
}

void gc_end_safepoint(lua_State* lua) {
    end_safepoint(lua, false);
}

static void plan_next(global_State* g) {
    g->gc.last_total = gettotalbytes(g);
    g->gc.next_total = g->gc.last_total + nursery_bytes(g);
}

static void after_whole_cycle(lua_State* lua, bool is_emergency) {
    global_State* g = G(lua);
    if (!is_emergency) gc_shrink_strings(lua);
    // What was allocated during the sweep is not known to be live.
    g->gc.live_total = gettotalbytes(g) - (g->gc.heap_bytes - g->gc.judged_bytes);
    g->gc.allocated_since_whole = g->gc.owed_bytes = 0;
    plan_next(g);
}

/// Starts a whole cycle unless one is running, and works on it for the allocation of `bytes`.
static void work_on_whole_cycle(lua_State* lua, size_t bytes) {
    global_State* g = G(lua);
    Collector* gc = &g->gc;
    gc_begin_safepoint(lua);
    gc->shrinks_stacks = true;
    if (gc->phase == TC_IDLE) {
        tc_pop(gc->mutator, gc->kept);
        tc_start_collection(gc->mutator);
    }
    const size_t price =
        (size_t)BYTES_PER_QUANTUM * 100 / larger((size_t)getgcparam(g->gcstepmul), 10);
    bool is_running = true;
    for (; is_running && bytes >= price; bytes -= price) is_running = tc_step(gc->mutator, 0);
    gc->owed_bytes += bytes;
    end_safepoint(lua, is_running);
    if (gc->phase == TC_IDLE) after_whole_cycle(lua, false);
}

static size_t growth_since_last(const global_State* g) {
    return larger(gettotalbytes(g), g->gc.last_total) - g->gc.last_total;
}

static void collect_young(lua_State* lua) {
    global_State* g = G(lua);
    const size_t allocated = growth_since_last(g);
    g->gc.allocated_since_whole += allocated;
    gc_begin_safepoint(lua);
    tc_collect_young(g->gc.mutator);
    tc_pop(g->gc.mutator, g->gc.kept);
    gc_end_safepoint(lua);
    g->gc.survival_percent = growth_since_last(g) / (allocated / 100 + 1);
    plan_next(g);
    if (is_whole_cycle_due(g)) work_on_whole_cycle(lua, 0);
}

static void pay(lua_State* lua, size_t bytes) {
    const size_t owed = G(lua)->gc.owed_bytes + bytes;
    const size_t now = smaller(owed, larger(step_bytes(G(lua)), PROMPTLY_PAID_BYTES) + owed / 16);
    G(lua)->gc.owed_bytes = owed - now;
    work_on_whole_cycle(lua, now);
}

static void end_step(lua_State* lua) {
    if (G(lua)->gc.phase != TC_MARKING) gc_run_finalizers(lua);
    set_debt(G(lua));
}

void luaC_step(lua_State* lua) {
    global_State* g = G(lua);
    if (!gcrunning(g)) return;
    g->gc.new_nodes = NULL;  // a memory error may have left it
    if (g->gc.is_stressed) {
        gc_begin_safepoint(lua);
        tc_poll(g->gc.mutator);
        gc_end_safepoint(lua);
    }
    if (g->gc.phase != TC_IDLE) {
        pay(lua, (size_t)(g->GCdebt > 0 ? g->GCdebt : 0) + step_bytes(g));
    } else if (gettotalbytes(g) > g->gc.next_total) {
        collect_young(lua);
    }
    end_step(lua);
}

int gc_step_on_request(lua_State* lua, int kibibytes) {
    global_State* g = G(lua);
    if (kibibytes < 0) return 0;
    const size_t bytes =
        kibibytes != 0 ? (size_t)kibibytes << 10 : larger(step_bytes(g), BYTES_PER_QUANTUM);
    if (g->gckind != KGC_GEN) {
        const size_t owed = g->gc.owed_bytes;
        g->gc.owed_bytes = 0;
        work_on_whole_cycle(lua, owed + bytes);
    } else if (kibibytes != 0 && g->gc.phase == TC_IDLE &&
               gettotalbytes(g) + bytes < g->gc.next_total) {
        g->gc.next_total -= bytes;
        return set_debt(g), 0;
    } else {
        // A generational step is a collection, from its start to its end.
        if (g->gc.phase != TC_IDLE) work_on_whole_cycle(lua, SIZE_MAX / 2);
        collect_young(lua);
        if (g->gc.phase != TC_IDLE) work_on_whole_cycle(lua, SIZE_MAX / 2);
    }
    const bool has_ended = g->gc.phase == TC_IDLE;
    end_step(lua);
    return has_ended;
}

void luaC_fullgc(lua_State* lua, int is_emergency) {
    global_State* g = G(lua);
    if (!is_emergency) g->gc.new_nodes = NULL;
    gc_begin_safepoint(lua);
    g->gc.shrinks_stacks = !is_emergency;
    g->gc.judged_bytes = g->gc.heap_bytes;
    tc_pop(g->gc.mutator, g->gc.kept);
    tc_collect(g->gc.mutator);
    gc_end_safepoint(lua);
    after_whole_cycle(lua, is_emergency);
    if (!is_emergency) gc_run_finalizers(lua);
    set_debt(g);
}

void luaC_changemode(lua_State* lua, int mode) {
    G(lua)->gckind = (lu_byte)mode;
    if (G(lua)->gc.phase != TC_IDLE) return;
    G(lua)->gc.next_total = G(lua)->gc.last_total + nursery_bytes(G(lua));
    set_debt(G(lua));
}
