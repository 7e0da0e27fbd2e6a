#include "run/chunker.h"

#include "plan/rewrite.h"
#include "run/bands.h"
#include "run/offsets.h"

/* As shares of a chunk of input. Two buffers, 63 rows on the stack and a window of offsets come to
 * under eight chunks. */
enum {
    RESULTS_DIVISOR = 4,
    ROW_DIVISOR = 16
};

/* ---- Measuring ---- */

static bool is_sent(const jf_task *task, size_t input) {
    return task->input_sites[input] != JF_SITE_DEVICE;
}

static int64_t how_many(size_t room, size_t each) {
    return (int64_t)JF_MAX(room / JF_MAX(each, 1), 1);
}

/* The elements of an input that a row of that many columns has. */
static int64_t width_of(const jf_task *task, size_t input, int64_t columns) {
    return jf_layout_is_constant(&task->problem.columns, input) ? 1 : columns;
}

/* The bytes that each further row adds to a chunk. */
static size_t row_size(const jf_task *task, int64_t columns) {
    const jf_layout *positions = &task->problem.positions;
    size_t size = 0;
    for (size_t input = 0; input < positions->input_count; input++)
        if (is_sent(task, input) && !jf_layout_is_constant(positions, input))
            size +=
                (size_t)(width_of(task, input, columns) * positions->inputs[input].element_size);
    return size;
}

static void measure(jf_chunker *chunker, const jf_task *task, jf_room *room) {
    const jf_program *program = task->kernels->program;
    const size_t chunk_size = jf_device_of(task)->chunk_size;
    const jf_layout *positions = &task->problem.positions;
    const jf_cut *cut = &task->problem.cut;
    const size_t element_size = (size_t)jf_sent_element_size(task);
    const size_t widest = JF_MAX(element_size, JF_MAX(program->acc_size, jf_output_size(task)));
    const int64_t columns = JF_MIN(cut->column_count, how_many(chunk_size / ROW_DIVISOR, widest));
    const size_t segment_size = (size_t)columns * jf_output_size(task) +
                                (cut->offset_size != 0 ? sizeof(int64_t) : 0) +
                                (cut->shifts != NULL ? sizeof(jf_shift) : 0);
    chunker->most_columns = columns;
    chunker->most_segments =
        JF_MIN(cut->segment_count, how_many(chunk_size / RESULTS_DIVISOR, segment_size));
    chunker->most_rows =
        row_size(task, columns) > 0
            ? jf_power_of_two_at_most(how_many(chunk_size, row_size(task, columns)))
            : JF_MOST_ELEMENTS;

    for (size_t input = 0; input < positions->input_count; input++) {
        const bool is_constant = jf_layout_is_constant(positions, input);
        if (is_sent(task, input))
            room->elements[input] = width_of(task, input, columns) *
                                    (is_constant ? 1 : JF_MIN(chunker->most_rows, cut->length));
    }
    room->offsets = cut->offset_size != 0 ? chunker->most_segments + 1 : 0;
    room->results = chunker->most_segments * columns;
}

static jf_status open_chunker(jf_chunker *chunker, const jf_task *task) {
    const size_t subtrees = (size_t)jf_log2((uint64_t)task->problem.cut.length) + 2;
    jf_room room = {0};
    measure(chunker, task, &room);
    chunker->block = task->problem;
    chunker->subtrees = subtrees;
    room.stack_size = (subtrees * (size_t)chunker->most_columns + jf_measure_bands(chunker, task)) *
                      task->kernels->program->acc_size;
    return jf_transfer_open(&chunker->transfer, task, &room);
}

/* ---- One chunk ---- */

/* The input goes row after row. An axis along which it is broadcast stays so, and costs nothing. */
static jf_status send_input(jf_transfer *transfer, size_t input, jf_problem *chunk) {
    const jf_cut *cut = &chunk->cut;
    const bool is_constant = jf_layout_is_constant(&chunk->positions, input);
    jf_view *view = &chunk->positions.inputs[input];
    jf_layout source = jf_layout_of_input(&chunk->positions, input);
    if (is_constant)
        source.ndim = 0;
    const int64_t width =
        cut->column_count > 1 ? jf_layout_move_axes(&chunk->columns, input, &source) : 1;
    jf_layout_simplify(&source);

    char *to = jf_transfer_room(transfer, input);
    view->origin = (uintptr_t)to;
    if (is_constant)
        return jf_transfer_send_input(transfer, input, &source, 0, width, to);
    jf_layout_pack_rows(&chunk->positions, input, width * view->element_size);
    view->origin -= (uintptr_t)cut->first * (uintptr_t)(width * view->element_size);
    return jf_transfer_send_input(transfer, input, &source, cut->first * width, cut->length * width,
                                  to);
}

/* Takes a buffer for it. It is one segment, until the caller says otherwise. */
static jf_status load_chunk(jf_chunker *chunker, int64_t start, int64_t length, jf_problem *chunk) {
    *chunk = chunker->block;
    chunk->cut = (jf_cut){.length = length,
                          .every = length,
                          .segment_count = 1,
                          .column_count = chunk->cut.column_count,
                          .first = start,
                          .first_g = chunker->transfer.results_dispatched};
    JF_TRY(jf_transfer_take_buffer(&chunker->transfer));
    for (size_t input = 0; length > 0 && input < chunk->positions.input_count; input++)
        if (is_sent(chunker->transfer.task, input))
            JF_TRY(send_input(&chunker->transfer, input, chunk));
    jf_layout_simplify(&chunk->positions);
    return JF_OK;
}

