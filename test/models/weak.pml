/* Describes weak loads (heap/weak_access.hpp) against the end of a marking: try_to_close_marking,
 * stop_hiding_referents and publish in cycle/cycle.hpp, clear_slots in refs/ref_processor.hpp and
 * update_or_clear in refs/referent.hpp. Only the weak cell and a finalizer can reach the referent.
 * Properties: what a load gave during the marking is marked; no load gives an object that the
 * marking found dead, revived or not; and clearing never undoes a store.
 *
 * With FOLDED the cell is a weak root under FoldedUpdating: it still holds an old copy, which the
 * load barrier heals. */

#ifndef MUTATORS
#define MUTATORS 2
#endif
#ifndef STEPS
#define STEPS 2 /* loads and stores by each */
#endif

#define THREADS (MUTATORS + 1)
#define SLOT 0
#define MARK 1 /* the referent's */
#define CELLS 2
#include "memory.pml"

#define REFERENT 1
#define OLD_COPY 2 /* of the referent */
#define LIVE 3

PROPERTY(loaded_is_marked);
PROPERTY(dead_is_never_given);
PROPERTY(store_survives);

/* Sets of mutators. */
#define ALL (BIT(MUTATORS) - 1)
byte logging, hiding, logged, asked, stopped;
bool hide_dead_referents, stopping, started;
bool given, dead, stored; /* for the checks */

inline stop() { stopping = true; stopped == ALL }
inline resume() { d_step { DRAINED -> stopping = false; stopped = 0 } }

active [MUTATORS] proctype mutator() {
    byte me = _pid - 1, steps, value;
    started;
end:
    do
    :: d_step { steps < STEPS -> steps++; value = LOAD(SLOT) }
#ifdef FOLDED
        if
        :: value == OLD_COPY ->
            d_step {
                RMW(SLOT, RELEASE) -> value = REFERENT;
                mem[SLOT] = (mem[SLOT] == OLD_COPY -> REFERENT : mem[SLOT])
            }
        :: else
        fi;
#endif
#ifndef NO_LOG /* broken: a weak load is not a root of the marking */
        logged = logged | (value == REFERENT -> logging & BIT(me) : 0);
#endif
        atomic {
            if
            :: value == REFERENT && (hiding & BIT(me)) && !LOAD(MARK)
            :: else ->
                CHECK(dead_is_never_given, value != REFERENT || !dead);
                given = given || value == REFERENT
            fi;
            value = 0
        }
    :: d_step { steps < STEPS -> steps++; stored = true } store(SLOT, LIVE, RELEASE)
    :: d_step { (asked & BIT(me)) && DRAINED -> /* World::synchronize */
            hiding = (hiding & ~BIT(me)) | (hide_dead_referents << me);
            asked = asked & ~BIT(me)
        }
    :: d_step { stopping && DRAINED -> stopped = stopped | BIT(me) }
        !(stopped & BIT(me))
    od
}

active proctype collector() {
    byte me = MUTATORS, seen;
    bool discovered, swapped;
#ifdef FOLDED
    d_step { mem[SLOT] = OLD_COPY; discovered = true; logging = ALL; started = true }
#else
    d_step { mem[SLOT] = REFERENT; logging = ALL; started = true }
    seen = LOAD(SLOT);
    d_step { discovered = seen == REFERENT; seen = 0 }
#endif

    stop(); /* the closing pause */
    store(MARK, logged != 0, RELAXED);
    atomic {
        dead = !LOAD(MARK);
        CHECK(loaded_is_marked, !given || !dead);
        logging = 0;
#ifndef NO_HIDING /* broken: loads do not test the mark */
        hide_dead_referents = true;
        hiding = ALL
#endif
    }
    resume();

    do /* update_or_clear */
    :: !discovered -> break
    :: else ->
        seen = LOAD(SLOT);
        if
        :: seen == LIVE || (seen == REFERENT && LOAD(MARK)) -> break
        :: else
        fi;
        d_step {
            RMW(SLOT, RELEASE);
#ifdef CLEAR_BY_STORE /* broken: does not give way to a mutator */
            swapped = true;
#else
            swapped = mem[SLOT] == seen;
#endif
            mem[SLOT] = (swapped -> (mem[MARK] -> REFERENT : 0) : mem[SLOT])
        }
#ifdef NO_RETRY /* broken: takes a healed cell for one that was stored into */
        discovered = false
#else
        discovered = !swapped
#endif
    od;

    if
    :: dead -> /* a finalizer revives it */
        d_step { DRAINED -> hide_dead_referents = false; asked = ALL }
#ifndef NO_HANDSHAKE /* broken: a load that has read the slot takes the new mark for life */
        asked == 0;
#endif
        store(MARK, 1, RELAXED)
    :: skip
    fi;

    stop(); /* publish */
    atomic {
        hide_dead_referents = false;
        hiding = 0;
        CHECK(store_survives, !stored || mem[SLOT] == LIVE)
    }
    resume()
}
