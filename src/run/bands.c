#include "run/bands.h"

enum {
    MOST_LINES = 256,
    /* A line's share of a chunk costs a few dozen runs, whatever its length. */
    SHORTEST_STRETCH = 64,
    STACKS_DIVISOR = 2 /* of a chunk */
};

static int64_t line_length(const jf_chunker *chunker) {
    return jf_layout_inner_count(&chunker->block.positions, chunker->band_axis);
}

/* A range that starts anywhere has up to two subtrees of each length, and a push needs one more. */
static size_t stack_height(const jf_chunker *chunker) {
    return 2 * (size_t)jf_log2((uint64_t)line_length(chunker)) + 3;
}

size_t jf_measure_bands(jf_chunker *chunker, const jf_task *task) {
    const jf_layout *positions = &task->problem.positions;
    const size_t axis = chunker->band_axis =
        jf_layout_nearest_axis(positions, positions->input_count);
    const size_t each = stack_height(chunker) * task->kernels->program->acc_size;
    const int64_t most = JF_MIN((int64_t)(jf_device_of(task)->chunk_size / STACKS_DIVISOR / each),
                                JF_MIN(MOST_LINES, chunker->most_rows / SHORTEST_STRETCH));
    const int64_t lines = JF_MIN(positions->extents[axis], most);
    const int64_t held = chunker->most_rows / JF_MAX(line_length(chunker), 1);
    const bool gains =
        task->problem.cut.column_count == 1 && axis + 1 < positions->ndim && held < lines / 2;
    chunker->band_lines = gains ? lines : 0;
    return (size_t)chunker->band_lines * stack_height(chunker);
}

typedef struct band {
    jf_chunker *chunker;
    jf_stack stack; /* the segment's, as it was where the band starts */
    int64_t start, first_i, lines;
} band;

/* That of a line, once `done` of its positions are folded. They lie above the segment's. */
static jf_stack stack_of(const band *now, int64_t line, int64_t done) {
    const size_t level = now->chunker->subtrees + (size_t)line * stack_height(now->chunker);
    jf_stack own = now->stack;
    own.rows += level * own.kernels->program->acc_size;
    own.first = now->stack.end + line * line_length(now->chunker);
    own.end = own.first + done;
    return own;
}

/* Sends `box`, which has the same `count` positions of each line, and folds those from `done`
 * on. */
static jf_status fold_box(const band *now, const jf_layout *box, int64_t done, int64_t count) {
    jf_transfer *transfer = &now->chunker->transfer;
    jf_problem line = now->chunker->block;
    JF_TRY(jf_transfer_take_buffer(transfer));
    for (size_t input = 0; input < box->input_count; input++) {
        if (transfer->task->input_sites[input] == JF_SITE_DEVICE)
            continue;
        jf_layout source = jf_layout_of_input(box, input);
        const bool is_constant = jf_layout_is_constant(&line.positions, input);
        jf_layout_simplify(&source);
        JF_TRY(jf_transfer_send_input(transfer, input, &source, 0,
                                      is_constant ? 1 : now->lines * count,
                                      jf_transfer_room(transfer, input)));
        if (!is_constant)
            jf_layout_pack(&line.positions, input);
    }
    jf_layout_simplify(&line.positions);
    for (int64_t number = 0; number < now->lines; number++) {
        const int64_t along = number * line_length(now->chunker) + done;
        jf_stack stack = stack_of(now, number, done);
        for (size_t input = 0; input < box->input_count; input++) {
            jf_view *view = &line.positions.inputs[input];
            const int64_t stride = view->strides[line.positions.ndim - 1];
            if (transfer->task->input_sites[input] != JF_SITE_DEVICE)
                view->origin = (uintptr_t)jf_transfer_room(transfer, input) +
                               (uintptr_t)(number * count - now->start - along) * (uintptr_t)stride;
        }
        line.cut = (jf_cut){.segment_count = 1,
                            .column_count = 1,
                            .first = now->start + along,
                            .first_i = now->first_i + along,
                            .first_g = stack.first_g};
        JF_TRY(jf_push_subtrees(transfer, &line, count, &stack));
    }
    return jf_transfer_dispatch(transfer, NULL, 0);
}

jf_status jf_push_band(jf_chunker *chunker, jf_stack *stack, int64_t start, int64_t length,
                       int64_t first_i, int64_t *taken) {
    const size_t axis = chunker->band_axis;
    const uint64_t outer = JF_AXIS(axis + 1) - 1;
    const int64_t each = line_length(chunker);
    jf_layout lines = chunker->block.positions;
    const int64_t left = lines.extents[axis] - start / each % lines.extents[axis];
    const band now = {chunker, *stack, start, first_i,
                      JF_MIN(JF_MIN(chunker->band_lines, left), length / each)};
    *taken = start % each == 0 && now.lines > 1 ? now.lines * each : 0;
    if (*taken == 0)
        return JF_OK;

    jf_layout_take_box(&lines, outer, start / each, now.lines);
    for (int64_t done = 0, count = 0; done < each; done += count) {
        jf_layout box = lines;
        count = jf_layout_take_box(&box, ~outer, done, chunker->most_rows / now.lines);
        JF_TRY(fold_box(&now, &box, done, count));
    }
    for (int64_t number = 0; number < now.lines; number++) {
        const jf_stack own = stack_of(&now, number, each);
        JF_TRY(jf_stack_push_stored(stack, own.rows, own.end));
    }
    return JF_OK;
}
