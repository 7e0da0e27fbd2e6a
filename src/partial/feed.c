/* Folds a block of the whole into a layer.
 *
 * In each group, a block has a few ranges of positions, and so some subtrees. Those lie one after
 * another in the block's own order, so they are the segments of an ordinary job by offsets. Take
 * the columns 3 to 7 of a (2, 10) matrix that is folded whole. They have the ranges 3-7 and 13-17,
 * and the subtrees 3, 4-7, 13, 14-15 and 16-17, at the offsets 0, 1, 5, 6, 8 and 10. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "partial/partial.h"

/* The block's indices among the folded or the kept axes of the whole: lines of neighbours. */
typedef struct lines {
    jf_layout indices;
    int64_t length, count;
} lines;

/* A range that the block has of one segment of the whole. It starts at `start` in the block. */
typedef struct claim {
    int64_t segment, start, i_shift;
    jf_range range;
} claim;

typedef struct feed {
    const jf_frame *frame;
    const jf_block *block;
    jf_task *task;
    lines positions, columns;
    jf_text claims, offsets, shifts;
    jf_holding made;

    /* What the job gives: `rows` rows, with `row_items` items for each of the block's columns. */
    jf_text results;
    size_t item_size;
    int64_t rows, row_items;
    int64_t first_item, task_items, written; /* of a row, for the task at hand; and of that task */
} feed;

static lines find_lines(const jf_frame *frame, const jf_block *block, uint64_t axes) {
    jf_layout indices = {.input_count = 1, .inputs = {{.element_size = 1}}};
    int64_t stride = 1;
    for (size_t axis = 0; axis < block->ndim; axis++)
        indices.ndim += axes >> axis & 1;
    for (size_t axis = block->ndim, own = indices.ndim; axis-- > 0;) {
        if ((axes >> axis & 1) == 0)
            continue;
        indices.extents[--own] = block->shape[axis];
        indices.inputs[0].strides[own] = stride;
        indices.inputs[0].origin +=
            frame->has_shape ? (uintptr_t)(block->origin[axis] * stride) : 0;
        stride *= (frame->has_shape ? frame->shape : block->shape)[axis];
    }
    indices.inputs[0].origin += !frame->has_shape && axes != 0 ? (uintptr_t)block->origin[0] : 0;
    jf_layout_simplify(&indices);
    const size_t last = indices.ndim - 1;
    const int64_t length = indices.inputs[0].strides[last] == 1 ? indices.extents[last] : 1;
    return (lines){indices, length, jf_layout_count(&indices) / length};
}

static int64_t start_of(const lines *of, int64_t line) {
    return (int64_t)of->indices.inputs[0].origin +
           jf_layout_offset(&of->indices, 0, line * of->length);
}

static size_t claim_count(const feed *work) {
    return work->claims.length / sizeof(claim);
}

static void add_claim(feed *work, int64_t segment, int64_t start, int64_t i_shift, jf_range range) {
    if (range.end > range.first)
        jf_text_append(&work->claims, &(claim){segment, start, i_shift, range}, sizeof(claim));
}

/* ---- The ranges of each grouping ---- */

static void find_ranges_of_lines(feed *work) {
    const int64_t length = work->positions.length;
    for (int64_t line = 0; line < work->positions.count; line++) {
        const int64_t first = start_of(&work->positions, line);
        add_claim(work, 0, line * length, first - line * length, (jf_range){first, first + length});
    }
}

static void find_ranges_of_segments(feed *work) {
    const jf_cut *cut = &work->frame->cut;
    const int64_t first = work->block->origin[0], end = first + work->block->shape[0];
    int64_t segment = 0;
    for (int64_t high = cut->segment_count; segment < high;) {
        const int64_t middle = segment + (high - segment) / 2;
        if (jf_segment_start(cut, middle + 1) <= first)
            segment = middle + 1;
        else
            high = middle;
    }
    for (; segment < cut->segment_count && jf_segment_start(cut, segment) < end; segment++) {
        const int64_t zero = jf_segment_start(cut, segment), start = JF_MAX(zero, first);
        add_claim(work, segment, start - first, first,
                  (jf_range){start - zero, JF_MIN(jf_segment_start(cut, segment + 1), end) - zero});
    }
}

