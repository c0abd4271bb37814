/* Describes SweptRefinement in reclaim/paused/swept_refinement.hpp, CardTable::View::set in
 * space/card_table.hpp, and Safepoints in threads/safepoint.hpp. Mutators store, poll and
 * block, while the tables are swapped and swept, and pauses interrupt the rounds.
 * Properties: a pause finds every field that points to a young object on a set card of a listed
 * region, and one that points to a candidate there or in the remembered set; nobody writes the
 * table that is being swept; and no thread is left waiting. */

#ifndef MUTATORS
#define MUTATORS 1
#endif
#ifndef STORES
#define STORES 2 /* by all of them together */
#endif
#ifndef TURNS
#define TURNS 3 /* rounds and pauses, before a last pause */
#endif
#ifndef REGIONS
#define REGIONS 2 /* each with one card, and one field on it */
#endif

#define THREADS (MUTATORS + 1)
#define FIELD(r) (r)
#define CARD(table, r) ((1 + (table)) * REGIONS + (r))
#define LISTED(table, r) ((3 + (table)) * REGIONS + (r))
#define CELLS (5 * REGIONS)
#include "memory.pml"

#define YOUNG 1
#define CANDIDATE 2
#define DIRTY 1
#define AWAITED 2
#define BLOCKED 1
#define ASKED_TO_STOP 2
#define ASKED_TO_ACT 4

#ifdef RELAXED_BLOCK /* broken: the thread is seen to be blocked before its stores are seen */
#define BLOCK_ORDER RELAXED
#else
#define BLOCK_ORDER RELEASE
#endif

PROPERTY(pause_finds_field);
PROPERTY(swept_table_is_private);

byte state[MUTATORS], unanswered, stores, next = REGIONS, remembered;
bool table[MUTATORS], waits_to_run[MUTATORS], current, stopping, locked, sweeping;

inline set(which, r, how) {
    if
    :: LOAD(CARD(which, r)) != 0
    :: else ->
        store(CARD(which, r), how, RELAXED);
        if
        :: LOAD(LISTED(which, r)) != 0
        :: else -> store(LISTED(which, r), 1, RELAXED)
        fi
    fi
}

/* A mutator's critical section is one step, which waits for the mutex and ends with a release. */
#define MAY_LOCK (!locked && DRAINED)

active [MUTATORS] proctype mutator() {
    byte me = _pid - 1, r, value;
end:
    do
    :: atomic {
            stores < STORES -> stores++;
            select (r : 0 .. REGIONS - 1);
            select (value : YOUNG .. CANDIDATE)
        }
        store(FIELD(r), value, RELEASE);
        set(table[me], r, DIRTY);
        atomic {
            CHECK(swept_table_is_private, !sweeping || table[me] == current);
            r = 0; value = 0
        }
#ifdef BLOCK_BY_STORE /* broken: a request that comes between the test and the store is lost */
    :: state[me] == 0 && DRAINED -> state[me] = BLOCKED;
#else
    :: d_step { state[me] == 0 && (BLOCK_ORDER == RELAXED || DRAINED) -> state[me] = BLOCKED }
#endif
        goto unblock
    :: state[me] != 0 -> /* become_blocked, from poll or block */
        if
        :: MAY_LOCK && state[me] == ASKED_TO_ACT -> table[me] = current
        :: MAY_LOCK && state[me] == ASKED_TO_STOP
        fi;
        atomic {
            MAY_LOCK -> unanswered--;
            state[me] = (state[me] & ASKED_TO_STOP) | BLOCKED;
            if
            :: goto become_running
            :: skip
            fi
        }
unblock:
        if
        :: break /* it sleeps for good, so a thread that waits for it shows as a deadlock */
        :: d_step { state[me] == BLOCKED -> state[me] = 0 }
        :: state[me] != BLOCKED ->
            atomic {
                MAY_LOCK;
become_running:
                if
                :: stopping -> waits_to_run[me] = true
                :: else -> state[me] = 0
                fi
            }
            !waits_to_run[me]
        fi
    od
}

