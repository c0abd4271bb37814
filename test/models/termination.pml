/* Describes the end of marking: Terminator in work/terminator.hpp, Marker::drain in
 * mark/marker.hpp, Gate in cycle/gate.hpp, and go_on and try_to_close_marking in cycle/cycle.hpp.
 * A mutator cuts the links of a list meanwhile, and hands over its log or marks as the guest.
 * Properties: `finished` means that no task is left; the driver is alone; a marking closes only
 * when the whole snapshot is scanned; and nobody is left waiting. */

#ifndef OBJECTS
#define OBJECTS 3 /* a list, whose head the start pause has queued */
#endif
#ifndef STORES
#define STORES 2
#endif
#define WORKERS 2
#define MAX_FLUSHES 1

#define THREADS (WORKERS + 1)
#define GUEST WORKERS
#define QUEUED(object) (object) /* stands for all the deques */
#define CELLS OBJECTS
#include "memory.pml"

#ifdef RELAXED_LEAVE /* broken: a worker is seen to leave before the tasks that it shared */
#define LEAVE_ORDER RELAXED
#else
#define LEAVE_ORDER RELEASE
#endif

PROPERTY(finished_means_idle);
PROPERTY(driver_is_alone);
PROPERTY(snapshot_is_scanned);

/* Sets of objects. */
byte marked = 1, scanned, cut, logged, handed_over, stack[THREADS];
byte waiting, pushed; /* SATB buffers: as counted, and as pushed */

/* The count of entries is only compared, so a bit for each worker says whether it has changed. */
byte busy, unchanged;

mtype = { open, draining, driven, resting, none, to_flush, to_stop, stopped };
mtype gate = resting, request = none;
byte inside, flushes;

inline enter() { atomic { DRAINED -> busy++; unchanged = 0 } }
inline leave() { atomic { LEAVE_ORDER == RELAXED || DRAINED -> busy-- } }
inline grey(objects) { stack[me] = stack[me] | (objects & ~marked); marked = marked | objects }

inline pop() {
    i = 0;
    do
    :: stack[me] & BIT(i) -> break
    :: else -> i++
    od;
    stack[me] = stack[me] & ~BIT(i)
}

inline hand_over() {
    do
    :: d_step { stack[me] != 0 -> pop() } store(QUEUED(i), 1, RELEASE); i = 0
    :: stack[me] == 0 -> break
    od
}

/* One load at a time. */
inline look_for_work() {
    found = waiting != 0;
    do
    :: d_step { !found && i < OBJECTS -> found = LOAD(QUEUED(i)); i++ }
    :: d_step { found || i == OBJECTS -> i = 0 } break
    od
}

inline flush() {
    logged = logged & ~marked;
    if
    :: logged == 0
    :: logged != 0 ->
        waiting++;
        d_step { DRAINED -> pushed++; handed_over = handed_over | logged; logged = 0 }
    :: logged != 0 -> /* no buffer is free */
        enter();
        d_step { grey(logged); logged = 0 }
        hand_over();
        leave()
    fi
}

active [WORKERS] proctype worker() {
    byte me = _pid - 1, i;
    bool found, finished, closing, was_idle;
end_gate:
    atomic { gate == open && DRAINED -> inside++ }
drain:
    enter();
work:
    do
    :: d_step { pushed != 0 && DRAINED -> pushed--; i = handed_over; handed_over = 0 }
        waiting--;
        d_step { grey(i); i = 0 }
    :: d_step {
            stack[me] != 0 -> pop();
            scanned = scanned | BIT(i);
            i = (i + 1 < OBJECTS && !(cut & BIT(i)) -> BIT(i + 1) : 0)
        }
        d_step { DRAINED -> grey(i); i = 0 }
    :: stack[me] != 0 -> /* share, and perhaps reach the limit */
        hand_over();
        if
        :: skip
        :: leave(); goto left
        fi
    :: atomic { /* pop or steal, which can fail */
            stack[me] == 0 && DRAINED;
            select (i : 0 .. OBJECTS - 1);
            stack[me] = mem[QUEUED(i)] << i;
            mem[QUEUED(i)] = 0;
            i = 0
        }
    :: stack[me] == 0 -> leave(); goto left /* work was in sight and out of reach */
    :: stack[me] == 0 -> break
    od;

    leave(); /* Terminator::offer */
    do
    :: d_step { was_idle = busy == 0; unchanged = unchanged | (was_idle << me) }
        look_for_work();
        if
        :: d_step { found -> found = false; was_idle = false } enter(); goto work
        :: atomic {
                !found && DRAINED;
#ifdef NO_RECHECK /* broken: another worker may have come and taken the work */
                finished = was_idle;
#else
                finished = was_idle && (unchanged & BIT(me));
#endif
                was_idle = false;
                unchanged = unchanged & ~BIT(me);
                CHECK(finished_means_idle, !finished || marked == scanned)
            }
        fi;
        if
        :: !finished
        :: break /* finished, or gave up */
        fi
    od;

left:
    if
    :: closing -> goto decide
    :: else
    fi;
    atomic { /* Gate::leave */
        DRAINED -> inside--;
        if
#ifdef FIRST_DRIVES /* broken: the driver does not wait for the others to leave */
        :: finished -> gate = driven; finished = false
#elif defined(FINISHER_DRIVES) /* broken: the last to leave drives only if it saw the end itself */
        :: finished && inside == 0 -> gate = driven; finished = false
        :: finished && inside != 0 -> gate = draining; finished = false; goto end_gate
#else
        :: (finished || gate != open) && inside == 0 -> gate = driven; finished = false
        :: (finished || gate != open) && inside != 0 ->
            gate = draining; finished = false; goto end_gate
#endif
        :: else -> goto end_gate
        fi;
        CHECK(driver_is_alone, inside == 0)
    }

    look_for_work(); /* go_on */
    if
    :: found -> goto reopen
    :: !found && flushes < MAX_FLUSHES ->
        d_step { flushes++; request = to_flush }
        request == none;
        look_for_work();
        if
        :: found -> goto reopen
        :: else
        fi
    :: else
    fi;
    request = to_stop;
    request == stopped;
#ifndef NO_CLOSING_FLUSH /* broken: what was logged since the handshake is missed */
    flush();
#endif
    closing = true;
    goto drain;
decide:
#ifndef NO_LAST_LOOK /* broken: the drain may have run out of time */
    look_for_work();
#endif
    if
    :: found -> d_step { DRAINED -> flushes = 0; request = none }
    :: else ->
        CHECK(snapshot_is_scanned, scanned == BIT(OBJECTS) - 1);
        gate = resting;
        goto end_gate
    fi;
reopen:
    atomic { DRAINED -> found = false; finished = false; closing = false; gate = open }
    goto end_gate
}

/* It may end only in the closing pause, so a marking that stalls is a deadlock. */
active proctype mutator() {
    byte me = GUEST, i, stores;
    d_step { mem[QUEUED(0)] = 1; gate = open }
    do
    :: atomic { stores < STORES -> stores++; select (i : 0 .. OBJECTS - 2) }
        d_step { logged = logged | (cut & BIT(i) -> 0 : BIT(i + 1)); cut = cut | BIT(i); i = 0 }
    :: logged != 0 || request == to_flush -> /* its buffer is full, or it is asked */
        flush();
        atomic { DRAINED -> request = (request == to_flush -> none : request) }
    :: d_step { request == to_stop && DRAINED -> request = stopped }
end_stopped:
        request != stopped
    od
}
