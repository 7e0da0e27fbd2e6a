#include "job/stream/subtrees.h"

#include "base/numbers.h"

int64_t jf_subtree_length(int64_t first, int64_t end) {
    const int64_t longest = jf_power_of_two_at_most(end - first);
    return first > 0 ? JF_MIN(first & -first, longest) : longest;
}

size_t jf_subtree_count(int64_t first, int64_t end) {
    size_t count = 0;
    for (; first < end; first += jf_subtree_length(first, end))
        count++;
    return count;
}

static size_t row_size(const jf_subtrees *stack) {
    return (size_t)stack->model->cut.column_count * stack->reducer->program.acc_size;
}

static size_t height_of(const jf_subtrees *stack) {
    return jf_subtree_count(stack->first, stack->end);
}

char *jf_subtrees_next(const jf_subtrees *stack) {
    return stack->rows + height_of(stack) * row_size(stack);
}

/* Folds `count` rows from `level` on into that row or, if there is room for them, into results. */
static jf_status fold_rows(const jf_subtrees *stack, size_t level, size_t count, void *results) {
    jf_device *device = stack->reducer->context->device;
    char *row = stack->rows + level * row_size(stack);
    jf_pass pass = *stack->model;
    pass.cut = (jf_cut){.length = stack->end,
                        .every = stack->end,
                        .segment_count = 1,
                        .column_count = pass.cut.column_count,
                        .first_g = pass.cut.first_g};
    pass.accumulators = row;
    pass.length = (int64_t)count;
    pass.finishes = results != NULL;
    pass.sink = results != NULL ? results : row;
    pass.strategy = JF_STRATEGY_AUTO;
    return device->backend->run(device, &stack->reducer->kernels, &pass);
}

jf_status jf_subtrees_push(jf_subtrees *stack, int64_t length) {
    size_t height = height_of(stack) + 1;
    stack->end += length;
    for (const size_t settled = height_of(stack); height > settled; height--)
        JF_TRY(fold_rows(stack, height - 2, 2, NULL));
    return JF_OK;
}

/* Those that join nothing go to the device in one copy, with the first that does. */
jf_status jf_subtrees_push_stored(jf_subtrees *stack, const char *rows, int64_t end) {
    jf_device *device = stack->reducer->context->device;
    while (stack->end < end) {
        char *to = jf_subtrees_next(stack);
        size_t size = row_size(stack);
        int64_t length = jf_subtree_length(stack->end, end);
        while (stack->end + length < end &&
               jf_subtree_count(stack->first, stack->end + length) > height_of(stack)) {
            stack->end += length;
            size += row_size(stack);
            length = jf_subtree_length(stack->end, end);
        }
        JF_TRY(device->backend->copy(device, to, rows, size, stack->model->stream));
        JF_TRY(jf_subtrees_push(stack, length));
        rows += size;
    }
    return JF_OK;
}

jf_status jf_subtrees_finish(const jf_subtrees *stack, void *results) {
    size_t height = height_of(stack);
    for (; height > 2; height--)
        JF_TRY(fold_rows(stack, height - 2, 2, NULL));
    return fold_rows(stack, 0, height, results);
}
