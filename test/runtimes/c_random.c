// A random program in C. Each operation takes the inline paths or those of the description.
//
// A node is a pair. Its first slot has a leaf with the same id, and its second any other node.
#include <setjmp.h>

#include "c_objects.h"
#include "described_paths.h"

enum { HELD = 8 };

// NOLINTNEXTLINE(readability-identifier-naming): this is C
struct program {
    tc_mutator* m;
    const struct board* board;
    uint64_t random;
    struct thread jit;
    tc_value* held;  // that many roots, of nodes
    const tc_value* stack;
    const tc_value* holder;
    uintptr_t top_id, weak_id;
};

static size_t below(struct program* p, size_t bound) {
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(p->random >> 33) % bound;
}

static tc_value get(struct program* p, tc_slot* slot) {
    return below(p, 2) ? tc_load(p->m, slot) : load(&p->jit, p->m, slot);
}
static void set(struct program* p, tc_slot* slot, tc_value value) {
    below(p, 2) ? tc_store(p->m, slot, value) : store(&p->jit, p->m, slot, value);
}
static void set_first(struct program* p, tc_slot* slot, tc_value value) {
    below(p, 2) ? tc_init(p->m, slot, value) : init(&p->jit, p->m, slot, value);
}

static tc_value make_leaf(struct program* p, uintptr_t id) {
    struct pair* made = below(p, 2) ? tc_allocate(p->m, PAIR, sizeof *made)
                                    : allocate(&p->jit, p->m, PAIR, sizeof *made);
    made->id = id;
    return value_of(made);
}

/// It leads to one of those that are held.
static tc_value make_node(struct program* p) {
    tc_value* leaf = tc_push(p->m, make_leaf(p, 1 + below(p, INT32_MAX)));
    const tc_value node = make_leaf(p, pair(*leaf)->id);
    set_first(p, &pair(node)->slots[0], *leaf);
    if (p->held) set_first(p, &pair(node)->slots[1], p->held[below(p, HELD)]);
    tc_pop(p->m, leaf);
    return node;
}

static int is_whole(struct program* p, tc_value node) {
    const tc_value leaf = get(p, &pair(node)->slots[0]);
    return leaf != 0 && pair(leaf)->id == pair(node)->id;
}

static tc_value pick(struct program* p) {
    tc_value node = below(p, 2) ? p->held[below(p, HELD)]
                                : tc_handle_get(p->m, p->board->posts[below(p, POSTS)]);
    for (size_t depth = below(p, 6); depth != 0; --depth) {
        const tc_value next = get(p, &pair(node)->slots[1]);
        if (next) node = next;
    }
    return node;
}

static const char* hang_a_node(struct program* p) {
    const tc_value node = make_node(p);
    tc_slot* link = &pair(pick(p))->slots[1];
    if (below(p, 4) != 0) set(p, &pair(node)->slots[1], get(p, link));
    set(p, link, node);
    return NULL;
}

/// It moves to a root, or to a node that a marking may have passed.
static const char* take_a_node(struct program* p) {
    tc_slot* link = &pair(pick(p))->slots[1];
    tc_value node = get(p, link);
    if (below(p, 2)) {
        node = tc_exchange(p->m, link, 0);
    } else if (below(p, 2)) {
        tc_compare_exchange(p->m, link, &node, pick(p));
    } else {
        set(p, link, 0);
    }
    EXPECT(!node || is_whole(p, node));
    if (node && below(p, 4) == 0) p->held[below(p, HELD)] = node;
    set(p, &pair(pick(p))->slots[1], node);
    return NULL;
}

static const char* renew_a_leaf(struct program* p) {
    tc_value* node = tc_push(p->m, pick(p));
    EXPECT(is_whole(p, *node));
    const tc_value leaf = make_leaf(p, pair(*node)->id);
    set(p, &pair(*node)->slots[0], leaf);
    tc_pop(p->m, node);
    return NULL;
}