/* ---- One segment, in subtrees ---- */

jf_status jf_push_subtrees(const jf_transfer *transfer, jf_problem *problem, int64_t length,
                           jf_stack *stack) {
    jf_cut *cut = &problem->cut;
    problem->finishes = false;
    for (const int64_t end = stack->end + length; stack->end < end;) {
        cut->length = cut->every = jf_subtree_length(stack->end, end);
        cut->first_j = stack->first_j + stack->end;
        cut->first_g = stack->first_g;
        JF_TRY(jf_transfer_run(transfer, problem, jf_stack_next(stack)));
        JF_TRY(jf_stack_push(stack, cut->length));
        cut->first += cut->length;
        cut->first_i += cut->length;
    }
    return JF_OK;
}

/* A chunk ends where the longest subtrees do, or where a band can start. */
static jf_status push_chunk(jf_chunker *chunker, jf_stack *stack, int64_t start, int64_t length,
                            int64_t first_i, int64_t *taken) {
    const int64_t most = chunker->most_rows;
    *taken = length <= most ? length : most - stack->end % most;
    if (chunker->band_lines > 0) {
        const int64_t line = jf_layout_inner_count(&chunker->block.positions, chunker->band_axis);
        *taken = JF_MIN(*taken, line - start % line);
    }
    jf_problem chunk;
    JF_TRY(load_chunk(chunker, start, *taken, &chunk));
    chunk.cut.first_i = first_i;
    JF_TRY(jf_push_subtrees(&chunker->transfer, &chunk, *taken, stack));
    return jf_transfer_dispatch(&chunker->transfer, NULL, 0);
}

/* The first one's `i` is `first_i`. */
static jf_status push_positions(jf_chunker *chunker, jf_stack *stack, int64_t start, int64_t length,
                                int64_t first_i) {
    for (int64_t done = 0, taken = 0; done < length; done += taken) {
        JF_TRY(jf_push_band(chunker, stack, start + done, length - done, first_i + done, &taken));
        if (taken == 0)
            JF_TRY(push_chunk(chunker, stack, start + done, length - done, first_i + done, &taken));
    }
    return JF_OK;
}

static jf_status fold_one_segment(jf_chunker *chunker, const jf_cut *window, int64_t segment) {
    const int64_t start = jf_segment_start(window, segment);
    const int64_t length = jf_segment_start(window, segment + 1) - start;
    const jf_shift shift = jf_shift_of(window, segment);
    const jf_cut *whole = &chunker->transfer.task->problem.cut;
    for (int64_t done = 0; done < whole->column_count; done += chunker->block.cut.column_count) {
        if (whole->column_count > chunker->most_columns) {
            chunker->block = chunker->transfer.task->problem;
            jf_take_columns(&chunker->block, done, chunker->most_columns);
        }
        jf_stack stack = jf_transfer_stack(&chunker->transfer, chunker->block.cut.column_count, 0);
        stack.first_j = shift.j;
        stack.first_g += shift.g;
        JF_TRY(push_positions(chunker, &stack, start, length,
                              shift.i + (whole->restarts_index ? 0 : start)));
        JF_TRY(jf_transfer_finish(&chunker->transfer, &stack));
    }
    return JF_OK;
}

/* ---- Many segments ---- */

static jf_status fold_whole_segments(jf_chunker *chunker, const jf_cut *cut, int64_t first,
                                     int64_t count) {
    jf_transfer *transfer = &chunker->transfer;
    const int64_t start = jf_segment_start(cut, first);
    jf_problem chunk;
    jf_cut *own = &chunk.cut;
    JF_TRY(load_chunk(chunker, start, jf_segment_start(cut, first + count) - start, &chunk));
    own->segment_count = count;
    own->every = JF_MIN(cut->every, own->length);
    own->restarts_index = cut->restarts_index;
    own->first_i = cut->restarts_index ? 0 : start;
    if (cut->offset_size != 0)
        JF_TRY(jf_transfer_send_offsets(transfer, cut, first, own));
    void *results = jf_transfer_sink(transfer);
    JF_TRY(jf_transfer_run(transfer, &chunk, results));
    return jf_transfer_dispatch(transfer, results, jf_output_count(&chunk));
}

static jf_status fold_segments(void *opaque, const jf_cut *cut) {
    jf_chunker *chunker = opaque;
    for (int64_t segment = 0, count = 0; segment < cut->segment_count;
         segment += JF_MAX(count, 1)) {
        count =
            cut->column_count <= chunker->most_columns && !chunker->transfer.task->folds_one_by_one
                ? jf_segments_within(cut, segment, chunker->most_segments, chunker->most_rows)
                : 0;
        JF_TRY(count > 0 ? fold_whole_segments(chunker, cut, segment, count)
                         : fold_one_segment(chunker, cut, segment));
    }
    return JF_OK;
}

/* The rewrites make a chunk a long stretch of the input, where one can be. Joining the columns of
 * a fold over all pairs would send each pair. */
jf_status jf_run_in_chunks(jf_task *task) {
    const jf_cut *cut = &task->problem.cut;
    if (task->kernels->tuning.is_exact)
        jf_order_positions(&task->problem);
    if (!jf_broadcasts_every_input(&task->problem))
        jf_join_columns_that_lie_apart(&task->problem);
    jf_chunker chunker;
    JF_TRY(open_chunker(&chunker, task));
    return jf_transfer_close(&chunker.transfer,
                             cut->offset_size != 0 ? jf_visit_offsets(task, fold_segments, &chunker)
                                                   : fold_segments(&chunker, cut));
}
