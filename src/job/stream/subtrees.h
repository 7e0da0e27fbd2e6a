/* The fold of an unbroken range of one segment, as far as it can be taken without its neighbours.
 *
 * An aligned run of 2^k positions is a subtree of the fixed order, so a range is the few longest
 * such runs: [3, 13) is 3, 4-7, 8-11 and 12. They lie on a stack on the device, and two are joined
 * as soon as they make a larger one. */
#ifndef JF_JOB_STREAM_SUBTREES_H
#define JF_JOB_STREAM_SUBTREES_H

#include "job/reducer.h"

enum {
    JF_MOST_SUBTREES = 2 * 62 + 1
};

/* Of the subtree that starts at `first`, in a range that ends at `end`. */
int64_t jf_subtree_length(int64_t first, int64_t end);
size_t jf_subtree_count(int64_t first, int64_t end);

typedef struct jf_subtrees {
    jf_reducer *reducer;
    const jf_pass *model; /* gives the columns, the params, the stream and `g` */
    char *rows;           /* an accumulator for each column, for each subtree */
    int64_t first, end;
} jf_subtrees;

/* Where the row for the subtree that starts at `end` belongs. Pushing takes it in. */
char *jf_subtrees_next(const jf_subtrees *stack);
jf_status jf_subtrees_push(jf_subtrees *stack, int64_t length);

/* Pushes the subtrees of the range up to `end`, from their rows in host memory. */
jf_status jf_subtrees_push_stored(jf_subtrees *stack, const char *rows, int64_t end);

/* Of a range from 0, which may be empty. Writes results on the device, and spoils the stack. */
jf_status jf_subtrees_finish(const jf_subtrees *stack, void *results);

#endif
