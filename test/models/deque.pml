/* Describes Deque in work/deque.hpp: one owner pushes and pops in any order while thieves steal.
 * Property: every task that was pushed is taken exactly once, although cells are reused. */

#ifndef TASKS
#define TASKS 4
#endif
#ifndef STEALS
#define STEALS 2 /* attempts by each thief */
#endif
#define THIEVES 2
#define CAPACITY 2

#define THREADS (1 + THIEVES)
#define TOP 0
#define BOTTOM 1
#define CELL(position) (2 + (position) % CAPACITY)
#define CELLS (2 + CAPACITY)
#include "memory.pml"

#ifdef RELAXED_PUSH /* broken: a thief can see the new bottom before the task */
#define PUSH_ORDER RELAXED
#else
#define PUSH_ORDER RELEASE
#endif
#ifdef NO_POP_FENCE /* broken: the owner reads the top while its new bottom is still unseen */
#define POP_ORDER RELEASE
#else
#define POP_ORDER SEQ_CST
#endif

PROPERTY(taken_once);
PROPERTY(none_lost);

byte untaken; /* a bit for each task, from 1 on */

inline take() {
    CHECK(taken_once, untaken & BIT(task));
    untaken = untaken & ~BIT(task);
    task = 0
}

active proctype owner() {
    byte me = 0, pushed, task;
    short bottom, top;
    bool won;
    do
    :: d_step { pushed < TASKS -> bottom = LOAD(BOTTOM) } /* push */
        if
        :: bottom - LOAD(TOP) >= CAPACITY
        :: else ->
            d_step { pushed++; untaken = untaken | BIT(pushed) }
            store(CELL(bottom), pushed, RELAXED);
            store(BOTTOM, bottom + 1, PUSH_ORDER)
        fi;
        bottom = 0
    :: bottom = LOAD(BOTTOM) - 1; /* pop */
        if
        :: bottom < LOAD(TOP) ->
            if
            :: pushed == TASKS -> break
            :: else
            fi
        :: else ->
            store(BOTTOM, bottom, POP_ORDER);
            top = LOAD(TOP);
            if
            :: top < bottom -> won = true
            :: else ->
                if
                :: top == bottom ->
                    d_step { RMW(TOP, SEQ_CST) -> won = mem[TOP] == top; mem[TOP] = mem[TOP] + won }
                :: else
                fi;
#ifndef NO_RESTORE /* broken: the bottom stays below the top */
                store(BOTTOM, bottom + 1, RELEASE)
#endif
            fi;
            if
            :: won -> atomic { task = LOAD(CELL(bottom)); take() }
            :: else
            fi
        fi;
        d_step { bottom = 0; top = 0; won = false }
    od;
    timeout -> CHECK(none_lost, untaken == 0)
}

active [THIEVES] proctype thief() {
    byte me = _pid - 1, attempts, top, task;
end:
    do
    :: d_step { attempts < STEALS -> attempts++; top = LOAD(TOP) }
        if
        :: top >= LOAD(BOTTOM)
        :: else ->
            task = LOAD(CELL(top));
            atomic {
                RMW(TOP, SEQ_CST);
                if
                :: mem[TOP] == top -> mem[TOP]++; take()
                :: else
                fi
            }
        fi;
        d_step { top = 0; task = 0 }
    od
}