inline ask(request) {
    was_blocked = state[m] & BLOCKED;
    state[m] = state[m] | request;
    unanswered = unanswered + !was_blocked
}

active proctype collector() {
    byte me = MUTATORS, turns, m, r, card;
    bool was_blocked;
    do
    :: d_step { turns < TURNS && next == REGIONS && DRAINED -> /* begin_round */
            turns++; sweeping = false; current = !current
        }
        locked = true;
        for (m : 0 .. MUTATORS - 1) {
            d_step { ask(ASKED_TO_ACT) }
            if
            :: was_blocked -> d_step { table[m] = current; state[m] = BLOCKED; was_blocked = false }
            :: else
            fi
        }
        atomic { locked = false; m = 0 }
#ifndef NO_WAIT /* broken: the sweep begins before every mutator has answered */
        unanswered == 0;
#endif
        d_step { next = 0; sweeping = true }

    :: d_step { next < REGIONS -> r = next; next++ } /* refine_some */
        if
        :: LOAD(LISTED(!current, r)) ->
            card = LOAD(CARD(!current, r));
            d_step {
                if
                :: card == DIRTY && LOAD(FIELD(r)) != YOUNG ->
                    remembered = remembered | ((LOAD(FIELD(r)) == CANDIDATE) << r);
                    card = 0
#ifdef DROP_AWAITED /* broken: a card that the last round kept is not kept again */
                :: card == AWAITED -> card = 0
#endif
                :: else
                fi
            }
            if
            :: card != 0 -> set(current, r, AWAITED)
            :: else
            fi;
            d_step { mem[CARD(!current, r)] = 0; mem[LISTED(!current, r)] = 0; card = 0; r = 0 }
        :: else -> r = 0
        fi

    :: d_step { turns <= TURNS && DRAINED && unanswered == 0 -> /* a pause, between two regions */
            turns++; locked = true; stopping = true
        }
        for (m : 0 .. MUTATORS - 1) { d_step { ask(ASKED_TO_STOP); was_blocked = false } }
        atomic { locked = false; m = 0 }
        unanswered == 0;
        atomic {
#ifndef NO_BACKLOG /* broken: what the round has not swept is forgotten */
            for (r : next .. REGIONS - 1) { /* take_backlog */
                if
                :: mem[LISTED(!current, r)] && mem[CARD(!current, r)] ->
                    mem[LISTED(current, r)] = mem[LISTED(current, r)] || !mem[CARD(current, r)];
                    card = mem[CARD(current, r)];
                    mem[CARD(current, r)] = (card -> card : DIRTY);
                    mem[CARD(!current, r)] = 0;
                    mem[LISTED(!current, r)] = 0
                :: else
                fi
            }
#endif
            next = REGIONS;
            for (r : 0 .. REGIONS - 1) { /* the scan; young objects stay young */
                card = mem[LISTED(current, r)] && mem[CARD(current, r)];
                CHECK(pause_finds_field, card || mem[FIELD(r)] == 0 ||
                      (mem[FIELD(r)] == CANDIDATE && (remembered & BIT(r))));
                remembered = remembered | ((mem[FIELD(r)] == CANDIDATE) << r);
                mem[CARD(!current, r)] = (mem[FIELD(r)] == YOUNG -> AWAITED : 0);
                mem[LISTED(!current, r)] = mem[FIELD(r)] == YOUNG;
                mem[CARD(current, r)] = 0;
                mem[LISTED(current, r)] = 0
            }
            current = !current;
            for (m : 0 .. MUTATORS - 1) { /* swap_cards, and resume */
                table[m] = current;
                state[m] = (waits_to_run[m] -> 0 : BLOCKED);
                waits_to_run[m] = false
            }
            stopping = false; sweeping = false; m = 0; r = 0; card = 0
        }
    :: turns > TURNS -> break
    od
}
