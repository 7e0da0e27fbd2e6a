#include "run/stack.h"

static size_t row_size(const jf_stack *stack) {
    return (size_t)stack->column_count * stack->kernels->program->acc_size;
}

static size_t height_of(const jf_stack *stack) {
    return jf_subtree_count(stack->first, stack->end);
}

char *jf_stack_next(const jf_stack *stack) {
    return stack->rows + height_of(stack) * row_size(stack);
}

/* Folds `count` rows from `level` on into the sink or, if that is NULL, into that row. */
static jf_status fold_rows(const jf_stack *stack, size_t level, size_t count, bool finishes,
                           void *sink) {
    char *row = stack->rows + level * row_size(stack);
    jf_problem problem;
    jf_problem_of_accumulators((int64_t)count, stack->column_count, stack->end, &problem);
    problem.cut.first_g = stack->first_g;
    problem.finishes = finishes;
    problem.block_size = stack->block_size;
    jf_bindings bindings = *stack->bindings;
    bindings.accumulators = row;
    bindings.sink = sink != NULL ? sink : row;
    return jf_run_on_device(stack->kernels, &problem, &bindings);
}

jf_status jf_stack_push(jf_stack *stack, int64_t length) {
    size_t height = height_of(stack) + 1;
    stack->end += length;
    for (const size_t settled = height_of(stack); height > settled; height--)
        JF_TRY(fold_rows(stack, height - 2, 2, false, NULL));
    return JF_OK;
}

/* Those that join nothing go to the device in one copy, with the first that does. */
jf_status jf_stack_push_stored(jf_stack *stack, const char *rows, int64_t end) {
    jf_device *device = stack->kernels->store->loader.device;
    while (stack->end < end) {
        char *to = jf_stack_next(stack);
        size_t size = row_size(stack);
        int64_t length = jf_subtree_length(stack->end, end);
        while (stack->end + length < end &&
               jf_subtree_count(stack->first, stack->end + length) > height_of(stack)) {
            stack->end += length;
            size += row_size(stack);
            length = jf_subtree_length(stack->end, end);
        }
        JF_TRY(device->backend->copy(device, to, rows, size, stack->bindings->stream));
        JF_TRY(jf_stack_push(stack, length));
        rows += size;
    }
    return JF_OK;
}

jf_status jf_stack_finish(const jf_stack *stack, bool finishes, void *results) {
    size_t height = height_of(stack);
    for (; height > 2; height--)
        JF_TRY(fold_rows(stack, height - 2, 2, false, NULL));
    return fold_rows(stack, 0, height, finishes, results);
}