static jf_status add_ranges_of_keys(feed *work, const jf_cut *sorted) {
    const int64_t first = work->block->origin[0];
    for (int64_t key = 0; key < sorted->segment_count; key++) {
        const int64_t start = jf_segment_start(sorted, key);
        const int64_t earlier =
            work->block->earlier_counts != NULL ? work->block->earlier_counts[key] : 0;
        if (earlier < 0 || earlier > first)
            return jf_refuse_argument("the earlier count of group %" PRId64 " is %" PRId64
                                      ", but only %" PRId64 " rows come before the block",
                                      key, earlier, first);
        add_claim(work, key, start, first,
                  (jf_range){earlier, earlier + jf_segment_start(sorted, key + 1) - start});
    }
    return JF_OK;
}

static jf_status find_ranges_of_keys(feed *work) {
    jf_device *device = jf_device_of(work->task);
    jf_cut sorted = *work->block->sorted;
    const size_t size = (size_t)((sorted.segment_count + 1) * sorted.offset_size);
    void *offsets = malloc(size);
    jf_status status = offsets != NULL ? device->backend->copy(device, offsets, sorted.offsets,
                                                               size, work->task->bindings.stream)
                                       : jf_out_of_memory();
    sorted.offsets = offsets;
    if (status == JF_OK)
        status = add_ranges_of_keys(work, &sorted);
    free(offsets);
    return status;
}

/* ---- Folding ---- */

static int take_results(void *opaque, const void *results, size_t count) {
    feed *work = opaque;
    const int64_t row_length = work->columns.count * work->columns.length * work->row_items;
    const int64_t run = work->task_items == row_length ? INT64_MAX : work->task_items;
    for (int64_t done = 0, taken = 0; done < (int64_t)count;
         done += taken, work->written += taken) {
        const int64_t at =
            work->written / run * row_length + work->first_item + work->written % run;
        taken = JF_MIN((int64_t)count - done, run - work->written % run);
        memcpy(work->results.data + (size_t)at * work->item_size,
               (const char *)results + (size_t)done * work->item_size,
               (size_t)taken * work->item_size);
    }
    return 0;
}

/* A task has one `user`, which its reads need too. */
typedef struct callbacks {
    feed *work;
    const jf_task *given;
} callbacks;

static int read_input(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    const jf_task *given = ((const callbacks *)opaque)->given;
    return given->read(given->user, input, offset, size, to);
}

static int write_results(void *opaque, const void *results, size_t count) {
    return take_results(((const callbacks *)opaque)->work, results, count);
}

/* Of the task's columns, whose first is column `column` of the whole. */
static void list_shifts(feed *work, int64_t column, int64_t width) {
    const claim *each = (const claim *)work->claims.data;
    jf_shift *shifts = (jf_shift *)work->shifts.data;
    for (int64_t row = 0; each < (const claim *)work->claims.data + claim_count(work); each++)
        for (int64_t j = each->range.first; j < each->range.end;
             j += jf_subtree_length(j, each->range.end), row++)
            shifts[row] =
                (jf_shift){each->i_shift, j,
                           each->segment * work->frame->cut.column_count + column - row * width};
}

/* A job by sorted keys is not cut into chunks, so its offsets and shifts go to the device here. */
static jf_status run_sorted(const feed *work, jf_task *task) {
    jf_device *device = jf_device_of(task);
    jf_cut *cut = &task->problem.cut;
    void *memory = NULL, *stream = task->bindings.stream;
    JF_TRY(device->backend->alloc(device, work->offsets.length + work->shifts.length, &memory));
    char *shifts = (char *)memory + work->offsets.length;
    jf_status status =
        device->backend->copy(device, memory, cut->offsets, work->offsets.length, stream);
    if (status == JF_OK && cut->shifts != NULL)
        status = device->backend->copy(device, shifts, cut->shifts, work->shifts.length, stream);
    cut->offsets = memory;
    cut->shifts = cut->shifts != NULL ? (const jf_shift *)shifts : NULL;
    cut->permutation = work->block->sorted->permutation;
    cut->permutation_size = work->block->sorted->permutation_size;
    if (status == JF_OK)
        status = jf_run_task(task);
    return device->backend->free(device, memory, status);
}

