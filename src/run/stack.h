/* The fold of an unbroken range of one segment, as far as it can be taken without its neighbours.
 *
 * The range's subtrees (plan/subtrees.h) lie on a stack on the device, and two are joined as soon
 * as they make a larger one. */
#ifndef JF_RUN_STACK_H
#define JF_RUN_STACK_H

#include "plan/subtrees.h"
#include "run/task.h"

typedef struct jf_stack {
    jf_kernel_set *kernels;
    const jf_bindings *bindings; /* for the params, the init, the stream and faults */
    int block_size;
    char *rows; /* an accumulator for each column, for each subtree */
    int64_t column_count;
    int64_t first_g; /* the output of column 0 */
    int64_t first_j; /* what snippets see of position 0 */
    int64_t first, end;
} jf_stack;

/* Where the row for the subtree that starts at `end` belongs. Pushing takes it in. */
char *jf_stack_next(const jf_stack *stack);
jf_status jf_stack_push(jf_stack *stack, int64_t length);

/* Pushes the subtrees of the range up to `end`, from their rows on the host or the device. */
jf_status jf_stack_push_stored(jf_stack *stack, const char *rows, int64_t end);

/* Of a range from 0, which may be empty. Writes results on the device or, unless it `finishes`, one
 * row of accumulators. That spoils the stack. */
jf_status jf_stack_finish(const jf_stack *stack, bool finishes, void *results);

#endif
