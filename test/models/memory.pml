/* Store buffering, for all the models. Define THREADS (at most 4) and CELLS first.
 *
 * A store waits in its thread's buffer, where only that thread sees it. A relaxed store may
 * overtake earlier ones to other cells; a release may not. Loads are never reordered, and a store
 * reaches all other threads at once. A swap that releases empties the buffer, so it cannot be told
 * from a sequentially consistent one. Each process has its thread's number in `me`. */

#ifndef BUFFERED
#define BUFFERED 2 /* stores that a thread can have waiting: at most 3 */
#endif

#define RELAXED 0
#define RELEASE 1 /* also stands for acq_rel */
#define SEQ_CST 2

/* A property is a name that is always false, so that Spin prints it with a failed assertion. */
#define PROPERTY(name) hidden byte name
#define CHECK(name, holds) assert(name || (holds))
#define BIT(n) (1 << (n))

typedef Buffer { byte n; byte cell[3]; byte value[3]; byte released };
Buffer buffer[THREADS];
byte mem[CELLS];

#define WAITS(t, i, c) (buffer[t].n > i && buffer[t].cell[i] == (c))
#define OWN(i, c, otherwise) (WAITS(me, i, c) -> buffer[me].value[i] : otherwise)
#define LOAD(c) OWN(2, c, OWN(1, c, OWN(0, c, mem[c])))
#define DRAINED (buffer[me].n == 0)

/* The guard of a d_step that reads and writes mem[c] as one atomic operation. */
#define RMW(c, order) (DRAINED || (order == RELAXED && \
    !WAITS(me, 0, c) && !WAITS(me, 1, c) && !WAITS(me, 2, c)))

inline store(c, v, order) {
    d_step {
        (order == SEQ_CST -> DRAINED : buffer[me].n < BUFFERED);
        if
        :: order == SEQ_CST -> mem[c] = v
        :: else ->
            buffer[me].cell[buffer[me].n] = c;
            buffer[me].value[buffer[me].n] = v;
            buffer[me].released = buffer[me].released | (order << buffer[me].n);
            buffer[me].n++
        fi
    }
}

inline commit(t, i) {
    mem[buffer[t].cell[i]] = buffer[t].value[i];
    buffer[t].n--;
    buffer[t].released = (buffer[t].released & (BIT(i) - 1)) | (buffer[t].released >> (i + 1) << i);
    buffer[t].cell[0] = buffer[t].cell[(i == 0)];
    buffer[t].value[0] = buffer[t].value[(i == 0)];
    buffer[t].cell[1] = buffer[t].cell[1 + (i <= 1)];
    buffer[t].value[1] = buffer[t].value[1 + (i <= 1)];
    buffer[t].cell[2] = 0;
    buffer[t].value[2] = 0
}

#define OVERTAKES(t, i) (buffer[t].n > i && !(buffer[t].released & BIT(i)) && \
    buffer[t].cell[0] != buffer[t].cell[i] && buffer[t].cell[i - 1] != buffer[t].cell[i])
#define COMMITS(t) \
    :: d_step { buffer[t].n > 0 -> commit(t, 0) } \
    :: d_step { OVERTAKES(t, 1) -> commit(t, 1) } \
    :: d_step { OVERTAKES(t, 2) -> commit(t, 2) }

active proctype memory() {
end:
    do
    COMMITS(0)
    COMMITS(1)
#if THREADS > 2
    COMMITS(2)
#endif
#if THREADS > 3
    COMMITS(3)
#endif
    od
}
