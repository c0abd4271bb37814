/* Describes concurrent copying: FromSpace::evacuate and stay in plan/from_space.hpp,
 * Forwarding::update in plan/forwarding.hpp, and heal, load, store and compare_exchange in
 * heap/barriers.hpp. A root refers to an object that is being evacuated, whose field refers to
 * itself. Any thread may find no room to copy it.
 * Properties: a mutator gets only the one, complete, new copy; no write is lost; compare_exchange
 * never fails because of an old copy; and nothing uses the region once it is recycled. */

#ifndef MUTATORS
#define MUTATORS 2
#endif
#ifndef STEPS
#define STEPS 2 /* by each */
#endif

#define THREADS (MUTATORS + 1)
/* An object's address is that of its field. */
#define ROOT 0
#define ORIGINAL 1
#define COPY(thread) (2 + (thread))
#define HEADER (2 + THREADS) /* 0, or where the object is from now on */
#define CELLS (HEADER + 1)
#define OTHER CELLS /* an object that does not move */
#include "memory.pml"

#ifdef RELAXED_OFFER /* broken: the copy is published before its contents */
#define OFFER_ORDER RELAXED
#else
#define OFFER_ORDER SEQ_CST
#endif

PROPERTY(only_the_new_copy);
PROPERTY(no_write_is_lost);
PROPERTY(swap_fails_rightly);
PROPERTY(recycled_is_unused);

byte armed, asked; /* sets of mutators */
bool retained, recycled, root_written, field_written;

inline settle(destination, order) {
    d_step {
        RMW(HEADER, order);
        mem[HEADER] = (mem[HEADER] == 0 -> destination : mem[HEADER]);
        value = mem[HEADER]
    }
}

/* Leaves the object's new address in `value`. */
inline evacuate() {
    atomic { CHECK(recycled_is_unused, !recycled); value = LOAD(HEADER) }
    if
    :: value != 0
    :: value == 0 ->
        value = LOAD(ORIGINAL);
        store(COPY(me), value, RELAXED);
        settle(COPY(me), OFFER_ORDER)
    :: value == 0 -> /* no room */
        retained = true;
#ifdef STAY_WITHOUT_SWAP /* broken: another thread can still move the object */
        value = ORIGINAL
#else
        settle(ORIGINAL, SEQ_CST)
#endif
    fi
}

inline heal() {
    if
    :: value == ORIGINAL
    :: else ->
#ifdef HEAL_BY_STORE /* broken: does not give way to a write */
        store(cell, value, RELEASE)
#else
        d_step { RMW(cell, RELEASE) -> mem[cell] = (mem[cell] == ORIGINAL -> value : mem[cell]) }
#endif
    fi
}

inline note_write() {
    root_written = root_written || cell == ROOT;
    field_written = field_written || cell != ROOT
}

mtype = { load, write, swap };

active [MUTATORS] proctype mutator() {
    byte me = _pid - 1, steps, held, cell, value;
    mtype step;
    armed != 0;
end:
    do
    :: atomic {
            steps < STEPS -> steps++;
            if
            :: step = load
            :: step = write
            :: held != 0 -> step = swap
            fi;
            if
            :: cell = ROOT
            :: held != 0 -> cell = held
            fi
        }
        if
        :: step == write -> d_step { note_write() } store(cell, OTHER, RELEASE)
#ifdef NO_HEAL_BEFORE_SWAP /* broken: the cell may hold the other copy of what is expected */
        :: step == swap
#endif
        :: else -> /* read_cell */
            value = LOAD(cell);
            if
            :: value == ORIGINAL && (armed & BIT(me)) -> evacuate(); heal()
            :: else
            fi;
            atomic {
                CHECK(only_the_new_copy, value == OTHER || (value != 0 && value == mem[HEADER]));
                held = (value == OTHER -> held : value)
            }
        fi;
        atomic {
            step != swap || RMW(cell, RELEASE);
            if
            :: step == swap && mem[cell] == held -> mem[cell] = OTHER; note_write()
            :: step == swap && mem[cell] != held -> CHECK(swap_fails_rightly, mem[cell] == OTHER)
            :: else
            fi;
            step = 0; cell = 0; value = 0
        }
    :: d_step { (asked & BIT(me)) && DRAINED ->
            armed = armed & ~BIT(me); asked = asked & ~BIT(me)
        }
    od
}

#define IS_CURRENT(c) (mem[c] == OTHER || mem[c] == mem[HEADER])

active proctype collector() {
    byte me = MUTATORS, cell, value;
    d_step { mem[ROOT] = ORIGINAL; mem[ORIGINAL] = ORIGINAL; armed = BIT(MUTATORS) - 1 }
    evacuate();
    DRAINED; /* the gate, between stages */
    do /* update the root, and then the new copy's field */
    ::  if
        :: LOAD(cell) == ORIGINAL -> value = LOAD(HEADER); heal()
        :: else
        fi;
        if
        :: cell == ROOT && LOAD(HEADER) != 0 -> cell = LOAD(HEADER)
        :: else -> break
        fi
    od;
    atomic { DRAINED -> asked = armed; cell = 0; value = 0 }
#ifndef NO_HANDSHAKE /* broken: a mutator may be between loading an old copy and its header */
    asked == 0;
#endif
    recycled = !(retained && mem[HEADER] == ORIGINAL);
    timeout;
    CHECK(recycled_is_unused, IS_CURRENT(ROOT) && IS_CURRENT(mem[HEADER]) &&
          recycled == (mem[HEADER] != ORIGINAL));
    CHECK(no_write_is_lost, (!root_written || mem[ROOT] == OTHER) &&
          (!field_written || mem[mem[HEADER]] == OTHER))
}