static const char* use_the_owner(struct program* p) {
    const tc_value node = below(p, 2) ? make_node(p) : pick(p);
    struct stack* owner = object_of(*p->stack);
    below(p, 2) ? tc_open(p->m, owner) : open_owner(&p->jit, p->m, owner);
    EXPECT(!owner->top || (owner->top->id == p->top_id && is_whole(p, value_of(owner->top))));
    owner->top = pair(node);
    p->top_id = pair(node)->id;
    return NULL;
}

static const char* use_the_weak_slot(struct program* p) {
    tc_weak_slot* slot = &((struct holder*)object_of(*p->holder))->weak;
    const tc_value old = tc_load_weak(p->m, slot);
    EXPECT(!old || (pair(old)->id == p->weak_id && is_whole(p, old)));
    if (old && below(p, 2)) p->held[below(p, HELD)] = old;
    const tc_value node = pick(p);
    tc_store_weak(p->m, slot, node);
    p->weak_id = pair(node)->id;
    return NULL;
}

static const char* jump_out_of_scopes(struct program* p) {
    jmp_buf jump;
    const tc_mark mark = tc_take_mark(p->m);
    if (setjmp(jump) == 0) {
        tc_push(p->m, make_node(p));
        EXPECT(tc_enter(p->m, object_of(*p->stack)) == TC_OK);
        below(p, 2) ? tc_begin_no_collection(p->m) : tc_block(p->m);
        longjmp(jump, 1);
    }
    tc_restore(p->m, mark);
    EXPECT(p->m->roots == mark.roots);
    return NULL;
}

static const char* make_garbage(struct program* p) {
    for (size_t count = below(p, 200); count != 0; --count) make_leaf(p, 0);
    return NULL;
}

static const char* help_collect(struct program* p) {
    if (below(p, 12) == 0) tc_start_collection(p->m);
    if (below(p, 16) == 0) tc_collect_young(p->m);
    if (below(p, 2) == 0) tc_step(p->m, (int64_t)below(p, 200000));
    return NULL;
}

const char* run_random_program(tc_mutator* m, const struct board* board, uint64_t seed,
                               size_t operations) {
    const char* (*const choices[])(struct program*) = {
        hang_a_node,   hang_a_node,       take_a_node,        take_a_node,  renew_a_leaf,
        use_the_owner, use_the_weak_slot, jump_out_of_scopes, make_garbage, help_collect};
    struct program p = {.m = m, .board = board, .random = seed, .jit.d = tc_describe()};
    p.stack = tc_push(m, value_of(tc_allocate(m, STACK, sizeof(struct stack))));
    p.holder = tc_push(m, value_of(tc_allocate(m, HOLDER, sizeof(struct holder))));
    tc_value* held = m->roots;
    for (int i = 0; i < HELD; ++i) tc_push(m, make_node(&p));
    p.held = held;
    const char* failed = NULL;
    while (operations-- != 0 && !failed) {
        failed = choices[below(&p, sizeof choices / sizeof *choices)](&p);
        below(&p, 2) ? tc_poll(m) : poll_now(&p.jit, m);
    }
    return failed;
}

const char* set_up_board(tc_mutator* m, struct board* board) {
    struct program p = {.m = m, .jit.d = tc_describe()};
    for (size_t i = 0; i < POSTS; ++i) {
        board->posts[i] = tc_handle_create(m, TC_GLOBAL_ROOT, make_node(&p));
        EXPECT(board->posts[i]);
    }
    return NULL;
}

const char* take_down_board(tc_heap* heap, tc_mutator* m, const struct board* board) {
    struct program p = {.m = m, .jit.d = tc_describe()};
    tc_collect(m);
    for (size_t i = 0; i < POSTS; ++i) {
        // Cutting each link behind it ends the cycles.
        for (tc_value node = tc_handle_get(m, board->posts[i]); node;
             node = tc_exchange(m, &pair(node)->slots[1], 0))
            EXPECT(is_whole(&p, node));
        tc_handle_destroy(board->posts[i]);
    }
    tc_collect(m);
    EXPECT(tc_heap_stats(heap).live_bytes == 0);
    return NULL;
}
