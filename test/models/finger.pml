/* Describes FingerTraversal in mark/traversal.hpp, Scanner::grey in mark/scanner.hpp, scan_bitmap
 * and hand_over in mark/mark_state.hpp, and SoloMode in work/solo_mode.hpp. Edges are chosen as they are
 * followed, so every graph with that many is covered. A guest greys roots at any time.
 * Properties: every object that is reached is marked and scanned, and is counted once. */

#ifndef EDGES
#define EDGES 2
#endif
#ifndef ROOTS
#define ROOTS 1 /* besides the first object */
#endif
#ifndef YIELDS
#define YIELDS 1 /* how often a worker reaches its limit */
#endif
#define WORKERS 2
#define OBJECTS 3 /* two to a region, which has one word of the bitmap */
#define REGIONS ((OBJECTS + 1) / 2)
#define REGION(object) ((object) / 2)
#define REST(object) ((3 << (object)) & (3 << 2 * REGION(object))) /* to its region's end */

#define THREADS (WORKERS + 1)
#define CELLS REGIONS
#include "memory.pml"

#ifdef RELAXED_END_SOLO /* broken: the next marker need not see the plain stores */
#define END_SOLO_ORDER RELAXED
#else
#define END_SOLO_ORDER RELEASE
#endif

PROPERTY(reached_is_scanned);
PROPERTY(counted_once);

byte reached = 1, counted = 1, scanned, queued, rescans; /* sets of objects */
byte finger, markers, edges, yields;
bool solo, started;

#define HAS_WORK (queued != 0 || rescans != 0 || finger < REGIONS)

inline lowest(set) {
    object = 0;
    do
    :: set & BIT(object) -> break
    :: else -> object++
    od
}

inline join() {
    markers++;
#ifndef NO_WAIT_FOR_SOLO /* broken: a plain store can wipe out the newcomer's mark */
    !solo
#endif
}

#ifdef GLOBAL_CHECK /* FingerCheck::global */
#define WILL_BE_SWEPT (REGION(object) >= finger)
#else
#define WILL_BE_SWEPT ((unswept & BIT(object)) || REGION(object) >= finger)
#endif

inline mark_racing() {
    d_step {
        DRAINED;
#ifdef ALL_WIN /* broken: trusts the test before the atomic */
        won = true;
#else
        won = !(mem[REGION(object)] & BIT(object));
#endif
        mem[REGION(object)] = mem[REGION(object)] | BIT(object)
    }
}

inline test_mark() {
#ifdef FINGER_FIRST /* broken: the finger is read before the mark is seen, as acq_rel allows */
    ahead = WILL_BE_SWEPT;
#endif
    d_step { reached = reached | BIT(object); word = LOAD(REGION(object)) }
}

inline queue_if_passed() {
    atomic {
        if
        :: won ->
#ifndef FINGER_FIRST
            ahead = WILL_BE_SWEPT;
#endif
            CHECK(counted_once, !(counted & BIT(object)));
            counted = counted | BIT(object);
            stack = stack | (ahead -> 0 : BIT(object))
        :: else
        fi;
        won = false; ahead = false; word = 0; object = 0
    }
}

active [WORKERS] proctype worker() {
    byte me = _pid - 1, stack, unswept, object, word;
    bool alone, won, ahead;
end:
    started && HAS_WORK;
    join();
    do
    :: d_step { stack != 0 -> alone = markers == 1 && !solo; solo = solo || alone } /* a quantum */
        d_step {
            lowest(stack);
            stack = stack & ~BIT(object);
            scanned = scanned | BIT(object);
            object = 0
        }
        do
        :: atomic { edges < EDGES -> edges++; select (object : 0 .. OBJECTS - 1) }
            test_mark();
            if
            :: word & BIT(object)
            :: !(word & BIT(object)) && alone ->
                store(REGION(object), word | BIT(object), RELAXED);
                won = true
            :: else -> mark_racing()
            fi;
            queue_if_passed()
        :: break
        od;
        atomic {
            END_SOLO_ORDER == RELAXED || DRAINED;
            solo = solo && !alone;
            alone = false
        }
    :: d_step { stack == 0 && unswept != 0 -> /* find_marked */
            word = LOAD((unswept & 3 -> 0 : 1)) & unswept;
            if
            :: word == 0 -> unswept = 0
            :: else -> lowest(word); stack = BIT(object); unswept = REST(object) & ~stack
            fi;
            word = 0; object = 0
        }
    :: d_step { stack == 0 && unswept == 0 && rescans != 0 && DRAINED ->
            lowest(rescans); unswept = REST(object); rescans = rescans & ~unswept; object = 0
        }
#ifdef BITMAP_FIRST /* broken: the scan reads the marks before its claim is seen */
    :: d_step { stack == 0 && unswept == 0 && finger < REGIONS ->
            object = finger; word = LOAD(finger)
        }
        d_step {
            unswept = (finger == object -> word : 0); finger = finger + (finger == object);
            word = 0; object = 0
        }
#else
    :: d_step { stack == 0 && unswept == 0 && finger < REGIONS && DRAINED ->
            unswept = REST(2 * finger); finger++
        }
#endif
    :: d_step { stack == 0 && queued != 0 -> lowest(queued);
            stack = BIT(object); queued = queued & ~stack; object = 0
        }
    :: d_step { yields < YIELDS && (stack | unswept) != 0 && DRAINED -> /* hand_over */
            yields++;
            queued = queued | stack;
#ifndef NO_RESCAN /* broken: the rest of the region is dropped */
            rescans = rescans | unswept;
#endif
            stack = 0; unswept = 0
        }
        break
    :: stack == 0 && unswept == 0 && !HAS_WORK -> break
    od;
    atomic { END_SOLO_ORDER == RELAXED || DRAINED -> markers-- }
    goto end
}

active proctype guest() {
    byte me = WORKERS, stack, unswept, object, word, roots;
    bool won, ahead;
    d_step { mem[0] = 1; started = true }
    do
    :: atomic { roots < ROOTS -> roots++; select (object : 1 .. OBJECTS - 1) }
        join();
        test_mark();
        if
        :: word & BIT(object)
        :: else -> mark_racing()
        fi;
        queue_if_passed();
        d_step { queued = queued | stack; stack = 0; markers-- }
    :: roots == ROOTS -> break
    od;
    timeout -> CHECK(reached_is_scanned, scanned == reached && (mem[0] | mem[1]) == reached)
}