static jf_status fold_columns(feed *work, int64_t first, int64_t *width) {
    const bool sees_g = work->task->kernels->program->sees_g;
    const int64_t line = work->columns.length;
    const int64_t column = start_of(&work->columns, first / line) + first % line;
    callbacks both = {work, work->task};
    jf_task task = *work->task;
    if (sees_g) /* which must then count on from column to column */
        jf_take_columns(&task.problem, first, line - first % line);
    *width = task.problem.cut.column_count;
    work->first_item = first * work->row_items;
    work->task_items = *width * work->row_items;
    work->written = 0;
    task.read = task.read != NULL ? read_input : NULL;
    task.write = write_results;
    task.user = &both;
    task.output_site = JF_SITE_CALLBACK;
    task.problem.finishes = false;
    if (jf_has_keys(&task.problem)) {
        task.problem.keying.first_column = column;
        task.problem.cut.first_g = column * work->row_items;
        return jf_run_task(&task);
    }
    if (task.problem.cut.shifts != NULL)
        list_shifts(work, column, *width);
    return work->block->sorted != NULL ? run_sorted(work, &task) : jf_run_task(&task);
}

static jf_status fold_all_columns(feed *work) {
    const int64_t columns = work->task->problem.cut.column_count;
    size_t size = 0;
    if (__builtin_mul_overflow(work->rows, columns * work->row_items, &size) ||
        __builtin_mul_overflow(size, work->item_size, &size) ||
        jf_text_extend(&work->results, size) == NULL)
        return jf_out_of_memory();
    for (int64_t first = 0, width = 0; first < columns; first += width)
        JF_TRY(fold_columns(work, first, &width));
    return JF_OK;
}

/* ---- Subtrees ---- */

static jf_status cut_into_subtrees(feed *work) {
    const claim *all = (const claim *)work->claims.data;
    const jf_tuning *tuning = &work->task->kernels->tuning;
    for (size_t k = 0; k < claim_count(work); k++)
        work->rows += (int64_t)jf_subtree_count(all[k].range.first, all[k].range.end);
    int64_t *offsets =
        (int64_t *)jf_text_extend(&work->offsets, (size_t)(work->rows + 1) * sizeof *offsets);
    if (offsets == NULL ||
        (tuning->may_see_indices &&
         jf_text_extend(&work->shifts, (size_t)work->rows * sizeof(jf_shift)) == NULL))
        return jf_out_of_memory();
    *offsets = all->start;
    for (const claim *each = all; each < all + claim_count(work); each++)
        for (int64_t j = each->range.first; j < each->range.end;
             *++offsets = each->start + j - each->range.first)
            j += jf_subtree_length(j, each->range.end);

    jf_cut *cut = &work->task->problem.cut;
    *cut = (jf_cut){cut->length,
                    work->rows,
                    cut->column_count,
                    .offsets = work->offsets.data,
                    .offset_size = sizeof *offsets,
                    .shifts = (const jf_shift *)work->shifts.data};
    work->task->offsets_site = JF_SITE_PAGEABLE;
    work->task->folds_one_by_one = claim_count(work) == 1;
    return JF_OK;
}

/* Adds a span for one line of columns, from the claims of one segment. Returns their rows. */
static size_t add_span(feed *work, const claim *first, const claim *end, int64_t line,
                       size_t first_row) {
    jf_layer *layer = &work->made.folds;
    const size_t width = (size_t)work->columns.length, before = layer->item_count;
    jf_start_span(layer,
                  first->segment * work->frame->cut.column_count + start_of(&work->columns, line),
                  work->columns.length);
    for (const claim *each = first; each < end; each++)
        jf_add_range(layer, each->range);
    const size_t rows = (layer->item_count - before) / width;
    for (size_t row = first_row; work->columns.count > 1 && row < first_row + rows; row++)
        jf_text_append(&layer->items,
                       work->results.data + (row * (size_t)work->columns.count + (size_t)line) *
                                                width * work->item_size,
                       width * work->item_size);
    return rows;
}

