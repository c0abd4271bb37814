/* Describes young cycles: plan/young_cycles.hpp, alloc/ages.hpp, and StickyMarksBarrier in
 * plan/card_barriers.hpp. A mutator allocates, loads and stores, while young cycles mark beside it.
 * Each object has one field on a card of its own, and object 1 is old and always reachable.
 * Properties: nothing that the mutator can reach is freed; and what it dropped in the epoch that
 * made it is not kept. */

#ifndef OBJECTS
#define OBJECTS 3
#endif
#ifndef STORES
#define STORES 3
#endif
#ifndef CYCLES
#define CYCLES 2
#endif

#define THREADS 2
#define FIELD(o) ((o) - 1)
#define CARD(table, o) ((1 + (table)) * OBJECTS + (o) - 1)
#define CELLS (3 * OBJECTS)
#include "memory.pml"

#define FREE 0
#define NEW 1    /* of this epoch */
#define JUDGED 2 /* of the last, in the running cycle */
#define OLD 3

PROPERTY(reachable_is_kept);
PROPERTY(garbage_is_freed);

byte age[OBJECTS + 1], held[2], stores, logged, marked, grey, ever_stored;
bool current, logging, at_safepoint = true;

#define MAY_PAUSE (at_safepoint && buffer[0].n == 0)
#define MARK(o) \
    grey = grey | ((age[o] == JUDGED && !(marked & BIT(o))) << (o)); \
    marked = marked | ((age[o] == JUDGED) << (o))

active proctype mutator() {
    byte me = 0, r, o, value;
    age[1] = OLD;
end:
    do
    :: atomic { /* allocate */
            age[2] == FREE || age[OBJECTS] == FREE ->
            o = (age[2] == FREE -> 2 : OBJECTS);
            select (r : 0 .. 1);
            age[o] = NEW; held[r] = o; o = 0; r = 0
        }
    :: atomic { /* load, through a root or the old object */
            select (r : 0 .. 1);
            if
            :: o = 1
            :: held[1 - r] != 0 -> o = held[1 - r]
            fi;
            held[r] = LOAD(FIELD(o));
            CHECK(reachable_is_kept, held[r] == 0 || age[held[r]] != FREE);
            o = 0; r = 0
        }
    :: atomic {
            stores < STORES -> stores++; at_safepoint = false;
            if
            :: o = 1
            :: held[0] != 0 -> o = held[0]
            fi;
            value = held[1];
            ever_stored = ever_stored | BIT(value);
#ifdef NO_LOG_FOR_OLD /* broken: an exempt object's fields are overwritten without a log entry */
            logged = logged | ((logging && age[o] != OLD) << LOAD(FIELD(o)))
#else
            logged = logged | (logging << LOAD(FIELD(o)))
#endif
        }
        store(FIELD(o), value, RELEASE);
        if
#ifdef ONLY_OLD_HOLDERS /* broken: a holder that is about to become old gets no card */
        :: age[value] == NEW && age[o] == OLD -> store(CARD(current, o), 1, RELAXED)
#else
        :: age[value] == NEW && value != o -> store(CARD(current, o), 1, RELAXED)
#endif
        :: else
        fi;
        d_step { at_safepoint = true; o = 0; value = 0 }
    od
}

active proctype collector() {
    byte me = 1, cycles, o, unheld;
    bool last;
    do
    :: d_step { cycles < CYCLES && age[1] == OLD && MAY_PAUSE -> /* begin_epoch, and the roots */
            cycles++; logging = true; last = current;
#ifndef ONE_TABLE /* broken: mutators go on with the table that the cycle will clean */
            current = !current;
#endif
            for (o : 2 .. OBJECTS) {
                if
                :: age[o] == NEW ->
                    unheld = unheld | ((held[0] != o && held[1] != o) << o);
#ifdef ALL_EXEMPT /* broken: young objects are taken for old ones */
                    age[o] = OLD
#else
                    age[o] = JUDGED
#endif
                :: else
                fi
            }
            unheld = unheld & ~ever_stored;
            MARK(held[0]); MARK(held[1])
        }
        for (o : 1 .. OBJECTS) { /* trace_cards */
            d_step {
                if
                :: age[o] == OLD && mem[CARD(last, o)] -> MARK(mem[FIELD(o)])
                :: else
                fi
            }
        }
        do
        :: atomic {
                grey != 0 -> o = (grey & BIT(2) -> 2 : OBJECTS);
                grey = grey & ~BIT(o); MARK(mem[FIELD(o)]); o = 0
            }
        :: d_step { logged != 0 -> for (o : 2 .. OBJECTS) { MARK((logged & BIT(o) -> o : 0)) } logged = 0 }
        :: atomic { grey == 0 && logged == 0 && MAY_PAUSE -> logging = false; break }
        od;
        skip;
        for (o : 2 .. OBJECTS) { /* the sweep */
            d_step {
                if
                :: age[o] == JUDGED && (marked & BIT(o)) -> age[o] = OLD
                :: age[o] == JUDGED && !(marked & BIT(o)) ->
                    CHECK(reachable_is_kept, held[0] != o && held[1] != o && mem[FIELD(1)] != o);
                    age[o] = FREE; mem[FIELD(o)] = 0
                :: else
                fi;
                CHECK(garbage_is_freed, !(unheld & BIT(o)) || age[o] == FREE)
            }
        }
        skip;
        d_step { /* end_cycle */
            for (o : 1 .. OBJECTS) { mem[CARD(last, o)] = 0 }
            marked = 0; unheld = 0; o = 0; last = 0
        }
    :: cycles == CYCLES -> break
    od
}
