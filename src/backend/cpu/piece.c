#include "backend/cpu/piece.h"

#include <string.h>

#include "backend/gather.h"
#include "base/numbers.h"

enum {
    /* Two threads never write to one cache line. */
    LINE_SIZE = 64
};

static int64_t stride_across(const jf_problem *problem, size_t input) {
    return problem->columns.inputs[input].strides[problem->columns.ndim - 1];
}

void jf_lay_out_scratch(jf_cpu_step *step) {
    const jf_problem *problem = step->problem;
    const size_t levels = (size_t)jf_log2((uint64_t)jf_source_length(problem)) + 2;
    const size_t gathered = (size_t)(step->shape.part_length *
                                     (step->shape.goes_by_rows ? step->shape.strip_width : 1));
    step->level_size = jf_round_up((size_t)step->shape.strip_width * step->acc_size, LINE_SIZE);
    step->indices_offset = levels * step->level_size;
    step->scratch_size = step->indices_offset;
    if (problem->cut.permutation_size != 0)
        step->scratch_size += 2 * (size_t)step->shape.part_length * sizeof(int64_t);
    for (size_t input = 0; input < problem->positions.input_count; input++) {
        const int64_t size = problem->positions.inputs[input].element_size;
        step->is_packed[input] = step->shape.goes_by_rows
                                     ? stride_across(problem, input) == size
                                     : problem->cut.permutation_size == 0 &&
                                           jf_layout_is_packed(&problem->positions, input);
        step->room_offsets[input] = step->scratch_size;
        if (!step->is_packed[input])
            step->scratch_size += jf_round_up(gathered * (size_t)size, LINE_SIZE);
    }
    step->bundle_offset = step->scratch_size;
    if (stride_across(problem, problem->positions.input_count) != 1 || step->shape.inner_width > 0)
        step->scratch_size += jf_round_up(
            (size_t)(step->shape.bundle_depth * step->shape.strip_width) * step->result_size,
            LINE_SIZE);
}

jf_strip jf_strip_at(const jf_cpu_step *step, int64_t number) {
    const jf_problem *problem = step->problem;
    const size_t inputs = problem->positions.input_count;
    const jf_cpu_arguments *shape = &step->shape;
    const int64_t rows = shape->strip_count / shape->strips_per_row;
    const int64_t row = shape->interleaves ? number % rows : number / shape->strips_per_row;
    const int64_t done =
        (shape->interleaves ? number / rows : number % shape->strips_per_row) * shape->strip_width;
    const int64_t first = row * shape->row_width + done;
    jf_strip strip = {.number = number,
                      .width = JF_MIN(step->shape.strip_width, shape->row_width - done)};
    for (size_t input = 0; input < inputs; input++)
        strip.displacements[input] = jf_layout_offset(&problem->columns, input, first);
    strip.output = jf_layout_offset(&problem->columns, inputs, first);
    strip.output_stride = stride_across(problem, inputs);
    return strip;
}

static jf_cpu_indices indices_of(const jf_cpu_step *step, const jf_strip *strip, jf_piece piece) {
    const jf_cut *cut = &step->problem->cut;
    const int64_t i = cut->restarts_index ? piece.j : jf_index_at(cut, piece.position);
    const jf_shift shift = jf_shift_of(cut, piece.segment);
    return (jf_cpu_indices){cut->first_i + i + shift.i, cut->first_j + piece.j + shift.j,
                            cut->first_g + piece.segment * cut->column_count + strip->output +
                                shift.g};
}

/* Points `rows` to where an input's rows lie packed. */
static void find_rows(const jf_cpu_step *step, const jf_strip *strip, size_t input, jf_piece part,
                      char *scratch, jf_cpu_row *rows) {
    const jf_problem *problem = step->problem;
    const jf_view *view = &problem->positions.inputs[input];
    const int64_t row_size = strip->width * view->element_size;
    char *room = scratch + step->room_offsets[input];
    for (int64_t k = 0; k < part.length; k++) {
        const int64_t index = problem->cut.first + jf_index_at(&problem->cut, part.position + k);
        const int64_t offset =
            strip->displacements[input] + jf_layout_offset(&problem->positions, input, index);
        rows[k].inputs[input] = (const void *)(view->origin + (uintptr_t)offset);
        if (step->is_packed[input])
            continue;
        jf_copy_run(room + k * row_size, rows[k].inputs[input], stride_across(problem, input),
                    strip->width, view->element_size);
        rows[k].inputs[input] = room + k * row_size;
    }
}

static void fold_rows(const jf_cpu_step *step, const jf_strip *strip, jf_piece part, char *scratch,
                      char *accs) {
    const jf_cut *cut = &step->problem->cut;
    jf_cpu_row rows[JF_MOST_CPU_ROWS];
    for (int64_t k = 0; k < part.length; k++)
        rows[k].i = cut->first_i + jf_shift_of(cut, part.segment).i +
                    (cut->restarts_index ? part.j + k : jf_index_at(cut, part.position + k));
    for (size_t input = 0; input < step->problem->positions.input_count; input++)
        find_rows(step, strip, input, part, scratch, rows);
    const jf_cpu_indices first = indices_of(step, strip, part);
    step->module->fold_rows(step->params, rows, part.length, &first, strip->output_stride,
                            strip->width, accs);
}