static jf_status fold_subtrees(feed *work) {
    JF_TRY(jf_text_status(&work->claims));
    if (claim_count(work) == 0)
        return JF_OK;
    JF_TRY(cut_into_subtrees(work));
    JF_TRY(fold_all_columns(work));
    const claim *all = (const claim *)work->claims.data, *end = all + claim_count(work);
    size_t row = 0, rows = 0;
    for (const claim *first = all, *next = all; first < end; first = next, row += rows) {
        while (next < end && next->segment == first->segment)
            next++;
        for (int64_t line = 0; line < work->columns.count; line++)
            rows = add_span(work, first, next, line, row);
    }
    return JF_OK;
}

/* ---- Keys ---- */

static void note_positions(feed *work) {
    for (int64_t column = 0; column < work->columns.count; column++) {
        jf_start_span(&work->made.fed, start_of(&work->columns, column), work->columns.length);
        for (int64_t line = 0; line < work->positions.count; line++) {
            const int64_t first = start_of(&work->positions, line);
            jf_add_range(&work->made.fed, (jf_range){first, first + work->positions.length});
        }
    }
}

static jf_status fold_tallies(feed *work) {
    const int64_t groups = work->row_items = work->frame->table_length,
                  length = work->positions.length;
    work->rows = 1;
    if (!work->task->kernels->tuning.is_exact) { /* it may see `i` */
        for (int64_t line = 0; line < work->positions.count; line++)
            jf_text_append(&work->shifts,
                           &(jf_shift){.i = start_of(&work->positions, line) - line * length},
                           sizeof(jf_shift));
        JF_TRY(jf_text_status(&work->shifts));
        work->task->problem.cut.every = length;
        work->task->problem.cut.shifts = (const jf_shift *)work->shifts.data;
    }
    for (int64_t line = 0; line < work->columns.count; line++) {
        jf_start_span(&work->made.folds, start_of(&work->columns, line) * groups,
                      work->columns.length * groups);
        jf_add_range(&work->made.folds, (jf_range){0, 1});
    }
    return fold_all_columns(work);
}

static jf_status fold_block(feed *work) {
    const jf_grouping grouping = work->frame->grouping;
    if (jf_frame_has_keys(work->frame))
        note_positions(work);
    if (work->frame->table_length != 0)
        return fold_tallies(work);
    if (grouping == JF_GROUPING_GROUPS)
        JF_TRY(find_ranges_of_keys(work));
    else
        (grouping == JF_GROUPING_ALL || grouping == JF_GROUPING_AXES
             ? find_ranges_of_lines
             : find_ranges_of_segments)(work);
    return fold_subtrees(work);
}

jf_status jf_partial_fold(jf_partial *partial, jf_task *task, const jf_block *block) {
    const jf_frame *frame = &partial->frame;
    feed work = {frame,
                 block,
                 task,
                 find_lines(frame, block, frame->folded),
                 find_lines(frame, block, ~frame->folded),
                 .item_size = jf_item_size(partial->kernels->program, jf_items_of(frame)),
                 .row_items = 1};
    jf_status status = fold_block(&work);
    if (work.columns.count == 1 || frame->table_length != 0) { /* they lie as a layer's do */
        work.made.folds.items = work.results;
        work.results = (jf_text){0};
    }
    jf_text_free(&work.claims);
    jf_text_free(&work.offsets);
    jf_text_free(&work.shifts);
    jf_text_free(&work.results);
    status = status != JF_OK ? status : jf_layer_status(&work.made.folds);
    status = status != JF_OK ? status : jf_layer_status(&work.made.fed);
    if (status != JF_OK)
        jf_holding_free(&work.made);
    return status != JF_OK ? status : jf_partial_add(partial, &work.made);
}
