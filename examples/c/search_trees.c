// Adds keys to a ring of persistent search trees. usage: search-trees [ROUNDS [EXPECTED_TOTAL]]
#include <setjmp.h>
#include <stdlib.h>

#include "objects.h"

static jmp_buf on_error;

static struct node* at(tc_value value) {
    return (struct node*)value;
}

static tc_value* root(tc_mutator* m, tc_value value) {
    tc_value* pushed = tc_push(m, value);
    if (!pushed) longjmp(on_error, 1);
    return pushed;
}

// [make]
static tc_value make(tc_mutator* m, long key, tc_value left, tc_value right) {
    tc_value* kept_left = root(m, left);  // allocating may move them
    const tc_value* kept_right = root(m, right);
    struct node* made = tc_allocate(m, /*header=*/0, sizeof *made);
    if (!made) longjmp(on_error, 1);
    made->key = key;
    tc_init(m, &made->left, *kept_left);
    tc_init(m, &made->right, *kept_right);
    tc_pop(m, kept_left);
    return (tc_value)made;
}
// [end]

/// Copies the path to the key.
static tc_value insert(tc_mutator* m, tc_value tree, long key) {
    if (!tree) return make(m, key, 0, 0);
    const long own = at(tree)->key;
    if (key == own) return tree;
    tc_value* kept = root(m, tree);
    const tc_value child =
        insert(m, tc_load(m, key < own ? &at(tree)->left : &at(tree)->right), key);
    const tc_value other = tc_load(m, key < own ? &at(*kept)->right : &at(*kept)->left);
    tc_pop(m, kept);
    return key < own ? make(m, own, child, other) : make(m, own, other, child);
}

static long sum(tc_mutator* m, tc_value tree) {
    if (!tree) return 0;
    return at(tree)->key + sum(m, tc_load(m, &at(tree)->left)) +
           sum(m, tc_load(m, &at(tree)->right));
}

static long run(tc_mutator* m, long rounds) {
    tc_value* ring = root(m, make(m, 0, 0, 0));  // linked to the right, with a version on the left
    tc_store(m, &at(*ring)->right, *ring);
    for (int i = 0; i < 63; ++i) {
        const tc_value link = make(m, 0, 0, tc_load(m, &at(*ring)->right));
        tc_store(m, &at(*ring)->right, link);
    }
    long total = 0;
    uint32_t random = 1;
    for (long round = 0; round < rounds; ++round) {
        for (int i = 0; i < 100; ++i) {
            random = random * 1664525 + 1013904223;
            const tc_value next = insert(m, tc_load(m, &at(*ring)->left), (long)(random >> 16));
            tc_store(m, &at(*ring)->left, next);
        }
        if (round % 61 == 0) {
            total += sum(m, tc_load(m, &at(*ring)->left)) % 1000;
            tc_store(m, &at(*ring)->left, 0);
        }
        *ring = tc_load(m, &at(*ring)->right);
    }
    tc_pop(m, ring);
    return total;
}

// [main]
int main(int count, char** arguments) {
    tc_error error;
    tc_heap* heap = tc_heap_create(/*options=*/NULL, &error);
    tc_mutator* const m = heap ? tc_attach(heap, "main", &error) : NULL;
    if (!m) return fprintf(stderr, "%s\n", error.message), 1;

    const tc_mark mark = tc_take_mark(m);
    if (setjmp(on_error)) {
        tc_restore(m, mark);  // pops the roots that the jump has skipped
        return fprintf(stderr, "%s\n", tc_last_error(m)->message), 1;
    }
    const long total = run(m, count > 1 ? strtol(arguments[1], NULL, 10) : 1000);
    printf("%ld\n", total);

    tc_detach(m);
    tc_heap_destroy(heap);
    return count > 2 && total != strtol(arguments[2], NULL, 10);
}
// [end]