/* Where a tile of one input lies packed, for the column that is `displacement` bytes on. */
static const void *find_tile(const jf_cpu_step *step, size_t input, int64_t displacement,
                             jf_piece tile, const int64_t *indices, char *scratch) {
    const jf_layout *layout = &step->problem->positions;
    const jf_view *view = &layout->inputs[input];
    const int64_t position = step->problem->cut.first + tile.position;
    char *room = scratch + step->room_offsets[input];
    if (step->is_packed[input])
        return (const void *)((uintptr_t)jf_view_element(view, position) + (uintptr_t)displacement);
    const int64_t run = layout->extents[layout->ndim - 1];
    if (indices == NULL && view->strides[layout->ndim - 1] == view->element_size &&
        position % run + tile.length <= run)
        return (
            const void *)(view->origin +
                          (uintptr_t)(displacement + jf_layout_offset(layout, input, position)));
    if (indices != NULL && layout->ndim > 1)
        for (int64_t k = 0; k < tile.length; k++)
            jf_gather(layout, input, displacement, indices[k], 1, room + k * view->element_size);
    else if (indices != NULL)
        jf_copy_chosen(room, (const char *)(view->origin + (uintptr_t)displacement),
                       view->strides[0], indices, tile.length, view->element_size);
    else
        jf_gather(layout, input, displacement, position, tile.length, room);
    return room;
}

static void fold_tiles(const jf_cpu_step *step, const jf_strip *strip, jf_piece tile, char *scratch,
                       char *accs) {
    const jf_problem *problem = step->problem;
    int64_t *indices =
        problem->cut.permutation_size != 0 ? (void *)(scratch + step->indices_offset) : NULL;
    for (int64_t k = 0; indices != NULL && k < tile.length; k++)
        indices[k] = jf_index_at(&problem->cut, tile.position + k);
    int64_t *seen = indices != NULL ? indices + step->shape.part_length : NULL;
    const int64_t shift = problem->cut.first_i + jf_shift_of(&problem->cut, tile.segment).i,
                  period = problem->cut.index_period;
    for (int64_t k = 0; indices != NULL && k < tile.length; k++)
        seen[k] = shift + (period != 0 ? indices[k] % period : indices[k]);
    jf_cpu_indices first = indices_of(step, strip, tile);
    for (int64_t column = 0; column < strip->width; column++, first.g += strip->output_stride) {
        const void *inputs[JF_MAX_INPUTS];
        for (size_t input = 0; input < problem->positions.input_count; input++)
            inputs[input] = find_tile(
                step, input, strip->displacements[input] + column * stride_across(problem, input),
                tile, indices, scratch);
        step->module->fold(step->params, inputs, &first, seen, tile.length,
                           accs + (size_t)column * step->acc_size);
    }
}

/* `stack` holds the open subtrees of items 0 to k, item k on top. This closes those that item k
 * completes, or all if it is the last, and returns the new height. */
static size_t close_subtrees(const jf_cpu_step *step, const jf_strip *strip, char *stack,
                             size_t height, int64_t k, bool is_last) {
    for (; height > 1 && (is_last || k % 2 == 1); k /= 2, height--)
        step->module->join(step->params, stack + (height - 2) * step->level_size,
                           stack + (height - 1) * step->level_size, strip->width);
    return height;
}

static int64_t longest_part_at(const jf_cpu_step *step, int64_t position) {
    const jf_layout *positions = &step->problem->positions;
    const int64_t stretch = positions->extents[positions->ndim - 1];
    return step->shape.follows_stretches ? stretch - (step->problem->cut.first + position) % stretch
                                         : step->shape.part_length;
}

void jf_fold_piece(const jf_cpu_step *step, const jf_strip *strip, jf_piece piece, char *scratch) {
    size_t height = 0;
    for (int64_t k = 0, done = 0; done < piece.length; k++) {
        const jf_piece part = {
            piece.segment, piece.position + done, piece.j + done,
            JF_MIN(longest_part_at(step, piece.position + done), piece.length - done)};
        char *top = scratch + height * step->level_size;
        (step->shape.goes_by_rows ? fold_rows : fold_tiles)(step, strip, part, scratch, top);
        done += part.length;
        height = close_subtrees(step, strip, scratch, height + 1, k, done == piece.length);
    }
}

void jf_fold_partials(const jf_cpu_step *step, const jf_strip *strip, const char *partials,
                      size_t stride, int64_t count, char *scratch) {
    size_t height = 0;
    for (int64_t k = 0; k < count; k++) {
        memcpy(scratch + height * step->level_size, partials + (size_t)k * stride,
               (size_t)strip->width * step->acc_size);
        height = close_subtrees(step, strip, scratch, height + 1, k, k + 1 == count);
    }
}
